//! What `find`, `check` and `versions` share: the options, the calls to the gateway, and the choice of format.

use std::{
    path::PathBuf,
    process::{Command, Stdio},
};

use clap::{Args, ValueEnum};
use patchsleuth_domain::{Check, Finding, RemoteUrl, RepoSource, Target, Verdict, Versions};
use patchsleuth_wire::{
    Wire, decode,
    pb::{self, ReportFormat},
};

use crate::{
    client::Client,
    failure::Failure,
    files::{
        confirmed::Confirmed,
        export::{self, Lines},
        folder::LocalFolder,
    },
    options::{
        advisory::{AdvisoryArgs, Given},
        agent::ConversationArgs,
        repository::RepositoryArgs,
        search::FindOptions,
    },
    settings::Settings,
    view,
};

#[derive(Args)]
pub struct InquiryArgs {
    #[command(flatten)]
    advisory: AdvisoryArgs,
    #[command(flatten)]
    repository: RepositoryArgs,
    /// A commit that you know to be the fix; may be repeated
    #[arg(long, value_name = "COMMIT")]
    fix: Vec<String>,
    #[command(flatten)]
    options: FindOptions,
    #[command(flatten)]
    conversation: ConversationArgs,
    /// The output format
    #[arg(long, value_enum, default_value_t = Output::Text)]
    format: Output,
    /// The product that VEX and SARIF output describes [default: the advisory's package]
    #[arg(long, value_name = "PURL")]
    product: Option<String>,
    /// The repository's public URL, for OSV and HTML output [default: the clone's origin]
    #[arg(long, value_name = "URL")]
    repo_url: Option<String>,
    /// Also save the top 1,000 commits, as one line of JSON
    #[arg(long, value_name = "FILE")]
    export: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Output {
    Text,
    Json,
    Osv,
    Openvex,
    Cyclonedx,
    Sarif,
    Patch,
    Html,
}

impl Output {
    fn report(self) -> Option<ReportFormat> {
        match self {
            Self::Text | Self::Json => None,
            Self::Osv => Some(ReportFormat::Osv),
            Self::Openvex => Some(ReportFormat::Openvex),
            Self::Cyclonedx => Some(ReportFormat::Cyclonedx),
            Self::Sarif => Some(ReportFormat::Sarif),
            Self::Patch => Some(ReportFormat::Patch),
            Self::Html => Some(ReportFormat::Html),
        }
    }
}

pub enum Subject {
    Revision(String),
    Folder(LocalFolder),
    Releases,
}

impl Subject {
    pub fn target(&self) -> Option<pb::Target> {
        match self {
            Self::Revision(at) => Target::Revision(at.clone()).encode(),
            Self::Folder(folder) => Target::Folder(folder.sent.clone()).encode(),
            Self::Releases => None,
        }
    }
}

impl InquiryArgs {
    /// Finds the fix, checks the subject if there is one, and prints the result.
    pub async fn run(self, settings: &Settings, mut subject: Option<Subject>) -> Result<Option<Check>, Failure> {
        let agent = self.conversation.options(&self.options.agent)?.encode();
        let (client, max_staleness_seconds) = (Client::new(settings)?, self.repository.max_staleness);
        let mut given = self.advisory.gather(&client).await?;
        let repository = given.repository(&self.repository, &client).await?;
        let Given { advisory, record, .. } = given;
        // `--fix` overrides the fixes that were confirmed earlier.
        let confirmed =
            if self.fix.is_empty() { Confirmed::read(settings)?.fixes(&advisory, &repository) } else { Vec::new() };
        if self.export.is_some() && self.format.report().is_some() {
            return Err(Failure::BadInput("--export goes with --format text or json".into()));
        }
        let export = self.export.map(|path| Lines::create(path, self.advisory.path())).transpose()?;
        client.show_indexing(&repository, max_staleness_seconds).await?;

        let links = settings.server.is_none() && matches!(self.format, Output::Osv | Output::Html);
        let with_versions = matches!(subject, Some(Subject::Releases));
        let report = self.format.report().map(|format| pb::ReportOptions {
            with_versions,
            format: format.into(),
            product: self.product,
            repository_url: self.repo_url.or_else(|| links.then(|| origin(&repository))?),
            osv_record: record.filter(|_| self.format == Output::Osv),
        });
        let search = self.options.request(repository, advisory);
        let top = if export.is_some() { export::DEPTH } else { search.top };
        let search = Some(pb::FindRequest { top, max_staleness_seconds, fixes: self.fix, confirmed, agent, ..search });
        let mut request = pb::CheckRequest { search, ..Default::default() };
        let mut versions: Option<Versions> = None;
        let (result, document) = loop {
            if with_versions && report.is_none() {
                let reply =
                    client.gateway().versions(pb::VersionsRequest { search: request.search }).await?.into_inner();
                versions = Some(decode(reply.versions)?);
                break (pb::CheckResponse { finding: reply.finding, ..Default::default() }, Vec::new());
            }
            request.target = subject.as_ref().and_then(Subject::target);
            let (result, document) = ask(&client, request.clone(), report.clone()).await?;
            match &mut subject {
                Some(Subject::Folder(folder)) if !result.needed.is_empty() => folder.add(result.needed)?,
                _ => break (result, document),
            }
            request.finding = result.finding;
        };

        let (mut finding, check): (Finding, Option<Check>) = (decode(result.finding)?, decode(result.check)?);
        self.conversation.save_trace(&mut finding);
        if let Some(mut file) = export {
            export::write(&mut file, finding.advisory.as_ref(), &finding)?;
            finding.candidates.truncate(self.options.top as usize);
        }
        let plain = if self.format == Output::Json { view::Format::Json } else { view::Format::Text };
        match (&check, &versions) {
            _ if report.is_some() => view::write(&document)?,
            (_, Some(versions)) => {
                plain.print(&view::versions::Answer::of(versions, &finding), view::versions::text)?
            }
            (Some(check), _) => plain.print(&view::check::Answer::of(check, &finding), view::check::text)?,
            _ => plain.print(&finding, view::finding::text)?,
        }
        if finding.verdict != Verdict::Found && matches!(self.format, Output::Osv | Output::Patch) {
            view::note("warning: the fix is not known for sure; review it with `find`, then `confirm` it");
        }
        Ok(check)
    }
}

async fn ask(
    client: &Client,
    request: pb::CheckRequest,
    options: Option<pb::ReportOptions>,
) -> Result<(pb::CheckResponse, Vec<u8>), Failure> {
    if options.is_some() {
        let written =
            client.gateway().report(pb::ReportRequest { subject: Some(request), options }).await?.into_inner();
        return Ok((written.result.unwrap_or_default(), written.document));
    }
    if request.target.is_some() {
        return Ok((client.gateway().check(request).await?.into_inner(), Vec::new()));
    }
    let finding = client.gateway().find(request.search.unwrap_or_default()).await?.into_inner().finding;
    Ok((pb::CheckResponse { finding, ..Default::default() }, Vec::new()))
}

/// Returns a local clone's `origin` URL, without credentials.
fn origin(repository: &[u8]) -> Option<String> {
    let RepoSource::Path(path) = RepoSource::parse(repository).ok()? else { return None };
    let mut git = Command::new("git");
    git.arg("-C").arg(path).args(["config", "--local", "--get", "remote.origin.url"]).stdin(Stdio::null());
    let url = RemoteUrl::parse(str::from_utf8(&git.output().ok()?.stdout).ok()?.trim()).ok()?;
    url.host().map(|_| url.to_string())
}
