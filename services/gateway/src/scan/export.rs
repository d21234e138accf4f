//! Writes a finished scan as a document, and counts the rows that fail the gate.

use std::{
    collections::{BTreeMap, HashMap},
    io::{self, Write},
};

use jiff::Timestamp;
use patchsleuth_domain::{Code, Enrichment, Gate, Outcome, ScanRow, Warning};
use patchsleuth_report::{
    osv_record,
    scan::{self as report, Sbom},
};
use patchsleuth_scan::{Attachment, JobState};
use patchsleuth_serving::{Caller, blocking};
use patchsleuth_wire::{
    Reason, Wire, decode,
    pb::{self, ScanFormat},
};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Status, codegen::BoxStream};

use super::{MAX_PAGE, parts::Parts, store_status, upload::ids_of};
use crate::Gateway;

#[derive(Serialize)]
struct Results<'a> {
    summary: BTreeMap<Outcome, usize>,
    upgrades: Vec<report::Upgrade<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    components: Option<Vec<report::CopyReport<'a>>>,
    rows: &'a [ScanRow],
}

/// Everything needed to write a document.
struct Export {
    request: pb::ExportScanRequest,
    rows: Vec<ScanRow>,
    is_source: bool,
    sbom: Option<Sbom>,
    /// The scanned advisories as JSON, for the OSV format.
    records: Vec<String>,
}

impl Gateway {
    pub(crate) async fn exported_scan(
        &self,
        caller: &Caller,
        request: pb::ExportScanRequest,
    ) -> Result<BoxStream<pb::ExportScanResponse>, Status> {
        let format =
            ScanFormat::try_from(request.format).map_err(|error| Status::invalid_argument(error.to_string()))?;
        // A document with only some of the rows could be mistaken for a clean result.
        let job = self.own_job(caller, &request.id).await?;
        if job.state != JobState::Succeeded {
            self.carry_on(caller, &job);
            return Err(Reason::ScanIncomplete.error("only a scan that has succeeded can be exported"));
        }
        let (mut rows, mut cursor) = (Vec::with_capacity(job.total_rows as usize), String::new());
        while rows.len() < job.total_rows as usize {
            let page = self.jobs.rows(&job.id, &cursor, MAX_PAGE).await.map_err(store_status)?;
            if page.rows.is_empty() {
                return Err(Status::data_loss("some of the scan's rows are no longer stored; scan again"));
            }
            rows.extend(page.rows);
            cursor = page.cursor;
        }
        let is_source = self.jobs.attachment(&job.id, Attachment::Source).await.map_err(store_status)?.is_some();
        let mut export = Export { request, rows, is_source, sbom: None, records: Vec::new() };
        match format {
            ScanFormat::Cyclonedx if export.request.bom_link => {
                let unkept =
                    || Status::failed_precondition("a BOM-Link needs a scan that was created with `keep_links`");
                export.sbom = Some(self.attached(&job.id, Attachment::Links).await?.ok_or_else(unkept)?);
            }
            ScanFormat::Sbom if !is_source => {
                return Err(Status::failed_precondition("only a scan of source code can be written as an SBOM"));
            }
            ScanFormat::Osv => export.records = self.records(&job.id, &export.rows).await?,
            _ => {}
        }
        let (sender, receiver) = mpsc::channel(2);
        tokio::spawn(async move {
            let mut parts = Parts::to(sender.clone());
            let summary = blocking(move || export.write(&mut parts)).await;
            sender
                .send(summary.map(|summary| pb::ExportScanResponse { content: Vec::new(), summary: Some(summary) }))
                .await
        });
        Ok(Box::pin(ReceiverStream::new(receiver)))
    }

    async fn attached<T: DeserializeOwned>(&self, id: &str, kind: Attachment) -> Result<Option<T>, Status> {
        let bytes = self.jobs.attachment(id, kind).await.map_err(store_status)?;
        bytes.map(|bytes| serde_json::from_slice(&bytes).map_err(unwritable)).transpose()
    }

    /// The records that the job kept, and those of the advisories that it was given by id.
    async fn records(&self, id: &str, rows: &[ScanRow]) -> Result<Vec<String>, Status> {
        let mut records: Vec<String> = self.attached(id, Attachment::Originals).await?.unwrap_or_default();
        let (mut known, catalog) = (ids_of(&records), self.catalog().await?);
        for id in rows.iter().filter(|row| row.name.is_none()).filter_map(|row| row.advisory.as_ref()) {
            if known.insert(id.to_ascii_uppercase())
                && let Ok(found) = catalog.advisory(id).await
            {
                records.push(osv_record(&found.advisory, Timestamp::now()).to_string());
            }
        }
        if records.is_empty() {
            return Err(Status::failed_precondition("only a scan of advisories can be written as OSV"));
        }
        Ok(records)
    }
}

