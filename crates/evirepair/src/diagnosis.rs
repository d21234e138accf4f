//! The diagnosis stages, which turn a vulnerability report into a [`VulnerabilityModel`].

use std::collections::BTreeSet;

use patchsleuth_conversation::Model;
use patchsleuth_domain::{DiagnosisStatus, Investigator, MatrixRow, Objection, ProbeFile, RowKind, VulnerabilityModel};
use serde::Serialize;

use crate::{
    evidence,
    matrix::{self, Harness},
    probes::PROBES,
    prompts::{self, Brief},
    records::{EvidenceReview, Record},
    review,
    run::{Interruption, RepairRun},
    state::{Stage, State},
    tools::Rights,
};

/// An investigator's record and probe files, or `None` if it had no work in this round.
type Work<R> = Result<Option<(Option<R>, Vec<ProbeFile>)>, Interruption>;

impl<M: Model> RepairRun<'_, M> {
    pub(crate) async fn hypothesise(&self, state: &mut State) -> Result<(), Interruption> {
        let suspects = self.case.suspects.iter().map(|file| {
            let functions: Vec<_> = file.functions.iter().map(|function| function.name.as_str()).collect();
            format!("{} {}\n", file.path, functions.join(" "))
        });
        let brief = self.report().text("Suspect files and functions, likeliest first", &suspects.collect::<String>());
        let brief = sent_back(brief, state, Investigator::Coordinator, &state.hypotheses);
        let record =
            self.converse(prompts::COORDINATOR, brief, self.tree(), &mut Rights::Read, self.tokens_left()).await?;
        state.hypotheses = record.or(state.hypotheses.take());
        state.pending.retain(|due| *due != Investigator::Coordinator);
        state.stage = if state.pending.is_empty() { Stage::EvidenceReview } else { Stage::Evidence };
        Ok(())
    }

    pub(crate) async fn collect_evidence(&self, state: &mut State) -> Result<(), Interruption> {
        use Investigator::*;
        let share = self.tokens_left() / state.pending.len().max(1) as u64;
        let (path, oracle, boundary) = futures::join!(
            self.investigate(state, Reachability, prompts::REACHABILITY, &state.reachability, share),
            self.investigate(state, Reproducer, prompts::REPRODUCER, &state.reproduction, share),
            self.investigate(state, Boundary, prompts::BOUNDARY, &state.boundary, share),
        );
        // Keep the work of the investigators that finished, even if another was interrupted.
        let kept = [
            keep(state, Reachability, path, |state| &mut state.reachability),
            keep(state, Reproducer, oracle, |state| &mut state.reproduction),
            keep(state, Boundary, boundary, |state| &mut state.boundary),
        ];
        kept.into_iter().collect::<Result<(), _>>()?;
        state.stage = Stage::EvidenceReview;
        Ok(())
    }

    async fn investigate<R: Record + Serialize>(
        &self,
        state: &State,
        who: Investigator,
        role: &str,
        earlier: &Option<R>,
        tokens: u64,
    ) -> Work<R> {
        if !state.pending.contains(&who) {
            return Ok(None);
        }
        let folder = folder_of(who);
        let files: Vec<_> = state.probe_files.iter().filter(|file| file.path.starts_with(&folder)).cloned().collect();
        let tree = self.tree().with_probes(&files)?;
        let (role, mut rights) = match who {
            Investigator::Reachability => (role.to_owned(), Rights::Read),
            _ => (format!("{role} {} Your folder is {folder}", prompts::PROBING), Rights::Probe { folder, files }),
        };
        let brief = sent_back(self.report().json("Hypotheses", &state.hypotheses), state, who, earlier);
        let record = self.converse(&role, brief, tree, &mut rights, tokens).await?;
        Ok(Some((record, if let Rights::Probe { files, .. } = rights { files } else { Vec::new() })))
    }

    /// Runs the harness's own checks first. The reviewer, which costs tokens, sees only evidence that passes them.
    pub(crate) async fn review_evidence(&self, state: &mut State) -> Result<(), Interruption> {
        let (mut model, mut rows) = self.observe(state).await?;
        model.objections = evidence::objections(&model, &rows);
        if model.objections.is_empty() {
            model.objections = self.probes_missing_the_code(&model, &rows).await?;
        }
        if model.objections.is_empty() {
            let (brief, probed) = (diagnosis(self.report(), &model, &rows), self.tree().with_probes(&model.files)?);
            let review: Option<EvidenceReview> =
                self.converse(prompts::EVIDENCE_REVIEWER, brief, probed, &mut Rights::Read, self.tokens_left()).await?;
            if let Some(EvidenceReview { objections, open_claims, coverage_gaps, contradicts_report }) = review {
                let stated = |texts: Vec<String>| texts.into_iter().filter(|text| !text.trim().is_empty()).collect();
                model.objections = objections.into_iter().map(Objection::from).collect();
                (model.open_claims, model.coverage_gaps) = (stated(open_claims), stated(coverage_gaps));
                model.confirmed = model.objections.is_empty();
                model.status = if contradicts_report { DiagnosisStatus::Contradicted } else { model.status };
            }
        }
        model.status = evidence::status(&model, &rows);
        let is_contradicted = model.status == DiagnosisStatus::Contradicted;
        state.rounds += 1;
        if !model.objections.is_empty() && !is_contradicted && state.rounds < self.rounds() {
            let at_fault = |who: &Investigator| model.objections.iter().any(|objection| objection.investigator == *who);
            state.pending = Investigator::ALL.iter().copied().filter(at_fault).collect();
            state.stage = if at_fault(&Investigator::Coordinator) { Stage::Hypotheses } else { Stage::Evidence };
            state.objections = model.objections;
            return Ok(());
        }
        let has_a_place = model.root_causes.iter().any(|cause| cause.line.is_some());
        state.stage = if has_a_place && !is_contradicted { Stage::Directive } else { Stage::Done };
        rows.extend(matrix::claim_rows(&model));
        (state.report.vulnerability, state.report.matrix) = (Some(model), rows);
        Ok(())
    }

    /// Runs a checkpoint's evidence again, and discards the diagnosis if the results differ. The machine, its mounts or
    /// the tree may have changed since then, and a row could pass for that reason alone.
    pub(crate) async fn recheck(&self, state: &mut State) -> Result<(), Interruption> {
        let Some(saved) = state.report.vulnerability.clone() else { return Ok(()) };
        let (seen, mut rows) = self.observe(state).await?;
        let VulnerabilityModel { confirmed, status, open_claims, coverage_gaps, objections, .. } = saved.clone();
        let is_same = saved == VulnerabilityModel { confirmed, status, open_claims, coverage_gaps, objections, ..seen };
        // Older checkpoints have no status, so it is computed again.
        state.report.vulnerability =
            Some(VulnerabilityModel { status: evidence::status(&saved, &rows), ..saved.clone() });
        rows.extend(matrix::claim_rows(&saved));
        let gist = |row: &MatrixRow| (row.kind, row.probe.clone(), row.before.outcome);
        if !is_same || !rows.iter().map(gist).eq(state.report.matrix.iter().map(gist)) {
            state.forget_diagnosis();
        }
        Ok(())
    }

    /// Combines the investigators' records into one model, and runs its rows on the unpatched tree.
    async fn observe(&self, state: &State) -> Result<(VulnerabilityModel, Vec<MatrixRow>), Interruption> {
        let model = evidence::assemble(state, &self.tree());
        let mut rows = matrix::rows(&model, self.case.test.as_deref());
        Harness::new(self.tree().with_probes(&model.files)?, &self.workshop).baseline(&mut rows).await?;
        Ok((model, rows))
    }

    async fn probes_missing_the_code(
        &self,
        model: &VulnerabilityModel,
        rows: &[MatrixRow],
    ) -> Result<Vec<Objection>, Interruption> {
        let rows: Vec<_> = rows.iter().filter(|row| row.kind != RowKind::Test).cloned().collect();
        let paths: BTreeSet<_> = model.root_causes.iter().map(|cause| cause.path.as_str()).collect();
        let mut emptied = Vec::new();
        for path in paths {
            let tree = self.tree().with_probes(&model.files)?.with_emptied([path]);
            emptied.push((path, Harness::new(tree, &self.workshop).outcomes(&rows).await?));
        }
        Ok(evidence::probes_missing_the_code(&rows, &emptied))
    }

    fn report(&self) -> Brief {
        Brief::default()
            .text("The report", &self.case.advisory.text())
            .text("The user's test command", self.case.test.as_deref().unwrap_or_default())
    }
}

