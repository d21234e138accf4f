//! Features of the size and kind of a candidate's change, and of its backports, tags and reverts.

use foldhash::{HashMap, HashSet};
use patchsleuth_domain::PathKind;
use patchsleuth_index::{Facts, Field, Flag, Ordinal};

use super::{Family, Table, flag, share};
use crate::{context::RankingContext, pool::Pool, rules, variants};

pub fn add(table: &mut Table, context: &RankingContext, pool: &Pool) {
    let (generation, graph, groups) = (context.generation, context.graph, &pool.groups);
    let facts: Vec<&Facts> = groups.iter().map(|group| generation.facts(group.lead)).collect();
    let mut add = |name: &str, value: &dyn Fn(&Facts) -> f32| table.add(Family::Shape, name, |row| value(facts[row]));
    for &kind in PathKind::ALL {
        add(&format!("{kind}_files"), &|facts| facts.files_of(kind).into());
    }
    let changed = |facts: &Facts| f32::from(facts.added) + f32::from(facts.removed);
    add("files", &|facts| facts.file_count() as f32);
    add("new_files", &|facts| facts.new_files.into());
    add("lines_added", &|facts| facts.added.into());
    add("lines_removed", &|facts| facts.removed.into());
    add("lines_changed", &changed);
    add("share_added", &|facts| share(facts.added.into(), changed(facts)));
    add("comment_lines", &|facts| facts.comments.into());
    add("conditions", &|facts| facts.conditions.into());
    add("exits", &|facts| facts.exits.into());
    add("share_guards", &|facts| share(f32::from(facts.conditions) + f32::from(facts.exits), facts.added.into()));
    add("edits", &|facts| facts.edits.into());
    add("test_lines", &|facts| facts.test_lines.into());
    add("tests_per_line", &|facts| share(facts.test_lines.into(), changed(facts)));
    add("changelog_lines", &|facts| facts.changelog_lines.into());
    add("cosmetic", &|facts| flag(facts.has(Flag::Cosmetic)));
    add("applied_by_other", &|facts| flag(facts.has(Flag::Applied)));
    add("subject_has_version", &|facts| flag(facts.has(Flag::NamesVersion)));
    add("has_ticket", &|facts| flag(facts.has(Flag::NamesTicket)));
    add("is_revert", &|facts| flag(facts.reverts != 0));

    let mut by_author: HashMap<u32, f32> = HashMap::default();
    facts.iter().for_each(|facts| *by_author.entry(facts.author).or_default() += 1.0);
    let mut add = |name: &str, value: &dyn Fn(usize) -> f32| table.add(Family::Shape, name, value);
    add("author_share", &|row| by_author[&facts[row].author] / facts.len() as f32);
    for (name, field) in [("subject_terms", Field::Subject), ("body_terms", Field::Body)] {
        add(name, &|row| generation.lengths(groups[row].lead)[field as usize].into());
    }
    add("twins", &|row| (groups[row].twins.len() - 1) as f32);
    add("variants", &|row| variants::of(generation, groups[row].lead).len() as f32);
    let tagged: HashSet<Ordinal> = graph.tags().iter().map(|tag| tag.commit).collect();
    // Where every commit is tagged, a tag says nothing.
    let tags_are_rare = 1.0 - share(tagged.len() as f32, graph.commits().len() as f32);
    add("is_tagged", &|row| flag(tagged.contains(&groups[row].lead)) * tags_are_rare);
    add("is_root", &|row| flag(graph.parents(groups[row].lead).is_empty()));
    add("on_main_line", &|row| flag(graph.on_main_line(groups[row].lead)));
    add("reverted", &|row| flag(rules::standing_revert(graph, groups[row].lead).is_some()));
    let pull_request = |row: usize| graph.merged_by(groups[row].lead).map(|merge| graph.brought_by(merge));
    add("pull_request_size", &|row| pull_request(row).map_or(0.0, |commits| commits.len() as f32));
}
