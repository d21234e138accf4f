//! Versions in tags and in prose.
//!
//! One lenient parser handles every scheme. Tags and prose often break their ecosystem's grammar (`v1.2`, `2.0p18`,
//! `4.3.0.RELEASE`), and a strict parser would drop those releases. Advisory matching uses [`Order`](crate::Order).

use std::{cmp::Ordering, fmt};

/// The rules for what follows the release numbers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scheme {
    /// Anything after `-` comes before the release, compared part by part.
    SemVer,
    /// PEP 440: `dev`, `a`, `b`, `rc`, the release, `post`.
    Python,
    /// `alpha`, `beta`, `milestone`, `rc`, `snapshot`, the release, `sp`, then any other word.
    Maven,
    /// Any word comes before the release.
    RubyGems,
    /// Well-known words come before the release; patch levels and letters (`1.0.2k`) come after it.
    Generic,
}

impl Scheme {
    pub fn of_ecosystem(ecosystem: &str) -> Self {
        match ecosystem.split(':').next().unwrap_or_default().to_ascii_lowercase().as_str() {
            "npm" | "go" | "crates.io" | "nuget" | "hex" | "pub" | "swifturl" | "github actions" => Self::SemVer,
            "pypi" => Self::Python,
            "maven" => Self::Maven,
            "rubygems" => Self::RubyGems,
            _ => Self::Generic,
        }
    }
}

/// One part of a suffix. The order of the variants is the order of versions, and `End` pads the shorter one.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Part {
    Before(u8, String),
    End,
    Number(u64),
    After(String),
}

#[derive(Debug, Clone)]
pub struct Version {
    text: String,
    epoch: u64,
    numbers: Vec<u64>,
    suffix: Vec<Part>,
}

impl Version {
    /// `None` unless the text starts with a number, after an optional `v`.
    pub fn parse(text: &str, scheme: Scheme) -> Option<Self> {
        let text = text.trim().trim_start_matches(['v', 'V']);
        let public = text.split('+').next()?;
        let (epoch, mut rest) = match public.split_once('!') {
            Some((epoch, rest)) => (epoch.parse().ok()?, rest),
            None => (0, public),
        };
        let mut numbers = Vec::new();
        loop {
            let digits = rest.bytes().take_while(u8::is_ascii_digit).count();
            numbers.push(rest[..digits].parse().ok()?);
            rest = &rest[digits..];
            match rest.strip_prefix('.') {
                Some(next) if next.starts_with(|c: char| c.is_ascii_digit()) => rest = next,
                _ => break,
            }
        }
        if !rest.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_~".contains(&byte)) {
            return None;
        }
        Some(Self { text: text.to_owned(), epoch, numbers, suffix: suffix(&rest.to_ascii_lowercase(), scheme) })
    }

    pub fn is_prerelease(&self) -> bool {
        self.suffix.iter().any(|part| matches!(part, Part::Before(..)))
    }

    /// The release numbers, as written.
    pub fn numbers(&self) -> &[u64] {
        &self.numbers
    }

    /// The major and minor number, which identify a release branch.
    pub fn line(&self) -> (u64, u64) {
        (self.number(0), self.number(1))
    }

    /// Whether the two differ only in their suffix, as a release and its release candidates do.
    pub fn same_release(&self, other: &Self) -> bool {
        self.compare_release(other).is_eq()
    }

    /// The abbreviated commit hash, if this is a Go pseudo-version.
    pub fn pseudo_commit(&self) -> Option<&str> {
        let (rest, hash) = self.text.split('+').next()?.rsplit_once('-')?;
        let stamp = rest.rsplit(['-', '.']).next()?;
        let fits = stamp.len() == 14 && stamp.bytes().all(|b| b.is_ascii_digit());
        (fits && hash.len() == 12 && hash.bytes().all(|b| b.is_ascii_hexdigit())).then_some(hash)
    }

    fn number(&self, at: usize) -> u64 {
        self.numbers.get(at).copied().unwrap_or(0)
    }

    fn compare_release(&self, other: &Self) -> Ordering {
        let numbers = (0..self.numbers.len().max(other.numbers.len())).map(|at| self.number(at).cmp(&other.number(at)));
        numbers.fold(self.epoch.cmp(&other.epoch), Ordering::then)
    }
}

fn suffix(text: &str, scheme: Scheme) -> Vec<Part> {
    let runs = text.as_bytes().chunk_by(|a, b| {
        (a.is_ascii_digit() && b.is_ascii_digit()) || (a.is_ascii_alphabetic() && b.is_ascii_alphabetic())
    });
    let runs: Vec<&str> =
        runs.filter(|run| run[0].is_ascii_alphanumeric()).filter_map(|run| str::from_utf8(run).ok()).collect();
    let mut parts = Vec::new();
    if scheme == Scheme::SemVer && text.starts_with('-') {
        parts.push(Part::Before(0, String::new()));
        parts.extend(runs.iter().map(|run| run.parse().map_or_else(|_| Part::After((*run).into()), Part::Number)));
        return parts;
    }
    for (at, run) in runs.iter().enumerate() {
        match run.parse() {
            // A zero after a word adds nothing: `rc0` is `rc`.
            Ok(0) if at > 0 && at + 1 == runs.len() => {}
            Ok(number) if at == 0 && scheme == Scheme::Python => {
                parts.extend([Part::After(String::new()), Part::Number(number)]);
            }
            Ok(number) => parts.push(Part::Number(number)),
            Err(_) => parts.extend(word(run, at + 1 < runs.len(), scheme)),
        }
    }
    parts
}

