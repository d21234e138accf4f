//! Writes a find or a check in a standard format, fetching what that format needs beyond the result itself.

mod product;

use jiff::Timestamp;
use patchsleuth_domain::{Check, CommitView, EventKind, Invalid, RemoteUrl, RepoSource, Verdict, inert_json};
use patchsleuth_formats::purl::Purl;
use patchsleuth_report::{self as report, Row, html};
use patchsleuth_serving::Caller;
use patchsleuth_wire::{
    Reason, Wire, decode,
    pb::{self, ReportFormat},
};
use serde_json::Value;
use tonic::{Code, Status};

use self::product::{fits, product};
use crate::{Gateway, check::Inquiry};

/// The maximum number of releases in a VEX that has no target.
const MAX_RELEASES: usize = 16;

impl Gateway {
    pub(crate) async fn write_report(
        &self,
        caller: &Caller,
        request: pb::ReportRequest,
    ) -> Result<pb::ReportResponse, Status> {
        let options = Options::read(request.options.unwrap_or_default()).map_err(refusal)?;
        let inquiry = self.inquiry(caller, request.subject.unwrap_or_default()).await?;
        let media_type = options.media_type.into();
        let document =
            if inquiry.needed.is_empty() { self.document(caller, &inquiry, options).await? } else { Vec::new() };
        Ok(pb::ReportResponse { result: Some(inquiry.into_response()), document, media_type })
    }

    async fn document(&self, caller: &Caller, inquiry: &Inquiry, options: Options) -> Result<Vec<u8>, Status> {
        let (Inquiry { advisory, finding, .. }, now) = (inquiry, Timestamp::now());
        let shows_versions = options.with_versions && matches!(options.format, ReportFormat::Html | ReportFormat::Osv);
        let versions = if shows_versions { Some(self.versions_of(caller, inquiry).await?) } else { None };
        let json = match options.format {
            ReportFormat::Patch => return self.patch(caller, inquiry).await,
            ReportFormat::Html => {
                let mut finding = finding.clone();
                finding.repository = options.repository_url.unwrap_or(finding.repository);
                let commits = &self.originals(caller, inquiry).await?;
                let review = html::Review {
                    advisory,
                    finding: &finding,
                    check: inquiry.check.as_ref(),
                    versions: versions.as_ref(),
                    commits,
                };
                return Ok(html::page(&review).into());
            }
            ReportFormat::Osv => {
                let record = options.osv_record.or_else(|| inquiry.record.clone());
                let record = record.unwrap_or_else(|| report::osv_record(advisory, now));
                let url = options.repository_url.unwrap_or_else(|| address(&inquiry.snapshot.repository));
                let mut record = report::osv(record, finding, &url, now);
                versions.inspect(|versions| report::add_estimate(&mut record, versions));
                record
            }
            ReportFormat::Sarif if inquiry.check.is_none() => report::sarif_of_finding(finding),
            format => {
                let checks = match &inquiry.check {
                    Some(check) => vec![check.clone()],
                    None => self.fixed_releases(caller, inquiry, options.product.as_ref()).await?,
                };
                if let Some(purl) = &options.product {
                    checks.iter().try_for_each(|check| fits(purl, check)).map_err(refusal)?;
                }
                let row = |check| Row {
                    advisory,
                    product: product(inquiry, check, options.product.as_ref()),
                    check,
                    reported_as: &[],
                    decision: None,
                };
                let rows: Vec<Row> = checks.iter().map(row).collect();
                match format {
                    ReportFormat::Openvex => report::openvex(&rows, now),
                    ReportFormat::Cyclonedx => report::cyclonedx(&rows, now),
                    _ => report::sarif(&rows),
                }
            }
        };
        Ok(inert_json(&format!("{json:#}\n")).into_owned().into())
    }

