//! `patchsleuth decisions`.

use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use patchsleuth_domain::{DecisionKind, TeamDecision, inert_json, shorten};
use patchsleuth_wire::{Wire, pb};

use crate::{
    client::Client,
    failure::Failure,
    files::read_limited,
    options::{
        advisory::{AS_IT_IS, AdvisoryArgs},
        repository::RepositoryArgs,
    },
    settings::Settings,
    team::{self, SignatureArgs},
    view::{self, Format, Page},
};

const MAX_FILE_BYTES: usize = 256 << 20;
const IN_ONE_CALL: usize = 1000;

#[derive(Subcommand)]
pub enum Decisions {
    /// List your team's decisions
    List {
        /// List only the decisions on the advisory with this id
        advisory: Option<String>,
        /// Include withdrawn decisions
        #[arg(long)]
        all: bool,
        /// The output format
        #[arg(long, value_enum, default_value_t)]
        format: Format,
    },
    /// Record that a commit is not the fix. To record that it is, use `confirm --share`
    #[command(allow_missing_positional = true)]
    Reject {
        #[command(flatten)]
        subject: Box<Subject>,
        /// The commit, as a hash, tag or branch
        commit: String,
        #[command(flatten)]
        repository: RepositoryArgs,
    },
    /// Record that one version of a package is not affected
    #[command(allow_missing_positional = true)]
    NotAffected {
        #[command(flatten)]
        subject: Box<Subject>,
        /// The package URL, with its version
        purl: String,
        /// Limit the decision to this application, as its SBOM names it
        #[arg(long, value_name = "PURL")]
        within: Option<String>,
    },
    /// Withdraw a decision. It no longer applies, but stays on record
    Withdraw {
        /// The decision's id, as `decisions list` shows it
        id: String,
        #[command(flatten)]
        signature: SignatureArgs,
    },
    /// Print every decision as JSON Lines, withdrawn ones too
    Export,
    /// Add the decisions that `export` or `list --format json` printed
    Import {
        /// A file, or - for standard input
        file: PathBuf,
    },
}

#[derive(Args)]
pub struct Subject {
    #[command(flatten)]
    advisory: AdvisoryArgs,
    #[command(flatten)]
    signature: SignatureArgs,
}

impl Decisions {
    pub async fn run(self, settings: &Settings) -> Result<(), Failure> {
        let (client, mut page) = (Client::new(settings)?, Page::default());
        let request = |kind: DecisionKind| pb::RecordDecisionRequest {
            kind: kind.encode(),
            input: AS_IT_IS,
            ..Default::default()
        };
        match self {
            Self::List { advisory, all, format } => {
                return format
                    .print(&team::list(&client, advisory.as_deref().unwrap_or_default(), all).await?, |all| {
                        table(all)
                    });
            }
            Self::Reject { subject, commit, repository } => {
                let max_staleness_seconds = repository.max_staleness;
                let (advisory, repository) = subject.advisory.resolve(&repository, &client).await?;
                let (advisory, commit) = (advisory.encode(), Some(commit));
                let request = pb::RecordDecisionRequest {
                    advisory,
                    repository,
                    commit,
                    max_staleness_seconds,
                    ..request(DecisionKind::NotFix)
                };
                page.line(team::receipt(&subject.signature.record(&client, request).await?));
            }
            Self::NotAffected { subject, purl, within } => {
                let advisory = subject.advisory.gather(&client).await?.advisory.encode();
                let request = pb::RecordDecisionRequest {
                    advisory,
                    product: Some(purl),
                    within,
                    ..request(DecisionKind::NotAffected)
                };
                page.line(team::receipt(&subject.signature.record(&client, request).await?));
            }
            Self::Withdraw { id, signature } => page.line(team::receipt(&signature.withdraw(&client, id).await?)),
            Self::Export => {
                let lines =
                    team::list(&client, "", true).await?.into_iter().map(|one| format!("{}\n", serde_json::json!(one)));
                return view::write(inert_json(&String::from_iter(lines)).as_bytes());
            }
            Self::Import { file } => {
                let (decisions, mut imported) = (read(&file)?, 0);
                for some in decisions.chunks(IN_ONE_CALL) {
                    let request = pb::ImportDecisionsRequest { decisions: some.to_vec().encode() };
                    imported += client.gateway().import_decisions(request).await?.into_inner().imported;
                }
                page.line(format!("Imported {imported} of {} decisions; the team had the rest.", decisions.len()));
            }
        }
        page.print()
    }
}

fn read(file: &Path) -> Result<Vec<TeamDecision>, Failure> {
    let refuse = |cause: &dyn std::fmt::Display| {
        Failure::BadInput(format!("cannot read the decisions {}: {cause}", file.display()))
    };
    let bytes = read_limited(file, MAX_FILE_BYTES).map_err(|error| refuse(&error))?;
    let text = patchsleuth_formats::decode(&bytes, MAX_FILE_BYTES).map_err(|error| refuse(&error))?;
    let decisions = match text.trim_start().starts_with('[') {
        true => serde_json::from_str(&text),
        false => serde_json::Deserializer::from_str(&text).into_iter().collect(),
    };
    decisions.map_err(|error| refuse(&error))
}

fn table(decisions: &[TeamDecision]) -> Page {
    let row = |one: &TeamDecision| {
        let withdrawn = one.withdrawn.as_ref().map(|by| format!(" (withdrawn by {by})")).unwrap_or_default();
        [one.id.clone(), one.advisory.clone(), team::in_words(one), shorten(&one.made.to_string(), 200) + &withdrawn]
    };
    let mut page = Page::default();
    page.table("", ["ID", "ADVISORY", "DECISION", "BY"], decisions.iter().map(row));
    page
}
