//! `scan --dry-run`: what was read, and what would be done with it. Nothing is sent, cloned or stored.

use patchsleuth_domain::Outcome;
use patchsleuth_formats::Inventory;
use patchsleuth_scan::{Plan, Task};
use patchsleuth_sources::{Catalog, Service, Sources};
use serde::Serialize;

use super::upload::Upload;
use crate::{failure::Failure, settings::Settings, view::Page};

/// Reasons for skipping a row that a service may lift.
const UNANSWERED: [&str; 3] = ["no_advisory_source", "no_record", "no_repository"];

#[derive(Serialize)]
pub struct DryRun {
    components: Vec<Component>,
    findings: Vec<Reported>,
    steps: Vec<Step>,
    /// Those that would be cloned or opened, as far as is known without asking.
    repositories: Vec<String>,
    /// Those that a real run may ask.
    services: Vec<String>,
}

#[derive(Serialize)]
struct Component {
    name: String,
    version: Option<String>,
    purl: Option<String>,
    bom_ref: Option<String>,
}

#[derive(Serialize)]
struct Reported {
    advisory: Option<String>,
    aliases: Vec<String>,
    purl: Option<String>,
}

#[derive(Serialize)]
struct Step {
    action: &'static str,
    #[serde(flatten)]
    component: Component,
    advisory: Option<String>,
    repository: Option<String>,
    reason: Option<String>,
}

impl DryRun {
    pub async fn of(upload: Upload, settings: &Settings) -> Result<Self, Failure> {
        let sources = settings.sources()?;
        let asked = sources.services.keys().filter(|service| !sources.offline && **service != Service::OsvExport);
        let services: Vec<String> = asked.map(Service::to_string).collect();
        let input = upload.into_input()?;
        let (components, findings) = contents(&input.inventory);
        let plan = Plan::make(input, &Catalog::open(Sources::from(sources).offline()).await?).await?;
        let steps: Vec<Step> = plan.tasks.into_iter().map(|task| step(task, !services.is_empty())).collect();
        let repositories =
            std::collections::BTreeSet::from_iter(steps.iter().filter_map(|step| step.repository.clone()));
        Ok(Self { components, findings, steps, repositories: Vec::from_iter(repositories), services })
    }

    pub fn text(&self) -> Page {
        let mut page = Page::default();
        let rows = self.steps.iter().map(|step| {
            let Component { name, version, .. } = &step.component;
            let cells = [version, &step.advisory, &step.repository, &step.reason];
            let [version, advisory, repository, reason] = cells.map(|cell| cell.clone().unwrap_or_default());
            [step.action.replace('_', " "), super::table::label(name, &version), advisory, repository, reason]
        });
        page.table("", ["WOULD", "COMPONENT", "ADVISORY", "REPOSITORY", "WHY"], rows);
        page.line("");
        page.line(format!(
            "Components: {}. Findings in the file: {}. Repositories to open: {}.",
            self.components.len(),
            self.findings.len(),
            self.repositories.len()
        ));
        page.line(match self.services.join(", ") {
            none if none.is_empty() => "A real run asks no service.".into(),
            services => format!("A real run may ask {services}, and find more."),
        });
        page
    }
}

fn contents(inventory: &Inventory) -> (Vec<Component>, Vec<Reported>) {
    let components = inventory.components.iter().filter(|component| !component.unlisted).map(|component| Component {
        name: component.name.clone(),
        version: component.version.clone(),
        purl: component.purl.clone(),
        bom_ref: component.bom_ref.clone(),
    });
    let findings = inventory.findings.iter().map(|finding| Reported {
        advisory: finding.advisory.id.clone(),
        aliases: finding.advisory.aliases.clone(),
        purl: finding.component.and_then(|at| inventory.components[at].purl.clone()),
    });
    (components.collect(), findings.collect())
}

fn step(Task { row, search }: Task, online: bool) -> Step {
    let unanswered = row.reason.as_ref().is_some_and(|reason| UNANSWERED.contains(&reason.code.as_str()));
    let reason = row.reason.map(|reason| reason.message).or(row.repository_reason);
    let (action, reason) = match search {
        Some(search) => (if search.at.is_some() { "check" } else { "find" }, reason),
        None if online && (unanswered || row.status == Outcome::NoAdvisories) => ("look_up", None),
        None if row.status == Outcome::NoAdvisories => ("pass", reason),
        None => ("skip", reason),
    };
    let component =
        Component { name: row.name.unwrap_or_default(), version: row.version, purl: row.purl, bom_ref: row.bom_ref };
    Step { action, component, advisory: row.advisory, repository: row.repository, reason }
}
