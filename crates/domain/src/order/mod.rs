//! Each ecosystem's own version grammar and order, used to match a release against an advisory.
//!
//! [`Version`] accepts any tag, but these reject what they cannot parse, because a wrong order would hide an advisory.

mod composer;
mod maven;
mod rubygems;

use std::cmp::Ordering;

use crate::{Scheme, Version};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Order {
    SemVer,
    /// SemVer, ignoring letter case.
    NuGet,
    /// SemVer in which `+build` counts.
    Pub,
    Python,
    Maven,
    RubyGems,
    Composer,
    /// Numbers alone, where `1.0` comes before `1.0.0`: CRAN and Hackage.
    Numbers,
    /// For products that belong to no ecosystem.
    Lenient,
}

/// A parsed version that can be compared within one [`Order`]. Ranks from different orders are not comparable.
#[derive(Debug, Clone)]
pub struct Rank(Key);

#[derive(Debug, Clone)]
enum Key {
    SemVer(Vec<Number>, semver::Prerelease, semver::BuildMetadata),
    Python(pep440_rs::Version),
    Maven(Vec<maven::Token>),
    RubyGems(Vec<rubygems::Segment>),
    Composer(composer::Parts),
    Numbers(Vec<Number>),
    Lenient(Version),
}

/// A number of any size. It holds the count of significant digits and then the digits, so it sorts numerically.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Number(usize, String);

/// Qualifiers that projects use in their own versions. Any other word is assumed to mark a vendor's rebuild.
const OWN_WORDS: &[&str] = &[
    "a",
    "alpha",
    "b",
    "beta",
    "c",
    "canary",
    "cr",
    "dev",
    "final",
    "ga",
    "m",
    "milestone",
    "next",
    "nightly",
    "p",
    "patch",
    "pl",
    "post",
    "pre",
    "preview",
    "rc",
    "release",
    "snapshot",
    "sp",
];

impl Order {
    /// Returns the order for an ecosystem, given its OSV name.
    pub fn of_ecosystem(ecosystem: &str) -> Self {
        match ecosystem.split(':').next().unwrap_or_default().to_ascii_lowercase().as_str() {
            "npm" | "go" | "crates.io" | "hex" | "swifturl" | "github actions" => Self::SemVer,
            "nuget" => Self::NuGet,
            "pub" => Self::Pub,
            "pypi" => Self::Python,
            "maven" => Self::Maven,
            "rubygems" => Self::RubyGems,
            "packagist" => Self::Composer,
            "cran" | "hackage" => Self::Numbers,
            _ => Self::Lenient,
        }
    }

    /// `None` for a range, a hash, a branch, or anything else that the ecosystem's grammar does not allow.
    pub fn rank(self, version: &str) -> Option<Rank> {
        let text = version.trim();
        // Maven reads a leading `v` as a qualifier that sorts before every number. That is rarely meant, so it is
        // rejected.
        let text = text.strip_prefix(['v', 'V']).filter(|_| self != Self::Maven).unwrap_or(text);
        let plain = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_+~!".contains(&byte));
        if !plain || !text.starts_with(|c: char| c.is_ascii_digit()) || is_commit_hash(text) || is_version_range(text) {
            return None;
        }
        Some(Rank(match self {
            Self::SemVer => semver_key(text.split('+').next()?)?,
            Self::NuGet => semver_key(&text.split('+').next()?.to_ascii_lowercase())?,
            Self::Pub => semver_key(text)?,
            Self::Python => Key::Python(text.parse().ok()?),
            Self::Maven => Key::Maven(maven::tokens(text)),
            Self::RubyGems => Key::RubyGems(rubygems::segments(without_gem_platform(text))?),
            Self::Composer => Key::Composer(composer::Parts::of(text)),
            Self::Numbers => Key::Numbers(text.split(['.', '-']).map(Number::parse).collect::<Option<_>>()?),
            Self::Lenient => Key::Lenient(Version::parse(text, Scheme::Generic)?),
        }))
    }

    /// The release that a vendor's rebuild was made from: `1.9.13` for `1.9.13.redhat-00007` or `1.9.13+acme1`.
    pub fn rebuilt_from(self, version: &str) -> Option<&str> {
        let version = version.trim();
        let is_pseudo = || Version::parse(version, Scheme::SemVer).is_some_and(|go| go.pseudo_commit().is_some());
        if matches!(self, Self::Lenient | Self::Numbers) || self == Self::SemVer && is_pseudo() {
            return None;
        }
        let public = version.split('+').next()?;
        let mut end = usize::from(public.starts_with(['v', 'V']));
        for run in runs(&public[end..]) {
            let is_word = run.starts_with(|c: char| c.is_ascii_alphabetic());
            if is_word && !OWN_WORDS.iter().any(|own| own.eq_ignore_ascii_case(run)) {
                return Some(public[..end].trim_end_matches(['.', '-', '_', '~']));
            }
            end += run.len();
        }
        (public.len() < version.len() && self != Self::Pub).then_some(public)
    }

