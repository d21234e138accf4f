//! Removes from a case's input whatever would give its answer away.

use std::sync::LazyLock;

use patchsleuth_domain::mention::{self, Mention};
use regex::{Captures, Regex};

use crate::Label;

macro_rules! pattern {
    ($($part:literal),+) => { LazyLock::new(|| Regex::new(concat!($($part),+)).expect("the pattern is valid")) };
}

/// Links to commits, pull requests, comparisons, code reviews and patches.
static CHANGE_LINK: LazyLock<Regex> = pattern!(
    r"(?i)/(commits?|commitdiff|pulls?|pull-requests|merge_requests|compare|changeset|cl|patch|patches)([/?]|$)",
    r"|/\+/|\.(patch|diff)([?#]|$)|[?;&]a=(commit|patch)|//([a-z0-9-]+-)?(review|reviews|codereview|gerrit|patchwork)\."
);
static LINK: LazyLock<Regex> = pattern!(r#"(?i)\b(https?|git)://[^\s<>"'`)\]]*[^\s<>"'`)\].,;:]"#);
/// A Markdown link's text often repeats its target's number.
static MARKDOWN_LINK: LazyLock<Regex> = pattern!(r"\[[^\]\n]*\]\(([^\s)]+)\)");
static PULL_REQUEST: LazyLock<Regex> =
    pattern!(r"(?i)\b(PRs?|MRs?|CLs?|(pull|merge)[ -]requests?)[ :-]*[#!]?[0-9]+\b((,| and|, and) [#!][0-9]+\b)*");
static PSEUDO_VERSION: LazyLock<Regex> =
    pattern!(r"v?[0-9]+\.[0-9]+\.[0-9]+-([0-9A-Za-z.-]+\.)?[0-9]{14}-[0-9a-f]{12}(\+incompatible)?");
static WORD: LazyLock<Regex> = pattern!("[0-9A-Za-z]{7,}");

pub fn is_pseudo_version(version: &str) -> bool {
    PSEUDO_VERSION.is_match(version)
}

pub fn link_leaks(url: &str, fixes: &[Label]) -> bool {
    // Issue trackers and mail archives use hex ids too, so only a full hash or an abbreviation of a fix counts here.
    let hash = |word: &str| abbreviates(word, fixes) || word.len() == 40 && is_hash(word);
    CHANGE_LINK.is_match(url)
        || mention::change_link(url).is_some()
        || WORD.find_iter(url).any(|word| hash(word.as_str()))
}

pub fn scrubbed(text: &str, fixes: &[Label]) -> String {
    let unless = |leaks: bool, found: &Captures| if leaks { String::new() } else { found[0].to_owned() };
    let text = MARKDOWN_LINK.replace_all(text, |found: &Captures| unless(link_leaks(&found[1], fixes), found));
    let text = LINK.replace_all(&text, |found: &Captures| unless(link_leaks(&found[0], fixes), found));
    let text = PSEUDO_VERSION.replace_all(&text, "");
    let text = PULL_REQUEST.replace_all(&text, "");
    WORD.replace_all(&text, |found: &Captures| unless(abbreviates(&found[0], fixes) || is_hash(&found[0]), found))
        .into()
}

fn abbreviates(word: &str, fixes: &[Label]) -> bool {
    let word = word.to_ascii_lowercase();
    // `git describe` puts a `g` before the hash.
    let word = word.strip_prefix('g').unwrap_or(&word);
    word.len() >= 7 && fixes.iter().any(|fix| fix.as_str().starts_with(word) || word.starts_with(fix.as_str()))
}

fn is_hash(word: &str) -> bool {
    matches!(mention::in_text(word.as_bytes())[..], [Mention::Commit(_)])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn leaks_go_and_the_rest_stays() {
        let fixes = ["1234567aaaabbbbccccddddeeeeffff000011112".to_owned().try_into().unwrap()];
        for (text, expected) in [
            ("Fixed in https://git.invalid/a/b/commit/abc1234.", "Fixed in ."),
            ("See [#12](https://git.invalid/a/b/pull/12), PR #13 and #14.", "See , ."),
            ("Commit 1234567 or 9fe2c41d, v1-3-g1234567", "Commit  or , v1-3-"),
            ("before v0.0.0-20191109021931-daa7c04131f5 only", "before  only"),
            ("https://go-review.invalid.example/c/9 https://x.invalid/fix.patch", " "),
            ("https://git.invalid/a/b/blob/1234567a/x.c", ""),
        ] {
            assert_eq!(scrubbed(text, &fixes), expected);
        }
        let kept = "CVE-2024-1234567, issue #12, https://git.invalid/a/b/issues/12, 0xdeadbeef1, defaced in 1.2.3";
        assert_eq!(scrubbed(kept, &[]), kept);
    }
}
