//! Finds the names that ported lines use, that exist in the fix's version, and that the target lacks.
//!
//! A name is missing only if the fix's own tree defines it, so names from libraries or the language never are.

use std::{cmp::Reverse, collections::BTreeSet};

use bstr::{BStr, BString, ByteSlice};
use patchsleuth_domain::{Language, PathKind};
use patchsleuth_syntax::{Import, NameRole, Names};

use crate::{
    FileListing, imports,
    text::{self, has_word},
};

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct MissingName {
    pub name: String,
    /// The file that defines it in the fix's version.
    pub defined_in: BString,
}

/// The files of one version.
pub struct Version<'a> {
    pub tree: &'a FileListing,
    pub read: &'a dyn Fn(&BStr) -> Option<BString>,
}

impl Version<'_> {
    fn mentions(&self, path: &BString, name: &str) -> bool {
        (self.read)(path.as_bstr()).is_some_and(|text| has_word(&text, name))
    }

    fn defines(&self, path: &BString, name: &str) -> bool {
        let text = (self.read)(path.as_bstr()).filter(|text| has_word(text, name));
        text.and_then(|text| Names::read(path, &text)?.binding(name)) == Some(NameRole::Defined)
    }
}

/// One file of the target before and after porting, and the fix's file that the edits came from.
pub struct Ported<'a> {
    pub path: &'a BStr,
    pub before: &'a [u8],
    pub after: &'a [u8],
    pub source_path: &'a BStr,
    pub source: &'a [u8],
}

#[derive(Default)]
pub struct Needs {
    /// The file with its missing imports added, if there were any.
    pub completed: Option<Vec<u8>>,
    pub missing: BTreeSet<MissingName>,
    /// What the new lines define for other files to use.
    pub introduced: BTreeSet<String>,
}

impl Ported<'_> {
    /// `None` if the language has no grammar.
    pub fn needs(&self, fix: &Version, target: &Version) -> Option<Needs> {
        let (ours, theirs) = (Names::read(self.path, self.after)?, Names::read(self.source_path, self.source)?);
        let edits = text::edits(&text::lines(self.before), &text::lines(self.after));
        let is_new = |line: usize| edits.iter().any(|edit| edit.new.contains(&line));
        // An existing `a.b` does not show that a plain `b` is defined.
        let known = Names::read(self.path, self.before)?.names.into_iter();
        let known: BTreeSet<_> = known.map(|name| (name.text, name.role != NameRole::Member)).collect();
        let fresh = ours.names.iter().filter(|name| {
            let was_there = |is_plain| known.contains(&(name.text.clone(), is_plain));
            is_new(name.line) && !was_there(true) && !(name.role == NameRole::Member && was_there(false))
        });
        let mut needs = Needs::default();
        needs.introduced.extend(fresh.clone().filter(|name| name.role == NameRole::Defined).map(|n| n.text.clone()));

        let mut new_imports: Vec<_> = ours.imports.iter().filter(|it| it.lines.clone().any(is_new)).cloned().collect();
        let mut unbound: BTreeSet<_> = fresh.map(|name| (name.text.as_str(), name.role == NameRole::Used)).collect();
        unbound.retain(|(name, _)| ours.binding(name).is_none() && ours.import_of(name).is_none());
        let mut elsewhere = BTreeSet::new();
        for (name, is_plain) in unbound {
            let here = MissingName { name: name.into(), defined_in: self.source_path.into() };
            match (theirs.import_of(name), theirs.binding(name)) {
                (Some(import), _) if is_plain => {
                    let statement = imports::statement_for(name, import, self.source_path, &text::lines(self.source));
                    let so_far = needs.completed.as_deref().unwrap_or(self.after);
                    match statement.and_then(|statement| imports::insert(self.path, so_far, &statement)) {
                        Some(completed) => needs.completed = Some(completed),
                        None => needs.missing.extend([here]),
                    }
                    new_imports.push(Import { binds: vec![name.into()], ..import.clone() });
                }
                (_, Some(role)) if is_plain && (role == NameRole::Local || self.is_its_own_scope()) => {
                    needs.missing.insert(here);
                }
                _ => elsewhere.extend([name]),
            }
        }
        needs.missing.extend(new_imports.iter().flat_map(|import| unresolved(import, fix, target)));
        needs.missing.extend(self.absent(elsewhere, fix, target));
        Some(needs)
    }

    /// Whether the file must import every name that it uses from another file.
    fn is_its_own_scope(&self) -> bool {
        Language::of(self.path) == Some(Language::Python) && !self.after.contains_str("import *")
            || matches!(Language::of(self.path), Some(Language::TypeScript | Language::Tsx))
    }

    /// Keeps the names that no other file of the target has, and that a file in the fix's tree defines.
    fn absent(&self, mut names: BTreeSet<&str>, fix: &Version, target: &Version) -> Vec<MissingName> {
        let is_code = |path: &&BString| {
            Language::of(path).is_some() && (PathKind::serves_tests(self.path) || !PathKind::serves_tests(path))
        };
        // The likelier files come first, since the search ends when every name is found.
        let mut others: Vec<_> = target.tree.keys().filter(is_code).filter(|path| *path != self.path).collect();
        others.sort_by_key(|path| Reverse(path.iter().zip(self.path.iter()).take_while(|(a, b)| a == b).count()));
        for path in others {
            if names.is_empty() {
                return Vec::new();
            }
            let content = (target.read)(path.as_bstr()).unwrap_or_default();
            names.retain(|name| !has_word(&content, name));
        }
        let differs = |path: &&BString| fix.tree.get(*path) != target.tree.get(*path);
        let mut missing = Vec::new();
        for path in fix.tree.keys().filter(is_code).filter(differs) {
            let content = (!names.is_empty()).then(|| (fix.read)(path.as_bstr())).flatten().unwrap_or_default();
            let defined = names.extract_if(.., |name| has_word(&content, name) && fix.defines(path, name));
            missing.extend(defined.map(|name| MissingName { name: name.into(), defined_in: path.clone() }));
        }
        missing
    }
}

/// The imported names that the project defines in the fix's tree, but not in the target.
fn unresolved(import: &Import, fix: &Version, target: &Version) -> Vec<MissingName> {
    let [theirs, ours] = [fix, target].map(|version| imports::files_of(&import.module, version.tree));
    // A one-word module name may refer to a library instead.
    let lost_module = theirs.first().filter(|_| ours.is_empty() && import.module.contains(['.', '/']));
    let missing = |name: &String| {
        let submodule = |version: &Version| {
            imports::files_of(&format!("{}.{name}", import.module), version.tree).first().map(|path| (*path).clone())
        };
        let is_offered = submodule(target).is_some() || ours.iter().any(|path| target.mentions(path, name));
        let defining = || theirs.iter().find(|path| fix.defines(path, name)).map(|path| (*path).clone());
        let lost_name = || if is_offered { None } else { submodule(fix).or_else(defining) };
        Some(MissingName { name: name.clone(), defined_in: lost_name().or(lost_module.map(|path| (*path).clone()))? })
    };
    import.binds.iter().filter_map(missing).collect()
}
