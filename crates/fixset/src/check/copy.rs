//! Checks a vendored copy by its own code. Where that is inconclusive, it uses the result for the nearest upstream
//! release.

use std::collections::BTreeSet;

use bstr::{BString, ByteSlice};
use foldhash::HashMap;
use patchsleuth_check::{CopyAndRelease, Inheritance, Resemblance, Shipping, SourceTree, Unread, file_name};
use patchsleuth_domain::{
    Basis, Check, CopiedFile, CopyCheck, CopyState, Doubt, Evidence, Invalid, Language, Likeness, PathKind, Sought,
    Source, Status, VendoredCopy,
};
use patchsleuth_history::ObjectId;

use super::{
    answer::completed,
    grown::GrownFix,
    judge::judge,
    revision::{Revision, resolve_revision},
};
use crate::{
    context::FixContext,
    trees::{MAX_FILE_BYTES, unread},
};

/// A vendored copy, with its files at their upstream paths.
struct CopyTree<'a> {
    context: &'a FixContext<'a>,
    paths: Vec<BString>,
    files: HashMap<&'a [u8], &'a CopiedFile>,
}

impl SourceTree for CopyTree<'_> {
    fn paths(&self) -> &[BString] {
        &self.paths
    }

    fn read(&self, path: &[u8]) -> Result<Vec<u8>, Unread> {
        match self.files.get(path).map(|file| (&file.content, file.blob)) {
            Some((Some(content), _)) => Ok(content.0.clone()),
            Some((_, Some(blob))) => {
                let stored = self.context.commits.objects.borrow_mut().blob(ObjectId::from(blob.0), MAX_FILE_BYTES);
                stored.map(|text| text.to_vec()).map_err(unread)
            }
            _ => Err(Unread::Withheld),
        }
    }

    fn is_upstreams(&self, path: &[u8]) -> bool {
        self.files.get(path).is_some_and(|file| file.blob.is_some())
    }

    fn is_renamed(&self, path: &[u8]) -> bool {
        let is_renamed = |file: &&CopiedFile| file.blob.is_none() && file_name(file.path.as_bytes()) != file_name(path);
        self.files.get(path).is_some_and(is_renamed)
    }

    fn is_at_hand(&self) -> bool {
        true
    }
}

struct NearestRelease {
    revision: Revision,
    /// Whether the release descends from the fix or, if no fix is known, the advisory calls it fixed.
    has_fix: bool,
}

pub fn check_copy(context: &FixContext, sought: &Sought, copy: &VendoredCopy) -> Result<CopyCheck, Invalid> {
    let grown = GrownFix::of(context, sought)?;
    let (known, nearest) = (grown.as_ref(), nearest_revision(context, copy)?);
    let files = copy.files.iter().map(|file| (file.upstream_path.as_bytes(), file));
    let mut tree = CopyTree { context, paths: Vec::new(), files: files.collect() };
    tree.paths = BTreeSet::from_iter(tree.files.keys()).into_iter().map(|&path| path.into()).collect();

    let mut check = Check::by_advisory(context.advisory, None, &copy.path, None);
    if let Some(grown) = known {
        let revision = Revision { nearest: nearest.release.clone(), ..Revision::default() };
        check = judge(context, check, grown, sought, &revision, &tree);
    }
    let stated = nearest.release.as_ref().map_or(Status::Unknown, |release| context.claims.stated(release));
    let inherited = match known.filter(|_| sought.chance.is_none()).zip(nearest.commit) {
        Some((grown, commit)) => grown.holders.holds_any(commit),
        None => stated == Status::Fixed,
    };
    check.listed = stated == Status::Affected;
    let (commit, version) = (nearest.commit, nearest.version.clone());
    if check.status == Status::Unknown || check.status == Status::Affected && inherited {
        check = with_release(
            context,
            check,
            sought,
            known,
            copy,
            &tree,
            NearestRelease { revision: nearest, has_fix: inherited },
        );
    }
    let mut check = completed(context, check, sought, known, version.as_deref(), commit);
    let paths = check.locations.iter_mut().map(|own| &mut own.path);
    let paths = paths.chain(check.copies.iter_mut().map(|own| &mut own.path));
    for path in paths.chain(check.differences.iter_mut().map(|own| &mut own.path)) {
        *path = copy.local_path(path);
    }
    Ok(CopyCheck { check, inherited, picks: None })
}

fn nearest_revision(context: &FixContext, copy: &VendoredCopy) -> Result<Revision, Invalid> {
    let tagged = copy.release.as_ref().and_then(|tag| resolve_revision(context, &format!("refs/tags/{tag}")).ok());
    let tagged = tagged.filter(|own| own.id == Some(copy.commit) && own.doubt.is_none());
    tagged.map_or_else(|| resolve_revision(context, &copy.commit.to_string()), Ok)
}

