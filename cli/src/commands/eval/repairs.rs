//! `patchsleuth eval repairs`.

use std::path::PathBuf;

use clap::Args;
use patchsleuth_domain::{Advisory, AgentMode, InvestigationOptions, Repair, shorten};
use patchsleuth_evaluation::{LabelledCase, RepairCase, RepairOutcome, RepairScores, read_repair_cases};
use patchsleuth_wire::{Wire, pb};

use super::read;
use crate::{
    client::Client,
    commands::repair::{follow, refuse_idle_sandbox_options, unless_interrupted},
    failure::Failure,
    options::investigation::InvestigationArgs,
    settings::Settings,
    view::{self, Format, Page},
};

#[derive(Args)]
pub struct Repairs {
    /// Cases with hidden tests, as JSON Lines: a file, or - for standard input
    cases: PathBuf,
    /// Where each case's repository is, as a path or URL with {owner} and {name} [default: its `repo`]
    #[arg(long, value_name = "TEMPLATE")]
    repos: Option<String>,
    #[command(flatten)]
    investigation: InvestigationArgs,
    /// The output format
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

impl Repairs {
    pub async fn run(self, settings: &Settings) -> Result<(), Failure> {
        refuse_idle_sandbox_options(settings)?;
        let (cases, client) = (read("cases", &self.cases, read_repair_cases)?, Client::new(settings)?);
        let mut outcomes = Vec::new();
        for case in &cases {
            let outcome = match unless_interrupted(self.repair(&client, case)).await? {
                Ok(repair) => RepairOutcome::of(case, &repair),
                Err(failure) => RepairOutcome::unscored(case, failure.line()),
            };
            outcomes.push(outcome);
        }
        match RepairScores::of(outcomes) {
            RepairScores { scored: 0, cases, .. } => {
                Err(Failure::BadInput(format!("no case could be scored; {}: {}", cases[0].id, cases[0].reason)))
            }
            scores => self.format.print(&scores, text),
        }
    }

    async fn repair(&self, client: &Client, case: &RepairCase) -> Result<Repair, Failure> {
        let repository =
            LabelledCase { repo: case.repo.clone(), ..LabelledCase::default() }.repository(self.repos.as_deref())?;
        let file = |(path, content): (&String, &String)| pb::TreeFile {
            path: path.clone().into(),
            mode: 0o100755,
            content: content.clone().into(),
        };
        let files = case.hidden_files.iter().map(file).collect();
        let options = self.investigation.options();
        let request = pb::RepairRequest {
            repository: repository.encode(),
            advisory: Advisory { id: Some(case.id.clone()), ..Advisory::described(&case.description) }.encode(),
            at: case.at.clone(),
            fixes: case.fixes.clone(),
            test: case.test.clone(),
            hidden_test: Some(pb::HiddenTest { command: case.hidden_test.clone(), files }),
            // The real fix is usually in the history, and finding it would give the answer away.
            investigation: InvestigationOptions { mode: options.mode.or(Some(AgentMode::Always)), ..options }.encode(),
            ..Default::default()
        };
        follow(client, request, |step| async move {
            if step.checkpoint.is_none() {
                view::note(format!("{}: {}", case.id, step.message));
            }
        })
        .await
    }
}

fn text(scores: &RepairScores) -> Page {
    let RepairScores { scored, resolved, verified, falsely_verified, interrupted, tokens, cost, cases } = scores;
    let row = |case: &RepairOutcome| {
        let hidden = case.resolved.map_or("not scored", |resolved| if resolved { "passed" } else { "not passed" });
        let status = case.status.map_or("-", |status| status.as_str());
        [case.id.clone(), hidden.into(), status.into(), case.tokens.to_string(), shorten(&case.reason, 100)]
    };
    let mut page = Page::default();
    page.table("", ["CASE", "HIDDEN TEST", "STATUS", "TOKENS", "REASON"], cases.iter().map(row));
    page.line("");
    page.line(format!("resolved {resolved} of {scored} ({:.1}%)", 100.0 * *resolved as f64 / *scored as f64));
    page.line(format!("verified {verified}, of which the hidden test refutes {falsely_verified}"));
    if *interrupted > 0 {
        page.line(format!("interrupted {interrupted}, by a budget or the model's server, and counted as not passed"));
    }
    page.line(format!("tokens {tokens}{}", cost.map(|cost| format!(", cost {cost:.4}")).unwrap_or_default()));
    page
}
