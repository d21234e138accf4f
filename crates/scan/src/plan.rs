//! Decides every row of a scan before any repository is touched: its advisory and repository, or why it has none.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use futures::{StreamExt, stream};
use patchsleuth_domain::{Advisory, Check, Outcome, ScanRow, Status, Warning, shorten};
use patchsleuth_formats::{
    Component, Ignored, InventoryKind, Reported, merge_aliases,
    purl::{Purl, package_key},
};
use patchsleuth_sources::{Catalog, Error, Matches, Release};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

use crate::Input;

/// Components matched at once, which bounds the advisories in memory.
const CHUNK: usize = 1000;
/// Look-ups in flight.
const PARALLEL: usize = 8;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    /// Each distinct advisory once.
    pub advisories: Vec<Advisory>,
    pub tasks: Vec<Task>,
    pub(crate) confirmed: BTreeMap<String, BTreeSet<String>>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Task {
    pub row: ScanRow,
    /// `None` where the row is final already.
    pub search: Option<Search>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Search {
    /// An index into the plan's advisories.
    pub advisory: usize,
    pub repository: String,
    /// The version or commit to check.
    pub at: Option<String>,
    /// The repository may not be the component's own, and its versions may then be another project's.
    guessed: bool,
}

impl Search {
    /// The row with its check. A guessed repository never clears a version that the advisory does not clear.
    pub(crate) fn conclude(&self, row: ScanRow, check: Check) -> ScanRow {
        let clears = |check: &Check| matches!(check.status, Status::Fixed | Status::NotAffected);
        if self.guessed
            && matches!(check.likely, Status::Fixed | Status::NotAffected)
            && !row.check.as_ref().is_some_and(clears)
        {
            let why =
                format!("it is {} in a repository that is only a guess; a mapping file can confirm it", check.likely);
            return row.not_checked("unsure_repository", why);
        }
        let (status, likely, doubts) = (check.status.into(), check.likely, check.doubts.clone());
        ScanRow { status, likely, doubts, check: Some(check), ..row }
    }
}

/// A row, and the search that is still to be made for it, whose advisory has no place in the plan yet.
type Draft = (ScanRow, Option<(Advisory, Search)>);

impl Plan {
    pub async fn make(input: Input, catalog: &Catalog) -> Result<Self, Error> {
        let Input { inventory, unread, confirmed } = input;
        let kind = inventory.kind;
        let mut reported: HashMap<Option<usize>, Vec<Advisory>> = HashMap::new();
        let mut findings = stream::iter(inventory.findings)
            .map(|finding| complete(finding, &inventory.components, kind, catalog))
            .buffered(PARALLEL)
            .boxed();
        let mut drafts: Vec<Draft> = Vec::new();
        while let Some((finding, failure)) = findings.next().await {
            match failure {
                Some(why) => {
                    drafts.push((describe(ScanRow::default(), &finding.advisory).not_checked("no_record", why), None))
                }
                None => reported.entry(finding.component).or_default().push(finding.advisory),
            }
        }

        let mut ignored: HashMap<usize, Vec<Ignored>> = HashMap::new();
        inventory.ignored.into_iter().for_each(|one| ignored.entry(one.component).or_default().push(one));

        let mut plan = Builder::default();
        for (start, components) in (0..).step_by(CHUNK).zip(inventory.components.chunks(CHUNK)) {
            let releases: Vec<_> = components.iter().map(release).collect();
            let matchable = releases.iter().flatten().filter(|_| kind == InventoryKind::Sbom).cloned().collect();
            let mut matches = catalog.matches(matchable).await?.into_iter();
            let mut work = Vec::new();
            for ((at, component), release) in (start..).zip(components).zip(releases) {
                let matches = release.map(|_| matches.next());
                let (reported, ignored) = (reported.remove(&Some(at)), ignored.remove(&at));
                let (reported, ignored) = (reported.unwrap_or_default(), ignored.unwrap_or_default());
                work.push(component_rows(component, reported, ignored, matches, catalog));
            }
            stream::iter(work)
                .buffered(PARALLEL)
                .boxed()
                .for_each(|rows| {
                    plan.add(rows);
                    async {}
                })
                .await;
        }
        for advisory in merge_aliases(reported.remove(&None).unwrap_or_default()) {
            plan.add([advisory_row(None, advisory, catalog).await]);
        }
        plan.add(drafts);
        plan.add(unread.into_iter().map(|why| (ScanRow::default().not_checked("unreadable_file", why), None)));
        Ok(Self { confirmed, ..plan.plan })
    }

    pub(crate) fn confirmed_for(&self, advisory: &Advisory) -> Vec<String> {
        let commits = advisory.ids().filter_map(|id| self.confirmed.get(&id.to_ascii_uppercase())).flatten();
        commits.collect::<BTreeSet<_>>().into_iter().cloned().collect()
    }
}

#[derive(Default)]
struct Builder {
    plan: Plan,
    places: HashMap<u128, usize>,
}

impl Builder {
    fn add(&mut self, drafts: impl IntoIterator<Item = Draft>) {
        for (row, search) in drafts {
            let search = search.map(|(advisory, search)| {
                let content = xxh3_128(&serde_json::to_vec(&advisory).unwrap_or_default());
                let advisory = *self.places.entry(content).or_insert_with(|| {
                    self.plan.advisories.push(advisory);
                    self.plan.advisories.len() - 1
                });
                Search { advisory, ..search }
            });
            self.plan.tasks.push(Task { row: ScanRow { number: self.plan.tasks.len() as u32 + 1, ..row }, search });
        }
    }
}

/// Adds the full record to what a report says. An id from a list has nothing else, so there a miss is a failure.
async fn complete(
    finding: Reported,
    components: &[Component],
    kind: InventoryKind,
    catalog: &Catalog,
) -> (Reported, Option<String>) {
    let Reported { advisory, component } = finding;
    let bare = advisory.text().is_empty() && advisory.affected.is_empty();
    if kind == InventoryKind::List && !bare || component.is_some_and(|at| is_os_package(&components[at])) {
        return (Reported { advisory, component }, None);
    }
    let found = catalog.enrich(advisory).await;
    let missed = bare && component.is_none() && found.sources.is_empty();
    let failure = missed.then(|| found.warnings.first().map_or("it has no id".into(), |why| why.message.clone()));
    (Reported { advisory: found.advisory, component }, failure)
}

fn is_os_package(component: &Component) -> bool {
    release(component).is_err_and(|why| why.code == "os_package")
}

/// The release to match, or why the component cannot be matched.
fn release(component: &Component) -> Result<Release, Warning> {
    let purl = component.purl.as_deref().ok_or_else(|| Warning::new("no_purl", "it has no purl"))?;
    let purl = Purl::parse(purl).map_err(|error| Warning::new("invalid_purl", error.0))?;
    if purl.is_distribution_package() {
        return Err(Warning::new("os_package", "it is an OS package, whose distribution backports fixes on its own"));
    }
    let package = component.package().filter(|package| !package.ecosystem.is_empty()).ok_or_else(|| {
        Warning::new("unsupported_type", format!("purls of type {} are not matched to advisories", purl.parts().ty()))
    })?;
    let version = component.exact_version().ok_or_else(|| Warning::new("no_version", "it has no release number"))?;
    Ok(Release { package, version })
}

/// `matches` is `Ok(None)` where a scanner did the matching.
async fn component_rows(
    component: &Component,
    mut advisories: Vec<Advisory>,
    ignored: Vec<Ignored>,
    matches: Result<Option<Matches>, Warning>,
    catalog: &Catalog,
) -> Vec<Draft> {
    let row = about(Some(component));
    let clean = |why: String| ScanRow {
        status: Outcome::NoAdvisories,
        reason: Some(Warning::new("no_match", why)),
        ..row.clone()
    };
    let own_row = match matches {
        _ if !ignored.is_empty() => None,
        Err(why) => {
            (advisories.is_empty() && !component.unlisted).then(|| row.clone().not_checked(&why.code, why.message))
        }
        Ok(None) => advisories.is_empty().then(|| clean("the report lists none".into())),
        Ok(Some(Matches { advisories: matched, searched, failure })) => {
            advisories.extend(matched);
            match failure {
                Some(failure) => Some(row.clone().not_checked("source_failed", failure)),
                None if searched.is_empty() => {
                    let why = "the offline database does not cover its ecosystem, and OSV.dev was not asked";
                    Some(row.clone().not_checked("no_advisory_source", why))
                }
                None => advisories.is_empty().then(|| clean(format!("none in {}", searched.join(" or ")))),
            }
        }
    };
    let mut drafts = Vec::from_iter(own_row.map(|row| (row, None)));
    for advisory in merge_aliases(advisories) {
        drafts.push(advisory_row(Some(component), advisory, catalog).await);
    }
    for Ignored { advisory, reason, .. } in ignored {
        let why = format!("the scanner was told to ignore it: {}", shorten(&reason, 200));
        drafts.push((describe(row.clone(), &advisory).not_checked("ignored", why.trim_end_matches([':', ' '])), None));
    }
    drafts
}

async fn advisory_row(component: Option<&Component>, mut advisory: Advisory, catalog: &Catalog) -> Draft {
    let mut row = describe(about(component), &advisory);
    if let Some(why) = component.and_then(|component| release(component).err()).filter(|why| why.code == "os_package") {
        return (row.not_checked(&why.code, why.message), None);
    }
    if advisory.withdrawn {
        return (row.not_checked("withdrawn", "the advisory is withdrawn"), None);
    }
    // The ranges and tags of the other packages that it names must not answer for this one.
    let key = component.and_then(Component::package).map(|package| package_key(&package));
    if advisory.packages().any(|package| Some(package_key(package)) == key) {
        advisory
            .affected
            .retain(|entry| entry.package.as_ref().is_none_or(|package| Some(package_key(package)) == key));
    }
    let version = component.and_then(Component::exact_version);
    row.check = version.as_deref().map(|version| Check::by_advisory(&advisory, None, version, Some(version)));
    row.likely = row.check.as_ref().map_or(Status::Unknown, |check| check.likely);
    match catalog.resolve(&advisory, component).await {
        Ok(Some(found)) => {
            (advisory.tag_prefix, advisory.repository_guessed) = (found.tag_prefix.clone(), found.guessed);
            row.repository = Some(found.repository.to_string());
            (row.repository_reason, row.folder, row.tag_prefix) = (Some(found.reason), found.folder, found.tag_prefix);
            let at = component.and_then(Component::revision);
            let repository = found.repository.to_bytes().to_string();
            (row, Some((advisory, Search { advisory: 0, repository, at, guessed: found.guessed })))
        }
        Ok(None) => (row.not_checked("no_repository", "nothing names its repository; a mapping file can"), None),
        Err(error) => (row.not_checked("no_repository", format!("its repository is not known: {error}")), None),
    }
}

fn about(component: Option<&Component>) -> ScanRow {
    component.map_or_else(ScanRow::default, |component| ScanRow {
        name: Some(component.name.clone()),
        version: component.version.clone().or_else(|| component.exact_version()).or_else(|| component.revision()),
        purl: component.purl.clone(),
        bom_ref: component.bom_ref.clone(),
        ..ScanRow::default()
    })
}

fn describe(row: ScanRow, advisory: &Advisory) -> ScanRow {
    ScanRow {
        advisory: advisory.id.clone(),
        aliases: advisory.aliases.clone(),
        summary: shorten(advisory.text().lines().next().unwrap_or_default(), 200),
        cwes: advisory.cwes.clone(),
        ..row
    }
}
