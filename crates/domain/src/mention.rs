//! Finds advisory ids, tickets and commit hashes in text and links.
//!
//! The indexer runs this on every commit message, so it scans bytes and uses no regular expressions.

use bstr::ByteSlice;

/// Prefixes of advisory databases whose ids are `PREFIX-YEAR-NUMBER`.
const DATABASES: &[&str] = &["CVE", "PYSEC", "RUSTSEC", "GO", "OSV", "GMS", "PSF"];
/// Prefixes that look like a tracker's key and are not.
const NOT_TRACKERS: &[&str] =
    &["CWE", "UTF", "SHA", "ISO", "RFC", "AES", "CAPEC", "UCS", "IEEE", "PKCS", "CP", "TLS", "RSA", "CVSS"];

#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Mention {
    /// An advisory id, normalised by [`canonical_id`].
    Advisory(String),
    /// An issue or pull request: `#123`, or a tracker's key such as `LOG4J2-3201`.
    Ticket(String),
    /// At least seven hexadecimal digits, in lower case.
    Commit(String),
}

/// An advisory id as its database spells it: upper case, except for the tail of a GHSA id.
pub fn canonical_id(id: &str) -> String {
    let id = id.trim();
    match id.split_once('-') {
        Some((prefix, rest)) if prefix.eq_ignore_ascii_case("GHSA") => format!("GHSA-{}", rest.to_ascii_lowercase()),
        Some((prefix, _)) if DATABASES.iter().any(|known| known.eq_ignore_ascii_case(prefix)) => {
            id.to_ascii_uppercase()
        }
        _ => id.to_owned(),
    }
}

/// The distinct mentions in a text, sorted.
pub fn in_text(text: &[u8]) -> Vec<Mention> {
    let mut found = Vec::new();
    let (mut at, mut previous): (usize, &[u8]) = (0, &[]);
    while at < text.len() {
        let length = text[at..].iter().take_while(|byte| byte.is_ascii_alphanumeric()).count();
        let word = &text[at..at + length];
        if !word.is_empty() {
            if let Some((id, length)) = advisory_at(&text[at..], word) {
                found.push(Mention::Advisory(id));
                at += length;
                continue;
            }
            found.extend(ticket_at(text, at, word, previous).map(Mention::Ticket));
            if is_hash(word) {
                found.push(Mention::Commit(word.to_str_lossy().to_ascii_lowercase()));
            }
            previous = word;
        }
        at += length + 1;
    }
    found.sort();
    found.dedup();
    found
}

/// Finds advisory ids only. It is fast on text without any, such as most changed lines.
pub fn advisories_in(text: &[u8]) -> Vec<String> {
    let mut ids = Vec::new();
    for dash in memchr::memchr_iter(b'-', text) {
        let start = dash - text[..dash].iter().rev().take(8).take_while(|byte| byte.is_ascii_alphabetic()).count();
        ids.extend(advisory_at(&text[start..], &text[start..dash]).map(|(id, _)| id));
    }
    ids
}

fn digits(text: &[u8]) -> usize {
    text.iter().take_while(|byte| byte.is_ascii_digit()).count()
}

fn advisory_at(text: &[u8], word: &[u8]) -> Option<(String, usize)> {
    let rest = &text[word.len()..];
    let length = if word.eq_ignore_ascii_case(b"GHSA") {
        let group = |group: &[u8]| group[0] == b'-' && group[1..].iter().all(u8::is_ascii_alphanumeric);
        rest.get(..15)?.chunks(5).all(group).then_some(15)?
    } else {
        let [b'-' | b' ' | b'_', b'1' | b'2', _, _, _, b'-' | b'_', number @ ..] = rest else { return None };
        let known = DATABASES.iter().any(|known| known.as_bytes().eq_ignore_ascii_case(word));
        (known && digits(&rest[1..]) == 4 && digits(number) > 0).then(|| 6 + digits(number).min(12))?
    };
    let id = text[..word.len() + length].to_str_lossy().replace([' ', '_'], "-");
    Some((canonical_id(&id), id.len()))
}

fn ticket_at(text: &[u8], at: usize, word: &[u8], previous: &[u8]) -> Option<String> {
    if digits(word) == word.len() && word.len() <= 9 {
        let cues: [&[u8]; 12] = [
            b"issue",
            b"issues",
            b"pull",
            b"pr",
            b"gh",
            b"bug",
            b"bugs",
            b"ticket",
            b"reports",
            b"requests",
            b"id",
            b"bpo",
        ];
        let cued = (at > 0 && text[at - 1] == b'#') || cues.iter().any(|cue| cue.eq_ignore_ascii_case(previous));
        let number = word.to_str().ok()?.trim_start_matches('0');
        return (cued && !number.is_empty()).then(|| format!("#{number}"));
    }
    let number = text[at + word.len()..].strip_prefix(b"-")?;
    let (number, after) = number.split_at(digits(number));
    let key = word.to_str().ok()?;
    let tracker = (2..=12).contains(&key.len())
        && word[0].is_ascii_uppercase()
        && !word.iter().any(u8::is_ascii_lowercase)
        && !matches!(key, "GH" | "PR")
        && !NOT_TRACKERS.contains(&key);
    let version = matches!(after, [b'.', b'0'..=b'9', ..]);
    // Keep the serial number in ids such as `GHSL-2024-185`. The year alone would link unrelated reports.
    let serial = match (number, after) {
        ([b'1', b'9', _, _] | [b'2', b'0', _, _], [b'-' | b':', rest @ ..]) => {
            let word = &rest[..rest.iter().take(16).take_while(|byte| byte.is_ascii_alphanumeric()).count()];
            if word.iter().any(u8::is_ascii_digit) { &after[..=word.len()] } else { &[] }
        }
        _ => &[],
    };
    (tracker && (2..=7).contains(&number.len()) && !version)
        .then(|| format!("{key}-{}{}", number.as_bstr(), serial.as_bstr()))
}

