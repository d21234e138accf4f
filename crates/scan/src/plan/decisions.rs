//! Matches findings to the user's decisions, from the SBOM's own analysis or from VEX files.

use std::collections::HashMap;

use patchsleuth_domain::{Advisory, Warning, shorten};
use patchsleuth_formats::{
    Component, Inventory, Statement, local_part,
    purl::{Purl, package_key},
};

use crate::input::Vex;

#[derive(PartialEq, Eq, Hash, Clone)]
enum Target {
    /// A `bom-ref` of the scanned file.
    Reference(String),
    Package(String),
}

/// The statements in the order given, each with the name of its file.
#[derive(Default)]
pub(super) struct Decisions {
    statements: Vec<(String, Statement)>,
    /// Indexes into `statements`, by advisory id in upper case and by target.
    places: HashMap<(String, Target), Vec<usize>>,
}

impl Decisions {
    /// Collects the statements of the inventory, which is left without them, and of the VEX files.
    pub fn new(inventory: &mut Inventory, files: Vec<Vex>) -> Self {
        let mut decisions = Self::default();
        for statement in std::mem::take(&mut inventory.statements) {
            decisions.add(
                "the scanned file",
                statement.subject.component.bom_ref.clone().map(Target::Reference),
                statement,
            );
        }
        let own_link = inventory.bom_link.as_ref().map(|link| format!("{link}#"));
        let mut products = HashMap::new();
        for Vex { name, statements } in files {
            for statement in statements {
                let subject = &statement.subject;
                let is_scanned = |product: &String| {
                    *products.entry(product.clone()).or_insert_with(|| may_be_scanned(product, inventory))
                };
                if subject.product.as_ref().is_none_or(is_scanned) {
                    let linked = subject
                        .component
                        .bom_ref
                        .as_ref()
                        .filter(|link| own_link.as_ref().is_some_and(|own| link.starts_with(own)));
                    let target =
                        linked.map(|link| Target::Reference(local_part(link))).or_else(|| package(&subject.component));
                    decisions.add(&name, target, statement);
                }
            }
        }
        decisions
    }

    /// Returns the decision and its reason, if the latest statement on this advisory and exact version closes the
    /// finding.
    pub fn on(&self, component: &Component, advisory: &Advisory) -> Option<Warning> {
        if self.statements.is_empty() {
            return None;
        }
        let cves = advisory.cves();
        if cves.len() < 2 {
            return self.latest(component, advisory.ids());
        }
        // A record with several CVEs needs a decision on its own id, or on every one of the CVEs.
        let each = || cves.iter().map(|cve| self.latest(component, [*cve])).collect::<Option<Vec<_>>>()?.pop();
        self.latest(component, advisory.id.as_deref()).or_else(each)
    }

    fn add(&mut self, file: &str, target: Option<Target>, statement: Statement) {
        let Some(target) = target else { return };
        for id in &statement.ids {
            self.places.entry((id.to_ascii_uppercase(), target.clone())).or_default().push(self.statements.len());
        }
        self.statements.push((file.into(), statement));
    }

    fn latest<'a>(&self, component: &Component, ids: impl IntoIterator<Item = &'a str>) -> Option<Warning> {
        let targets =
            Vec::from_iter(component.bom_ref.clone().map(Target::Reference).into_iter().chain(package(component)));
        let mut found: Vec<usize> = Vec::new();
        for id in ids {
            for target in &targets {
                let places = self.places.get(&(id.to_ascii_uppercase(), target.clone())).into_iter().flatten();
                found.extend(places.filter(|at| is_about(&self.statements[**at].1, target, component)));
            }
        }
        found.sort_unstable();
        let (file, statement) = found.into_iter().map(|at| &self.statements[at]).reduce(|earlier, later| {
            let is_older = later.1.time.is_some() && later.1.time < earlier.1.time;
            if is_older { earlier } else { later }
        })?;
        let decision = statement.decision?.as_str();
        let message = format!("{file} says {}: {}", decision.replace('_', " "), shorten(&statement.reason, 500));
        Some(Warning::new(decision, message.trim_end_matches([':', ' '])))
    }
}

fn parsed(component: &Component) -> Option<Purl> {
    Purl::parse(component.purl.as_deref()?).ok()
}

fn package(component: &Component) -> Option<Target> {
    Some(Target::Package(format!("{} {}", parsed(component)?.parts().ty(), package_key(&component.package()?))))
}

/// Returns the version with its suffixes, since a build for another platform or vendor is a different version.
fn version(component: &Component) -> Option<String> {
    let in_purl = parsed(component).and_then(|purl| purl.parts().version().map(str::to_owned));
    in_purl.or(component.version.clone()).map(|version| bare(&version).into())
}

fn bare(version: &str) -> &str {
    version.trim_start_matches("go").trim_start_matches('v')
}

fn is_about(statement: &Statement, target: &Target, component: &Component) -> bool {
    let (subject, own) = (&statement.subject, version(component));
    let named = version(&subject.component);
    let is_listed = subject.versions.as_ref().map(|all| all.iter().any(|one| Some(bare(one)) == own.as_deref()));
    match target {
        Target::Reference(_) => is_listed != Some(false),
        Target::Package(_) => {
            let is_same = is_listed.unwrap_or(own.is_some() && named == own) && (named.is_none() || named == own);
            is_same && component.conflicting_version().is_none() && qualifiers_agree(&subject.component, component)
        }
    }
}

fn qualifiers_agree(a: &Component, b: &Component) -> bool {
    parsed(a).zip(parsed(b)).is_some_and(|(a, b)| {
        a.parts()
            .qualifiers()
            .iter()
            .all(|(key, value)| b.parts().qualifiers().get(key).is_none_or(|other| other == value))
    })
}

/// Whether a statement restricted to this product applies to the scan. It does not apply to another product, nor to a
/// larger one that has this product as a component.
fn may_be_scanned(product: &str, inventory: &Inventory) -> bool {
    let of_purl = |purl: &str| Component { purl: Some(purl.into()), ..Component::default() };
    let product = of_purl(product);
    let (name, release) = (package(&product), version(&product));
    match inventory.product.as_deref().map(of_purl) {
        Some(own) => package(&own) == name && release.zip(version(&own)).is_none_or(|(named, own)| named == own),
        None => !inventory.components.iter().any(|component| package(component) == name),
    }
}
