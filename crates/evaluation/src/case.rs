//! A labelled case: an advisory, its repository, and the commits that are known to fix it.

use std::str::FromStr;

use patchsleuth_domain::{
    Advisory, Affected, CommitId, Day, Event, EventKind, Invalid, Package, Range, RangeKind, Reference, RepoSource,
};
use serde::{Deserialize, Deserializer, Serialize, de};

/// One line of a cases file. Only `id`, `repo` and `fixes` are required; unknown values may be null or empty.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct LabelledCase {
    pub id: String,
    #[serde(default, deserialize_with = "or_empty")]
    pub aliases: Vec<String>,
    /// `owner/name` on GitHub, a URL or a path.
    pub repo: String,
    #[serde(default, deserialize_with = "or_empty")]
    pub language: String,
    /// As OSV spells it. Where it is empty, the language implies it.
    #[serde(default, deserialize_with = "or_empty", skip_serializing_if = "String::is_empty")]
    pub ecosystem: String,
    #[serde(default, deserialize_with = "or_empty")]
    pub package: String,
    #[serde(default, deserialize_with = "or_empty")]
    pub description: String,
    #[serde(default, deserialize_with = "day")]
    pub published: Option<Day>,
    #[serde(default, deserialize_with = "day")]
    pub reserved: Option<Day>,
    #[serde(default, deserialize_with = "or_empty")]
    pub introduced: Vec<String>,
    #[serde(default, deserialize_with = "or_empty")]
    pub fixed: Vec<String>,
    #[serde(default, deserialize_with = "or_empty")]
    pub last_affected: Vec<String>,
    #[serde(default, deserialize_with = "or_empty")]
    pub cwe: Vec<String>,
    #[serde(default, deserialize_with = "or_empty")]
    pub references: Vec<String>,
    pub fixes: Vec<Label>,
    /// Other commits that count as right, such as cherry-picks of a fix.
    #[serde(default, deserialize_with = "or_empty")]
    pub equivalent: Vec<Label>,
    /// Who labelled the case.
    #[serde(default, deserialize_with = "or_empty")]
    pub source: String,
}

fn or_empty<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(deserializer: D) -> Result<T, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

fn day<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Day>, D::Error> {
    let text: String = or_empty(deserializer)?;
    (!text.trim().is_empty()).then(|| text.parse().map_err(de::Error::custom)).transpose()
}

/// A commit hash, whole or abbreviated, in lower case.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Label(String);

impl Label {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for Label {
    type Error = Invalid;

    fn try_from(text: String) -> Result<Self, Invalid> {
        let hex = text.trim().to_ascii_lowercase();
        if (7..=40).contains(&hex.len()) && hex.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Ok(Self(hex));
        }
        Err(Invalid(format!("{:?} is not a commit hash of 7 to 40 digits", patchsleuth_domain::shorten(&text, 60))))
    }
}

impl From<CommitId> for Label {
    fn from(commit: CommitId) -> Self {
        Self(commit.to_string())
    }
}

/// How much of a case is given to the search.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Task {
    Advisory,
    /// Only the description and its dates, which is the PatchHolmes paper's setting.
    Text,
}

impl FromStr for Task {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        match text {
            "advisory" => Ok(Self::Advisory),
            "text" => Ok(Self::Text),
            _ => Err(Invalid(format!("{text:?} is not one of: advisory, text"))),
        }
    }
}

impl LabelledCase {
    pub fn input(&self, task: Task) -> Advisory {
        match task {
            Task::Advisory => self.advisory(),
            Task::Text => self.text_advisory(),
        }
    }

    /// Returns the case as an OSV record would describe it, so without a reservation date.
    pub fn advisory(&self) -> Advisory {
        let package = (!self.package.is_empty()).then(|| Package {
            ecosystem: self.ecosystem().to_owned(),
            name: self.package.clone(),
            purl: None,
        });
        let cwe_number = |cwe: &String| cwe.trim_start_matches("CWE-").parse().ok();
        Advisory {
            id: Some(self.id.clone()),
            aliases: self.aliases.clone(),
            details: self.description.clone(),
            published: self.published,
            cwes: self.cwe.iter().filter_map(cwe_number).collect(),
            affected: vec![Affected { package, ranges: self.ranges(), ..Affected::default() }],
            references: self.references.iter().map(|url| Reference { kind: "WEB".into(), url: url.clone() }).collect(),
            ..Advisory::default()
        }
    }

    /// The description and its dates alone.
    pub fn text_advisory(&self) -> Advisory {
        Advisory { published: self.published, reserved: self.reserved, ..Advisory::described(&self.description) }
    }

    /// Whether the commit is a labelled fix or one of its labelled equivalents.
    pub fn is_fix(&self, commit: CommitId) -> bool {
        let hex = commit.to_string();
        self.fixes.iter().chain(&self.equivalent).any(|label| hex.starts_with(&label.0))
    }

    /// Returns the repository's location. In a `template`, `{owner}` and `{name}` are replaced by the last two parts of
    /// `repo`.
    pub fn repository(&self, template: Option<&str>) -> Result<RepoSource, Invalid> {
        let repo = self.repo.trim().trim_end_matches('/');
        let mut parts = repo.trim_end_matches(".git").rsplit(['/', ':']);
        let (name, owner) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
        let on_github = !owner.is_empty() && parts.next().is_none() && !repo.contains(':') && !repo.starts_with('.');
        let place = match template {
            Some(_) if [owner, name].contains(&"..") => {
                return Err(Invalid(format!("{repo:?} has no owner and name to place it by")));
            }
            Some(template) => template.replace("{owner}", owner).replace("{name}", name),
            None if on_github => format!("https://github.com/{repo}"),
            None => repo.to_owned(),
        };
        RepoSource::parse(place.as_bytes())
    }