fn word(word: &str, numbered: bool, scheme: Scheme) -> Option<Part> {
    let before = |rank| Some(Part::Before(rank, String::new()));
    let abbreviates = numbered || scheme == Scheme::Python;
    match word {
        _ if scheme == Scheme::RubyGems && !matches!(word, "p" | "pl") => Some(Part::Before(0, word.into())),
        "final" | "release" | "ga" | "stable" | "lts" => None,
        "snapshot" if scheme == Scheme::Maven => before(6),
        "dev" | "devel" | "snapshot" | "git" | "nightly" | "canary" | "next" | "test" | "ea" => before(1),
        "alpha" => before(2),
        "a" if abbreviates => before(2),
        "beta" => before(3),
        "b" if abbreviates => before(3),
        "milestone" => before(4),
        "m" if numbered => before(4),
        "rc" | "cr" | "pre" | "pr" | "preview" | "candidate" => before(5),
        "c" if abbreviates => before(5),
        "post" | "p" | "pl" | "patch" | "sp" | "rev" | "r" if numbered || word.len() > 1 => {
            Some(Part::After(String::new()))
        }
        _ => Some(Part::After(word.into())),
    }
}

impl Ord for Version {
    fn cmp(&self, other: &Self) -> Ordering {
        fn part(version: &Version, at: usize) -> &Part {
            version.suffix.get(at).unwrap_or(&Part::End)
        }
        let parts = (0..self.suffix.len().max(other.suffix.len())).map(|at| part(self, at).cmp(part(other, at)));
        self.compare_release(other).then_with(|| parts.fold(Ordering::Equal, Ordering::then))
    }
}

impl PartialOrd for Version {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Version {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Version {}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}

#[cfg(test)]
mod tests {
    use super::{Scheme::*, *};

    #[test]
    fn each_scheme_has_its_own_order() {
        for (scheme, ascending) in [
            (
                SemVer,
                "1.0.0-0 1.0.0-alpha 1.0.0-alpha.1 1.0.0-alpha.beta 1.0.0-beta.2 1.0.0-beta.11 1.0.0-rc.1 1.0.0 1.0.1",
            ),
            (
                Python,
                "1.0.dev4 1.0a1 1.0a2.dev4 1.0a12 1.0b2 1.0b2.post3 1.0rc1 1.0 1.0.post4.dev3 1.0.post4 1.1 1!0.1",
            ),
            (Maven, "2.0-alpha1 2.0-beta9 2.0.M1 2.0-RC1 2.0-SNAPSHOT 2.0.RELEASE 2.0-sp1 2.0.1"),
            (RubyGems, "1.0.a 1.0.beta1 1.0.pre 1.0.rc1 1.0 1.0.0.1"),
            (
                Generic,
                "1.0.2-rc1 1.0.2 1.0.2a 1.0.2k 1.0.2p 1.0.2za 2.0p2 2.0p18 2.0p100 7.0.8 7.0.8-0 7.0.8-9 7.0.8-50",
            ),
        ] {
            let versions: Vec<_> = ascending.split(' ').map(|text| Version::parse(text, scheme).unwrap()).collect();
            for pair in versions.windows(2) {
                assert!(pair[0] < pair[1], "{scheme:?}: {} < {}", pair[0], pair[1]);
            }
        }
    }

    #[test]
    fn spellings_of_one_version_are_equal() {
        for (scheme, a, b) in [
            (Generic, "v1.2", "1.2.0"),
            (Maven, "4.3.0.RELEASE", "4.3"),
            (SemVer, "1.0.0-rc3", "1.0.0-rc.3+incompatible"),
            (Python, "1.0-1", "1.0.post1"),
        ] {
            assert_eq!(Version::parse(a, scheme).unwrap(), Version::parse(b, scheme).unwrap());
        }
    }

    #[test]
    fn a_pseudo_version_names_its_commit() {
        let commit = |text| Version::parse(text, SemVer).unwrap().pseudo_commit().map(str::to_owned);
        assert_eq!(commit("v1.2.4-0.20191109021931-daa7c04131f5").as_deref(), Some("daa7c04131f5"));
        assert_eq!(commit("v1.2.4-rc.1"), None);
    }

    #[test]
    fn the_order_is_total_on_arbitrary_text() {
        let mut random = fastrand::Rng::with_seed(1);
        let pieces = ["0", "1", "12", ".", ".", "-", "rc", "a", "p", "+", "!", "é", "dev", "99999999999999999999"];
        for scheme in [SemVer, Python, Maven, RubyGems, Generic] {
            let mut text = || (0..random.usize(1..7)).map(|_| pieces[random.usize(..pieces.len())]).collect::<String>();
            let mut versions: Vec<_> = (0..1500).filter_map(|_| Version::parse(&text(), scheme)).collect();
            versions.sort();
            assert!(versions.len() > 50);
            assert!(versions.iter().enumerate().all(|(at, low)| versions[at..].iter().all(|high| low <= high)));
        }
    }
}
