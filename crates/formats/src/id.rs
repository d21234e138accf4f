//! Recognises advisory ids and normalises their spelling.

use patchsleuth_domain::mention::canonical_id;

/// Databases whose ids are all upper case, in addition to those that [`canonical_id`] knows.
const UPPER_CASE: &[&str] = &[
    "MAL", "SNYK", "RHSA", "RHBA", "DSA", "DLA", "USN", "ALSA", "RLSA", "HSEC", "RSEC", "GSD", "CURL", "EEF", "JLSEC",
];

/// Returns the normalised id, if the word looks like one: `PREFIX-` followed by text that contains a number.
pub fn parse(word: &str) -> Option<String> {
    let id = spell(word);
    let (prefix, tail) = id.split_once('-')?;
    let plain = id.len() <= 100 && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_:".contains(&byte));
    let named = prefix.len() >= 2 && prefix.bytes().all(|byte| byte.is_ascii_alphabetic());
    let named = named && prefix.bytes().filter(u8::is_ascii_uppercase).count() >= 2;
    let numbered = prefix == "GHSA" || tail.bytes().any(|byte| byte.is_ascii_digit());
    (plain && named && numbered).then_some(id)
}

/// The spelling that the id's database uses. Ids of unknown databases are left alone.
pub fn spell(id: &str) -> String {
    let id = canonical_id(id);
    let prefix = id.split('-').next().unwrap_or_default();
    if UPPER_CASE.iter().any(|known| known.eq_ignore_ascii_case(prefix)) { id.to_ascii_uppercase() } else { id }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_are_told_from_file_names() {
        for (word, id) in [
            ("cve-2024-23334", Some("CVE-2024-23334")),
            ("GHSA-5H86-8MV2-JQ9F", Some("GHSA-5h86-8mv2-jq9f")),
            ("rhsa-2024:4546", Some("RHSA-2024:4546")),
            ("BIT-django-2022-28346", Some("BIT-django-2022-28346")),
            ("CVE-2024-23334.json", None),
            ("advisory-1", None),
            ("../CVE-2024-1", None),
        ] {
            assert_eq!(parse(word).as_deref(), id, "{word}");
        }
    }
}
