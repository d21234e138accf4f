//! Features that compare a candidate's message with the advisory, taking word order into account.

use patchsleuth_domain::{
    PathKind,
    mention::{self, Mention},
};
use patchsleuth_index::{
    query::{self, weakness},
    terms::{self, Terms},
};

use super::{Values, diff::Diff, wording::Wording};
use crate::{
    context::RankingContext,
    features::{UNKNOWN, flag, share},
};

/// A shorter part of a URL could be an ordinary word.
const MIN_REFERENCE_KEY: usize = 6;

pub fn describe(values: &mut Values, context: &RankingContext, wording: &Wording, diff: &Diff) {
    let (subject, message) = (Terms::of(diff.subject()), Terms::of(&diff.message));
    let mut notes = Vec::new();
    diff.source_edits().for_each(|edit| notes.extend(edit.added_comments.iter()));
    let entries = diff.files_of(PathKind::Changelog).flat_map(|file| &file.edits).flat_map(|edit| &edit.added);
    let entry = bstr::join("\n", entries);
    for (terms, [longest, rarest, coverage]) in [
        (&subject, ["subject_phrase_length", "subject_phrase_rarest", "subject_phrase_coverage"]),
        (&message, ["message_phrase_length", "message_phrase_rarest", "message_phrase_coverage"]),
        (&Terms::of(&notes), ["comment_phrase_length", "comment_phrase_rarest", "comment_phrase_coverage"]),
        (&Terms::of(&entry), ["changelog_phrase_length", "changelog_phrase_rarest", "changelog_phrase_coverage"]),
    ] {
        let phrases = wording.phrases(terms);
        values.extend([(longest, phrases.longest), (rarest, phrases.rarest), (coverage, phrases.coverage)]);
    }
    let telling: Vec<&str> = subject.iter().filter(|term| !query::is_boilerplate_stem(term)).collect();
    let foreign = telling.iter().filter(|term| !wording.has(term)).count() as f32;
    let code_names = query::code_names(diff.subject());
    let files = query::file_names(diff.subject());
    values.extend([
        ("subject_kin_coverage", wording.coverage(wording.kin(&subject))),
        ("message_kin_coverage", wording.coverage(wording.kin(&message))),
        ("subject_letters_precision", wording.letters_shared(diff.subject())),
        ("subject_telling_precision", share(telling.len() as f32 - foreign, telling.len() as f32)),
        ("subject_foreign_terms", foreign),
        ("subject_foreign_names", code_names.iter().filter(|name| !wording.has(&name.stem)).count() as f32),
        ("subject_foreign_files", files.iter().filter(|file| !wording.text.contains(file.as_str())).count() as f32),
        ("subject_is_numbers", flag(telling.iter().all(|term| term.starts_with(|c: char| c.is_ascii_digit())))),
        ("message_items", diff.message.lines().filter(|line| line.trim_start().starts_with(['*', '-'])).count() as f32),
    ]);

    let (own, said) = (&context.query.weaknesses, weakness::of(&[], &diff.message));
    let agrees = |class: &&weakness::Weakness| said.iter().any(|said| said.name == class.name);
    values.extend([
        ("weakness_first_agrees", own.first().map_or(UNKNOWN, |class| flag(agrees(class)))),
        ("weakness_agreements", own.iter().filter(|class| agrees(class)).count() as f32),
        ("says_other_weakness", flag(!own.is_empty() && !said.is_empty() && !own.iter().any(agrees))),
    ]);
    notes.extend(entry);
    identifiers(values, context, wording, diff, &notes);
}

