//! Rejects a ported file that could not load, because it does not parse or uses an undefined name.

use std::collections::{BTreeMap, BTreeSet};

use bstr::{BStr, BString, ByteSlice};
use patchsleuth_domain::{Adaptation, PathKind, PortState, RejectedHunk, Warning};
use patchsleuth_syntax::syntax_faults;

use super::{Porter, Step};
use crate::{
    File, FileListing,
    needs::{Needs, Ported, Version},
};

const NAMES_SHOWN: usize = 8;

/// The target's files that one file of the fix was ported to.
pub(super) struct Landing<'t> {
    pub old: Option<&'t BStr>,
    pub new: Option<&'t BStr>,
    pub homes: Vec<BString>,
    /// Identifiers in the new lines that the target's file lacks. This is the only check for a language with no
    /// grammar.
    pub lacking: BTreeSet<String>,
}

impl Porter<'_> {
    /// Checks the ported files, and adds missing imports. `at` is the landing's index in `step.files`.
    pub(super) fn vet(
        &mut self,
        landing: &Landing,
        [base, fix]: [&FileListing; 2],
        originals: &BTreeMap<BString, Option<File>>,
        step: &mut Step,
        at: usize,
    ) {
        let Some(source_path) = landing.new else { return };
        let [old_source, source] = [(base, landing.old), (fix, landing.new)]
            .map(|(tree, path)| path.and_then(|path| self.content_in(tree, path)).unwrap_or_default());
        for home in &landing.homes {
            let Some(mut file) = self.written.get(home).filter(|file| file.is_text()).cloned() else { continue };
            let before = originals[home].as_ref().map_or(&[][..], |file| &file.content);
            let ported = Ported { path: home.as_bstr(), before, after: &file.content, source_path, source: &source };
            let needs = self.needs(&ported, fix);
            // A test that cannot load does not break the program, so it only gets a warning.
            let is_binding = needs.is_some() && !PathKind::serves_tests(home);
            let Needs { completed, missing, introduced } = needs.unwrap_or_default();
            let report = &mut step.files[at];
            if let Some(completed) = completed {
                report.adaptations.retain(|kind| *kind != Adaptation::AddedImport);
                report.adaptations.push(Adaptation::AddedImport);
                file.content = completed.into();
                self.write(home.clone(), Some(file.clone()));
            }
            let faults = |path: &[u8], text: &[u8]| syntax_faults(path, text).unwrap_or(0);
            // Parse errors that the fix's own lines cause upstream are not the port's fault.
            let inherited = || faults(source_path, &source).saturating_sub(faults(source_path, &old_source));
            let is_as_fixed = file.content == source && home == source_path;
            let is_broken = !is_as_fixed && faults(home, &file.content) > faults(home, before) + inherited();

            let mut names: BTreeSet<_> = missing.iter().map(|missing| missing.name.as_str()).collect();
            if !is_binding && PathKind::of(home).ships() {
                names.extend(landing.lacking.iter().map(String::as_str));
            }
            let names = names.into_iter().take(NAMES_SHOWN).collect::<Vec<_>>().join(", ");
            let reason = match names.is_empty() {
                _ if is_broken => Some(format!("{home} would not parse with these changes")),
                true => None,
                false if is_binding => Some(format!("it uses names that the target does not have: {names}")),
                false => {
                    let message = format!("the fix to {source_path} uses names that the target may not have: {names}");
                    step.warnings.push(Warning::new("unknown_names", message));
                    None
                }
            };
            if let Some(reason) = reason {
                (report.state, report.ported_to, report.adaptations) = (PortState::Conflict, Vec::new(), Vec::new());
                report.rejected.push(RejectedHunk { reason, hunk: String::new() });
            }
            if is_binding {
                step.missing.extend(missing);
                step.introduced.extend(introduced);
            }
        }
    }

    fn needs(&self, ported: &Ported, fix: &FileListing) -> Option<Needs> {
        let fix = Version { tree: fix, read: &|path| self.content_in(fix, path) };
        ported.needs(&fix, &Version { tree: &self.target, read: &|path| Some(self.file(path).ok()??.content) })
    }

    fn content_in(&self, tree: &FileListing, path: &BStr) -> Option<BString> {
        Some(self.read(tree.get(path)?).ok()?.content)
    }
}
