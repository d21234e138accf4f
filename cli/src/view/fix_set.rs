//! Shows a fix set: the functions that it changes, its commits, and a table by release branch.

use patchsleuth_domain::{FixMember, FixSet, LineState, Relation, ReleaseLine, Role, shorten};

use super::{Page, SUBJECT_WIDTH};

pub fn write(page: &mut Page, fix: &FixSet) {
    let files = fix.functions.chunk_by(|a, b| a.path == b.path).map(|file| {
        let names: Vec<&str> = file.iter().map(|function| function.name.as_str()).collect();
        format!("{}: {}", file[0].path, names.join(", "))
    });
    page.labelled("changes", files);
    let origin = fix.introduced_by.iter().map(|origin| {
        let release = origin.first_release.as_ref().map(|tag| format!(", first in {tag}")).unwrap_or_default();
        format!("{}{release} (an estimate)", origin.commit.short())
    });
    page.labelled("introduced by", origin);
    if fix.members.iter().filter(|member| member.role != Role::Backport).count() > 1 {
        for (role, label) in [(Role::Fix, "parts"), (Role::FollowUp, "follow-ups"), (Role::Reverted, "taken back")] {
            page.labelled(label, fix.members.iter().filter(|member| member.role == role).map(titled));
        }
    }
    if !fix.release_lines.is_empty() {
        page.line("");
        let rows = fix.release_lines.iter().flat_map(|line| rows(line, fix));
        page.table("  ", ["LINE", "COMMIT", "MATCHED BY", "FIRST FIXED RELEASE"], rows);
    }
}

pub fn titled(member: &FixMember) -> String {
    format!("{}  {}", member.commit.short(), shorten(&member.subject, SUBJECT_WIDTH))
}

/// Returns a row for each commit. The first also has the branch's name and its first fixed release.
fn rows(line: &ReleaseLine, fix: &FixSet) -> Vec<[String; 4]> {
    let early = line.first_prerelease.as_ref().map(|tag| format!(" (pre-release {tag})")).unwrap_or_default();
    let release = match line.state {
        LineState::NoBackport => return vec![[line.line.clone(), "-".into(), "-".into(), "no backport".into()]],
        _ => line.first_release.as_deref().unwrap_or("unreleased").to_owned() + &early,
    };
    let (mut name, mut release) = (line.line.clone(), release);
    let members = line.commits.iter().filter_map(|commit| fix.members.iter().find(|member| member.commit == *commit));
    let row = |member: &FixMember| {
        [std::mem::take(&mut name), member.commit.short(), matched(&member.matched_by), std::mem::take(&mut release)]
    };
    members.map(row).collect()
}

fn matched(relations: &[Relation]) -> String {
    let names: Vec<String> = relations.iter().map(|relation| relation.as_str().replace('_', " ")).collect();
    if names.is_empty() { "original".into() } else { names.join(", ") }
}
