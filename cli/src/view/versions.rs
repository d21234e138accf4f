//! Every release's status, as ranges.

use patchsleuth_domain::{Finding, ReleaseStatus, Verdict, Versions, Warning};
use serde::Serialize;

use super::{Page, finding::headline};

#[derive(Serialize)]
pub struct Answer<'a> {
    advisory: Option<&'a str>,
    repository: &'a str,
    #[serde(flatten)]
    versions: &'a Versions,
    /// The verdict of the search for the fix.
    verdict: Verdict,
    warnings: &'a [Warning],
    #[serde(skip)]
    finding: &'a Finding,
}

impl<'a> Answer<'a> {
    pub fn of(versions: &'a Versions, finding: &'a Finding) -> Self {
        let Finding { advisory, repository, verdict, warnings, .. } = finding;
        Self { advisory: advisory.as_deref(), repository, versions, verdict: *verdict, warnings, finding }
    }
}

pub fn text(answer: &Answer) -> Page {
    let mut page = Page::default();
    page.line(format!("{} in {}", answer.advisory.unwrap_or("The advisory"), answer.repository));
    page.line("");
    let pick = answer.finding.candidates.first().filter(|_| answer.verdict != Verdict::NotFound);
    page.labelled(if answer.verdict == Verdict::Found { "the fix" } else { "perhaps" }, pick.map(headline));
    let origin = answer.versions.introduced_by.iter();
    page.labelled("introduced by", origin.map(|own| format!("{}  {} (an estimate)", own.commit.short(), own.subject)));
    page.line("");
    let row = |range: &[ReleaseStatus]| {
        let (first, last) = (&range[0], &range[range.len() - 1]);
        let tags = if range.len() == 1 { first.tag.clone() } else { format!("{} to {}", first.tag, last.tag) };
        let note = if first.differs() { format!("the advisory says {}", first.stated) } else { String::new() };
        [tags, range.len().to_string(), first.answer(), note.replace('_', " ")]
    };
    if answer.versions.releases.is_empty() {
        page.line("  The repository has no release tags of this package.");
    } else {
        page.table("  ", ["RELEASES", "COUNT", "STATUS", ""], answer.versions.ranges().map(row));
    }
    if !answer.warnings.is_empty() {
        page.line("");
        page.warnings(answer.warnings);
    }
    page
}
