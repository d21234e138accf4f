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

/// The maximum number of consecutive retries of a broken stream, as when a gateway restarts.
const RETRIES: u32 = 7;

pub async fn start(client: &Client, options: pb::CreateScanRequest, upload: Upload) -> Result<pb::Scan, Failure> {
    let parts = tokio_stream::iter(upload.into_parts(options));
    Ok(client.gateway().create_scan(parts).await?.into_inner().scan.unwrap_or_default())
}

/// `on_row` gets each row as it is finished.
pub async fn follow(
    client: &Client,
    mut scan: pb::Scan,
    mut on_row: impl FnMut(ScanRow) -> Result<(), Failure>,
) -> Result<(), Failure> {
    if scan.finished_rows > 0 {
        note(format!(
            "resuming the scan of {}: {} of {} rows are done",
            scan.created, scan.finished_rows, scan.total_rows
        ));
    }
    let bar = ProgressBar::no_length().with_style(bar_style("matching advisories {elapsed}"));
    bar.enable_steady_tick(Duration::from_millis(500));

    let (mut seen, mut page_token, mut failures) = (0, String::new(), 0);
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
                pause(failures).await;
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
        }
        seen += finished.len() as u64;
        bar.suspend(|| finished.into_iter().try_for_each(&mut on_row))?;
        bar.set_position(seen);
    }
    if scan.state() != pb::ScanState::Succeeded {
        let cause = if scan.state() == pb::ScanState::Cancelled { "it was cancelled" } else { scan.failure() };
        return Err(Failure::Fault(format!("the scan stopped after {seen} of {} rows: {cause}", scan.total_rows)));
    }
    Ok(())
}

/// Passes the document to `on_part` in parts. It is complete only if this returns a summary.
pub async fn export(
    client: &Client,
    request: pb::ExportScanRequest,
    mut on_part: impl FnMut(&[u8]) -> Result<(), Failure>,
) -> Result<pb::ScanSummary, Failure> {
    let mut failures = 0;
    let mut parts = loop {
        match client.gateway().export_scan(request.clone()).await {
            Err(status) if is_passing(&status) && failures < RETRIES => pause(failures).await,
            parts => break parts?.into_inner(),
        }
        failures += 1;
    };
    let mut summary = None;
    while let Some(part) = parts.message().await? {
        on_part(&part.content)?;
        summary = part.summary;
    }
    summary.ok_or_else(|| Failure::Fault("the gateway stopped before the document was whole".into()))
}

async fn pause(failures: u32) {
    tokio::time::sleep(Duration::from_millis(500 << failures)).await;
}

/// Whether the error is transient. A connection that breaks in the middle of a stream is reported as UNKNOWN.
fn is_passing(status: &Status) -> bool {
    matches!(status.code(), Code::Unavailable | Code::Unknown | Code::DeadlineExceeded | Code::ResourceExhausted)
}
