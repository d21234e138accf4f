//! Reads a version out of a tag name, in any usual spelling.

use crate::{Scheme, Version};

/// Words in a tag that say "this is a release", not which package it is for.
const FILLER: &[&str] = &["v", "ver", "version", "r", "rel", "release", "releases", "tag", "tags", "stable"];

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct VersionTag {
    /// The package name in the tag, normalised by [`family`]. Empty for plain tags such as `v1.2`.
    pub family: String,
    pub version: Version,
}

pub fn parse(name: &str, scheme: Scheme) -> Option<VersionTag> {
    // A tag such as `2.2.x` follows a release branch, and is not a release.
    if [".x", ".X", "-x", "_x"].iter().any(|wildcard| name.ends_with(wildcard)) {
        return None;
    }
    let (start, separator) = [b'.', b'_', b'-']
        .into_iter()
        .find_map(|separator| Some((joined_numbers(name, separator)?, separator)))
        .or_else(|| Some((lone_number(name)?, b'.')))?;
    let version = Version::parse(&name[start..].replace(char::from(separator), "."), scheme)?;
    Some(VersionTag { family: family(&name[..start]), version })
}

/// A package name or tag prefix in lower case, with its words joined by `-`.
pub fn family(name: &str) -> String {
    let lower = name.to_lowercase();
    let words = lower.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty() && !FILLER.contains(word));
    words.collect::<Vec<_>>().join("-")
}

/// Where the first two numbers joined by `separator` start.
fn joined_numbers(name: &str, separator: u8) -> Option<usize> {
    let joins = |w: &[u8]| w[0].is_ascii_digit() && w[1] == separator && w[2].is_ascii_digit();
    let last_digit = name.as_bytes().windows(3).position(joins)?;
    Some(name[..last_digit].trim_end_matches(|c: char| c.is_ascii_digit()).len())
}

/// Returns where a single version number starts, as in `v7` or `release-12`. In `x86` the number is part of the name.
fn lone_number(name: &str) -> Option<usize> {
    let start = name.find(|c: char| c.is_ascii_digit())?;
    family(&name[..start]).is_empty().then_some(start)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn usual_spellings() {
        for (name, family, version) in [
            ("v1.2.3", "", "1.2.3"),
            ("REL-1.2", "", "1.2"),
            ("rel/2.12.2", "", "2.12.2"),
            ("log4j-2.15.0-rc1", "log4j", "2.15.0rc1"),
            ("curl-7_30_0", "curl", "7.30"),
            ("FILE5_19", "file", "5.19"),
            ("OpenSSL_1_0_2k", "openssl", "1.0.2k"),
            ("release-1-2-3", "", "1.2.3"),
            ("urllib3-1.26", "urllib3", "1.26"),
            ("tokio-macros-1.6.0", "tokio-macros", "1.6"),
            ("@scope/pkg@2.0.1", "scope-pkg", "2.0.1"),
            ("api/v0.4.0", "api", "0.4"),
            ("v7", "", "7"),
        ] {
            let expected =
                VersionTag { family: family.into(), version: Version::parse(version, Scheme::Generic).unwrap() };
            assert_eq!(parse(name, Scheme::Generic), Some(expected), "{name}");
        }
    }

    #[test]
    fn other_tags_are_no_releases() {
        for name in ["nightly", "stable", "x86", "2.2.x", "", "é1é"] {
            assert_eq!(parse(name, Scheme::Generic), None, "{name}");
        }
    }
}