    /// Returns a version that sorts before this release and after every earlier one. `None` unless the release is all
    /// numbers.
    pub fn just_before(self, release: &str) -> Option<String> {
        let suffix = match self {
            Self::SemVer | Self::NuGet | Self::Pub => "-0",
            Self::Python => ".dev0",
            Self::Maven => "-alpha",
            Self::RubyGems => ".a",
            Self::Composer => "-dev",
            Self::Numbers | Self::Lenient => return None,
        };
        let numbers = release.trim_start_matches('v').split('.').all(|part| Number::parse(part).is_some());
        numbers.then(|| format!("{release}{suffix}"))
    }
}

impl Rank {
    /// Whether both are the same release. PHP sorts `1.0` before `1.0.0`, but Composer treats them as equal.
    pub fn is_same_release(&self, other: &Self) -> bool {
        match (&self.0, &other.0) {
            (Key::Composer(ours), Key::Composer(theirs)) => ours.normal() == theirs.normal(),
            _ => self == other,
        }
    }
}

/// Not `Ord`: Maven's order is not transitive in some cases, and Composer and PHP disagree in one.
impl PartialOrd for Rank {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(match (&self.0, &other.0) {
            (Key::SemVer(a, a_pre, a_build), Key::SemVer(b, b_pre, b_build)) => {
                padded(a, b, &Number::default()).then(a_pre.cmp(b_pre)).then(a_build.cmp(b_build))
            }
            (Key::Python(a), Key::Python(b)) => a.cmp(b),
            (Key::Maven(a), Key::Maven(b)) => maven::compare(a, b),
            (Key::RubyGems(a), Key::RubyGems(b)) => padded(a, b, &rubygems::Segment::Number(Number::default())),
            (Key::Composer(a), Key::Composer(b)) => a.compare(b)?,
            (Key::Numbers(a), Key::Numbers(b)) => a.cmp(b),
            (Key::Lenient(a), Key::Lenient(b)) => a.cmp(b),
            _ => return None,
        })
    }
}

impl PartialEq for Rank {
    fn eq(&self, other: &Self) -> bool {
        self.partial_cmp(other) == Some(Ordering::Equal)
    }
}

impl Number {
    fn parse(text: &str) -> Option<Self> {
        let digits = text.trim_start_matches('0');
        (!text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())).then(|| Self(digits.len(), digits.into()))
    }
}

/// Text of digits only, such as `20240101`, counts as a version unless it is as long as a full hash.
pub fn is_commit_hash(text: &str) -> bool {
    let hexadecimal = text.len() >= 7 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    hexadecimal && (text.len() >= 40 || !text.bytes().all(|byte| byte.is_ascii_digit()))
}

/// Whether the text stands for several versions: `^1.2`, `>= 1, < 2`, `[1.0,2.0)`, `1.x`, `1.+`.
pub fn is_version_range(text: &str) -> bool {
    let text = text.trim();
    let after_numbers = text.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.' || c == 'v');
    let wildcard = after_numbers.strip_prefix(['x', 'X']).is_some_and(|rest| {
        text[..text.len() - after_numbers.len()].ends_with('.') && !rest.starts_with(char::is_alphanumeric)
    });
    wildcard
        || text.starts_with(['~', '[', '('])
        || text.ends_with('+')
        || text.contains(['^', '<', '>', '*', ',', '|'])
        || text.contains(" - ")
}

/// Removes the platform that lock files append to a gem's version: `5.6.3-java` becomes `5.6.3`.
pub fn without_gem_platform(version: &str) -> &str {
    const STARTS: &[&str] = &[
        "aarch64",
        "arm",
        "dalvik",
        "darwin",
        "dotnet",
        "i386",
        "i486",
        "i586",
        "i686",
        "java",
        "jruby",
        "linux",
        "loongarch",
        "mingw",
        "mswin",
        "powerpc",
        "ppc",
        "riscv",
        "ruby",
        "s390",
        "sparc",
        "universal",
        "wasm",
        "x64",
        "x86",
    ];
    let is_platform = |(_, rest): &(&str, &str)| STARTS.iter().any(|start| rest.starts_with(start));
    version.split_once('-').filter(is_platform).map_or(version, |(release, _)| release)
}

/// Parses SemVer with any count of numbers, because NuGet has four and advisories omit trailing zeros.
fn semver_key(text: &str) -> Option<Key> {
    let (public, build) = text.split_once('+').unwrap_or((text, ""));
    let (numbers, pre) =
        public.split_at(public.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(public.len()));
    let numbers = numbers.split('.').map(Number::parse).collect::<Option<_>>()?;
    Some(Key::SemVer(numbers, pre.strip_prefix('-').unwrap_or(pre).parse().ok()?, build.parse().ok()?))
}