    async fn patch(&self, caller: &Caller, inquiry: &Inquiry) -> Result<Vec<u8>, Status> {
        let commits = self.originals(caller, inquiry).await?;
        if commits.is_empty() {
            return Err(Reason::NoFix.error("no fix was found, so there is no patch"));
        }
        let remark = (inquiry.finding.verdict != Verdict::Found).then_some("it is not certain that this is the fix");
        let series = report::patch_series(&commits, remark);
        series.map(Vec::from).map_err(|invalid| Status::failed_precondition(invalid.0))
    }

    /// The commits of the fix on its own branch, in the order in which they apply.
    async fn originals(&self, caller: &Caller, inquiry: &Inquiry) -> Result<Vec<CommitView>, Status> {
        let mut views = Vec::new();
        for member in inquiry.finding.fix.members.iter().filter(|m| m.is_part()) {
            let request =
                pb::ReadCommitRequest { snapshot: inquiry.snapshot.clone().encode(), commit: member.commit.encode() };
            views.push(decode(self.retriever().read_commit(caller.request(request)).await?.into_inner().view)?);
        }
        Ok(views)
    }

    /// Returns the checks for a VEX with no target: of the product's version, or else of each first fixed release that
    /// git or the advisory names.
    async fn fixed_releases(
        &self,
        caller: &Caller,
        inquiry: &Inquiry,
        product: Option<&Purl>,
    ) -> Result<Vec<Check>, Status> {
        let Inquiry { snapshot, advisory, finding, .. } = inquiry;
        let lines = finding.fix.release_lines.iter().filter(|_| finding.verdict == Verdict::Found);
        let releases: Vec<&str> = match product.and_then(|purl| purl.parts().version()) {
            Some(version) => vec![version],
            None => lines
                .filter_map(|line| line.first_release.as_deref())
                .chain(advisory.versions(EventKind::Fixed))
                .collect(),
        };
        let mut checks: Vec<Check> = Vec::new();
        for at in releases.into_iter().take(MAX_RELEASES) {
            match self.check_in(caller, snapshot, advisory, finding, at).await {
                Ok(check) if checks.iter().all(|known| known.version != check.version) => checks.push(check),
                Err(status) if status.code() != Code::NotFound => return Err(status),
                // A duplicate, or a version that is no tag, such as "unspecified".
                _ => {}
            }
        }
        if checks.is_empty() {
            checks.push(Check::by_advisory(advisory, None, "", None));
        }
        Ok(checks)
    }
}

struct Options {
    format: ReportFormat,
    media_type: &'static str,
    product: Option<Purl>,
    repository_url: Option<String>,
    osv_record: Option<Value>,
    with_versions: bool,
}

impl Options {
    fn read(wire: pb::ReportOptions) -> Result<Self, Invalid> {
        let media_type = match wire.format() {
            ReportFormat::Unspecified => return Err(Invalid("the request names no format".into())),
            ReportFormat::Osv | ReportFormat::Openvex => "application/json",
            ReportFormat::Cyclonedx => "application/vnd.cyclonedx+json",
            ReportFormat::Sarif => "application/sarif+json",
            ReportFormat::Patch => "application/mbox",
            ReportFormat::Html => "text/html",
        };
        let record = |text: &str| {
            let record = serde_json::from_str(text).ok().filter(Value::is_object);
            record.ok_or_else(|| Invalid("the OSV record is not a JSON object".into()))
        };
        Ok(Self {
            format: wire.format(),
            media_type,
            with_versions: wire.with_versions,
            product: wire.product.as_deref().map(Purl::parse).transpose()?,
            repository_url: wire
                .repository_url
                .as_deref()
                .map(RemoteUrl::parse)
                .transpose()?
                .map(|url| url.to_string()),
            osv_record: wire.osv_record.as_deref().map(record).transpose()?,
        })
    }
}

fn address(repository: &RepoSource) -> String {
    match repository {
        RepoSource::Url(url) => url.to_string(),
        RepoSource::Path(path) => report::file_url(path),
    }
}

fn refusal(invalid: Invalid) -> Status {
    Status::invalid_argument(invalid.0)
}
