//! `patchsleuth eval run`.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    time::Instant,
};

use clap::Args;
use futures::StreamExt;
use patchsleuth_domain::Finding;
use patchsleuth_evaluation::{
    CaseOutcome, Comparison, LabelledCase, Match, Report, Scored, Summary, Task, read_cases, sample,
};
use patchsleuth_wire::{decode, pb};

use super::{Cutoffs, read, variant};
use crate::{
    client::Client,
    failure::Failure,
    files::export::{self, Lines},
    options::search::FindOptions,
    settings::Settings,
    view::{self, Format},
};

#[derive(Args)]
pub struct Run {
    /// Labelled cases, as JSON Lines: a file, or - for standard input
    cases: PathBuf,
    /// Where each case's repository is, as a path or URL with {owner} and {name} [default: its `repo`]
    #[arg(long, value_name = "TEMPLATE")]
    repos: Option<String>,
    /// Fetch a remote repository again if its clone is older than this [default: 3600]
    #[arg(long, value_name = "SECONDS")]
    max_staleness: Option<u32>,
    /// What find is given: "advisory" for everything but the answer, or "text" for only the description and dates
    #[arg(long, default_value = "advisory")]
    task: Task,
    /// Options of find for one run, such as '--profile paper'. Repeat it to compare other runs with the first
    #[arg(long, value_name = "OPTIONS", allow_hyphen_values = true)]
    variant: Vec<String>,
    /// Score only this many cases, chosen by a hash of the id
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    sample: Option<u32>,
    #[command(flatten)]
    cutoffs: Cutoffs,
    /// Count a candidate as correct if an equivalent commit, such as a cherry-pick, is labelled
    #[arg(long)]
    accept_equivalents: bool,
    /// How many cases to run at once
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=256))]
    jobs: u16,
    /// Save each case's outcome, for `eval compare`. With several variants, run.jsonl becomes run.1.jsonl and so on
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Save each case's top 1,000 commits as JSON Lines. Files are numbered as for --output
    #[arg(long, value_name = "FILE")]
    export: Option<PathBuf>,
    #[command(flatten)]
    options: FindOptions,
    /// The output format
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

/// One run over the cases. All plans are validated before the first run starts.
struct Plan {
    name: String,
    options: FindOptions,
    output: Option<Lines>,
    export: Option<Lines>,
}

/// A case, with its repository or the reason why that cannot be searched.
type Placed<'a> = (&'a LabelledCase, Result<Vec<u8>, String>);

impl Run {
    pub async fn run(self, settings: &Settings) -> Result<(), Failure> {
        let mut cases = read("cases", &self.cases, read_cases)?;
        if let Some(count) = self.sample {
            cases = sample(cases, count as usize);
        }
        let (plans, client, cutoffs) = (self.plans()?, Client::new(settings)?, self.cutoffs.ascending());
        let placed = self.index(&client, &cases).await;
        let (mut report, mut baseline) = (Report::default(), None);
        for mut plan in plans {
            let outcomes = self.outcomes(&client, &placed, &mut plan).await?;
            if let Some(CaseOutcome { id, error: Some(cause), .. }) = outcomes.first()
                && outcomes.iter().all(|outcome| outcome.failed)
                && baseline.is_none()
            {
                return Err(Failure::BadInput(format!("every case failed; {id}: {cause}")));
            }
            let compare = |first: &Vec<CaseOutcome>| Comparison::of(first, &outcomes, &cutoffs);
            let against_first =
                baseline.as_ref().map(compare).transpose().map_err(|error| Failure::Fault(error.to_string()))?;
            report.runs.push(Scored { variant: plan.name, summary: Summary::of(&outcomes, &cutoffs), against_first });
            baseline.get_or_insert(outcomes);
        }
        self.format.print(&report, view::scores::text)
    }

