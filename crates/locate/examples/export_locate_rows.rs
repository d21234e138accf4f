//! Prints the training rows for `benches/locate/train.py`, one case on each line, using the code that ranks in
//! production.
//!
//! Arguments: a file of cases, a repository path template (with `{owner}` and `{name}`), and a data folder.

use std::error::Error;

use patchsleuth_domain::{Advisory, PathKind, RepoSource};
use patchsleuth_evaluation::{LabelledCase, read_cases};
use patchsleuth_history::Repository;
use patchsleuth_index::{FileTerms, Home};
use patchsleuth_locate::{PRECEDENTS, Revision, Streams, Table, index_files, precedents};
use serde_json::{Value, json};

fn main() -> Result<(), Box<dyn Error>> {
    let [cases, repositories, home] = &std::env::args().skip(1).collect::<Vec<_>>()[..] else {
        return Err("expected CASES REPOSITORIES HOME".into());
    };
    for case in read_cases(&std::fs::read(cases)?)? {
        if let Some(rows) = rows(&case, repositories, &Home::new(home))? {
            println!("{rows}");
        }
    }
    Ok(())
}

/// The rows for the revision just before the case's only fix. `None` if that revision already has an equivalent of the
/// fix.
fn rows(case: &LabelledCase, repositories: &str, home: &Home) -> Result<Option<Value>, Box<dyn Error>> {
    let RepoSource::Path(path) = case.repository(Some(repositories))? else { return Err("expected a path".into()) };
    let repository = Repository::open(&path)?;
    let (store, mut objects) = (home.store(&repository.id()), repository.objects());
    let generation = store.update(&repository, &|_, _| true)?;
    let graph = generation.graph();
    let [fix] = &case.fixes[..] else { return Ok(None) };
    let Some(fix) = graph.find_prefix(fix.as_str()) else { return Ok(None) };
    let Some(&before) = graph.parents(fix).first() else { return Ok(None) };
    if graph.ancestors([before]).iter().any(|commit| case.is_fix(graph.id(commit))) {
        return Ok(None);
    }
    let commit = objects.commit(graph.id(fix))?;
    let changed = objects.changes_of(&commit, 1000)?.into_iter().filter(|change| change.old.is_some());
    let changed: Vec<_> = changed.map(|change| change.renamed_from.unwrap_or(change.path).to_string()).collect();

    index_files(&store, &mut objects, graph.id(before))?;
    let terms = FileTerms::open(&store);
    let revision = Revision::open(&generation, &terms, &mut objects, before)?;
    let advisory = Advisory::described(case.text_advisory().text());
    let precedents = precedents(&revision, &mut objects, &advisory, &[], PRECEDENTS)?;
    let table = Table::of(&revision, &mut objects, &advisory, &precedents)?;
    let streams = Streams::of(&revision, &advisory, &precedents);
    let mut sweep = serde_json::Map::new();
    for among in ["all", "source"] {
        for alpha in (0..=10u8).map(|tenths| f32::from(tenths) / 10.0) {
            let scores = streams.mixed(alpha);
            let competes = |file| among == "all" || PathKind::of(revision.path(file)) == PathKind::Source;
            let mut files: Vec<_> = (0..scores.len()).filter(|&file| scores[file] > 0.0 && competes(file)).collect();
            files.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
            let top = files.into_iter().take(10).map(|file| revision.path(file).to_string());
            sweep.insert(format!("alpha {alpha:.1}, {among} files"), top.collect());
        }
    }
    Ok(Some(json!({
        "id": case.id,
        "repo": case.repo,
        "changed": changed,
        "paths": table.files.iter().map(|&file| revision.path(file).to_string()).collect::<Vec<_>>(),
        "features": table.columns.iter().map(|(name, values)| (name.to_string(), json!(values))).collect::<serde_json::Map<_, _>>(),
        "paper": sweep,
    })))
}