impl Export {
    fn write(mut self, out: &mut Parts) -> Result<pb::ScanSummary, Status> {
        report::sort_by_severity(&mut self.rows);
        let (gate, least): (Option<Gate>, _) = (decode(self.request.gate)?, decode(self.request.min_severity)?);
        let failing = self.rows.iter().filter(|row| gate.is_some_and(|gate| row.fails(gate, least)));
        let assumed =
            self.rows.iter().filter_map(|row| row.reason.as_ref()).find(|reason| reason.is(Code::AssumedCoverage));
        let unasked = self.rows.iter().flat_map(|row| &row.warnings).find(|warning| warning.is(Code::AgentBudgetSpent));
        let mut summary = pb::ScanSummary {
            total_rows: self.rows.len() as u32,
            failing_rows: failing.count() as u32,
            text: report::summary(&self.rows),
            warnings: Vec::from_iter(assumed.into_iter().chain(unasked).cloned()).encode(),
            ..Default::default()
        };
        summary.media_type = self.document(&mut summary, out)?.into();
        out.flush().map_err(unwritable)?;
        Ok(summary)
    }

    /// Writes the document, and returns its media type.
    fn document(mut self, summary: &mut pb::ScanSummary, out: &mut Parts) -> Result<&'static str, Status> {
        let mut warn = |code, message: String| summary.warnings.push(Warning::new(code, message).encode());
        let unlinked = self.sbom.as_ref().map_or(0, |sbom| report::link_into(sbom, &mut self.rows).len());
        if unlinked > 0 {
            let why = "since trivy would also hide a package beneath them; OpenVEX has no such limit";
            warn("not_linked", format!("{unlinked} cleared findings have no BOM-Link, {why}"));
        }
        let (rows, name, now) = (&self.rows[..], &self.request.name, Timestamp::now());
        let (media_type, written) = match self.request.format() {
            ScanFormat::Unspecified => ("", Ok(())),
            ScanFormat::Json => {
                let (summary, components) = (report::tally(rows), self.is_source.then(|| report::copies(rows)));
                (
                    "application/json",
                    out.pretty(&Results { summary, upgrades: report::upgrades(rows), components, rows }),
                )
            }
            ScanFormat::Jsonl => ("application/jsonl", rows.iter().try_for_each(|row| out.line(row))),
            ScanFormat::Csv => ("text/csv", report::csv(rows, &mut *out).map_err(io::Error::other)),
            ScanFormat::Openvex => {
                let document = report::openvex(rows, now);
                if document["statements"][0].is_null() {
                    let why = "no advisory is on any component, and OpenVEX's schema wants at least one statement";
                    warn("no_statement", why.into());
                }
                ("application/json", out.pretty(&document))
            }
            ScanFormat::Cyclonedx => ("application/vnd.cyclonedx+json", out.pretty(&report::cyclonedx(rows, now))),
            ScanFormat::Sbom => ("application/vnd.cyclonedx+json", out.pretty(&report::sbom(rows, name, now))),
            ScanFormat::Sarif => {
                ("application/sarif+json", out.pretty(&report::sarif(rows, self.request.path.as_deref())))
            }
            ScanFormat::Html => ("text/html", out.write_all(report::page(name, rows).as_bytes())),
            ScanFormat::Osv => ("application/jsonl", enriched(self.records, rows, summary, out)),
        };
        written.map(|()| media_type).map_err(unwritable)
    }
}

/// A record gets only the row of its own id: an alias may be about another package, in another repository.
fn enriched(records: Vec<String>, rows: &[ScanRow], summary: &mut pb::ScanSummary, out: &mut Parts) -> io::Result<()> {
    let mut by_id: HashMap<String, Vec<&ScanRow>> = HashMap::new();
    for row in rows.iter().filter(|row| row.name.is_none()) {
        by_id.entry(row.advisory.as_deref().unwrap_or_default().to_ascii_uppercase()).or_default().push(row);
    }
    // Where several records have one id, their rows are numbered in the same order.
    by_id.values_mut().for_each(|rows| rows.sort_by_key(|row| std::cmp::Reverse(row.number)));
    let (mut enrichment, now) = (Enrichment::default(), Timestamp::now());
    for record in records {
        let record: Value = serde_json::from_str(&record)?;
        let row = record["id"].as_str().and_then(|id| by_id.get_mut(&id.to_ascii_uppercase())?.pop());
        out.line(&report::enrich(record, row, now, &mut enrichment))?;
    }
    let left_out = by_id.values().map(Vec::len).sum::<usize>();
    if left_out > 0 {
        let message = format!("{left_out} files or ids gave no record; the scan's rows say why");
        summary.warnings.push(Warning::new("records_left_out", message).encode());
    }
    summary.text = enrichment.to_string();
    summary.enrichment = enrichment.encode();
    Ok(())
}

fn unwritable(error: impl std::fmt::Display) -> Status {
    Status::internal(format!("cannot write the document: {error}"))
}