/// Adds the diagnosis and the matrix to a brief. The probe files are left out, since agents have them in their tree.
pub(crate) fn diagnosis(brief: Brief, model: &VulnerabilityModel, rows: &[MatrixRow]) -> Brief {
    let row = |row: &MatrixRow| {
        let probe = serde_json::to_string(&row.probe).expect("a probe has only string keys");
        let printed = patchsleuth_domain::shorten(&row.before.output, 200);
        let waiver = row.waiver.as_ref().map(|waiver| format!(", and {waiver}")).unwrap_or_default();
        format!(
            "{} {probe}\n  unpatched: {} {printed:?}; patched: {}{waiver}\n",
            row.kind, row.before.outcome, row.after.outcome
        )
    };
    brief
        .json("Root causes", &model.root_causes)
        .json("Attack path", &model.attack_path)
        .text("Boundary", &model.boundary)
        .json("Unsettled objections to the diagnosis", &model.objections)
        .text("Validation matrix", &rows.iter().filter(|row| row.kind != RowKind::Claim).map(row).collect::<String>())
        .text("Open claims, which no row can show", &review::open_claims(rows))
}

fn sent_back(brief: Brief, state: &State, who: Investigator, earlier: &impl Serialize) -> Brief {
    let own = state.objections.iter().filter(|objection| objection.investigator == who);
    let problems: Vec<_> = own.map(|objection| objection.problem.as_str()).collect();
    brief.json("Your earlier result", earlier).text("Why it was sent back", &problems.join("\n"))
}

fn keep<R>(
    state: &mut State,
    who: Investigator,
    work: Work<R>,
    slot: fn(&mut State) -> &mut Option<R>,
) -> Result<(), Interruption> {
    if let Some((Some(record), files)) = work? {
        *slot(state) = Some(record);
        state.probe_files.retain(|file| !file.path.starts_with(&folder_of(who)));
        state.probe_files.extend(files);
    }
    state.pending.retain(|due| *due != who);
    Ok(())
}

fn folder_of(who: Investigator) -> String {
    format!("{PROBES}{who}/")
}