/// Adds features of ids, URLs and versions. `notes` are the comments and changelog lines that the commit adds.
fn identifiers(values: &mut Values, context: &RankingContext, wording: &Wording, diff: &Diff, notes: &[u8]) {
    let mut ids = mention::advisories_in(diff.message.as_bytes());
    ids.extend(mention::advisories_in(notes));
    ids.extend(report_ids(&diff.message));
    ids.sort();
    ids.dedup();
    let is_own = |id: &&String| context.query.ids.contains(id) || wording.text.contains(id.as_str());
    let own = ids.iter().filter(is_own).count();
    // Only a different id from the same database shows that the commit fixes another flaw: a GHSA id may be an alias of
    // this CVE.
    let database = |id: &str| id.split('-').next().map(str::to_owned);
    let is_rival = |id: &&String| {
        context.query.ids.iter().cloned().chain(report_ids(&wording.text)).any(|own| database(&own) == database(id))
    };
    let year = context.advisory.reserved.or(context.advisory.published).map(|day| i32::from(day.year()));
    let years = ids.iter().filter_map(|id| id.split('-').nth(1)?.parse::<i32>().ok());
    let gap = year.and_then(|year| years.map(|named| (named - year).abs()).min());

    let lower = diff.message.to_ascii_lowercase();
    let keys = context.advisory.references.iter().take(40).filter_map(|link| {
        let key = link.url.trim_end_matches('/').rsplit(['/', '=']).next()?;
        let numbered = key.bytes().filter(u8::is_ascii_digit).count() >= 4 && !key.contains('.');
        (numbered && key.len() >= MIN_REFERENCE_KEY).then(|| key.to_ascii_lowercase())
    });
    let mut versions = context.windows.all.iter().map(|window| window.version.to_string());
    let tickets = mention::in_text(diff.message.as_bytes());
    let is_security_ticket = |ticket: &Mention| matches!(ticket, Mention::Ticket(key) if key.starts_with("SEC"));
    let is_ticket = |ticket: &&Mention| matches!(ticket, Mention::Ticket(_));
    let other_tickets = tickets.iter().filter(is_ticket).filter(|ticket| !context.query.tickets.contains(ticket));
    let subject_has = |word| terms::whole(word).is_some_and(|term| Terms::of(diff.subject()).iter().any(|t| t == term));
    values.extend([
        ("ids_named", ids.len() as f32),
        ("own_id_precision", share(own as f32, ids.len() as f32)),
        ("names_only_rival_ids", flag(own == 0 && ids.iter().any(|id| is_rival(&id)))),
        ("named_id_years_off", gap.map_or(UNKNOWN, |gap| gap as f32)),
        ("names_only_rival_ghsa", flag(own == 0 && ids.iter().any(|id| is_rival(&id) && id.starts_with("GHSA")))),
        ("nearest_id_distance", distance(ids.iter().filter(|id| !is_own(id)), context.query.ids.iter())),
        (
            "nearest_ticket_distance",
            distance(tickets.iter().filter_map(ticket), context.query.tickets.iter().filter_map(ticket)),
        ),
        ("references_in_message", keys.filter(|key| lower.contains(key)).count() as f32),
        ("version_in_message", flag(versions.any(|version| lower.contains(&version)))),
        ("security_ticket", flag(tickets.iter().any(is_security_ticket))),
        ("other_tickets", if context.query.tickets.is_empty() { UNKNOWN } else { other_tickets.count() as f32 }),
        (
            "is_afterthought",
            flag(["follow", "again", "another", "more", "also", "regression"].into_iter().any(subject_has)),
        ),
    ]);
}

/// The ids that researchers and vendors give their reports, such as `GHSL-2024-185` or `ZDI-CAN-1234`.
fn report_ids(text: &str) -> impl Iterator<Item = String> + use<'_> {
    let is_id = |word: &&str| {
        let is_part = |part: &str| !part.is_empty() && !part.contains(|c: char| c.is_ascii_lowercase());
        word.starts_with(|c: char| c.is_ascii_uppercase())
            && word.ends_with(|c: char| c.is_ascii_digit())
            && word.split('-').count() >= 3
            && word.split('-').all(is_part)
            && mention::advisories_in(word.as_bytes()).is_empty()
    };
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '-').filter(is_id).map(str::to_owned)
}

fn ticket(mention: &Mention) -> Option<&String> {
    if let Mention::Ticket(id) = mention { Some(id) } else { None }
}

/// Returns the smallest gap between ids of the same series, such as `CVE-2021-` or `#`. Ids are assigned in order of
/// time.
fn distance<'a>(ours: impl Iterator<Item = &'a String>, theirs: impl Iterator<Item = &'a String> + Clone) -> f32 {
    let numbered = |id: &'a String| {
        let series = id.trim_end_matches(|c: char| c.is_ascii_digit());
        Some((series, id[series.len()..].parse::<u32>().ok()?))
    };
    let gaps = ours.filter_map(numbered).flat_map(|(series, number)| {
        theirs
            .clone()
            .filter_map(numbered)
            .filter(move |other| other.0 == series)
            .map(move |other| other.1.abs_diff(number))
    });
    gaps.min().map_or(-UNKNOWN, |gap| gap as f32)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_report_has_a_series_and_two_parts_after_it() {
        let text = "Fix GHSL-2024-185 (ZDI-CAN-12), CVE-2024-1, WW-4073 and X-Frame-2 on 2024-01-02";
        assert_eq!(super::report_ids(text).collect::<Vec<_>>(), ["GHSL-2024-185", "ZDI-CAN-12"]);
    }
}
