//! Features of a candidate's code changes, and of whether they are in the code that the advisory describes.

use bstr::{BString, ByteSlice, Finder};
use foldhash::HashMap;
use patchsleuth_domain::PathKind;
use patchsleuth_index::terms::Terms;

use super::{
    Values,
    diff::{Diff, Edit, File},
    substance::{in_word, tokens},
    wording::{Hits, Wording},
};
use crate::{
    context::RankingContext,
    features::{UNKNOWN, flag, most, share},
};

const MAX_NAMES_SOUGHT: usize = 8;

/// One edit, with the advisory's words that match in its path, function header, context and changed lines.
struct Site<'a> {
    file: &'a File,
    edit: &'a Edit,
    path: Hits,
    header: Hits,
    context: Hits,
    removed: Hits,
    added: Hits,
}

impl Site<'_> {
    fn changed(&self) -> Hits {
        self.removed | self.added
    }

    fn all(&self) -> Hits {
        self.path | self.header | self.context | self.changed()
    }

    fn size(&self) -> f32 {
        (self.edit.added.len() + self.edit.removed.len()) as f32
    }
}

pub fn describe(values: &mut Values, context: &RankingContext, wording: &Wording, diff: &Diff) {
    let hits = |text: &[u8]| wording.hits(&Terms::of(text));
    let in_lines = |lines: &[BString]| hits(&bstr::join("\n", lines));
    let mut sites = Vec::new();
    for file in diff.files_of(PathKind::Source) {
        let path = hits(&file.path);
        sites.extend(file.edits.iter().map(|edit| Site {
            file,
            edit,
            path,
            header: hits(&edit.header),
            context: hits(&edit.context),
            removed: in_lines(&edit.removed),
            added: in_lines(&edit.added),
        }));
    }
    places(values, wording, &sites);
    names(values, context, wording, diff, &sites);
    paths(values, wording, diff);
    rewriting(values, diff);
    let manifest = diff.files_of(PathKind::Config).flat_map(|file| &file.edits);
    let declared = manifest.fold(0, |terms, edit| terms | in_lines(&edit.added).terms | hits(&edit.context).terms);
    values.push(("manifest_coverage", wording.coverage(declared)));
}

fn union(sites: &[Site], part: impl Fn(&Site) -> Hits) -> Hits {
    sites.iter().map(part).fold(Hits::default(), |all, hits| all | hits)
}

/// Returns the fraction of the changed lines that are in sites that satisfy the predicate.
fn focus(sites: &[Site], is_of_kind: impl Fn(&Site) -> bool) -> f32 {
    share(sites.iter().filter(|site| is_of_kind(site)).map(Site::size).sum(), sites.iter().map(Site::size).sum())
}

fn places(values: &mut Values, wording: &Wording, sites: &[Site]) {
    let best = |part: &dyn Fn(&Site) -> Hits| most(sites.iter().map(|site| wording.coverage(part(site).terms)));
    let mean = sites.iter().map(|site| wording.coverage(site.all().terms)).sum();
    let guards = || sites.iter().filter(|site| adds_guard(site.edit));
    let code = Terms::of(bstr::join("\n", sites.iter().flat_map(|site| &site.edit.added)));
    values.extend([
        ("context_coverage", wording.coverage(union(sites, |site| site.context).terms)),
        ("surroundings_coverage", wording.coverage(union(sites, |site| site.all()).terms)),
        ("best_site_coverage", best(&|site| site.all())),
        ("best_edit_coverage", best(&|site| site.changed())),
        ("best_function_coverage", best(&|site| site.path | site.header)),
        ("mean_site_coverage", share(mean, sites.len() as f32)),
        ("guard_site_coverage", most(guards().map(|site| wording.coverage(site.all().terms)))),
        ("guarded_sites", guards().count() as f32),
        ("code_phrase_rarest", wording.phrases(&code).rarest),
        ("code_kin_coverage", wording.coverage(wording.kin(&code))),
        (
            "functions",
            sites.chunk_by(|a, b| (&a.file.path, &a.edit.header) == (&b.file.path, &b.edit.header)).count() as f32,
        ),
    ]);
}

