//! Writes a scan's findings back into the OSV records that were scanned, and counts what changed.

use jiff::Timestamp;
use patchsleuth_domain::{Enrichment, FixSet, ScanRow, Verdict, Warning, mention::change_link};
use serde_json::{Value, json};

use crate::{
    TOOL, TOOL_VERSION, file_url,
    osv::{FixSummary, with_fix},
};

/// Returns the record with the row's findings added, and updates `counts`. Nothing is removed, and a fix is linked only
/// if its verdict is `found`.
pub fn enrich(record: Value, row: Option<&ScanRow>, now: Timestamp, counts: &mut Enrichment) -> Value {
    let (had_fix, links) = (names_a_fix(&record), items(&record["references"]).count());
    counts.records += 1;
    counts.without_fix += u32::from(!had_fix);
    let Some((row, verdict)) = row.and_then(|row| Some((row, row.verdict?))) else {
        counts.not_searched += 1;
        return with_reason(record, row.and_then(|row| row.reason.as_ref()), now);
    };
    let (empty, pick) = (FixSet::default(), row.commit.zip(row.confidence));
    let answer = FixSummary { verdict, pick, fix: row.fix.as_deref().unwrap_or(&empty), warnings: &row.warnings };
    let mut record = with_fix(schema_repaired(record, answer.fix), &answer, &address(row), now);
    if let Some(note) = record.pointer_mut(&format!("/database_specific/{TOOL}")) {
        if verdict == Verdict::Found {
            let FixSet { members, release_lines, functions, .. } = answer.fix;
            (note["fix_set"], note["release_lines"], note["functions"]) =
                (json!(members), json!(release_lines), json!(functions));
        }
        // `source` is left out, since it may be the path of a private mirror.
        let from = row
            .provenance
            .as_ref()
            .map(|from| json!({"index": from.index, "model": from.model, "advisory": from.advisory}));
        (note["repository"], note["provenance"]) = (address(row).into(), from.into());
    }

    let added = (items(&record["references"]).count() - links) as u32;
    counts.added_links += added;
    *(if had_fix { &mut counts.extended } else { &mut counts.gained_fix }) += u32::from(added > 0);
    counts.not_found += u32::from(verdict == Verdict::NotFound);
    counts.to_review.extend(row.advisory.clone().filter(|_| verdict == Verdict::Uncertain));
    let is_contradicted = verdict == Verdict::Found && row.warnings.iter().any(Warning::is_contradiction);
    counts.contradicted.extend(row.advisory.clone().filter(|_| is_contradicted));
    record
}

/// Repairs two schema violations that published records have, and that can be repaired without loss: null fields, and
/// abbreviated hashes of the fix's commits.
fn schema_repaired(mut record: Value, fix: &FixSet) -> Value {
    fn inside<'a>(object: &'a mut Value, key: &str) -> impl Iterator<Item = &'a mut Value> + use<'a> {
        object.get_mut(key).and_then(Value::as_array_mut).into_iter().flatten()
    }
    record.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
    let ranges = inside(&mut record, "affected").flat_map(|entry| inside(entry, "ranges"));
    let events = ranges.filter(|range| range["type"] == "GIT").flat_map(|range| inside(range, "events"));
    for fixed in events.filter_map(|event| event.get_mut("fixed")) {
        let short = fixed.as_str().filter(|hash| (7..40).contains(&hash.len()));
        if let Some(member) = short.and_then(|hash| fix.members.iter().find(|member| member.commit.starts_with(hash))) {
            *fixed = member.commit.to_string().into();
        }
    }
    record
}

fn with_reason(mut record: Value, reason: Option<&Warning>, now: Timestamp) -> Value {
    let has_room =
        record.is_object() && (record["database_specific"].is_null() || record["database_specific"].is_object());
    // Withdrawn records, and notes written by an earlier run, are left unchanged.
    if has_room && reason.is_some() && record["withdrawn"].is_null() && record["database_specific"][TOOL].is_null() {
        record["database_specific"][TOOL] =
            json!({"version": TOOL_VERSION, "not_searched": reason.map(|why| &why.code)});
        record["modified"] = crate::stamp(now).into();
    }
    record
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn names_a_fix(record: &Value) -> bool {
    let is_fix = |link: &Value| link["type"] == "FIX" || link["url"].as_str().and_then(change_link).is_some();
    let ranges = items(&record["affected"]).flat_map(|entry| items(&entry["ranges"]));
    let mut events = ranges.filter(|range| range["type"] == "GIT").flat_map(|range| items(&range["events"]));
    items(&record["references"]).any(is_fix) || events.any(|event| event["fixed"].is_string())
}

fn address(row: &ScanRow) -> String {
    let named = row.repository_url.as_ref().or(row.repository.as_ref()).map_or("", String::as_str);
    if named.contains("://") { named.into() } else { file_url(named.as_ref()) }
}