/// Splits text into runs of digits, runs of letters, and single other characters. Nothing is dropped.
fn runs(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        let first = rest.chars().next()?;
        let alike = |c: char| c.is_ascii_alphanumeric() && c.is_ascii_digit() == first.is_ascii_digit();
        let length = if alike(first) { rest.find(|c| !alike(c)).unwrap_or(rest.len()) } else { first.len_utf8() };
        let run;
        (run, rest) = rest.split_at(length);
        Some(run)
    })
}

fn padded<T: Ord>(a: &[T], b: &[T], filler: &T) -> Ordering {
    let pairs = (0..a.len().max(b.len())).map(|at| a.get(at).unwrap_or(filler).cmp(b.get(at).unwrap_or(filler)));
    pairs.fold(Ordering::Equal, Ordering::then)
}

#[cfg(test)]
mod tests {
    use super::Order::*;

    #[test]
    fn each_ecosystem_has_its_own_order() {
        for (order, ascending) in [
            (SemVer, "1.0.0-0 1.0.0-B 1.0.0-a 1.0.0-a.9 1.0.0-a.10 1.0.0-a10 1.0.0-a9 1.0 99999999999999999999999"),
            (NuGet, "1.0.0-a 1.0.0-B 1.0.0 1.0.0.1-a 1.0.0.1"),
            (Pub, "1.0.0-pre 1.0.0-pre+1 1.0.0 1.0.0+2 1.0.0+10 1.0.0+a 1.0.1"),
            (Python, "1.0.dev4 1.0a1 1.0rc1 1.0 1.0+local 1.0.post1 1!0.1"),
            (Maven, "2-a1 2-beta9 2-M1 2-RC1 2-SNAPSHOT 2.0.RELEASE 2-sp1 2-dev 2-jre 2-1 2.0.1"),
            (RubyGems, "1.0.a9 1.0.a10 1.0.p1 1.0-rc 1.0.rc1 1.0-java 1.0.0.1"),
            (Composer, "1.0-dev 1.0a1 1.0-BETA2 1.0RC1 1.0 1.0.0 1.0.0-p1 1.0.1"),
            (Numbers, "0.1 0.1-0 0.1.0.0 0.9 0.75"),
        ] {
            for pair in Vec::from_iter(ascending.split(' ')).windows(2) {
                assert!(order.rank(pair[0]).unwrap() < order.rank(pair[1]).unwrap(), "{order:?}: {pair:?}");
            }
        }
    }

    #[test]
    fn what_is_no_version_has_no_rank() {
        for text in ["^1.2", "1.x", "1.2.*", "1.+", "[1,2)", "1.0 - 2.0", "1c335944d6", "dev-main", "1.0.x-dev", ""] {
            for order in [SemVer, Python, Maven, RubyGems, Composer, Numbers, Lenient] {
                assert!(order.rank(text).is_none(), "{order:?}: {text}");
            }
        }
        assert!(Python.rank("0.9-doduo").is_none() && SemVer.rank("1.0.0.Final").is_none());
        assert!(Maven.rank("v6.4").is_none());
        assert_eq!(Composer.rank("1.9-ALPHA2").partial_cmp(&Composer.rank("1.9-BETA1")), None);
    }

    #[test]
    fn a_rebuild_names_its_release() {
        for (order, version, release) in [
            (Maven, "2.5.5.Final-redhat-00001", Some("2.5.5.Final")),
            (Python, "1.26.5+acme1", Some("1.26.5")),
            (SemVer, "v4.17.20-vendor.2", Some("v4.17.20")),
            (SemVer, "1.0.0-rc.1", None),
            (SemVer, "v1.2.4-0.20191109021931-daa7c04131f5", None),
            (Pub, "1.0.0+1", None),
            (Lenient, "1.0.2k", None),
        ] {
            assert_eq!(order.rebuilt_from(version), release, "{version}");
        }
    }

    #[test]
    fn arbitrary_text_compares_the_same_from_both_sides() {
        let mut random = fastrand::Rng::with_seed(15);
        let pieces = ["0", "1", "12", ".", ".", "-", "rc", "a", "p", "sp", "+", "é", "x", "99999999999999999999"];
        for order in [SemVer, NuGet, Pub, Python, Maven, RubyGems, Composer, Numbers] {
            let mut text = || String::from_iter((0..random.usize(1..7)).map(|_| pieces[random.usize(..pieces.len())]));
            let texts = Vec::from_iter((0..1000).map(|_| text()));
            assert!(texts.iter().all(|text| order.rebuilt_from(text).is_none_or(|start| text.starts_with(start))));
            let ranks = Vec::from_iter(texts.iter().filter_map(|text| order.rank(text)));
            assert!(ranks.len() > 20);
            for pair in ranks.windows(2) {
                assert_eq!(pair[0].partial_cmp(&pair[1]).unwrap(), pair[1].partial_cmp(&pair[0]).unwrap().reverse());
            }
            let before = order.just_before("1.2.0").and_then(|version| order.rank(&version));
            assert!(
                before.is_none_or(|before| order.rank("1.1.9").unwrap() < before && Some(before) < order.rank("1.2.0"))
            );
        }
    }
}
