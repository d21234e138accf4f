//! Plans every row of a scan before any repository is opened: its advisory and repository, or why it has none.

mod copies;
mod decisions;
mod identity;
mod native;
mod rows;
mod upgrade;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use futures::{StreamExt, stream};
use patchsleuth_domain::{Advisory, Check, Code, Outcome, ScanRow, Status, VendoredCopy};
use patchsleuth_formats::{Component, Ignored, InventoryKind, Reported, merge_aliases};
use patchsleuth_sources::{Catalog, Error};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

use self::{
    decisions::Decisions,
    identity::Identity,
    native::Native,
    rows::{ComponentFacts, Draft, describe, with_repository},
};
use crate::{Asking, Input};

/// How many components are matched at once. It bounds the advisories held in memory.
const CHUNK: usize = 1000;
/// The most concurrent lookups.
const PARALLEL: usize = 8;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    /// Each distinct advisory once.
    pub advisories: Vec<Advisory>,
    pub tasks: Vec<PlannedRow>,
    pub(crate) confirmed: BTreeMap<String, BTreeSet<String>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub copies: Vec<VendoredCopy>,
    #[serde(default, skip_serializing_if = "Asking::is_default")]
    pub asking: Asking,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PlannedRow {
    pub row: ScanRow,
    /// `None` where the row is final already.
    pub search: Option<Box<FixLookup>>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FixLookup {
    /// An index into the plan's advisories.
    pub advisory: usize,
    pub repository: String,
    /// The version or commit to check.
    pub at: Option<String>,
    /// An index into the plan's copies, if a vendored copy is checked instead of a version.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub copy: Option<usize>,
    /// Whether the repository is a guess. If so, its tags may be the versions of another project.
    guessed: bool,
    /// Set if the advisory calls exactly this version fixed. This row is reported unless git shows that the fix may be
    /// missing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    unless_lacking: Option<Box<ScanRow>>,
}

impl FixLookup {
    /// The `advisory` index is a placeholder, which is set when the row is added to the plan.
    fn in_repository(repository: String) -> Self {
        Self { advisory: 0, repository, at: None, copy: None, guessed: false, unless_lacking: None }
    }

    /// Chooses between a finished row and `unless_lacking`.
    pub(crate) fn settle(&self, row: ScanRow) -> ScanRow {
        let may_lack =
            row.status == Outcome::Affected || row.status == Outcome::Unknown && row.likely == Status::Affected;
        match &self.unless_lacking {
            // If both rows are about the advisory, prefer the one that has the proof.
            Some(quiet) if quiet.advisory.is_some() && row.is_cleared() => row,
            Some(quiet) if !may_lack => ScanRow { number: row.number, ..(**quiet).clone() },
            _ => row,
        }
    }

    /// Adds the check to the row. A guessed repository never clears a version unless the advisory's ranges clear it
    /// too.
    pub(crate) fn conclude(&self, row: ScanRow, check: Check) -> ScanRow {
        let clears = |check: &Check| matches!(check.status, Status::Fixed | Status::NotAffected);
        if self.guessed
            && matches!(check.likely, Status::Fixed | Status::NotAffected)
            && !row.check.as_deref().is_some_and(clears)
        {
            let why =
                format!("it is {} in a repository that is only a guess; a mapping file can confirm it", check.likely);
            return row.not_checked("unsure_repository", why);
        }
        let (status, likely, doubts) = (check.status.into(), check.likely, check.doubts.clone());
        ScanRow { status, likely, doubts, check: Some(check.into()), ..row }
    }
}

impl Plan {
    pub async fn make(input: Input, catalog: &Catalog) -> Result<Self, Error> {
        let Input { mut inventory, unread, confirmed, vex, copies, gaps, asking, each_record, originals: _ } = input;
        let (kind, decisions) = (inventory.kind, Decisions::new(&mut inventory, vex));
        let mut reported: HashMap<Option<usize>, Vec<(Advisory, Vec<String>)>> = HashMap::new();
        let mut findings = stream::iter(inventory.findings)
            .map(|finding| complete(finding, &inventory.components, kind, catalog))
            .buffered(PARALLEL)
            .boxed();
        let mut drafts: Vec<Draft> = Vec::new();
        // A vulnerability in an SBOM is a finding even if it names no component.
        let unplaced = |advisory: &Advisory| ScanRow {
            listed: kind == InventoryKind::Sbom,
            ..describe(ScanRow::default(), advisory)
        };
        while let Some((finding, ids, failure)) = findings.next().await {
            match failure {
                Some(why) => drafts.push((unplaced(&finding.advisory).not_checked(Code::NoRecord, why), None)),
                None => reported.entry(finding.component).or_default().push((finding.advisory, ids)),
            }
        }
        drop(findings);

        let mut ignored: HashMap<usize, Vec<Ignored>> = HashMap::new();
        inventory.ignored.into_iter().for_each(|one| ignored.entry(one.component).or_default().push(one));

        let (mut plan, is_reported) = (Builder::default(), kind == InventoryKind::Report);
        plan.plan.tasks.reserve(inventory.components.len());
        for (start, components) in (0..).step_by(CHUNK).zip(inventory.components.chunks(CHUNK)) {
            let (mut identities, mut natives) = (Vec::new(), Vec::new());
            for component in components {
                let native = if is_reported { None } else { Native::of(component, catalog).await? };
                identities
                    .push(native.as_ref().map_or_else(|| Identity::of(component), |_| Ok(Identity::native(component))));
                natives.push(native);
            }
            let releases = identities.iter().flatten().flat_map(|identity| &identity.releases);
            let mut matches = catalog.matches(releases.filter(|_| !is_reported).cloned().collect()).await?.into_iter();
            let mut work = Vec::new();
            for (((at, component), identity), mut native) in (start..).zip(components).zip(identities).zip(natives) {
                let matches = matches.by_ref().take(identity.as_ref().map_or(0, |identity| identity.releases.len()));
                let matches = matches.chain(native.as_mut().map(|own| std::mem::take(&mut own.matches))).collect();
                let (reported, ignored) = (reported.remove(&Some(at)), ignored.remove(&at));
                let (reported, ignored) = (reported.unwrap_or_default(), ignored.unwrap_or_default());
                work.push(
                    ComponentFacts { component, identity, native, reported, ignored, is_reported, matches }
                        .rows(&decisions, catalog),
                );
            }
            let mut finished = stream::iter(work).buffered(PARALLEL).boxed();
            while let Some(rows) = finished.next().await {
                plan.add(rows);
            }
        }
        let alone = reported.remove(&None).into_iter().flatten().map(|(advisory, _)| advisory).collect();
        let placed = stream::iter(if each_record { alone } else { merge_aliases(alone) })
            .map(|advisory| with_repository(unplaced(&advisory), None, advisory, catalog));
        let mut placed = placed.buffered(PARALLEL).boxed();
        while let Some(draft) = placed.next().await {
            plan.add([draft]);
        }
        plan.add(drafts);
        for (number, found) in copies.into_iter().enumerate() {
            plan.add(copies::rows(&found, number, &decisions, catalog).await?);
            plan.plan.copies.push(found.copy);
        }
        plan.add(gaps.into_iter().map(|row| (row, None)));
        let not_checked = |code| move |why| (ScanRow::default().not_checked(code, why), None);
        plan.add(unread.into_iter().map(not_checked("unreadable_file")));
        plan.add(inventory.failures.into_iter().map(not_checked("scanner_failed")));
        Ok(Self { confirmed, asking, ..plan.plan })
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
                Box::new(FixLookup { advisory, ..search })
            });
            self.plan
                .tasks
                .push(PlannedRow { row: ScanRow { number: self.plan.tasks.len() as u32 + 1, ..row }, search });
        }
    }
}

/// Adds the full advisory record to a reported finding. Also returns the ids that the report gave, and a failure if the
/// finding was a bare id for which no record exists.
async fn complete(
    finding: Reported,
    components: &[Component],
    kind: InventoryKind,
    catalog: &Catalog,
) -> (Reported, Vec<String>, Option<String>) {
    let Reported { advisory, component } = finding;
    let ids = Vec::from_iter(advisory.ids().map(str::to_owned));
    let bare = advisory.text().is_empty() && advisory.affected.is_empty();
    let is_os_package = |at: usize| Identity::of(&components[at]).is_err_and(|why| why.is(Code::OsPackage));
    if kind == InventoryKind::List && !bare || component.is_some_and(is_os_package) {
        return (Reported { advisory, component }, ids, None);
    }
    let found = catalog.enrich(advisory).await;
    let missed = bare && component.is_none() && found.sources.is_empty();
    let failure = missed.then(|| found.warnings.first().map_or("it has no id".into(), |why| why.message.clone()));
    (Reported { advisory: found.advisory, component }, ids, failure)
}
