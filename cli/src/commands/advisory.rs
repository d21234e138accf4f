//! `patchsleuth advisory`.

use clap::Args;
use patchsleuth_domain::{Advisory, Code, EventKind, Warning};
use serde::Serialize;

use crate::{
    client::Client,
    failure::Failure,
    options::advisory::{AdvisoryArgs, Given, Place},
    settings::Settings,
    view::{Format, Page},
};

#[derive(Args)]
pub struct Show {
    #[command(flatten)]
    advisory: AdvisoryArgs,
    /// The output format
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Serialize)]
struct Understood {
    #[serde(flatten)]
    advisory: Advisory,
    fixed_versions: Vec<String>,
    fixed_commits: Vec<String>,
    repository: Option<Place>,
    sources: Vec<String>,
    warnings: Vec<Warning>,
}

impl Show {
    pub async fn run(self, settings: &Settings) -> Result<(), Failure> {
        let client = Client::new(settings)?;
        let Given { advisory, sources, mut warnings, .. } = self.advisory.gather(&client).await?;
        // An advisory file may be under embargo, so no online service is asked about it.
        let repository = Place::of(&advisory, &client, sources.is_empty()).await.unwrap_or_else(|status| {
            warnings.push(Warning::new(Code::NoRepository, status.message()));
            None
        });
        let owned = |texts: Vec<&str>| texts.into_iter().map(str::to_owned).collect();
        let (fixed_versions, fixed_commits) =
            (owned(advisory.versions(EventKind::Fixed)), owned(advisory.commits(EventKind::Fixed)));
        self.format.print(&Understood { advisory, fixed_versions, fixed_commits, repository, sources, warnings }, text)
    }
}

fn text(understood: &Understood) -> Page {
    let (advisory, mut page) = (&understood.advisory, Page::default());
    let joined = |words: &[String]| Some(words.join(", ")).filter(|line| !line.is_empty());
    let state = if advisory.withdrawn { " (withdrawn)" } else { "" };
    page.line(format!("{}{state}", advisory.id.as_deref().unwrap_or("An advisory with no id")));
    page.labelled("aliases", joined(&advisory.aliases));
    page.labelled("published", advisory.published.map(|day| day.to_string()));
    page.labelled("reserved", advisory.reserved.map(|day| day.to_string()));
    page.labelled("severity", advisory.rating.map(|rating| rating.to_string()));
    page.labelled("weakness", joined(&Vec::from_iter(advisory.cwes.iter().map(|cwe| format!("CWE-{cwe}")))));
    let mut affected = Vec::new();
    for entry in &advisory.affected {
        let name = entry.package.as_ref().map(|package| format!("{} {}", package.ecosystem, package.name));
        let name = name.as_deref().map(str::trim);
        for range in &entry.ranges {
            let events = range.events.iter().map(|event| format!("{} {}", event.kind, event.value));
            let subject = range.repo.as_deref().or(name).unwrap_or("versions");
            affected.push(format!("{subject}: {}", Vec::from_iter(events).join(", ")));
        }
        if entry.ranges.is_empty() {
            let versions = joined(&entry.versions).unwrap_or("no versions given".into());
            affected.push(format!("{}: {versions}", name.unwrap_or("versions")));
        }
    }
    affected.dedup();
    page.labelled("affects", affected);
    page.labelled("functions", advisory.affected.iter().flat_map(|entry| &entry.functions));
    page.labelled("fixed in", joined(&understood.fixed_versions));
    page.labelled("repository", understood.repository.as_ref().map(Place::to_string));
    page.labelled("references", advisory.references.iter().map(|reference| &reference.url));
    page.labelled("sources", joined(&understood.sources));
    page.line("");
    advisory.text().lines().for_each(|line| page.line(line));
    page.warnings(&understood.warnings);
    page
}
