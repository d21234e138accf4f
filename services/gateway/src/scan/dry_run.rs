//! What a scan would read and do. No service is asked, and nothing is cloned or stored.

use std::collections::BTreeSet;

use futures::TryStreamExt;
use patchsleuth_domain::{Code, Outcome};
use patchsleuth_formats::Inventory;
use patchsleuth_scan::{Plan, PlannedRow};
use patchsleuth_serving::Caller;
use patchsleuth_sources::Service;
use patchsleuth_wire::pb::{self, PlannedAction};
use tonic::{Status, Streaming, codegen::BoxStream};

use crate::{Gateway, source_status};

/// The reasons for skipping a row that an online service might resolve.
const UNANSWERED: [Code; 3] = [Code::NoAdvisorySource, Code::NoRecord, Code::NoRepository];
const IN_A_MESSAGE: usize = 2000;

impl Gateway {
    pub(crate) async fn planned_scan(
        &self,
        caller: &Caller,
        parts: Streaming<pb::PlanScanRequest>,
    ) -> Result<BoxStream<pb::PlanScanResponse>, Status> {
        let settings = self.sources.settings();
        let asked = settings.services.keys().filter(|service| !settings.offline && **service != Service::OsvExport);
        let services: Vec<String> = asked.map(Service::to_string).collect();
        let offline = Self { sources: self.sources.offline(), ..self.clone() };
        let mut input = offline.uploaded(parts.map_ok(|request| request.part.unwrap_or_default())).await?.input;
        self.add_team_decisions(caller, &mut input).await?;

        let (components, findings) = contents(&input.inventory);
        let plan = Plan::make(input, &offline.catalog().await?).await.map_err(source_status)?;
        let steps = Vec::from_iter(plan.tasks.into_iter().map(|task| step(task, !services.is_empty())));
        let repositories = Vec::from_iter(BTreeSet::from_iter(steps.iter().filter_map(|step| step.repository.clone())));
        let empty = pb::PlanScanResponse::default;
        let mut messages = vec![pb::PlanScanResponse { repositories, services, ..empty() }];
        messages.extend(
            components.chunks(IN_A_MESSAGE).map(|some| pb::PlanScanResponse { components: some.into(), ..empty() }),
        );
        messages.extend(
            findings.chunks(IN_A_MESSAGE).map(|some| pb::PlanScanResponse { findings: some.into(), ..empty() }),
        );
        messages.extend(steps.chunks(IN_A_MESSAGE).map(|some| pb::PlanScanResponse { steps: some.into(), ..empty() }));
        Ok(Box::pin(tokio_stream::iter(messages.into_iter().map(Ok))))
    }
}

fn contents(inventory: &Inventory) -> (Vec<pb::PlannedComponent>, Vec<pb::PlannedFinding>) {
    let components = inventory.components.iter().filter(|one| !one.unlisted).map(|one| pb::PlannedComponent {
        name: one.name.clone(),
        version: one.version.clone(),
        purl: one.purl.clone(),
        bom_ref: one.bom_ref.clone(),
    });
    let findings = inventory.findings.iter().map(|finding| pb::PlannedFinding {
        advisory: finding.advisory.id.clone(),
        aliases: finding.advisory.aliases.clone(),
        purl: finding.component.and_then(|at| inventory.components[at].purl.clone()),
    });
    (components.collect(), findings.collect())
}

fn step(PlannedRow { row, search }: PlannedRow, online: bool) -> pb::PlannedStep {
    let unanswered = UNANSWERED.into_iter().any(|code| row.has_reason(code));
    let reason = row.reason.map(|reason| reason.message).or(row.repository_reason);
    let (action, reason) = match search {
        Some(search) => (if search.at.is_some() { PlannedAction::Check } else { PlannedAction::Find }, reason),
        None if online && (unanswered || row.status == Outcome::NoAdvisories) => (PlannedAction::LookUp, None),
        None if row.status == Outcome::NoAdvisories => (PlannedAction::Pass, reason),
        None => (PlannedAction::Skip, reason),
    };
    let component = Some(pb::PlannedComponent {
        name: row.name.unwrap_or_default(),
        version: row.version,
        purl: row.purl,
        bom_ref: row.bom_ref,
    });
    pb::PlannedStep { action: action.into(), component, advisory: row.advisory, repository: row.repository, reason }
}
