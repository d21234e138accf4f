//! Answers "is this affected?": gathers from git and the advisory what the `check` crate needs to decide.

mod birth;
mod claims;
mod copy;
mod estimate;
mod history;
mod judge;
mod manifest;
mod revision;
mod series;

use patchsleuth_domain::{
    Check, CheckOutcome, Code, Doubt, Evidence, Invalid, Role, Sought, Source, Status, Target, Version,
};
use patchsleuth_index::Ordinal;

use revision::Revision;

use crate::{
    Case,
    fix::{Fix, Part},
    release_lines::Holders,
    trees::FolderTree,
};

/// The fix, if there is a candidate, and the commits that hold it.
type Known<'a> = Option<&'a (Fix, Holders)>;

/// How much of an answer is wanted. The status and the guess are the same in both.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Detail {
    Status,
    All,
}

impl Case<'_> {
    pub fn check(&self, sought: &Sought, target: &Target) -> Result<CheckOutcome, Invalid> {
        let grown = self.sought_fix(sought)?;
        let known = grown.as_ref();
        let check = match target {
            Target::Revision(at) => self.check_revision(sought, known, at, self.revision(at)?, Detail::All),
            Target::Folder(folder) => {
                let (mut check, tree) =
                    (Check::by_advisory(self.advisory, None, &folder.name, None), FolderTree::new(folder));
                if let Some((fix, holders)) = known {
                    check = self.judge(check, fix, sought, holders, &Revision::default(), &tree);
                }
                let needed = tree.needed.into_inner();
                if !needed.is_empty() {
                    return Ok(CheckOutcome::Needs(needed.into_iter().collect()));
                }
                check
            }
        };
        let (version, commit) = (check.version.clone(), check.commit.and_then(|id| self.graph.find(id)));
        Ok(CheckOutcome::Answered(self.completed(check, sought, known, version.as_deref(), commit).into()))
    }

    /// Adds the fix's commits, and the release to which the checked version or commit should move.
    fn completed(
        &self,
        mut check: Check,
        sought: &Sought,
        known: Known,
        version: Option<&str>,
        commit: Option<Ordinal>,
    ) -> Check {
        check
            .doubts
            .extend(known.is_none().then(|| Doubt::new("fix_not_found", "no commit was found that may be the fix")));
        let Some((fix, holders)) = known.filter(|_| sought.chance.is_none()) else {
            check.evidence.retain(|evidence| evidence.source != Source::Git);
            check
                .evidence
                .insert(0, Evidence::new(Source::Git, "no_sure_fix", "no commit is known for sure to be the fix"));
            return check;
        };
        let standing = fix.parts_in_order().into_iter().filter(|part| part.role != Role::Reverted);
        check.fix_commits = standing.map(|part| self.graph.id(part.commit)).collect();
        let is_whole = check.doubts.iter().all(|doubt| !doubt.is(Code::FixInListedRelease));
        if check.status != Status::Affected {
            check.upgrade_to = None;
        } else if is_whole && (check.commit.is_some() || commit.is_some()) {
            check.upgrade_to = self.upgrade(fix, holders, version, commit);
        }
        check
    }

    fn sought_fix(&self, sought: &Sought) -> Result<Option<(Fix, Holders)>, Invalid> {
        if sought.commits.is_empty() {
            return Ok(None);
        }
        let fix = self.grow(&sought.commits)?;
        let holders = self.holders(&fix);
        Ok(Some((fix, holders)))
    }

    fn check_revision(&self, sought: &Sought, known: Known, at: &str, mut revision: Revision, detail: Detail) -> Check {
        let mut check = Check::by_advisory(self.advisory, None, at, revision.version.as_deref());
        (check.commit, check.warnings) = (revision.id, std::mem::take(&mut revision.warnings));
        let Some(((fix, holders), id)) = known.zip(revision.id) else {
            check.doubts.extend(revision.doubt);
            return check;
        };
        let (stated, tree) = (check.status, self.tree_of(id));
        let estimate = if sought.chance.is_none() { self.estimate(&check, fix, holders, &revision) } else { None };
        let is_settled = estimate.as_ref().is_some_and(|estimate| estimate.settles);
        let change = self.change(fix.primary().commit);
        let file = change.paths().first().map_or(&b""[..], |path| path.as_slice());
        let release =
            revision.release.as_ref().filter(|_| !is_settled && (revision.doubt.is_none() || revision.stands_in));
        if let Some(doubt) = release.and_then(|release| self.other_line(&tree, file, &release.version)) {
            (revision.doubt, revision.stands_in) = (Some(doubt), false);
        }
        // Another release's code says nothing of this one, not even what is likely.
        if let Some(doubt) = revision.doubt.take_if(|_| !revision.stands_in) {
            return Check { commit: None, doubts: vec![doubt], ..check };
        }
        if !is_settled || detail == Detail::All {
            check = self.judge(check, fix, sought, holders, &revision, &tree);
        }
        if let Some(estimate) = estimate {
            self.apply(&estimate, self.trail(fix, holders), stated, &mut check);
        }
        check
    }

    /// The lowest final release above the checked one that has every required part.
    fn upgrade(&self, fix: &Fix, holders: &Holders, version: Option<&str>, commit: Option<Ordinal>) -> Option<String> {
        let history = self.graph.ancestors(commit);
        let releases = self.releases.all();
        let reached =
            releases.iter().rfind(|release| history.contains(release.commit)).map(|release| release.version.clone());
        let floor = version.and_then(|version| Version::parse(version, self.advisory.scheme())).or(reached);
        let undone = self.graph.descendants(fix.commits().filter_map(|own| self.graph.reverted_by(own)));
        let stated = self.stated_fixes();
        let mends = |tip: Ordinal| {
            let has = |part: &Part| part.sure_commits().any(|own| holders.holds(tip, own));
            let announced = holders.holds_any(tip) && stated.iter().any(|release| release.commit == tip);
            !undone.contains(tip) && (announced || fix.parts.iter().filter(|part| part.required).all(has))
        };
        let mut later = releases
            .iter()
            .filter(|r| !r.version.is_prerelease() && floor.as_ref().is_none_or(|floor| r.version > *floor));
        later.find(|release| mends(release.commit)).map(|release| release.tag.clone())
    }
}
