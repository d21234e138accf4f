//! Exports the rows that `training/train.py` learns from, using the same code that serves requests.
//!
//!     export_rows 'REPOSITORIES/{owner}/{name}' HOME OUTPUT CASES.jsonl...
//!
//! Each repository gets its own files in `OUTPUT`. Repositories that are missing or already exported are skipped.

mod labels;
mod output;

use std::{collections::BTreeMap, error::Error, fs, path::Path};

use patchsleuth_domain::{Advisory, Day, RepoSource};
use patchsleuth_evaluation::{LabelledCase, read_cases};
use patchsleuth_history::Repository;
use patchsleuth_index::{Generation, Graph, Home, Ordinal};
use patchsleuth_ranking::training::TrainingRows;

use crate::{labels::Labels, output::Output};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

/// How many candidates' diffs are read. It is more than ranking reads, because the next model will rank others first.
const READ: usize = 20;

fn main() -> Outcome {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [template, home, folder, files @ ..] = &arguments[..] else {
        return Err("usage: export_rows 'REPOSITORIES/{owner}/{name}' HOME OUTPUT CASES.jsonl...".into());
    };
    let mut cases = Vec::new();
    for file in files {
        cases.extend(read_cases(&fs::read(file)?)?);
    }
    let mut by_repository: BTreeMap<&str, Vec<&LabelledCase>> = BTreeMap::new();
    cases.iter().for_each(|case| by_repository.entry(&case.repo).or_default().push(case));
    for (name, own) in by_repository {
        let RepoSource::Path(path) = own[0].repository(Some(template))? else {
            return Err(format!("{name} must be a local folder").into());
        };
        let Ok(repository) = Repository::open(&path) else { continue };
        let Some(mut output) = Output::create(Path::new(folder), name)? else { continue };
        let generation = Home::new(home).store(&repository.id()).update(&repository, &|_, _| true)?;
        let strangers: Vec<_> =
            cases.iter().filter(|case| case.repo != name && case.language == own[0].language).collect();
        let kept = export(&mut output, &repository, &generation, &own, &strangers)?;
        output.finish()?;
        eprintln!("{name}: {kept} of {} cases", own.len());
    }
    Ok(())
}

/// Exports several kinds of query for each case. Returns how many cases had a usable label.
fn export(
    output: &mut Output,
    repository: &Repository,
    generation: &Generation,
    cases: &[&LabelledCase],
    strangers: &[&LabelledCase],
) -> Outcome<usize> {
    let (mut objects, graph, mut kept) = (repository.objects(), generation.graph(), 0);
    let mut random = fastrand::Rng::with_seed(graph.commits().end.into());
    for case in cases {
        let Some(labels) = Labels::of(case, generation, &mut objects) else { continue };
        kept += 1;
        let mut ask = |task: &str, generation: &Generation, advisory: &Advisory| -> Outcome {
            let rows = TrainingRows::of(generation, &mut objects, advisory, READ)?;
            let is_right =
                |candidate| task != "stranger" && labels.is_right(generation.graph(), &mut objects, candidate);
            let right: Vec<bool> = rows.candidates.iter().map(is_right).collect();
            output.write(task, case, generation.graph(), &rows, &right, &labels)
        };
        let either = |case: &LabelledCase, whole: bool| if whole { case.advisory() } else { case.text_advisory() };
        ask("advisory", generation, &case.advisory())?;
        ask("text", generation, &case.text_advisory())?;
        match (random.u8(..3), random.choice(strangers)) {
            (0, _) => ask("undated", generation, &Advisory::described(&case.description))?,
            (1, Some(stranger)) => ask("stranger", generation, &either(stranger, random.bool()))?,
            _ => {}
        }
        let Some((fix, before)) = only_fix(case, graph) else { continue };
        let cut = generation.rewound(before)?;
        if labels.any_in(cut.graph()) {
            continue;
        }
        ask("absent", &cut, &disclosed_at(case, graph, before))?;
        if random.u8(..3) == 0 {
            ask("stale", &cut, &either(case, random.bool()))?;
        }
        // Without these queries, the model would learn that a history ending on the day of disclosure never has the
        // fix.
        if random.bool() {
            let tip = shortly_after(graph, fix, random.usize(..8));
            ask("fresh", &generation.rewound(tip)?, &disclosed_at(case, graph, tip))?;
        }
    }
    Ok(kept)
}

/// Returns the case's fix and its first parent, if it has exactly one fix.
fn only_fix(case: &LabelledCase, graph: &Graph) -> Option<(Ordinal, Ordinal)> {
    let [label] = &case.fixes[..] else { return None };
    let fix = graph.find_prefix(label.as_str())?;
    Some((fix, *graph.parents(fix).first()?))
}

fn shortly_after(graph: &Graph, fix: Ordinal, steps: usize) -> Ordinal {
    let child = |&at: &Ordinal| (at + 1..graph.commits().end).take(200).find(|&next| graph.parents(next).contains(&at));
    std::iter::successors(Some(fix), child).take(steps + 1).last().unwrap_or(fix)
}

/// The advisory as it would read on the day of this commit, before any release has the fix.
fn disclosed_at(case: &LabelledCase, graph: &Graph, tip: Ordinal) -> Advisory {
    let is_version = |word: &&str| {
        word.trim_start_matches(['v', '(', '`', '<', '>', '=']).starts_with(|c: char| c.is_ascii_digit())
            && word.contains('.')
    };
    let description = case.description.split_inclusive(char::is_whitespace).filter(|word| !is_version(word)).collect();
    let published = Day::containing(graph.times()[tip as usize].into()).into();
    LabelledCase { description, published, fixed: Vec::new(), last_affected: Vec::new(), ..case.clone() }.advisory()
}