fn is_hash(word: &[u8]) -> bool {
    let mixed = word.iter().any(u8::is_ascii_digit) && (word.len() > 9 || word.iter().any(u8::is_ascii_alphabetic));
    (7..=40).contains(&word.len()) && word.iter().all(u8::is_ascii_hexdigit) && mixed
}

const PULL_REQUESTS: [&str; 4] = ["pull", "pulls", "merge_requests", "pull-requests"];

/// The commit or pull request that a URL points to.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Link {
    Commit(String),
    PullRequest {
        /// `owner/name`, in lower case.
        project: String,
        /// The number in ticket form, such as `#123`.
        number: String,
    },
}

pub fn change_link(url: &str) -> Option<Link> {
    let lower = url.to_ascii_lowercase().replace("%3b", ";");
    let parts: Vec<&str> = lower.split(['/', '?', ';', '&', '=', '#', '.']).filter(|part| !part.is_empty()).collect();
    // Links to a file or a tree contain a hash too, but they show the vulnerable code, not the fix.
    if parts.iter().any(|part| matches!(*part, "blob" | "tree" | "blame" | "compare" | "raw")) {
        return None;
    }
    let shows_commit = parts
        .iter()
        .any(|part| matches!(*part, "commit" | "commits" | "commitdiff" | "patch" | "+" | "c" | "changeset"));
    let hex = |part: &str| (7..=40).contains(&part.len()) && part.bytes().all(|byte| byte.is_ascii_hexdigit());
    let after = |cues: &[&str], fits: &dyn Fn(&str) -> bool| {
        parts.windows(2).find(|pair| cues.contains(&pair[0]) && fits(pair[1])).map(|pair| pair[1].to_owned())
    };
    let commit = after(&["commit", "commits", "h", "id", "+", "c", "changeset"], &hex).filter(|_| shows_commit);
    let number = || after(&PULL_REQUESTS, &|part| part.parse::<u32>().is_ok());
    let project = || {
        let folders =
            lower.split('/').filter(|folder| *folder != "-").take_while(|folder| !PULL_REQUESTS.contains(folder));
        let folders: Vec<&str> = folders.collect();
        folders[folders.len().saturating_sub(2)..].join("/")
    };
    let pull = || Some(Link::PullRequest { number: format!("#{}", number()?), project: project() });
    commit.map(Link::Commit).or_else(pull)
}

#[cfg(test)]
mod tests {
    use super::{Mention::*, *};

    #[test]
    fn finds_each_kind() {
        let text = "Fix cve-2024-23334 and GHSA-5H86-8mv2-jq9f (#8079), gh-12, LOG4J2-3201; UTF-16, NIFI-1.12.\n\
                    See https://x.invalid/issues/77. Missed in 1c335944d6.";
        let expected = [
            Advisory("CVE-2024-23334".into()),
            Advisory("GHSA-5h86-8mv2-jq9f".into()),
            Ticket("#12".into()),
            Ticket("#77".into()),
            Ticket("#8079".into()),
            Ticket("LOG4J2-3201".into()),
            Commit("1c335944d6".into()),
        ];
        assert_eq!(in_text(text.as_bytes()), expected);
        assert_eq!(advisories_in(text.as_bytes()), ["CVE-2024-23334", "GHSA-5h86-8mv2-jq9f"]);
    }

    #[test]
    fn a_report_is_not_cut_off_after_its_year() {
        let expected = ["GHSL-2024-185", "HTTP-2019", "RHSA-2019:0212", "WW-2010"].map(|id| Ticket(id.into()));
        assert_eq!(in_text(b"GHSL-2024-185, RHSA-2019:0212, WW-2010: escape, HTTP-2019-fix"), expected);
    }

    #[test]
    fn links_to_changes() {
        let commit = Some(Link::Commit("b078a62".into()));
        for (url, expected) in [
            ("https://github.com/a/b/commit/B078A62.patch", commit.clone()),
            ("https://github.com/a/b/pull/5/commits/b078a62", commit.clone()),
            ("https://git.x.invalid/?p=b.git;a=commitdiff;h=b078a62", commit.clone()),
            ("https://git.x.invalid/b.git/commit/?id=b078a62", commit.clone()),
            ("https://go.x.invalid/net/+/b078a62", commit),
            (
                "https://gitlab.com/a/b/-/merge_requests/9",
                Some(Link::PullRequest { project: "a/b".into(), number: "#9".into() }),
            ),
            ("https://github.com/a/b/blob/b078a62/commit/b078a62", None),
            ("https://bugs.x.invalid/show_bug.cgi?id=1012568", None),
        ] {
            assert_eq!(change_link(url), expected, "{url}");
        }
    }

    #[test]
    fn the_quick_scan_finds_only_wellformed_ids() {
        let mut random = fastrand::Rng::with_seed(3);
        let pieces: [&[u8]; 10] = [b"CVE", b"GHSA", b"-", b"-", b"2024", b"abcd", b"#", b" ", b"\xff", b"7"];
        for _ in 0..20_000 {
            let text: Vec<u8> = (0..random.usize(..10)).flat_map(|_| pieces[random.usize(..10)]).copied().collect();
            in_text(&text);
            for id in advisories_in(&text) {
                assert_eq!(in_text(id.as_bytes()), [Advisory(id)]);
            }
        }
    }
}
