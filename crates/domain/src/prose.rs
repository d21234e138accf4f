//! Finds the versions that an advisory's prose gives as the end of the affected range.

use crate::{EventKind, Scheme, Version};

/// The most bounds that are kept. More than this suggests a list of products, not of release branches.
const MAX_BOUNDS: usize = 16;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Bound {
    /// `Fixed` or `LastAffected`.
    pub kind: EventKind,
    pub version: Version,
    /// False when the version is merely named ("in libfoo 1.2"), which usually means that it is affected.
    pub stated: bool,
}

/// Returns the bounds in the order of the text. Versions that are only mentioned are returned only if no bound is
/// stated.
pub fn bounds(text: &str, scheme: Scheme) -> Vec<Bound> {
    let lower = spell_out_signs(text);
    let words = words(&lower);
    let mut found: Vec<Bound> = Vec::new();
    // The previous version's cue and position. In "fixed in 1.2, 2.3 and 3.1", one cue applies to three versions.
    let mut listing: Option<(Cue, usize)> = None;
    for at in 0..words.len() {
        let Some(version) = version_in(words[at], scheme) else { continue };
        let continued =
            listing.filter(|&(_, last)| words[last + 1..at].iter().all(|word| matches!(*word, "and" | "or" | "&")));
        let before = cue_before(&words[..at]);
        // In "prior to 4.3.15 and older lines", the words after the number refer to other versions.
        let after = cue_after(&words[at + 1..]).filter(|_| !matches!(before, Some(Cue::Fixed)));
        let cue = after.or(before).or(continued.map(|(cue, _)| cue));
        listing = cue.map(|cue| (cue, at));
        let (kind, stated) = match cue {
            Some(Cue::Start) => continue,
            Some(Cue::Fixed) => (EventKind::Fixed, true),
            Some(Cue::Last) => (EventKind::LastAffected, true),
            None => (EventKind::LastAffected, false),
        };
        let bound = Bound { kind, version, stated };
        if found.iter().filter(|known| known.stated == stated).count() < MAX_BOUNDS && !found.contains(&bound) {
            found.push(bound);
        }
    }
    if found.iter().any(|bound| bound.stated) {
        found.retain(|bound| bound.stated);
    }
    found
}

/// Returns the lowest version at which the text starts a range. `None` if a stated bound is below that version.
pub fn start(text: &str, scheme: Scheme) -> Option<Version> {
    let lower = spell_out_signs(text);
    let words = words(&lower);
    let starts = (0..words.len()).filter(|&at| {
        let opens = matches!(words[at + 1..], ["through" | "thru" | "to" | "before" | "until", _, ..]);
        opens && cue_before(&words[..at]).is_none() || matches!(cue_before(&words[..at]), Some(Cue::Start))
    });
    let lowest = starts.filter_map(|at| version_in(words[at], scheme)).min()?;
    bounds(text, scheme).iter().all(|bound| !bound.stated || bound.version >= lowest).then_some(lowest)
}

fn spell_out_signs(text: &str) -> String {
    text.to_lowercase().replace("<=", " through ").replace(">=", " since ").replace('<', " before ")
}

fn words(lower: &str) -> Vec<&str> {
    (lower.split(|c: char| c.is_whitespace() || "()[]`*\"',;=".contains(c)))
        .map(|word| word.trim_end_matches(['.', ':', '!']))
        .filter(|word| !word.is_empty())
        .flat_map(spell_out_range)
        .collect()
}

/// Splits a range such as `1.8-1.19.1` into words. `7.0.8-50` is one version, and is left whole.
fn spell_out_range(word: &str) -> Vec<&str> {
    let is_plain = |side: &str| side.contains('.') && side.split('.').all(|number| number.parse::<u32>().is_ok());
    match word.split_once(['-', '–']) {
        Some((low, high)) if is_plain(low) && is_plain(high) => vec![low, "to", high],
        _ => vec![word.strip_prefix("v.").unwrap_or(word)],
    }
}

#[derive(Clone, Copy)]
enum Cue {
    Fixed,
    Last,
    Start,
}

/// Parses the version in a word such as `1.2`, `v1.2`, `foo-1.2` or `foo@1.2`. Rejects `1.x` and local IP addresses.
fn version_in(word: &str, scheme: Scheme) -> Option<Version> {
    if word.len() > 64 || word.contains('/') {
        return None;
    }
    let starts = std::iter::once(0).chain(word.match_indices(['-', '@', '_']).map(|(at, _)| at + 1));
    let version = starts.filter_map(|at| Version::parse(&word[at..], scheme)).find(|v| v.numbers().len() > 1)?;
    let address = matches!(version.numbers(), [127 | 169 | 192, _, _, _] | [0, 0, 0, 0]);
    (!address && !word.ends_with(".x") && !word.ends_with('.')).then_some(version)
}

