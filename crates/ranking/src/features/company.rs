//! Features of the commits around a candidate. Fixes come in batches, just before a small release whose notes mention
//! security.

use foldhash::HashMap;
use patchsleuth_index::{Error, Field, Flag, Ordinal, best, terms};

use super::{Family, Table, UNKNOWN, flag, most, share};
use crate::{context::RankingContext, pool::Pool};

/// The maximum distance, in commits, at which a security note is looked for.
const REACH: Ordinal = 30;
const ADJACENT: Ordinal = 3;
const NOTE_WORDS: &[&str] = &["security", "vulnerability", "cve", "ghsa"];

pub fn add(table: &mut Table, context: &RankingContext, pool: &Pool) -> Result<(), Error> {
    let (generation, graph, groups) = (context.generation, context.graph, &pool.groups);
    let having =
        |fields: &[Field], words: &[&str]| generation.having(fields, words.iter().flat_map(|word| terms::whole(word)));
    // GitHub merges a fix that was made in private as "Merge commit from fork", or "... from GHSA-...".
    let (merges, private) = (having(&[Field::Subject], &["merge"])?, having(&[Field::Subject], &["fork", "ghsa"])?);
    let is_private = |commit: Ordinal| private.binary_search(&commit).is_ok() && merges.binary_search(&commit).is_ok();
    table.add(Family::Vocabulary, "merged_in_private", |row| flag(groups[row].members().any(is_private)));

    let mut noted = vec![false; graph.commits().len()];
    having(&[Field::Subject, Field::Doc], NOTE_WORDS)?.into_iter().for_each(|commit| noted[commit as usize] = true);
    let is_noted = |&commit: &Ordinal| noted[commit as usize] || generation.facts(commit).has(Flag::NamesAdvisory);
    // In many projects, the same few people write the security fixes.
    let mut notes_by: HashMap<u32, f32> = HashMap::default();
    let mut pool_by = notes_by.clone();
    groups.iter().for_each(|group| *pool_by.entry(generation.facts(group.lead).author).or_default() += 1.0);
    let fixes = having(Field::MESSAGE, NOTE_WORDS)?;
    fixes.iter().for_each(|&fix| *notes_by.entry(generation.facts(fix).author).or_default() += 1.0);
    table.add(Family::Shape, "author_fixes_flaws", |row| {
        let author = generation.facts(groups[row].lead).author;
        notes_by.get(&author).unwrap_or(&0.0) / (fixes.len() + 1) as f32 * groups.len() as f32
            / (pool_by[&author] + 3.0)
    });

    let mut add = |name: &str, value: &dyn Fn(Ordinal) -> Option<u32>| {
        let least = |row: usize| groups[row].twins.iter().filter_map(|&twin| value(twin)).min();
        table.add(Family::Window, name, |row| least(row).map_or(-UNKNOWN, |least| least as f32));
    };
    add("commits_to_security_note", &|commit| {
        (commit + 1..graph.commits().end.min(commit + REACH)).find(is_noted).map(|note| note - commit)
    });
    add("commits_from_security_note", &|commit| {
        (commit.saturating_sub(REACH)..commit).rfind(is_noted).map(|note| commit - note)
    });

    let releases = context.releases.all();
    let sizes = context.releases.sizes();
    let first = |commit: Ordinal| context.releases.first_position(commit);
    add("release_size", &|commit| Some(sizes[first(commit)?]));
    add("commits_to_release", &|commit| Some(releases[first(commit)?].commit - commit));
    add("release_is_minor", &|commit| {
        Some(u32::from(releases[first(commit)?].version.numbers().iter().skip(2).all(|&number| number == 0)))
    });
    Ok(())
}

/// Adds features of adjacent commits: a test, changelog entry or merge may describe the flaw when the fix itself does
/// not.
pub fn add_describers(table: &mut Table, context: &RankingContext, pool: &Pool) {
    let (generation, graph, best) = (context.generation, context.graph, best::highest(&context.text));
    let near = |row: usize| {
        let lead = pool.groups[row].lead;
        (lead.saturating_sub(ADJACENT)..graph.commits().end.min(lead + ADJACENT + 1))
            .filter(move |&other| other != lead)
    };
    let has_code = |commit: Ordinal| generation.facts(commit).added > 0 || generation.facts(commit).removed > 0;
    let fit = |row: usize, other: Ordinal| {
        share(context.text[other as usize], best) / (pool.groups[row].lead.abs_diff(other) as f32).sqrt()
    };
    table.add(Family::Text, "described_nearby", |row| {
        most(near(row).filter(|&other| !has_code(other)).map(|other| fit(row, other)))
    });
    table.add(Family::Text, "matched_nearby", |row| {
        most(near(row).filter(|&other| has_code(other)).map(|other| fit(row, other)))
    });
    table.add(Family::Ids, "noted_next", |row| {
        let next = |&twin: &Ordinal| {
            (twin + 1..graph.commits().end).take(2 * ADJACENT as usize).take_while(|&at| !has_code(at))
        };
        flag(
            pool.groups[row].twins.iter().flat_map(next).any(|commit| context.trail.notes().any(|note| note == commit)),
        )
    });
}
