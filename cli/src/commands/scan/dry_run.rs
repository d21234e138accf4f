//! `scan --dry-run`: what was read, and what would be done with it.

use patchsleuth_serving::Access;
use patchsleuth_wire::pb;
use serde_json::{Value, json};

use super::table::label;
use crate::{
    client::Client,
    failure::Failure,
    settings::Settings,
    view::{Format, Page},
};

/// Uses a gateway in this process even with `--server`, because a dry run must send nothing.
pub async fn print(
    parts: impl Iterator<Item = pb::CreateScanRequest> + Send + 'static,
    format: Format,
    settings: &Settings,
) -> Result<(), Failure> {
    let client = Client::in_process(settings, Access::Everything)?;
    let parts = tokio_stream::iter(parts.map(|part| pb::PlanScanRequest { part: Some(part) }));
    let (mut replies, mut plan) =
        (client.gateway().plan_scan(parts).await?.into_inner(), pb::PlanScanResponse::default());
    while let Some(reply) = replies.message().await? {
        plan.components.extend(reply.components);
        plan.findings.extend(reply.findings);
        plan.steps.extend(reply.steps);
        plan.repositories.extend(reply.repositories);
        plan.services.extend(reply.services);
    }
    format.print(&document(&plan), |_| text(&plan))
}

fn action(step: &pb::PlannedStep) -> String {
    step.action().as_str_name().trim_start_matches("PLANNED_ACTION_").to_lowercase()
}

fn document(plan: &pb::PlanScanResponse) -> Value {
    let components = plan
        .components
        .iter()
        .map(|one| json!({"name": one.name, "version": one.version, "purl": one.purl, "bom_ref": one.bom_ref}));
    let findings =
        plan.findings.iter().map(|one| json!({"advisory": one.advisory, "aliases": one.aliases, "purl": one.purl}));
    let steps = plan.steps.iter().map(|step| {
        let pb::PlannedComponent { name, version, purl, bom_ref } = step.component.clone().unwrap_or_default();
        json!({
            "action": action(step), "name": name, "version": version, "purl": purl, "bom_ref": bom_ref,
            "advisory": step.advisory, "repository": step.repository, "reason": step.reason,
        })
    });
    let lists =
        [components.collect(), findings.collect(), steps.collect(), json!(plan.repositories), json!(plan.services)];
    Value::from_iter(
        ["components", "findings", "steps", "repositories", "services"].into_iter().zip::<[Value; 5]>(lists),
    )
}

fn text(plan: &pb::PlanScanResponse) -> Page {
    let mut page = Page::default();
    let rows = plan.steps.iter().map(|step| {
        let component = step.component.as_ref().map(|one| label(&one.name, one.version())).unwrap_or_default();
        [
            action(step).replace('_', " "),
            component,
            step.advisory().into(),
            step.repository().into(),
            step.reason().into(),
        ]
    });
    page.table("", ["WOULD", "COMPONENT", "ADVISORY", "REPOSITORY", "WHY"], rows);
    page.line("");
    page.line(format!(
        "Components: {}. Findings in the file: {}. Repositories to open: {}.",
        plan.components.len(),
        plan.findings.len(),
        plan.repositories.len()
    ));
    page.line(match plan.services.join(", ") {
        none if none.is_empty() => "A real run asks no service.".into(),
        services => format!("A real run may ask {services}, and find more."),
    });
    page
}
