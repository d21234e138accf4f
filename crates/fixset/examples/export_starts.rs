//! Exports the training data of `training/origins.py`: the candidate releases in which each flaw may have been
//! introduced. It runs the same code that serves requests.
//!
//!     export_starts CASES.jsonl 'REPOSITORIES/{owner}/{name}' HOME > STARTS.jsonl
//!
//! Each input case has `repo` and `fixes`. Each output line is that case with a `trail` field added.

use std::{error::Error, fs, path::Path};

use patchsleuth_domain::{Advisory, Sought};
use patchsleuth_fixset::{FixContext, Memory};
use patchsleuth_history::Repository;
use patchsleuth_index::Home;
use serde_json::Value;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [cases, template, home] = &arguments[..] else {
        return Err("usage: export_starts CASES.jsonl 'REPOSITORIES/{owner}/{name}' HOME".into());
    };
    let (advisory, memory) = (Advisory::described("A flaw."), Memory::default());
    for line in fs::read_to_string(cases)?.lines() {
        let mut case: Value = serde_json::from_str(line)?;
        let (owner, name) = case["repo"].as_str().and_then(|repo| repo.split_once('/')).ok_or("a case has no repo")?;
        let repository = Repository::open(Path::new(&template.replace("{owner}", owner).replace("{name}", name)))?;
        let generation = Home::new(home).store(&repository.id()).update(&repository, &|_, _| true)?;
        let sought = Sought { commits: serde_json::from_value(case["fixes"].clone())?, ..Sought::default() };
        let context = FixContext::new(&generation, repository.objects(), &advisory, &memory);
        let Ok(trail) =
            patchsleuth_fixset::trail_of(&context, &sought).inspect_err(|cause| eprintln!("skipped: {cause}"))
        else {
            continue;
        };
        case["trail"] = serde_json::to_value(trail)?;
        println!("{case}");
    }
    Ok(())
}
