//! Converts the version bounds of other formats to OSV's range events.

use patchsleuth_domain::{Affected, Event, EventKind, Range, RangeKind, Scheme, Version};

pub(crate) fn range(events: impl IntoIterator<Item = (EventKind, impl Into<String>)>) -> Range {
    let events = events.into_iter().map(|(kind, value)| Event { kind, value: value.into() }).collect();
    Range { kind: RangeKind::Ecosystem, repo: None, events }
}

pub(crate) fn is_version(text: &str) -> bool {
    Version::parse(text, Scheme::Generic).is_some()
}

/// Adds versions that are bounded in words or signs: `>= 1.0, < 1.4`, `prior to 5.4.2`, `2.0 through 2.3`, `= 1.2`.
///
/// OSV has no exclusive start, so `> 1.0` includes 1.0.
pub(crate) fn add_described(affected: &mut Affected, text: &str) {
    let spaced = text.replace('<', " < ").replace('>', " > ").replace('=', " = ").replace([',', '|', ';'], " , ");
    let words: Vec<&str> = spaced.split_whitespace().map(|word| word.trim_end_matches('.')).collect();
    let mut pieces = words.split(|word| is_version(word));
    let mut before = pieces.next().unwrap_or_default();
    let mut start: Option<&str> = None;
    let has = |words: &[&str], cues: &[&str]| words.iter().any(|word| cues.contains(&word.to_lowercase().as_str()));
    for (&version, after) in words.iter().filter(|word| is_version(word)).zip(pieces) {
        let trails = |cues: &[&str]| matches!(after, ["and" | "or", word, ..] if has(&[word], cues));
        let below = ["<", "before", "prior", "below", "earlier", "less", "older", "fixed", "patched"];
        let opens = after.first().is_some_and(|word| has(&[word], &["through", "to", "-", "before", "prior", "<"]));
        let end = match () {
            _ if trails(&below) => Some(EventKind::LastAffected),
            _ if has(before, &below) && has(before, &["=", "equal", "including"]) => Some(EventKind::LastAffected),
            _ if has(before, &below) => Some(EventKind::Fixed),
            _ if has(before, &["through", "to", "until", "-"]) => Some(EventKind::LastAffected),
            _ => None,
        };
        if let Some(end) = end {
            affected.ranges.push(range([(EventKind::Introduced, start.take().unwrap_or("0")), (end, version)]));
        } else if opens || has(before, &[">", "from", "since", "after"]) || trails(&["later", "above", "newer"]) {
            affected.ranges.extend(start.replace(version).map(|open| range([(EventKind::Introduced, open)])));
        } else {
            affected.versions.push(version.into());
        }
        before = if trails(&below) { &after[2..] } else { after };
    }
    affected.ranges.extend(start.map(|open| range([(EventKind::Introduced, open)])));
}

/// An interval that a record calls safe, from `from` inclusive to `until` exclusive. `None` means unbounded.
pub(crate) struct Safe {
    pub from: Option<Version>,
    pub until: Option<Version>,
    /// Whether `from` is safe because it was fixed. Otherwise it never had the flaw, and contains no fix to find.
    pub by_fix: bool,
}

/// Returns the affected ranges: everything outside the safe intervals.
pub(crate) fn complement(mut safe: Vec<Safe>) -> Vec<Range> {
    safe.sort_by(|a, b| a.from.cmp(&b.from));
    let spelled = |start: &Option<Version>| start.as_ref().map_or("0".into(), Version::to_string);
    let mut ranges = Vec::new();
    let mut covered_fixes = Vec::new();
    // Where the next affected span would start; the outer `None` once all later versions are safe.
    let mut next: Option<Option<Version>> = Some(None);
    for span in safe {
        if let Some(from) = &span.from {
            let gap = next.as_ref().filter(|start| start.as_ref().is_none_or(|start| start < from));
            let between_neighbours = |start: &&Option<Version>| start.as_ref().is_some_and(|s| s.same_release(from));
            match gap.filter(|start| span.by_fix || !between_neighbours(start)) {
                Some(start) => {
                    let end = if span.by_fix { EventKind::Fixed } else { EventKind::Limit };
                    ranges.push(range([(EventKind::Introduced, spelled(start)), (end, from.to_string())]));
                }
                None if span.by_fix => covered_fixes.push(Event { kind: EventKind::Fixed, value: from.to_string() }),
                None => {}
            }
        }
        next = next.zip(span.until).map(|(start, until)| start.max(Some(until)));
    }
    ranges.extend(next.map(|start| range([(EventKind::Introduced, spelled(&start))])));
    // These fixes are outside every range, so they change no status. They are kept because they name fixed releases.
    if let Some(first) = ranges.first_mut() {
        first.events.extend(covered_fixes);
    }
    ranges
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bounds_in_words_and_signs() {
        for (text, expected) in [
            ("prior to 5.4.2", "introduced 0 fixed 5.4.2"),
            (">= 0.0.17, <= 0.0.19", "introduced 0.0.17 last_affected 0.0.19"),
            (">=1,<1.4|>=2", "introduced 1 fixed 1.4 introduced 2"),
            ("2.0 through 2.3", "introduced 2.0 last_affected 2.3"),
            ("Version 1.2 and earlier, 2.0", "introduced 0 last_affected 1.2 2.0"),
            ("up to and including 3.1.", "introduced 0 last_affected 3.1"),
            ("= 1.2", "1.2"),
            ("n/a", ""),
        ] {
            let mut affected = Affected::default();
            add_described(&mut affected, text);
            let events = affected.ranges.iter().flat_map(|range| &range.events);
            let read: Vec<_> =
                events.map(|e| format!("{} {}", e.kind, e.value)).chain(affected.versions.to_vec()).collect();
            assert_eq!(read.join(" "), expected, "{text}");
        }
    }
}
