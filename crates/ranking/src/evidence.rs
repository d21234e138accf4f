//! Describes the evidence for and against a candidate, keeping the advisory's claims apart from git's facts.

use patchsleuth_domain::{Evidence, Source};
use patchsleuth_index::{Field, query::Term};

use crate::{
    context::RankingContext,
    features::UNKNOWN,
    matches::{self, Matches},
    pool::Group,
    rules,
    scoring::Scoring,
    windows::{Basis, Window},
};

const MAX_QUOTED: usize = 5;
/// A commit's date is not reported as evidence if it is further than this from the advisory's publication.
const NEAR_DAYS: f32 = 120.0;

pub fn of(context: &RankingContext, scoring: &Scoring, group: &Group, row: usize) -> Vec<Evidence> {
    let features = &scoring.features;
    let read = |name: &str| scoring.place(row).map_or(0.0, |at| scoring.reading.table.values(name)[at]);
    let value = |name: &str| features.table.values(name)[row];
    let mut evidence = Vec::new();
    let mut shows =
        |code: &str, text: Option<String>| evidence.extend(text.map(|text| Evidence::new(Source::Git, code, text)));
    let when = |name: &str, text: &str| (value(name) > 0.0).then(|| text.to_owned());

    shows("names_advisory", when("id_in_message", "its message names the advisory"));
    shows(
        "adds_advisory_id",
        when("id_in_code", "it adds the advisory's id to code or tests")
            .or(when("id_in_docs", "it adds the advisory's id to a changelog or document")),
    );
    shows("shares_ticket", when("shares_ticket", "its message has a ticket that the advisory refers to"));
    shows(
        "changelog_entry",
        when("entry_leads_here", "a note on this advisory in the repository gives its ticket or hash"),
    );
    let files =
        context.files.iter().filter(|(_, commits)| group.twins.iter().any(|twin| commits.binary_search(twin).is_ok()));
    shows(
        "changes_named_file",
        list(files.map(|file| file.0.as_str())).map(|files| format!("changes {files}, which the advisory names")),
    );
    let names = quoted(&features.names, &context.query.names, row, &[Field::Header, Field::Added, Field::Removed]);
    shows("changes_named_code", names.map(|names| format!("edits code in or with {names}, which the advisory names")));
    let words = quoted(&features.terms, &context.query.terms, row, Field::MESSAGE)
        .map(|words| format!("its message shares words with the advisory: {words}"));
    let in_diff = || {
        quoted(&features.terms, &context.query.terms, row, Field::DIFF)
            .map(|words| format!("its diff shares words with the advisory: {words}"))
    };
    shows("shared_words", words.or_else(in_diff));
    let when_read = |name: &str, text: &str| (read(name) > 0.0).then(|| text.to_owned());
    shows("guards_named_code", when_read("names_in_guard", "it adds a condition to code that the advisory names"));
    shows("same_weakness", when_read("weakness_first_agrees", "its message names the advisory's kind of weakness"));
    let updated = scoring.place(row).and_then(|at| scoring.updated[at].as_deref());
    shows(
        "updates_dependency",
        list(updated.into_iter()).map(|name| format!("it updates {name}, which the advisory names")),
    );
    shows("security_words", when("words_security_in_message", "its message speaks of security"));
    shows("adds_test", when("tests_per_line", "it adds tests beside the change"));
    shows(
        "has_twins",
        (group.twins.len() > 1)
            .then(|| format!("the same change was made {} times, on different branches", group.twins.len())),
    );
    shows(
        "reverted",
        context.graph.reverted_by(group.lead).map(|revert| {
            let place =
                if rules::standing_revert(context.graph, group.lead).is_some() { "" } else { " on another branch" };
            format!("{} reverted it{place}", context.graph.id(revert).short())
        }),
    );
    shows(
        "changes_no_code",
        (!rules::could_fix(context, group.lead))
            .then(|| "it changes only documents, tests, comments or version numbers".to_owned())
            .or(when_read("superficial", "it changes only layout or spelling")),
    );
    shows("names_other_advisory", when("names_other_advisory", "its message names another advisory"));
    let days = value("days_to_published");
    let unit = if days.abs().round_ties_even() == 1.0 { "day" } else { "days" };
    let side = if days < -1.0 { "after" } else { "before" };
    // The advisory's date stands for the start of that day.
    let landed =
        if (-1.0..=0.5).contains(&days) { "around the day".into() } else { format!("{:.0} {unit} {side}", days.abs()) };
    shows(
        "near_publication",
        (days.abs() < NEAR_DAYS).then(|| format!("it landed {landed} the advisory was published")),
    );

    let held = group.twins.iter().fold(0, |bits, &twin| bits | context.windows.holding(twin));
    if let Some(window) = context.windows.select(held).min_by_key(|window| (!window.tagged, window.basis, window.size))
    {
        evidence.splice(0..0, window_evidence(context, window, group));
    } else if value("in_window") != UNKNOWN {
        evidence.push(Evidence::new(
            Source::Git,
            "outside_release_window",
            "it is not new in a release that the advisory points to",
        ));
    }
    evidence
}

fn window_evidence(context: &RankingContext, window: &Window, group: &Group) -> [Evidence; 2] {
    let holds_lead = context.windows.select(context.windows.holding(group.lead)).any(|own| std::ptr::eq(own, window));
    let subject = if holds_lead { "it" } else { "an equivalent commit" };
    let claim = match window.basis {
        Basis::FixedField | Basis::FixedInProse => format!("{} is fixed", window.version),
        Basis::LastAffected | Basis::Named => format!("{} is affected", window.version),
    };
    let tag = |at: usize| &context.releases.all()[at].tag;
    let place = match (window.start.map(tag), window.end.map(tag)) {
        (Some(start), Some(end)) => format!("in {end} and not in {start}"),
        (Some(start), None) => format!("not yet in {start}"),
        (None, end) => format!("in {}, the first release", end.map_or("", String::as_str)),
    };
    [
        Evidence::new(Source::Advisory, "version_bound", claim),
        Evidence::new(
            Source::Git,
            "in_release_window",
            format!("{subject} is among the {} commits that are {place}", window.size),
        ),
    ]
}

/// Lists the rarest terms that the candidate has in these fields, as the advisory spells them.
fn quoted(matches: &Matches, terms: &[Term], row: usize, fields: &[Field]) -> Option<String> {
    let mut held: Vec<usize> = matches::each(matches.within(row, fields)).collect();
    held.sort_by(|&a, &b| matches.rarity[b].total_cmp(&matches.rarity[a]));
    list(held.into_iter().map(|term| terms[term].word.as_str()))
}

fn list<'a>(words: impl Iterator<Item = &'a str>) -> Option<String> {
    let mut distinct: Vec<String> = Vec::new();
    for word in words.map(|word| patchsleuth_domain::shorten(word, 60)) {
        if distinct.len() < MAX_QUOTED && !distinct.contains(&word) {
            distinct.push(word);
        }
    }
    (!distinct.is_empty()).then(|| distinct.join(", "))
}
