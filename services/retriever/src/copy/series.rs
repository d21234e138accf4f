//! Writes the fixes that a copy lacks as one series of patches, in upstream's order.

use std::collections::HashSet;

use bstr::{BString, ByteSlice, ByteVec};
use patchsleuth_domain::{CommitId, CommitView, Fit, SeriesItem, VendoredCopy};
use patchsleuth_port::{FileEdit, mail};
use patchsleuth_shard::Opened;
use patchsleuth_wire::{Wire, decode, pb};
use tonic::Status;

use super::patching::Patched;

pub fn port(opened: &Opened, request: pb::PortToCopyRequest) -> Result<pb::PortToCopyResponse, Status> {
    let (copy, mut items): (VendoredCopy, Vec<SeriesItem>) = (decode(request.copy)?, decode(request.items)?);
    items.sort_by_key(|item| item.commits.first().and_then(|&commit| opened.generation.graph().find(commit)));
    let mut series = Series { patched: Patched::new(opened, &copy), ported: HashSet::new() };
    let (mut patch, mut unfinished) = (BString::default(), BString::default());
    // A fix may depend on one that upstream made later on another branch, so those that fail are tried again at the
    // end.
    for is_last_turn in [false, true] {
        for item in items.iter_mut().filter(|item| !is_last_turn || item.fit == Some(Fit::Conflict)) {
            patch.push_str(series.add(item)?);
        }
    }
    for item in items.iter().filter(|item| request.conflict_markers && item.fit == Some(Fit::Conflict)) {
        unfinished.push_str(series.add_unfinished(item)?);
    }
    let series = pb::PatchSeries { patch: patch.into(), unfinished: unfinished.into(), items: items.encode() };
    Ok(pb::PortToCopyResponse { series: Some(series) })
}

struct Series<'a> {
    patched: Patched<'a>,
    /// One commit may fix several advisories.
    ported: HashSet<CommitId>,
}

impl Series<'_> {
    /// Ports the whole fix or none of it, records the outcome in the item, and returns the patches.
    fn add(&mut self, item: &mut SeriesItem) -> Result<BString, Status> {
        let trial = self.patched.try_out(&self.still_missing(item));
        let fit = if trial.steps.is_empty() && trial.conflicts.is_empty() { Fit::Clean } else { trial.fit() };
        (item.fit, item.reason) = (Some(fit), String::new());
        let mut mails = BString::default();
        if fit == Fit::Conflict {
            let conflicts = trial.conflicts.iter().map(|(path, why)| format!("{path}: {why}"));
            let conflicts = conflicts.take(3).reduce(|all, one| format!("{all}; {one}"));
            item.reason = conflicts.unwrap_or("the fix changes nothing in the copy's files".into());
            return Ok(mails);
        }
        for (commit, edits) in trial.steps {
            mails.push_str(self.write(commit, &edits, "")?);
        }
        Ok(mails)
    }

    /// Ports a fix that conflicts, and leaves conflict markers in its patches.
    fn add_unfinished(&mut self, item: &SeriesItem) -> Result<BString, Status> {
        let mut mails = BString::default();
        for commit in self.still_missing(item) {
            let trial = self.patched.try_out(&[commit]);
            let mut edits = Vec::from_iter(trial.steps.into_iter().flat_map(|(_, edits)| edits));
            edits.retain(|edit| trial.conflicts.iter().all(|(path, _)| edit.path != *path));
            edits.extend(trial.conflicts.iter().filter_map(|(path, _)| self.patched.with_markers(commit, path)));
            mails.push_str(self.write(commit, &edits, "UNFINISHED: ")?);
        }
        Ok(mails)
    }

    fn still_missing(&self, item: &SeriesItem) -> Vec<CommitId> {
        item.commits.iter().copied().filter(|commit| !self.ported.contains(commit)).collect()
    }

    /// Applies the edits, and returns them as a mail with the scanned tree's own paths.
    fn write(&mut self, commit: CommitId, edits: &[FileEdit], mark: &str) -> Result<BString, Status> {
        self.ported.insert(commit);
        if edits.is_empty() {
            return Ok(BString::default());
        }
        self.patched.apply(edits);
        let local = |edit: &FileEdit| FileEdit {
            path: self.patched.copy.local_path(&edit.path.to_str_lossy()).into(),
            ..edit.clone()
        };
        let failed = |cause: String| Status::failed_precondition(format!("cannot port {}: {cause}", commit.short()));
        let original = self.patched.objects.borrow_mut().view(commit).map_err(|cause| failed(cause.to_string()))?;
        let original = CommitView { message: format!("{mark}{}", original.message), ..original };
        mail(original, &Vec::from_iter(edits.iter().map(local))).map_err(|invalid| failed(invalid.0))
    }
}
