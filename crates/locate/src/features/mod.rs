//! Picks the candidate files and computes their features. Ranking and training both use this table.

mod history;
mod text;

use std::collections::BTreeSet;

use foldhash::HashMap;
use patchsleuth_domain::{Advisory, PathKind};
use patchsleuth_history::Objects;
use patchsleuth_index::{Key, query::Query};

use crate::{Error, Precedent, Revision, best, lineage::RenameHistory};

/// How many candidates each feature may add, not counting tests and documents.
const NOMINATED: usize = 25;
const MAX_TEXT: usize = 50_000;

/// A feature's name, such as `code.bm25`, and its value for each file. The part before the dot is its family.
pub type Column = (&'static str, Vec<f32>);

pub struct Table {
    /// The file of each row.
    pub files: Vec<usize>,
    pub columns: Vec<Column>,
}

impl Table {
    pub fn of(
        revision: &Revision<'_>,
        objects: &mut Objects,
        advisory: &Advisory,
        precedents: &[Precedent],
    ) -> Result<Self, Error> {
        let (query, text) = (Query::of(advisory), advisory.text());
        let of_text = text::columns(revision, &query, &text[..text.floor_char_boundary(MAX_TEXT)], precedents);
        let signals = history::Signals::of(&revision.past, &query)?;
        let touched = revision.files.iter().map(|file| match file.kind {
            PathKind::Source => revision.past.lookup(Key::Path(&file.path)),
            _ => Ok(Vec::new()),
        });
        let touched = touched.collect::<Result<Vec<_>, _>>()?;

        let mut pool = BTreeSet::new();
        for (name, scores) in of_text.iter().chain(&signals.columns(&touched)) {
            let shipped =
                scores.iter().zip(&revision.files).map(|(&score, file)| if file.kind.ships() { score } else { 0.0 });
            pool.extend(best(
                &shipped.collect::<Vec<_>>(),
                if *name == "code.bm25" { 4 * NOMINATED } else { NOMINATED },
            ));
            pool.extend(best(scores, NOMINATED / 5));
        }
        let files: Vec<usize> = pool.into_iter().collect();

        // Following renames reads commits from git, so it waits until the files are few.
        let mut lineage = RenameHistory::new(&revision.past);
        let mut followed = Vec::new();
        for path in files.iter().map(|&file| revision.path(file)) {
            let mut commits = revision.past.lookup(Key::Path(path))?;
            lineage.follow(objects, path, &mut commits)?;
            followed.push(commits);
        }
        let pick = |(name, scores): Column| (name, files.iter().map(|&file| scores[file]).collect());
        let mut columns: Vec<Column> = of_text.into_iter().map(pick).collect();
        columns.extend(signals.columns(&followed));
        columns.extend(priors(revision, &files));
        Ok(Self { files, columns })
    }

    pub fn value(&self, name: &str, row: usize) -> f32 {
        self.columns.iter().find(|column| column.0 == name).map_or(0.0, |column| column.1[row])
    }
}

/// Features of the file alone, which do not depend on the report.
fn priors(revision: &Revision<'_>, files: &[usize]) -> Vec<Column> {
    let mut by_extension: HashMap<&[u8], f32> = HashMap::default();
    for file in revision.files.iter().filter(|file| file.kind == PathKind::Source) {
        *by_extension.entry(file.parts().2).or_default() += 1.0;
    }
    let commonest = by_extension.values().copied().fold(1.0, f32::max);
    let column = |name, value: &dyn Fn(&crate::revision::File<'_>) -> f32| -> Column {
        (name, files.iter().map(|&file| value(&revision.files[file])).collect())
    };
    let kind = |name, kinds: &[PathKind]| column(name, &|file| f32::from(kinds.contains(&file.kind)));
    let ending = |name, endings: &str| {
        column(name, &|file| f32::from(endings.split(' ').any(|ending| ending.as_bytes() == file.parts().2)))
    };
    vec![
        kind("kind.test", &[PathKind::Test]),
        kind("kind.vendored", &[PathKind::Vendored]),
        kind("kind.prose", &[PathKind::Doc, PathKind::Changelog]),
        kind("kind.config", &[PathKind::Config]),
        ending("kind.header", "h hpp hh"),
        ending(
            "kind.code",
            "c cc cpp cxx h hpp hh go py pyx js mjs cjs ts tsx jsx java kt scala rb rs php cs swift pl lua",
        ),
        ending("kind.browser", "js jsx tsx vue svelte css scss"),
        column("kind.main_language", &|file| (by_extension.get(file.parts().2).unwrap_or(&0.0) / commonest).sqrt()),
        column("kind.length", &|file| (file.terms.length as f32).ln_1p() / 10.0),
        column("kind.short", &|file| (-(file.terms.length as f32) / 200.0).exp()),
        column("kind.depth", &|file| (file.path.iter().filter(|&&byte| byte == b'/').count() as f32).ln_1p()),
    ]
}
