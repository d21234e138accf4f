//! Features that connect a candidate to the advisory's ids and tickets.

use patchsleuth_domain::mention::Mention;
use patchsleuth_index::{Error, Field, Flag, Ordinal};

use super::{ALL_FIELDS, Family, Table, UNKNOWN, flag, most, share};
use crate::{
    context::RankingContext,
    matches::{Matches, sum},
    pool::Pool,
    timeline::DAY,
};

pub fn add(table: &mut Table, context: &RankingContext, pool: &Pool, times: &[i64]) -> Result<(), Error> {
    let (trail, groups, generation) = (&context.trail, &pool.groups, context.generation);
    let mut add = |name: &str, value: &dyn Fn(usize) -> f32| table.add(Family::Ids, name, value);
    let among = |row: usize, commits: &[Ordinal]| groups[row].members().any(|member| commits.contains(&member));
    let noted = trail.notes().next().is_some();
    let if_noted = |value: f32| if noted { value } else { UNKNOWN };
    add("id_in_message", &|row| if_noted(flag(among(row, &trail.in_message))));
    add("id_in_code", &|row| if_noted(flag(among(row, &trail.in_code))));
    add("id_in_docs", &|row| if_noted(flag(among(row, &trail.in_docs))));
    let changes_source = |commit: &Ordinal| generation.facts(*commit).added > 0;
    let naming_changes = trail.notes().filter(changes_source).count() as f32;
    add("changes_naming_id", &|_| if_noted(naming_changes));
    // If one commit changes code and names the advisory, a commit that does not name it is unlikely to be the fix.
    let claimed = trail.in_message.iter().any(changes_source);
    add("id_taken_by_other", &|row| flag(claimed && !among(row, &trail.in_message)));
    // If the advisory has no id, naming any advisory is a good sign. If it has one, naming a different one is a bad
    // sign.
    let names_any = |row: usize| groups[row].members().any(|member| generation.facts(member).has(Flag::NamesAdvisory));
    add("names_some_advisory", &|row| flag(context.query.ids.is_empty() && names_any(row)));
    add("names_other_advisory", &|row| {
        flag(!context.query.ids.is_empty() && names_any(row) && !among(row, &trail.in_message))
    });

    for (name, leads) in [("shares_ticket", &trail.by_ticket), ("entry_leads_here", &trail.by_lead)] {
        let own = |row: usize| most(leads.iter().filter(|lead| among(row, &[lead.0])).map(|lead| 1.0 / lead.1 as f32));
        add(name, &|row| if leads.is_empty() { UNKNOWN } else { own(row) });
    }
    let numbers = context
        .query
        .tickets
        .iter()
        .filter_map(|ticket| if let Mention::Ticket(id) = ticket { id.rsplit(['#', '-']).next() } else { None });
    let numbers = Matches::of(generation, pool, ALL_FIELDS, numbers)?;
    add("ticket_number_anywhere", &|row| if numbers.known == 0 { UNKNOWN } else { numbers.weight(row, ALL_FIELDS) });

    let first_note = trail.notes().min_by_key(|&note| (context.graph.times()[note as usize], note));
    let noted_at = first_note.map(|note| context.timeline.time(note));
    add("days_to_first_note", &|row| noted_at.map_or(UNKNOWN, |noted| (noted - times[row]) as f32 / DAY));
    add("commits_to_note", &|row| {
        let distances = trail
            .notes()
            .take(20)
            .flat_map(|note| groups[row].twins.iter().map(move |&twin| i64::from(note) - i64::from(twin)));
        distances.min_by_key(|distance| distance.abs()).map_or(UNKNOWN, |distance| distance as f32)
    });
    let echo = Matches::of(generation, pool, ALL_FIELDS, trail.terms.iter().map(|term| term.stem.as_str()))?;
    let total = sum(echo.known, &echo.rarity);
    add("entry_in_message", &|row| if_noted(share(echo.weight(row, Field::MESSAGE), total)));
    add("entry_in_diff", &|row| if_noted(share(echo.weight(row, Field::DIFF), total)));
    Ok(())
}
