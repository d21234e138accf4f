//! Features that compare each candidate with its rivals. They make the ranking listwise: a weak match wins if no other
//! is plausible.

use patchsleuth_index::Field;

use super::{ALL_FIELDS, Family, Table, UNKNOWN, flag, most, share};
use crate::{
    context::RankingContext,
    matches::{Matches, each, sum},
};

/// A candidate is a serious rival if its prior is at least this fraction of the best prior.
const RIVAL_PRIOR: f32 = 0.55;

pub fn add(table: &mut Table, context: &RankingContext, terms: &Matches) {
    let ships: Vec<bool> = table
        .values("lines_changed")
        .iter()
        .zip(table.values("config_files"))
        .zip(table.values("files"))
        .map(|((&lines, &config), &files)| lines > 0.0 || (config == files && files > 0.0))
        .collect();
    let best_prior = most(table.values("prior").iter().copied());
    // An id or a ticket that leads to a commit outweighs any date or version.
    let columns = ["id_in_message", "id_in_code", "shares_ticket", "entry_leads_here"].map(|name| table.values(name));
    let exact: Vec<f32> =
        (0..table.rows).map(|row| columns.iter().map(|column| column[row].max(0.0).sqrt()).sum()).collect();
    let standing: Vec<f32> = (table.values("prior").iter().enumerate())
        .map(|(row, &prior)| share(prior, best_prior).max(exact[row].min(1.0)) * if ships[row] { 1.0 } else { 0.3 })
        .collect();
    let rivals: Vec<usize> = (0..table.rows).filter(|&row| standing[row] >= RIVAL_PRIOR).collect();
    table.add(Family::Contest, "standing", |row| standing[row]);
    table.add(Family::Contest, "rivals", |_| rivals.len() as f32);

    // A word that is common in the history may still be rare among the rivals, and the other way round.
    for (name, fields) in [("local_message", Field::MESSAGE), ("local_anywhere", ALL_FIELDS)] {
        let mut holders = vec![0.0f32; context.query.terms.len()];
        rivals.iter().flat_map(|&row| each(terms.within(row, fields))).for_each(|term| holders[term] += 1.0);
        let weights: Vec<f32> = (holders.iter().zip(&terms.rarity).zip(&context.query.terms))
            .map(|((holders, rarity), term)| term.weight * rarity / holders.max(1.0).sqrt())
            .collect();
        table.add(Family::Contest, name, |row| sum(terms.within(row, fields), &weights));
    }
    let columns =
        ["weakness_in_message", "words_security_in_message", "words_flaw", "words_defence", "weakness_density"]
            .map(|name| table.values(name));
    let suspicion: Vec<f32> = (0..table.rows)
        .map(|row| {
            columns.iter().zip([1.0, 1.0, 0.5, 0.3, 3.0]).map(|(column, weight)| weight * column[row].max(0.0)).sum()
        })
        .collect();
    let columns = ["names_in_header", "names_in_code", "names_in_message", "names_in_path", "files_named_rarity"]
        .map(|name| table.values(name));
    let naming: Vec<f32> = (0..table.rows).map(|row| columns.iter().map(|column| column[row].max(0.0)).sum()).collect();
    let size = table.values("lines_changed");
    let overall: Vec<f32> = (table.values("text_bm25").iter().enumerate())
        .map(|(row, text)| {
            (text + 0.5 * suspicion[row] + 3.0 * naming[row] + 15.0 * exact[row])
                / (1.0 + 0.1 * (1.0 + size[row] / 20.0).ln())
        })
        .collect();
    for (name, values) in [("suspicion", &suspicion), ("naming", &naming), ("overall", &overall), ("exact", &exact)] {
        table.add(Family::Contest, name, |row| values[row]);
    }

    for name in [
        "overall",
        "text_bm25",
        "message_bm25",
        "diff_bm25",
        "local_message",
        "local_anywhere",
        "suspicion",
        "naming",
        "entry_in_message",
        "subject_explained",
        "exact",
        "topic_files",
        "compounds_anywhere",
    ] {
        let scores: Vec<f32> =
            table.values(name).iter().zip(&standing).map(|(score, standing)| score.max(0.0) * standing).collect();
        let mut sorted = scores.clone();
        sorted.sort_unstable_by(|a, b| b.total_cmp(a));
        let best_other = |row: usize| sorted.get(usize::from(scores[row] == sorted[0])).copied().unwrap_or(0.0);
        table.add(Family::Contest, format!("{name}_lead"), |row| share(scores[row], scores[row] + best_other(row)));
        table.add(Family::Contest, format!("{name}_rank"), |row| {
            sorted.partition_point(|&score| score >= scores[row]).min(100) as f32
        });
    }
    // Of the changes to what the advisory names, the fix tends to be the last before publication.
    let days = table.values("days_to_published").to_vec();
    let mut earlier: Vec<f32> = (0..table.rows).filter(|&row| naming[row] > 0.0).map(|row| days[row]).collect();
    earlier.retain(|&days| days > -2.0);
    earlier.sort_unstable_by(f32::total_cmp);
    table.add(Family::Contest, "named_changes_since", |row| {
        let known = naming[row] > 0.0 && days[row] > -2.0;
        if known { earlier.partition_point(|&other| other < days[row]) as f32 } else { -UNKNOWN }
    });
    let named = |row: &usize| naming[*row] > 0.0;
    let named_rivals = rivals.iter().filter(|row| named(row)).count() as f32;
    table.add(Family::Contest, "named_among_few", |row| flag(named(&row)) / named_rivals.max(0.5));
}
