//! The commits and pull requests that an advisory points to as its fix.

use patchsleuth_domain::{
    Advisory, EventKind, Version,
    mention::{self, Link, Mention},
};

const MAX_LINKS: usize = 64;
/// How many words before a hash or URL are searched for a cue such as "fixed" or "introduced".
const CUE_WORDS: usize = 8;

/// Returns each linked commit or pull request, and whether a field of the advisory marks it as a fix. Marked links come
/// first.
pub(super) fn of(advisory: &Advisory, text: &str) -> Vec<(Link, bool)> {
    let pseudo = |text: &str| Some(Version::parse(text, advisory.scheme())?.pseudo_commit()?.to_owned());
    let hashes = advisory.commits(EventKind::Fixed).into_iter().map(str::to_ascii_lowercase);
    let hashes = hashes.chain(advisory.versions(EventKind::Fixed).into_iter().filter_map(pseudo));
    let mut links: Vec<_> = hashes.map(|hex| (Link::Commit(hex), true)).collect();
    let mut introducing: Vec<_> =
        advisory.commits(EventKind::Introduced).into_iter().map(|hex| Link::Commit(hex.to_ascii_lowercase())).collect();
    for reference in &advisory.references {
        match (mention::change_link(&reference.url), reference.kind.as_str()) {
            (Some(link), "INTRODUCED") => introducing.push(link),
            (Some(link), kind) => links.push((link, kind == "FIX")),
            (None, _) => {}
        }
    }
    let words: Vec<&str> =
        text.split(|c: char| c.is_whitespace() || "()<>,".contains(c)).filter(|word| !word.is_empty()).collect();
    for (at, word) in words.iter().enumerate() {
        let is_url = word.contains("://");
        let Some(link) = (if is_url { mention::change_link(word.trim_end_matches(['.', ';'])) } else { hash_in(word) })
        else {
            continue;
        };
        match words[..at].iter().rev().take(CUE_WORDS).find_map(|word| mends(word)) {
            Some(false) => introducing.push(link),
            None if !is_url => {}
            _ => links.push((link, false)),
        }
    }
    introducing.truncate(MAX_LINKS);
    links.sort_by_key(|(_, fix)| !fix);
    let mut distinct: Vec<(Link, bool)> = Vec::new();
    for (link, fix) in links {
        let mut known = distinct.iter().map(|known| &known.0).chain(introducing.iter().filter(|_| !fix));
        if distinct.len() < MAX_LINKS && !known.any(|known| same(known, &link)) {
            distinct.push((link, fix));
        }
    }
    distinct
}

fn hash_in(word: &str) -> Option<Link> {
    let hash = |found| if let Mention::Commit(hex) = found { Some(Link::Commit(hex)) } else { None };
    mention::in_text(word.as_bytes()).into_iter().find_map(hash)
}

/// Returns `Some(true)` for a word about fixing the flaw, `Some(false)` for one about introducing it, and otherwise
/// `None`.
fn mends(word: &str) -> Option<bool> {
    let word = word.trim_start_matches(|c: char| !c.is_alphabetic()).to_ascii_lowercase();
    let starts = |stems: &[&str]| stems.iter().any(|stem| word.starts_with(stem));
    let brings_in = starts(&["introduc", "regress", "since", "caused"]);
    (brings_in || starts(&["fix", "patch", "resolv", "address"])).then_some(!brings_in)
}

fn same(a: &Link, b: &Link) -> bool {
    a == b || matches!((a, b), (Link::Commit(a), Link::Commit(b)) if a.starts_with(b) || b.starts_with(a))
}

#[cfg(test)]
mod tests {
    use patchsleuth_domain::Reference;

    use super::*;

    #[test]
    fn only_what_may_be_the_fix_is_a_link() {
        let url = |hex: &str| format!("https://code.invalid/a/b/commit/{hex}");
        let reference = |kind: &str, hex| Reference { kind: kind.into(), url: url(hex) };
        let references =
            vec![reference("INTRODUCED", "1111111aa"), reference("WEB", "2222222bb"), reference("FIX", "3333333cc")];
        let text =
            format!("Seen in build 5555555ee. Introduced in {}, and fixed in commit 4444444dd.", url("2222222b"));
        let expected = [(Link::Commit("3333333cc".into()), true), (Link::Commit("4444444dd".into()), false)];
        assert_eq!(of(&Advisory { references, ..Advisory::default() }, &text), expected);
    }
}
