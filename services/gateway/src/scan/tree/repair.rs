//! Checks the vendored copies without creating a job, and ports the fixes that they lack.

use std::{collections::HashSet, sync::Mutex};

use patchsleuth_domain::{Outcome, ScanRow, SeriesItem};
use patchsleuth_scan::{Input, Plan, RowSink, StoreError, finish_rows};
use patchsleuth_serving::Caller;
use patchsleuth_sources::Catalog;
use patchsleuth_wire::{Wire, pb};
use tonic::Status;

use crate::{Gateway, scan::store_status, sources::source_status};

#[derive(Default)]
struct Gathered(Mutex<Vec<ScanRow>>);

#[tonic::async_trait]
impl RowSink for Gathered {
    async fn append(&self, rows: Vec<ScanRow>) -> Result<(), StoreError> {
        self.0.lock().unwrap_or_else(|poisoned| poisoned.into_inner()).extend(rows);
        Ok(())
    }
}

impl Gateway {
    pub(super) async fn patch_series(
        &self,
        caller: &Caller,
        input: Input,
        catalog: &Catalog,
        conflict_markers: bool,
    ) -> Result<pb::PatchSeries, Status> {
        let (mut copies, sink) = (input.copies.clone(), Gathered::default());
        let plan = Plan::make(input, catalog).await.map_err(source_status)?;
        finish_rows(&plan, &HashSet::new(), &sink, &self.investigator(caller)).await.map_err(store_status)?;
        let mut rows = sink.0.into_inner().unwrap_or_else(|poisoned| poisoned.into_inner());
        rows.retain(|row| row.status <= Outcome::NotChecked || row.is_affected());
        rows.sort_by_key(|row| row.number);

        // Patch nested copies first. The outer copy must then skip the files that they have changed.
        copies.sort_by_key(|found| found.copy.files.len());
        let (mut whole, mut patched) = (pb::PatchSeries::default(), HashSet::new());
        for mut found in copies {
            let is_its = |row: &mut ScanRow| {
                row.picks.is_some()
                    && row.path.as_ref() == Some(&found.copy.path)
                    && row.name.as_ref() == Some(&found.name)
            };
            let own_rows = Vec::from_iter(rows.extract_if(.., is_its));
            let items = Vec::from_iter(own_rows.iter().cloned().map(item));
            if items.is_empty() {
                continue;
            }
            for file in found.copy.files.iter_mut().filter(|file| patched.contains(&file.path)) {
                (file.blob, file.content) = (None, None);
            }
            patched.extend(found.copy.members().map(|file| file.path.clone()));
            let (snapshot, _) = self.snapshot(caller, found.source.into(), None).await?;
            let (snapshot, copy, items) = (snapshot.encode(), found.copy.encode(), items.encode());
            let request = pb::PortToCopyRequest { snapshot, copy, items, conflict_markers };
            let own =
                self.retriever().port_to_copy(caller.request(request)).await?.into_inner().series.unwrap_or_default();
            let is_ported =
                |row: &&ScanRow| own.items.iter().any(|item| item.advisory == row.advisory && item.reason.is_empty());
            let left = Vec::from_iter(own_rows.iter().filter(is_ported).filter_map(|row| left_behind(row, &own.patch)));
            whole.patch.extend(own.patch);
            whole.unfinished.extend(own.unfinished);
            whole.items.extend(own.items);
            whole.items.extend(Wire::<Vec<pb::SeriesItem>>::encode(left));
        }
        whole.items.extend(rows.into_iter().map(|row| Wire::<pb::SeriesItem>::encode(item(row))));
        Ok(whole)
    }
}

fn item(row: ScanRow) -> SeriesItem {
    let reason = match (&row.reason, row.doubts.first()) {
        (Some(reason), _) => reason.message.clone(),
        (None, Some(doubt)) => format!("it is {}, and likely {}: {}", row.status, row.likely, doubt.message),
        (None, None) => "no fix is known for sure".into(),
    };
    let commits = row.picks.map(|picks| picks.commits).unwrap_or_default();
    SeriesItem { advisory: row.advisory, path: row.path.or(row.name), commits, fit: None, reason }
}

/// Reports a vulnerable location that the patch does not edit, as when a copy has the code twice.
fn left_behind(row: &ScanRow, patch: &[u8]) -> Option<SeriesItem> {
    let patch = String::from_utf8_lossy(patch);
    let is_edited = |path: &str| patch.lines().any(|line| line.starts_with("diff --git ") && line.contains(path));
    let place = row.check.as_ref()?.locations.iter().find(|place| !is_edited(&place.path))?;
    let reason = format!("the flaw is also at {}:{}, which the fix does not edit", place.path, place.line);
    Some(SeriesItem { reason, ..item(row.clone()) })
}
