//! Every part of both HTML pages, filled with text that must not become markup.

use patchsleuth_domain::*;
use patchsleuth_report::{html, scan};

use crate::{FIX, commit, finding};

const HOSTILE: &str = "\"'><img src=x>\u{202e}&";

fn assert_inert(page: &str, parts: &[&str]) {
    assert!(!page.contains("<img") && !page.contains("\"'") && !page.contains('\u{202e}'), "{page}");
    assert!(page.contains("\\u{202e}") && page.contains("content=\"default-src 'none';"), "{page}");
    parts.iter().for_each(|part| assert!(page.contains(part), "{part} is not in {page}"));
}

fn review(repository: &str, verdict: &str) -> String {
    let advisory = Advisory { summary: HOSTILE.into(), details: format!("one\n\n{HOSTILE}"), ..Advisory::default() };
    let mut finding =
        Finding { repository: repository.into(), aliases: vec![HOSTILE.into()], ..finding(verdict, HOSTILE) };
    finding.candidates[0].evidence =
        [Source::Git, Source::User, Source::Git].map(|by| Evidence::new(by, "c", HOSTILE)).into();
    finding.candidates.push(finding.candidates[0].clone());
    let fix = &mut finding.fix;
    let matched_by = vec![Relation::PatchId, Relation::CherryPick];
    fix.members.push(FixMember { matched_by: matched_by.clone(), ..fix.members[0].clone() });
    for state in [LineState::Unreleased, LineState::NoBackport] {
        let (commits, matched_by) = (vec![FIX; 2], matched_by.clone());
        fix.release_lines.push(ReleaseLine {
            state,
            commits,
            matched_by,
            first_release: None,
            ..fix.release_lines[0].clone()
        });
    }
    fix.introduced_by =
        Some(Origin { commit: FIX, subject: HOSTILE.into(), first_release: Some(HOSTILE.into()), estimate: true });
    let check = Check {
        doubts: vec![Doubt::new("c", HOSTILE)],
        upgrade_to: Some(HOSTILE.into()),
        warnings: finding.warnings.clone(),
        ..Check::by_advisory(&advisory, None, HOSTILE, Some(HOSTILE))
    };
    let release = |status| ReleaseStatus {
        tag: HOSTILE.into(),
        version: "1".into(),
        status,
        likely: status,
        basis: Basis::History,
        proved: false,
        stated: Status::NotAffected,
    };
    let releases = [Status::Affected, Status::Affected, Status::Fixed].map(release).into();
    let versions = Versions { releases, introduced_by: None };
    let commits = [CommitView { files_left_out: 2, ..commit(HOSTILE, HOSTILE, "a <img\n", HOSTILE) }];
    let (check, versions) = (Some(&check), Some(&versions));
    html::page(&html::Review { advisory: &advisory, finding: &finding, check, versions, commits: &commits })
}

#[test]
fn the_review_has_every_section_and_no_foreign_markup() {
    let page = review("https://git.invalid/a/b", "found");
    let drawn = ["fixed guessed", "sound pending", "no backport found", "and 1 more", "patch id, cherry pick"];
    assert_inert(&page, &drawn);
    assert_inert(&page, &["href=\"https://git.invalid/a/b/commit/", "Runners-up", "2 more files", "\n\none\n\n"]);
    assert_eq!(page.matches("<code>c</code>").count(), 1, "a repeated warning is shown once");
}

#[test]
fn only_a_repository_on_the_web_is_linked() {
    let page = review("javascript://a/b", "not_found");
    assert_inert(&page, &["No commit looks like the fix."]);
    assert!(!page.contains("href"));
}

#[test]
fn a_long_scan_starts_with_its_later_rows_hidden() {
    let text = || Some(HOSTILE.to_owned());
    let row = |repository: &str| ScanRow {
        name: text(),
        version: text(),
        purl: text(),
        advisory: text(),
        aliases: vec![HOSTILE.into(); 2],
        summary: HOSTILE.into(),
        severity: Some(Severity::High),
        score: Some(8.0),
        listed: true,
        repository: Some(repository.into()),
        repository_reason: text(),
        verdict: Some(Verdict::Found),
        commit: Some(FIX),
        subject: text(),
        package_upgrade: Some("2".into()),
        ..ScanRow::default().not_checked("c", HOSTILE)
    };
    let mut rows = vec![ScanRow::default(); 999];
    rows.extend([row("https://git.invalid/a/b"), row("javascript://a/b")]);
    let page = scan::page(HOSTILE, &rows);
    assert_inert(&page, &["<summary>Upgrades", "1001 not checked", "high <small>8.0", "listed as affected"]);
    assert_eq!([page.matches("href=").count(), page.matches("\" hidden><td>").count()], [1, 1]);
}