    fn plans(&self) -> Result<Vec<Plan>, Failure> {
        let variants = if self.variant.is_empty() { vec![String::new()] } else { self.variant.clone() };
        let options: Vec<FindOptions> =
            variants.iter().map(|words| variant::options(&self.options, words)).collect::<Result<_, _>>()?;
        if self.output.is_some() && self.output == self.export {
            return Err(Failure::BadInput("--output and --export name the same file".into()));
        }
        let deepest = self.cutoffs.ascending().pop().unwrap_or(1);
        let mut plans = Vec::new();
        for ((number, words), mut options) in (1..).zip(&variants).zip(options) {
            let create = |path: &Option<PathBuf>| {
                let path = path.as_deref().map(|path| numbered(path, (variants.len() > 1).then_some(number)));
                path.map(|path| Lines::create(path, Some(&self.cases))).transpose()
            };
            options.top = options.top.max(deepest);
            let (output, export) = (create(&self.output)?, create(&self.export)?);
            plans.push(Plan { name: words.trim().to_owned(), options, output, export });
        }
        Ok(plans)
    }

    /// Indexes every repository first, so that indexing is not timed and an unreachable host is tried only once.
    async fn index<'a>(&self, client: &Client, cases: &'a [LabelledCase]) -> Vec<Placed<'a>> {
        let mut known = HashMap::new();
        for case in cases {
            if !known.contains_key(&case.repo) {
                let indexed = async {
                    let repository = Vec::from(case.repository(self.repos.as_deref())?.to_bytes());
                    client.index(repository.clone(), self.max_staleness).await.map(|_| repository)
                };
                known.insert(&case.repo, indexed.await.map_err(|failure: Failure| failure.line()));
            }
        }
        cases.iter().map(|case| (case, known[&case.repo].clone())).collect()
    }

    async fn outcomes(
        &self,
        client: &Client,
        cases: &[Placed<'_>],
        plan: &mut Plan,
    ) -> Result<Vec<CaseOutcome>, Failure> {
        let bar = view::progress_bar("scoring", "cases", cases.len() as u64);
        let (options, exporting) = (&plan.options, plan.export.is_some());
        let answers = futures::stream::iter(cases).map(|(case, repository)| async move {
            let started = Instant::now();
            let finding = match repository {
                Ok(repository) => self.find(client, options, case, repository, exporting).await,
                Err(cause) => Err(Failure::BadInput(cause.clone())),
            };
            (*case, finding, started.elapsed().as_secs_f64())
        });
        let mut answers = std::pin::pin!(answers.buffered(self.jobs.into()));
        let by = if self.accept_equivalents { Match::Equivalents } else { Match::Commit };
        let mut outcomes = Vec::new();
        while let Some((case, finding, seconds)) = answers.next().await {
            let outcome = match finding {
                Ok(mut finding) => {
                    if let Some(file) = &mut plan.export {
                        export::write(file, Some(&case.id), &finding)?;
                    }
                    finding.candidates.truncate(options.top as usize);
                    CaseOutcome::of(case, &finding, by)
                }
                Err(failure) => CaseOutcome::failed(case, failure.line()),
            };
            let outcome = CaseOutcome { seconds, ..outcome };
            if let Some(file) = &mut plan.output {
                file.add(&outcome)?;
            }
            outcomes.push(outcome);
            bar.inc(1);
        }
        Ok(outcomes)
    }

    async fn find(
        &self,
        client: &Client,
        options: &FindOptions,
        case: &LabelledCase,
        repository: &[u8],
        exporting: bool,
    ) -> Result<Finding, Failure> {
        let request = pb::FindRequest {
            max_staleness_seconds: self.max_staleness,
            no_decisions: true,
            top: if exporting { export::DEPTH } else { options.top },
            ..options.request(repository.to_vec(), case.input(self.task))
        };
        Ok(decode(client.gateway().find(request).await?.into_inner().finding)?)
    }
}

fn numbered(path: &Path, number: Option<u32>) -> PathBuf {
    match (number, path.extension()) {
        (None, _) => path.to_owned(),
        (Some(number), None) => path.with_added_extension(number.to_string()),
        (Some(number), Some(end)) => path.with_extension(number.to_string()).with_added_extension(end),
    }
}
