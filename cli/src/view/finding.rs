//! A finding, for a person to read at a glance: the verdict, the reasons, the releases, then the runners-up.

use patchsleuth_domain::{Candidate, Finding, Profile, Verdict, shorten};

use super::{Page, SUBJECT_WIDTH};

pub fn text(finding: &Finding) -> Page {
    let mut page = Page::default();
    let aliases = if finding.aliases.is_empty() { String::new() } else { format!(" ({})", finding.aliases.join(", ")) };
    page.line(format!("{}{aliases} in {}", finding.advisory.as_deref().unwrap_or("The advisory"), finding.repository));
    page.line("");
    let mut others = finding.candidates.as_slice();
    match (finding.verdict, others.split_first()) {
        (Verdict::Found | Verdict::Uncertain, Some((best, rest))) => {
            let verdict = if finding.verdict == Verdict::Found { "FOUND" } else { "UNCERTAIN" };
            page.line(format!("{verdict} ({})  {}", confidence(finding.profile, best), headline(best)));
            page.evidence(&best.evidence);
            super::fix_set::write(&mut page, &finding.fix);
            others = rest;
        }
        _ => {
            page.line("NOT FOUND  no commit in this history is likely to be the fix");
            page.labelled("next", ["`patchsleuth locate`, with the same advisory, ranks the files at fault"]);
        }
    }
    if !others.is_empty() {
        let row = |other: &Candidate| {
            let release = other.first_releases.first().map_or("-", String::as_str).to_owned();
            [
                other.commit.short(),
                confidence(finding.profile, other),
                other.date.to_string(),
                release,
                shorten(&other.subject, SUBJECT_WIDTH),
            ]
        };
        page.line("");
        page.table("  ", ["OTHERS", "CHANCE", "DATE", "RELEASE", "SUBJECT"], others.iter().map(row));
    }
    if let Some(consultation) = &finding.agent {
        super::consultation::summary(&mut page, consultation);
    }
    if !finding.warnings.is_empty() {
        page.line("");
        page.warnings(&finding.warnings);
    }
    page
}

pub fn headline(candidate: &Candidate) -> String {
    format!("{}  {}  {}", candidate.commit.short(), candidate.date, shorten(&candidate.subject, SUBJECT_WIDTH))
}

pub fn confidence(profile: Profile, candidate: &Candidate) -> String {
    match profile {
        // The user or a model named it, and the ranker never saw it.
        _ if candidate.confidence == 0.0 => "unrated".to_owned(),
        Profile::Paper => format!("score {:.2}", candidate.confidence),
        Profile::Default if candidate.confidence < 0.01 => "<1%".to_owned(),
        // Rounded down, so that only a confirmed fix shows as certain.
        Profile::Default => format!("{}%", (candidate.confidence * 100.0 + 1e-6).floor()),
    }
}
