//! Parses the conventions of commit messages: trailers, backport markers, cherry-picks and reverts.

use bstr::ByteSlice;

/// Trailers with people's names and generated ids, which only add noise to a search.
const TRAILERS: &[&str] = &[
    "signed-off-by",
    "co-authored-by",
    "reviewed-by",
    "acked-by",
    "tested-by",
    "change-id",
    "reviewed-on",
    "git-svn-id",
    "run-trybot",
    "trybot-result",
    "luci-trybot-result",
    "auto-submit",
    "cc",
];
/// Shorter subjects ("Fix typo") are too generic to show that two commits are related.
const MIN_SUBJECT: usize = 10;

pub fn is_trailer(line: &str) -> bool {
    line.split_once(':').is_some_and(|(name, _)| TRAILERS.iter().any(|trailer| trailer.eq_ignore_ascii_case(name)))
}

/// Hashes the subject, ignoring a `[1.x]` prefix and a `(#12)` suffix. Returns 0 for a short subject.
pub fn subject_hash(subject: &str) -> u32 {
    let mut core = subject.trim();
    while let Some((_, rest)) = core.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
        core = rest.trim_start();
    }
    while let Some((rest, _)) =
        core.strip_suffix(')').and_then(|rest| rest.rsplit_once('(')).filter(|(_, note)| note.contains('#'))
    {
        core = rest.trim_end();
    }
    let letters: Vec<u8> =
        core.bytes().filter(u8::is_ascii_alphanumeric).map(|byte| byte.to_ascii_lowercase()).collect();
    if letters.len() < MIN_SUBJECT { 0 } else { xxhash_rust::xxh3::xxh3_64(&letters) as u32 | 1 }
}

pub fn names_version(subject: &str) -> bool {
    subject.as_bytes().windows(3).any(|three| matches!(three, [b'0'..=b'9', b'.', b'0'..=b'9']))
}

/// Returns the first eight bytes of the hash of the commit that this one was cherry-picked from, or 0.
pub fn picked_from(message: &str) -> u64 {
    hash_after(
        message,
        &["picked from", "picked-from", "backport of", "backported from", "upstream commit", "upstream-commit"],
    )
}

/// Returns the first eight bytes of the hash of the commit that this one reverts, or 0.
pub fn reverts(message: &str) -> u64 {
    hash_after(message, &["reverts commit"])
}

fn hash_after(message: &str, cues: &[&str]) -> u64 {
    let lower = message.to_ascii_lowercase();
    let after = |cue: &&str| {
        let rest = &lower[lower.as_bytes().find(cue)? + cue.len()..];
        let mut words = rest.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).take(2);
        words.find_map(|word| u64::from_str_radix(word.get(..16)?, 16).ok())
    };
    cues.iter().find_map(after).unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn backport_marks_do_not_change_a_subject() {
        assert_eq!(
            subject_hash("[PR #8079/1c33 backport][3.9] Validate static paths (#8080)"),
            subject_hash("Validate static paths")
        );
        assert_ne!(subject_hash("Validate static paths"), subject_hash("Validate other paths"));
        assert_eq!(subject_hash("Fix typo"), 0);
    }

    #[test]
    fn picks_and_reverts_name_their_commit() {
        let hash = "1c335944d6a8b1298baf179b7c0b3069f10c514b";
        assert_eq!(picked_from(&format!("Fix\n\n(cherry picked from commit {hash})")), 0x1c33_5944_d6a8_b129);
        assert_eq!(reverts(&format!("This reverts commit {hash}.")), 0x1c33_5944_d6a8_b129);
        assert_eq!(picked_from("Backport of the parser"), 0);
    }
}
