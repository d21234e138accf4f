//! The self-contained HTML page of one finding. It has no scripts and loads nothing.
//!
//! The markup is in `templates/review/`. This module has the functions that those templates call.

mod diff;

use std::{collections::HashSet, fmt::Display};

use askama::Template;
use patchsleuth_domain::{
    Advisory, Candidate, Check, CommitId, CommitView, Evidence, Finding, LineState, ReleaseLine, Source, Status,
    Verdict, Versions, Warning, shorten,
};

use self::diff::CommitDiff;

const MAX_RUNNERS_UP: usize = 9;
const MAX_DESCRIPTION: usize = 4000;

#[derive(Template)]
#[template(path = "review/page.html")]
pub struct Review<'a> {
    pub advisory: &'a Advisory,
    pub finding: &'a Finding,
    pub check: Option<&'a Check>,
    pub versions: Option<&'a Versions>,
    /// The commits whose diffs are shown.
    pub commits: &'a [CommitView],
}

pub fn page(review: &Review) -> String {
    review.render().expect("no value on the page fails to format")
}

impl Review<'_> {
    fn title(&self) -> &str {
        self.finding.advisory.as_deref().unwrap_or("Described flaw")
    }

    fn summary(&self) -> String {
        shorten(&self.advisory.summary, 300)
    }

    /// The advisory's text as separate lines, because the escaper turns a line break into a space.
    fn description(&self) -> Vec<String> {
        shorten(&self.advisory.text(), MAX_DESCRIPTION).lines().map(str::to_owned).collect()
    }

    fn pick(&self) -> Option<&Candidate> {
        self.finding.candidates.first().filter(|_| self.finding.verdict != Verdict::NotFound)
    }

    fn runners_up(&self) -> Vec<&Candidate> {
        self.finding.candidates.iter().skip(usize::from(self.pick().is_some())).take(MAX_RUNNERS_UP).collect()
    }

    /// The warnings of the finding and of the check, without duplicates.
    fn warnings(&self) -> Vec<&Warning> {
        let all = self.finding.warnings.iter().chain(self.check.iter().flat_map(|check| &check.warnings));
        let mut seen = HashSet::new();
        all.filter(|warning| seen.insert((&warning.code, &warning.message))).collect()
    }

    fn commit_page(&self, commit: &CommitId) -> Option<String> {
        crate::link::commit_page(&self.finding.repository, *commit)
    }
}

/// Turns a name such as `not_found` into `not found`.
pub(crate) fn words(name: impl Display) -> String {
    name.to_string().replace('_', " ")
}

/// Groups the texts of the evidence under a label for each source that has any.
fn evidence_by_source(items: &[Evidence]) -> Vec<(&'static str, Vec<&str>)> {
    let labels = [
        (Source::User, "you say"),
        (Source::Advisory, "the advisory says"),
        (Source::Git, "git shows"),
        (Source::Model, "a model says"),
    ];
    let texts = |source| Vec::from_iter(items.iter().filter(|item| item.source == source).map(|item| &*item.text));
    labels.into_iter().map(|(source, label)| (label, texts(source))).filter(|(_, texts)| !texts.is_empty()).collect()
}

fn branch_name(branch: &ReleaseLine) -> String {
    shorten(&branch.line, 14)
}

fn last_fix_commit(branch: &ReleaseLine) -> Option<&CommitId> {
    branch.commits.last().filter(|_| branch.state != LineState::NoBackport)
}
