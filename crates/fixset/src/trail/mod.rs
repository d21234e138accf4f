//! Estimates which releases have the flaw, by tracing the flawed lines back from the fix. The result, a [`Trail`], may
//! mark a release as affected but never clears one.

mod seeds;
mod start;
mod topic;
mod walk;

use bstr::ByteSlice;
use foldhash::HashSet;
use patchsleuth_domain::{
    LineKind,
    mention::{self, Mention},
};
use patchsleuth_index::{Ordinal, Release};
use seeds::{Kind, Seed};
use serde::{Deserialize, Serialize};
use start::{Clues, Past, Start};
use topic::Topic;
use walk::{Seen, Walk};

use crate::{
    change::{is_code, is_name, line_key, words},
    context::FixContext,
    fix::Fix,
    holders::Holders,
    origin::first_with,
};

const MAX_FILES: usize = 8;
const MAX_NAMES: usize = 24;
/// The weight multiplier for a line with an identifier that the advisory mentions.
const SPOKEN: f64 = 3.0;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Standing {
    Flawed,
    /// The release lacks the flawed lines, though a lower release has them.
    Without,
    Older,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Trail {
    /// The tag and standing of each release that lacks the fix, highest version first.
    pub releases: Vec<(String, Standing)>,
    /// Whether the flawed lines were new code when they were introduced. If not, the flaw may be older, in different
    /// code.
    pub is_new_code: bool,
    pub origin: Option<Ordinal>,
    /// Every candidate for the first affected release that was scored.
    pub starts: Vec<Start>,
}

impl Trail {
    pub fn standing_of(&self, release: &Release) -> Option<Standing> {
        self.releases.iter().find(|(tag, _)| *tag == release.tag).map(|(_, standing)| *standing)
    }
}

/// Traces the flawed lines through the releases. The trail is empty if the fix edits no existing code.
pub fn flaw_trail(context: &FixContext, fix: &Fix, holders: &Holders) -> Trail {
    let lacking: Vec<&Release> =
        context.claims.releases.all().iter().rev().filter(|own| !holders.holds_any(own.commit)).collect();
    let parts: Vec<Ordinal> =
        fix.parts_in_order().iter().filter(|part| part.required).map(|part| part.commit).collect();
    let tags = Vec::from_iter(lacking.iter().map(|release| &release.tag));
    let key = format!("trail {} {parts:?} {tags:?} {}", context.generation.summary().id, context.advisory.text());
    context.preparer.memory.disk.read(&key).unwrap_or_else(|| {
        let trail = follow(context, &parts, &lacking).unwrap_or_default();
        context.preparer.memory.disk.write(&key, &trail);
        trail
    })
}

fn follow(context: &FixContext, parts: &[Ordinal], releases: &[&Release]) -> Option<Trail> {
    let seeds = Some(seed_lines(context, parts)).filter(|seeds| !seeds.is_empty())?;
    let mut walk = Walk::new(context, &seeds)?;
    let text = context.advisory.text();
    let spoken: HashSet<&[u8]> = words(text.as_bytes()).filter(|word| is_name(word)).collect();
    let is_spoken: Vec<bool> =
        walk.positions.iter().map(|at| words(at.file.line(at.line)).any(|word| spoken.contains(word))).collect();
    let (before, topic) = (context.commits.lineage(*parts.first()?), Topic::of(context, parts));
    let relevance: Vec<f64> = walk.positions.iter().map(|at| topic.weight_of(at.file.line(at.line))).collect();
    let steps: Vec<Vec<Seen>> =
        releases.iter().map(|own| walk.step(own.commit, before.earlier.contains(own.commit))).collect();

    let past = |(at, (_, seed)): (usize, &(Ordinal, Seed))| {
        let seen: Vec<Seen> = steps.iter().map(|step| step[at]).collect();
        Past::of(seed.kind, seed.weight * if is_spoken[at] { SPOKEN } else { 1.0 }, relevance[at], &seen)
    };
    let mut ages = vec![0; context.graph.commits().len()];
    releases.iter().enumerate().for_each(|(at, release)| ages[release.commit as usize] = at + 1);
    context.graph.spread_to_parents(&mut ages, usize::max);
    let age_of = |commit: Ordinal| ages[commit as usize];
    let related = topic.related(context, &walk.paths);
    let blamed = blamed_commits(context, parts);
    let clues = Clues {
        lines: seeds.iter().enumerate().map(past).collect(),
        blamed: blamed.iter().map(|&commit| age_of(commit)).collect(),
        names: births_of_names(context, parts).into_iter().map(age_of).collect(),
        related: related.iter().map(|&(commit, share)| (age_of(commit), share)).collect(),
    };
    let starts = clues.starts();
    let age = start::pick(&starts)?;

    // Each release is judged by its own tree, so that a side branch without the flawed lines is not marked as flawed.
    let deciding: Vec<usize> = (0..seeds.len()).filter(|&seed| clues.lines[seed].age == age).collect();
    let has_lines = |step: &[Seen]| deciding.is_empty() || deciding.iter().any(|&seed| step[seed].is_there());
    let decide = |(at, release): (usize, &&Release)| {
        let standing = if has_lines(&steps[at]) { Standing::Flawed } else { Standing::Without };
        (release.tag.clone(), if at < age { standing } else { Standing::Older })
    };
    let find_writer = || {
        let at = &walk.positions[*deciding.iter().min_by_key(|&&seed| seeds[seed].1.kind as u8)?];
        let key = line_key(at.file.line(at.line));
        first_with(&context.commits, &at.path, &context.commits.lineage(at.commit).earlier, &|text| {
            text.lines().any(|line| line_key(line) == key)
        })
    };
    let writer = find_writer();
    // Comparing two releases can make new code look like a rewrite, if another commit deleted code at the same place.
    let only_adds =
        writer.is_some_and(|own| context.commits.is_addition(own) && context.generation.facts(own).removed == 0);
    let named = blamed.iter().copied().find(|&commit| age_of(commit) == age);
    let likest = || related.iter().filter(|own| age_of(own.0) == age).max_by(|a, b| a.1.total_cmp(&b.1));
    Some(Trail {
        releases: releases.iter().enumerate().map(decide).collect(),
        is_new_code: only_adds || clues.lines.iter().all(|line| line.age != age || !line.replaced),
        origin: named.or(writer).or_else(|| Some(likest()?.0)),
        starts,
    })
}

/// Returns the lines to trace, each with the commit that contains it. Lines that an earlier part of the fix wrote are
/// left out.
fn seed_lines(context: &FixContext, parts: &[Ordinal]) -> Vec<(Ordinal, Seed)> {
    let (mut all, mut written) = (Vec::new(), HashSet::default());
    for (&part, &parent) in parts.iter().filter_map(|part| Some((part, context.graph.parents(*part).first()?))) {
        let change = context.commits.change(part);
        let files = change.paths().into_iter().filter_map(|path| change.files.iter().find(|file| file.path == *path));
        for (file, old) in
            files.take(MAX_FILES).filter_map(|file| Some((file, context.commits.tree(parent).text(&file.old_path)?)))
        {
            let is_old =
                |seed: &Seed| old.lines().nth(seed.line).and_then(line_key).is_none_or(|key| !written.contains(&key));
            all.extend(seeds::of(file, &old).into_iter().filter(is_old).map(|seed| (parent, seed)));
        }
        written.extend(change.files.iter().flat_map(|file| file.lines(LineKind::Added)).filter_map(line_key));
    }
    if all.iter().all(|(_, seed)| seed.kind == Kind::Function) { Vec::new() } else { all }
}

/// The earlier commits that the fix's message names.
fn blamed_commits(context: &FixContext, parts: &[Ordinal]) -> Vec<Ordinal> {
    let mentions = parts.iter().flat_map(|&part| mention::in_text(context.commits.message(part).as_bytes()));
    let commits =
        mentions.filter_map(|own| if let Mention::Commit(hex) = own { context.graph.find_prefix(&hex) } else { None });
    commits
        .filter(|commit| !parts.contains(commit) && context.commits.lineage(parts[0]).earlier.contains(*commit))
        .take(MAX_NAMES)
        .collect()
}

/// Returns the commit that first used each existing identifier in the edited lines. The flaw cannot be older than the
/// names that its fix refers to.
fn births_of_names(context: &FixContext, parts: &[Ordinal]) -> Vec<Ordinal> {
    let changes: Vec<_> = parts.iter().map(|&part| context.commits.change(part)).collect();
    let mut names: Vec<&[u8]> = Vec::new();
    for file in changes.iter().flat_map(|change| &change.files) {
        let lines =
            file.lines(LineKind::Removed).chain(file.lines(LineKind::Added)).filter(|line| is_code(&file.path, line));
        for name in lines.flat_map(words).filter(|word| is_name(word)) {
            names.extend((names.len() < MAX_NAMES && !names.contains(&name)).then_some(name));
        }
    }
    let earlier = &context.commits.lineage(parts[0]).earlier;
    let birth = |name: &[u8]| {
        context.commits.adding(name).into_iter().filter(|own| earlier.contains(*own) && *own != parts[0]).min()
    };
    names.into_iter().filter_map(birth).collect()
}