fn cue_before(words: &[&str]) -> Option<Cue> {
    let filler =
        |word: &&&str| matches!(**word, "version" | "versions" | "release" | "releases" | "v" | "the" | "of" | "-");
    let near: Vec<&str> = words.iter().rev().take(8).filter(|word| !filler(word)).take(4).copied().collect();
    // The product's name may stand between the cue and the number: "before Apache Tika 1.18".
    let named =
        |skip: usize| near[..skip].iter().all(|word| !word.starts_with(|c: char| c.is_ascii_digit()) && !is_link(word));
    (0..near.len().min(3)).filter(|&skip| named(skip)).find_map(|skip| match near[skip..] {
        ["including", "not", ..] | ["excluding", ..] => Some(Cue::Fixed),
        ["including", "and", ..] | ["to", "equal" | "up", ..] | ["through" | "thru" | "until", ..] => Some(Cue::Last),
        ["before" | "below" | "fixed" | "patched", ..] | ["to", "prior" | "previous", ..] | ["prior", ..] => {
            Some(Cue::Fixed)
        }
        ["than", "earlier" | "older" | "less" | "lower", ..] => Some(Cue::Fixed),
        ["in" | "with" | "by" | "on", verb, ..] | ["of", "as", verb, ..] if means_fixed(verb) => Some(Cue::Fixed),
        ["to", verb, ..] if verb.starts_with("upgrad") || verb.starts_with("updat") => Some(Cue::Fixed),
        ["to", start, ..] if skip == 0 && start.starts_with(|c: char| c.is_ascii_digit()) => Some(Cue::Last),
        ["since" | "from" | "after", ..] | ["in" | "with", "starting" | "introduced" | "beginning" | "added", ..] => {
            Some(Cue::Start)
        }
        _ => None,
    })
}

fn is_link(word: &str) -> bool {
    matches!(word, "and" | "or" | "in" | "to" | "with" | "as" | "is" | "are")
}

fn cue_after(words: &[&str]) -> Option<Cue> {
    match words {
        ["and" | "or", "earlier" | "below" | "older" | "lower" | "previous", ..] => Some(Cue::Last),
        ["and" | "or", "prior" | "before", next, ..]
            if *next == "to" || version_in(next, Scheme::Generic).is_some() =>
        {
            None
        }
        ["and" | "or", "prior" | "before", ..] => Some(Cue::Last),
        ["contains" | "contain" | "has" | "includes", "a" | "the", "patch" | "fix", ..] => Some(Cue::Fixed),
        [verb, "it" | "this" | "the", ..] if means_fixed(verb) => Some(Cue::Fixed),
        _ => None,
    }
}

fn means_fixed(verb: &str) -> bool {
    ["fix", "patch", "address", "resolv", "correct", "remediat", "mitigat", "applied"]
        .iter()
        .any(|stem| verb.starts_with(stem))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> String {
        let sign = |bound: &Bound| match (bound.kind, bound.stated) {
            (EventKind::Fixed, _) => "<",
            (_, true) => "<=",
            (_, false) => "~",
        };
        bounds(text, Scheme::Generic).iter().map(|b| format!("{}{}", sign(b), b.version)).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn older_lines_do_not_make_a_fixed_version_affected() {
        assert_eq!(read("versions prior to 4.3.15 and older unsupported versions"), "<4.3.15");
    }

    #[test]
    fn a_range_starts_only_where_none_is_open_below() {
        for (text, expected) in [
            ("Versions 1.32.3 through 1.34.5 are affected.", Some("1.32.3")),
            ("Affects >= 2.1, < 2.4", Some("2.1")),
            ("Foo before 1.4 and 2.0 through 2.3", None),
            ("Foo through 1.3", None),
        ] {
            assert_eq!(start(text, Scheme::Generic).map(|start| start.to_string()).as_deref(), expected, "{text}");
        }
    }

    #[test]
    fn usual_phrases() {
        for (text, expected) in [
            ("zlib before 1.2.12 allows memory corruption.", "<1.2.12"),
            ("Foo through 2.4 crashes", "<=2.4"),
            ("1.x before 1.9.3 and 2.x before 2.0.1", "<1.9.3 <2.0.1"),
            ("2.9.x before 2.9.10.4", "<2.9.10.4"),
            ("in GitHub repository a/b prior to v2.2.2-DEV.", "<2.2.2-dev"),
            ("UAA 3.4.1 and earlier", "<=3.4.1"),
            ("versions 1.3.0 to 1.9.2, the response", "<=1.9.2"),
            ("Starting in version 7.1.0 it hangs. Fixed in 7.1.3.1, 7.2.1 and 8.0.1.", "<7.1.3.1 <7.2.1 <8.0.1"),
            ("in versions 1.8-1.19.1 of Tika", "<=1.19.1"),
            ("in MP4Box v.2.3 allows", "~2.3"),
            ("Version 3.9.2 fixes this issue.", "<3.9.2"),
            ("The fix was applied on the Apache NiFi 1.8.0 release", "<1.8.0"),
            ("Users should upgrade to Apache Tika 1.18 or later", "<1.18"),
            (">= 1.0, < 1.4 and <= 0.9", "<1.4 <=0.9"),
            ("up to, but not including, 4.1", "<4.1"),
            ("up to and including 4.1", "<=4.1"),
            ("In ImageMagick 7.0.8-50 Q16, a leak", "~7.0.8-50"),
            ("binds 127.0.0.1 and speaks HTTP/1.1", ""),
        ] {
            assert_eq!(read(text), expected, "{text}");
        }
    }

    #[test]
    fn arbitrary_prose_gives_few_bounds() {
        let mut random = fastrand::Rng::with_seed(2);
        let words = ["before", "to", "and", "1.2", "v3.4.5", "İ", "<", "prior", "fixed in", "9.x", "-", "é-1.0", "."];
        for _ in 0..2000 {
            let text: Vec<_> = (0..random.usize(..40)).map(|_| words[random.usize(..words.len())]).collect();
            assert!(bounds(&text.join([" ", ""][random.usize(..2)]), Scheme::Generic).len() <= MAX_BOUNDS);
        }
    }
}