    fn ecosystem(&self) -> &str {
        match self.language.to_lowercase().as_str() {
            _ if !self.ecosystem.is_empty() => &self.ecosystem,
            "go" => "Go",
            "python" => "PyPI",
            "java" => "Maven",
            "javascript" => "npm",
            "ruby" => "RubyGems",
            "rust" => "crates.io",
            "php" => "Packagist",
            _ => "GIT",
        }
    }

    /// Pairs up the starts and ends, which a case lists separately. Each end takes the lowest start above the previous
    /// end, or else the start of its own release branch.
    fn ranges(&self) -> Vec<Range> {
        let (kind, ends) = match self.fixed.is_empty() {
            true => (EventKind::LastAffected, &self.last_affected),
            false => (EventKind::Fixed, &self.fixed),
        };
        let mut ends: Vec<(Vec<u64>, &String)> = ends.iter().map(|end| (numbers(end), end)).collect();
        ends.sort_by(|a, b| a.0.cmp(&b.0));
        let mut floor: &[u64] = &[];
        let mut ranges = Vec::new();
        for (ceiling, end) in &ends {
            let between = |start: &&String| start != end && *numbers(start) > *floor && numbers(start) <= *ceiling;
            let start = match (self.introduced.iter().filter(between).min_by_key(|start| numbers(start)), &ceiling[..])
            {
                (Some(start), _) => start.clone(),
                (None, [major, minor, rest @ ..]) if !floor.is_empty() && rest.iter().any(|number| *number > 0) => {
                    format!("{major}.{minor}")
                }
                (None, [major, ..]) if !floor.is_empty() => major.to_string(),
                (None, _) => "0".into(),
            };
            let events =
                vec![Event { kind: EventKind::Introduced, value: start }, Event { kind, value: end.to_string() }];
            ranges.push(Range { kind: RangeKind::Ecosystem, repo: None, events });
            floor = ceiling;
        }
        ranges
    }
}

/// Returns the `count` cases whose ids have the lowest SHA-256, so that a larger sample contains any smaller one.
pub fn sample(mut cases: Vec<LabelledCase>, count: usize) -> Vec<LabelledCase> {
    cases.sort_by_cached_key(|case| ring::digest::digest(&ring::digest::SHA256, case.id.as_bytes()).as_ref().to_vec());
    cases.truncate(count);
    cases
}

fn numbers(version: &str) -> Vec<u64> {
    let runs = version.split(|c: char| !c.is_ascii_digit()).filter(|run| !run.is_empty());
    runs.map(|run| run.parse().unwrap_or(u64::MAX)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(text: &str) -> Vec<String> {
        text.split_whitespace().map(String::from).collect()
    }

    #[test]
    fn each_end_is_paired_with_a_start() {
        for (introduced, fixed, expected) in [
            ("", "1.2.3", "0 1.2.3"),
            ("2.0 0", "2.0.1 1.9.3", "0 1.9.3 2.0 2.0.1"),
            ("", "1.9.3 2.1.4 3.1.0", "0 1.9.3 2.1 2.1.4 3 3.1.0"),
            ("1.0", "1.0", "0 1.0"),
        ] {
            let case = LabelledCase { introduced: words(introduced), fixed: words(fixed), ..LabelledCase::default() };
            let bounds: Vec<_> = case.ranges().into_iter().flat_map(|range| range.events).map(|e| e.value).collect();
            assert_eq!(bounds, words(expected));
        }
    }

    #[test]
    fn the_text_task_shows_only_the_description_and_dates() {
        let day = "2024-01-29".parse().ok();
        let case = LabelledCase {
            id: "X-1".into(),
            description: "d".into(),
            fixed: words("1"),
            reserved: day,
            ..LabelledCase::default()
        };
        assert_eq!(case.input(Task::Text), Advisory { reserved: day, ..Advisory::described("d") });
        assert_eq!(case.input(Task::Advisory).versions(EventKind::Fixed), ["1"]);
    }

    #[test]
    fn a_sample_goes_by_the_hash_of_the_id() {
        let cases = words("a b c d").into_iter().map(|id| LabelledCase { id, ..LabelledCase::default() }).collect();
        assert_eq!(sample(cases, 3).into_iter().map(|case| case.id).collect::<Vec<_>>(), words("d c b"));
    }

    #[test]
    fn repositories_are_placed() {
        for (repo, template, expected) in [
            ("a/b", None, "https://github.com/a/b"),
            ("./b", None, "./b"),
            ("/srv/b", None, "/srv/b"),
            ("git@git.invalid:b", None, "ssh://git.invalid/b"),
            ("a/b", Some("/m/{owner}+{name}"), "/m/a+b"),
            ("https://git.invalid/a/b.git/", Some("/m/{owner}/{name}"), "/m/a/b"),
        ] {
            let case = LabelledCase { repo: repo.into(), ..LabelledCase::default() };
            assert_eq!(case.repository(template).unwrap().to_string(), expected);
        }
        assert!(
            LabelledCase { repo: "../b".into(), ..LabelledCase::default() }
                .repository(Some("/m/{owner}/{name}"))
                .is_err()
        );
    }
}