fn names(values: &mut Values, context: &RankingContext, wording: &Wording, diff: &Diff, sites: &[Site]) {
    let mut in_files = 0;
    for (bit, name) in context.query.names.iter().enumerate().take(MAX_NAMES_SOUGHT) {
        let finder = Finder::new(&name.word);
        in_files |= u64::from(diff.files_of(PathKind::Source).any(|file| finder.find(&*file.content).is_some())) << bit;
    }
    let is_named = |site: &Site| site.header.names != 0;
    let guarded = sites.iter().filter(|site| adds_guard(site.edit)).fold(0, |bits, site| bits | site.all().names);
    let gone = union(sites, |site| site.removed).names & !union(sites, |site| site.added).names;
    let named = [
        ("names_in_context", wording.name_rarity(union(sites, |site| site.context).names)),
        ("names_in_files", wording.name_rarity(in_files)),
        ("names_in_best_site", most(sites.iter().map(|site| wording.name_rarity(site.all().names)))),
        ("names_in_guard", wording.name_rarity(guarded)),
        ("names_in_deletion", wording.name_rarity(gone & !in_files)),
        ("named_function_precision", focus(sites, is_named)),
        ("named_site_precision", focus(sites, |site| site.all().names != 0)),
    ];
    values.extend(named.map(|(name, value)| (name, if context.query.names.is_empty() { UNKNOWN } else { value })));
}

fn paths(values: &mut Values, wording: &Wording, diff: &Diff) {
    let shipped: Vec<&BString> = diff.paths.iter().filter(|path| PathKind::of(path).ships()).collect();
    let stems: Vec<&[u8]> = (shipped.iter().filter_map(|path| path.rsplit_str("/").next()))
        .map(|name| name.split_str(".").next().unwrap_or(name))
        .collect();
    let terms: Vec<Terms> = stems.iter().map(Terms::of).collect();
    let named =
        |terms: &Terms| share(terms.iter().filter(|term| wording.has(term)).count() as f32, terms.count() as f32);
    values.extend([
        ("file_stem_precision", most(terms.iter().map(named))),
        ("file_stems_precision", share(terms.iter().map(named).sum(), terms.len() as f32)),
        ("file_stem_rarest", most(terms.iter().map(|terms| wording.rarity(wording.hits(terms).terms)))),
        ("file_letters_precision", most(stems.iter().map(|stem| wording.letters_shared(&stem.to_str_lossy())))),
        ("path_kin_coverage", wording.coverage(wording.kin(&Terms::of(bstr::join("\n", shipped))))),
    ]);
}

/// Adds features of the change in tokens, which ignore lines that are only moved or rewrapped.
fn rewriting(values: &mut Values, diff: &Diff) {
    let mut balance: HashMap<&[u8], i32> = HashMap::default();
    let (mut all, mut wraps, mut inserts) = (0.0, 0.0, 0.0);
    for edit in diff.source_edits() {
        for (lines, step) in [(&edit.removed, -1), (&edit.added, 1)] {
            for token in lines.iter().flat_map(|line| tokens(line)) {
                *balance.entry(token).or_default() += step;
                all += 1.0;
            }
        }
        let mut new = edit.added.iter().flat_map(|line| tokens(line));
        let keeps_all = edit.removed.iter().flat_map(|line| tokens(line)).all(|old| new.any(|new| new == old));
        wraps += flag(keeps_all && !edit.removed.is_empty());
        inserts += flag(edit.removed.is_empty() && !edit.added.is_empty());
    }
    let count = |sign: i32, is_of_kind: &dyn Fn(&[u8]) -> bool| {
        balance.iter().filter(|(token, _)| is_of_kind(token)).map(|(_, &net)| (sign * net).max(0)).sum::<i32>() as f32
    };
    let (added, removed) = (count(1, &|_| true), count(-1, &|_| true));
    let edits = diff.source_edits().count() as f32;
    values.extend([
        ("tokens_added", added),
        ("tokens_removed", removed),
        ("share_tokens_changed", share(added + removed, all)),
        ("distinct_words_added", balance.iter().filter(|(token, net)| **net > 0 && in_word(token[0])).count() as f32),
        ("comparisons_added", share(count(1, &|token| matches!(token, b"<" | b">" | b"!" | b"|" | b"&")), added)),
        ("calls_added", share(count(1, &|token| token == b"("), added)),
        ("numbers_changed", share(count(1, &|token| token[0].is_ascii_digit()), added)),
        ("share_wrapping_edits", share(wraps, edits)),
        ("share_inserting_edits", share(inserts, edits)),
        ("superficial", flag(diff.is_superficial())),
    ]);
}

fn adds_guard(edit: &Edit) -> bool {
    let tests = |lines: &[BString]| {
        let words = lines.iter().flat_map(|line| tokens(line));
        words.filter(|word| matches!(*word, b"if" | b"elif" | b"elsif" | b"unless" | b"assert" | b"|" | b"&")).count()
    };
    tests(&edit.added) > tests(&edit.removed)
}