/// Refines the copy's result with that of its nearest release, which has the history and version that a copy lacks.
fn with_release(
    context: &FixContext,
    mut check: Check,
    sought: &Sought,
    known: Option<&GrownFix>,
    copy: &VendoredCopy,
    tree: &CopyTree,
    nearest: NearestRelease,
) -> Check {
    let name = copy.release.clone().unwrap_or_else(|| copy.commit.short());
    let stated = Check::by_advisory(context.advisory, None, &copy.path, nearest.revision.version.as_deref());
    // Unlike `check`, this does not trace the flaw through all releases, which would cost more than the rest of a scan.
    let release = known.map_or(stated.clone(), |grown| {
        judge(context, stated.clone(), grown, sought, &nearest.revision, &context.commits.tree_of(copy.commit))
    });
    let is_unedited = copy.members().all(|file| file.likeness == Likeness::Same);
    let resemblance = match known.filter(|_| sought.chance.is_none()) {
        Some(GrownFix { fix, .. }) => {
            let edited =
                fix.parts.iter().flat_map(|part| context.commits.files(part.commit)).map(|file| file.path.to_string());
            let edited = edited.filter(|path| Shipping::of(path.as_bytes()) == Some(Shipping::Runs));
            let read = check.copies.iter().chain(&release.copies).map(|file| file.path.clone());
            compare_with_release(context, edited.chain(read).collect(), copy, tree)
        }
        None => None,
    };
    let resemblance = resemblance.unwrap_or(if is_unedited { Resemblance::Same } else { Resemblance::Different });
    check.listed |= release.listed;
    let was_all_read =
        check.copies.iter().all(|file| file.state != CopyState::Unread) && !copy.files.iter().any(is_unread_code);
    let same = Evidence::new(Source::Git, "same_as_release", format!("its code there is that of {name}"));
    let has_more_flaws = |own: &Check| {
        let Some(grown) = known else { return true };
        let blank = Check::by_advisory(context.advisory, None, &name, None);
        let theirs = judge(context, blank, grown, sought, &Revision::default(), &context.commits.tree_of(copy.commit));
        let count = |check: &Check, path: &str| check.locations.iter().filter(|at| at.path == path).count();
        theirs.status != Status::Affected
            || own.locations.iter().any(|at| count(own, &at.path) > count(&theirs, &at.path))
    };
    let may_inherit_fix = nearest.has_fix && was_all_read;
    let pair =
        CopyAndRelease { copy: check.status, release: release.status, resemblance: &resemblance, may_inherit_fix };
    match (pair.inheritance(|| has_more_flaws(&check)), resemblance) {
        (Inheritance::Nothing, _) => {}
        (Inheritance::Fixed, _) => {
            (check.status, check.likely, check.basis) = (Status::Fixed, Status::Fixed, Basis::Advisory);
            (check.locations, check.differences) = (Vec::new(), Vec::new());
            check.evidence = [same].into_iter().chain(release.evidence).collect();
        }
        (Inheritance::Doubt, _) => {
            let message = format!("{name} has the fix, and the lines that look flawed here are in {name} too");
            (check.status, check.likely, check.locations) = (Status::Unknown, release.likely, Vec::new());
            check.doubts = vec![Doubt::new("code_differs", message)];
        }
        (Inheritance::Affected, _) => {
            (check.status, check.likely, check.basis) = (Status::Affected, Status::Affected, release.basis);
            (check.locations, check.doubts) = (release.locations, release.doubts);
            check.evidence = [same].into_iter().chain(release.evidence).collect();
        }
        (Inheritance::Guess, Resemblance::Same) => {
            check.likely = release.likely;
            // The release's version applies only to a copy whose files are all unedited.
            if let Some(grown) = known.filter(|_| is_unedited && release.clearance.is_some()) {
                let revision = Revision { id: None, commit: None, ..nearest.revision };
                let proved = judge(context, stated, grown, sought, &revision, tree);
                check = if proved.clearance.is_some() { proved } else { check };
            }
        }
        // A shallow clone may lack the release that the copy was really taken from.
        (Inheritance::Guess, _) if check.likely != Status::Unknown || context.generation.summary().boundaries > 0 => {}
        (Inheritance::Guess, Resemblance::LeftOut(paths)) => {
            let message = format!("the copy leaves out {}, and may have that code in another shape", paths.join(", "));
            (check.likely, check.doubts) = (Status::NotAffected, vec![Doubt::new("code_not_found", message)]);
        }
        (Inheritance::Guess, Resemblance::Different) => check.likely = release.likely,
    }
    check
}

/// Compares the files at `paths` in the copy and in its nearest release. Returns `None` if neither has any of them, or
/// if the copy is build output generated from them.
fn compare_with_release(
    context: &FixContext,
    paths: BTreeSet<String>,
    copy: &VendoredCopy,
    tree: &CopyTree,
) -> Option<Resemblance> {
    let (release, mut has_one, mut left_out) = (context.commits.tree_of(copy.commit), false, Vec::new());
    for path in paths {
        let (file, theirs) = (tree.files.get(path.as_bytes()), release.entry(path.as_bytes()));
        let is_same_text = || {
            let [own, theirs] = [tree.read(path.as_bytes()), release.read(path.as_bytes())].map(Result::ok);
            own.zip(theirs).is_some_and(|(own, theirs)| own.lines().eq(theirs.lines()))
        };
        match (file, theirs) {
            (Some(file), Some(_)) if file.likeness == Likeness::Same || is_same_text() => has_one = true,
            (Some(_), _) => return Some(Resemblance::Different),
            (None, Some(_)) => left_out.push(path),
            (None, None) => {}
        }
    }
    let is_built = || copy.members().all(|file| PathKind::of(file.upstream_path.as_bytes()) == PathKind::Generated);
    match has_one {
        true => Some(Resemblance::Same),
        false => (!left_out.is_empty() && !is_built()).then_some(Resemblance::LeftOut(left_out)),
    }
}

/// Whether this is shipped source code whose content was not sent. The flawed code may have been moved into such a
/// file.
fn is_unread_code(file: &CopiedFile) -> bool {
    let path = file.upstream_path.as_bytes();
    file.blob.is_none() && file.content.is_none() && Language::of(path).is_some() && Shipping::of(path).is_some()
}
