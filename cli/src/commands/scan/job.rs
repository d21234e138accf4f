//! Starts or resumes a scan at the gateway, and follows it to its end.

use std::time::Duration;

use indicatif::ProgressBar;
use patchsleuth_domain::ScanRow;
use patchsleuth_wire::{decode, pb};
use tonic::{Code, Status};

use super::upload::Upload;
use crate::{
    client::Client,
    failure::Failure,
    view::{bar_style, note},
};

/// How often in a row a broken watch is taken up again, as when a gateway restarts.
const RETRIES: u32 = 7;

pub async fn start(client: &Client, options: pb::CreateScanRequest, upload: Upload) -> Result<pb::Scan, Failure> {
    let parts = tokio_stream::iter([options].into_iter().chain(upload.into_parts()));
    Ok(client.gateway().create_scan(parts).await?.into_inner().scan.unwrap_or_default())
}

/// Every row, as they were finished. `on_row` sees each as it is finished.
pub async fn rows(
    client: &Client,
    mut scan: pb::Scan,
    on_row: impl Fn(&ScanRow) -> Result<(), Failure>,
) -> Result<Vec<ScanRow>, Failure> {
    if scan.finished_rows > 0 {
        note(format!(
            "resuming the scan of {}: {} of {} rows are done",
            scan.created, scan.finished_rows, scan.total_rows
        ));
    }
    let bar = ProgressBar::no_length().with_style(bar_style("matching advisories {elapsed}"));
    bar.enable_steady_tick(Duration::from_millis(500));

    let (mut rows, mut page_token, mut failures) = (Vec::<ScanRow>::new(), String::new(), 0);
    let mut watch = None;
    loop {
        let next = async {
            let updates = match &mut watch {
                Some(updates) => updates,
                None => {
                    let request = pb::WatchScanRequest { id: scan.id.clone(), page_token: page_token.clone() };
                    watch.insert(client.gateway().watch_scan(request).await?.into_inner())
                }
            };
            updates.message().await
        };
        let update = match next.await {
            Ok(Some(update)) => update,
            Ok(None) => break,
            Err(status) if is_passing(&status) && failures < RETRIES => {
                tokio::time::sleep(Duration::from_millis(500 << failures)).await;
                (watch, failures) = (None, failures + 1);
                continue;
            }
            Err(status) => return Err(status.into()),
        };
        (page_token, failures) = (update.next_page_token, 0);
        scan = update.scan.unwrap_or(scan);
        let finished: Vec<ScanRow> = decode(update.rows)?;
        if scan.total_rows > 0 && bar.length().is_none() {
            bar.set_style(bar_style("scanning {wide_bar} {human_pos}/{human_len} rows, {elapsed}"));
            bar.set_length(scan.total_rows.into());
            // Growing by steps would hold the rows twice at the peak.
            _ = rows.try_reserve_exact(scan.total_rows as usize);
        }
        bar.suspend(|| finished.iter().try_for_each(&on_row))?;
        bar.inc(finished.len() as u64);
        rows.extend(finished);
    }
    if scan.state() != pb::ScanState::Succeeded {
        let cause = if scan.state() == pb::ScanState::Cancelled { "it was cancelled" } else { scan.failure() };
        return Err(Failure::Fault(format!(
            "the scan stopped after {} of {} rows: {cause}",
            rows.len(),
            scan.total_rows
        )));
    }
    Ok(rows)
}

/// A connection that breaks in the middle of a stream is reported as unknown.
fn is_passing(status: &Status) -> bool {
    matches!(status.code(), Code::Unavailable | Code::Unknown | Code::DeadlineExceeded | Code::ResourceExhausted)
}
