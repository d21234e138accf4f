//! The input of the VEX and SARIF writers: one advisory checked against one product.

use patchsleuth_domain::{Advisory, Basis, Check, Code, Status, Warning};

use crate::link::encoded;

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Product {
    pub name: String,
    pub version: Option<String>,
    /// Written exactly as given, since consumers match on it.
    pub purl: Option<String>,
    /// The component's reference in the user's SBOM, or a BOM-Link to it.
    pub bom_ref: Option<String>,
    /// The file that declares the product. SARIF points to it when a check has no location in the code.
    pub declared_in: Option<String>,
}

#[derive(Debug, Clone)]
pub struct Row<'a> {
    pub advisory: &'a Advisory,
    pub product: Product,
    pub check: &'a Check,
    /// The ids under which the scanned file reports this advisory.
    pub reported_as: &'a [String],
    /// The user's own decision, from a scan row's reason. It replaces the check, and is attributed to the user.
    pub decision: Option<&'a Warning>,
}

impl Product {
    /// Returns the purl, or else a URN that no consumer will mistake for a package.
    pub(crate) fn iri(&self) -> String {
        self.purl.clone().unwrap_or_else(|| format!("urn:patchsleuth:product:{}", encoded(&self.label())))
    }

    pub(crate) fn label(&self) -> String {
        self.version.as_ref().map_or(self.name.clone(), |version| format!("{}@{version}", self.name))
    }
}

impl Row<'_> {
    pub(crate) fn status(&self) -> Status {
        match self.decision {
            Some(decision) if decision.is(Code::Fixed) => Status::Fixed,
            Some(_) => Status::NotAffected,
            None => self.check.assured_status(),
        }
    }

    pub(crate) fn id(&self) -> &str {
        self.advisory.ids().next().unwrap_or("unnamed-advisory")
    }

    /// Returns the distinct aliases. A record with several CVEs gets none, because a consumer would clear all of them
    /// when only one is fixed.
    pub(crate) fn aliases(&self) -> Vec<&str> {
        if self.advisory.cves().len() > 1 {
            return Vec::new();
        }
        let mut aliases: Vec<&str> = self.advisory.ids().filter(|id| *id != self.id()).collect();
        aliases.sort_unstable();
        aliases.dedup();
        aliases
    }

    pub(crate) fn summary(&self) -> Option<&str> {
        Some(self.advisory.summary.trim()).filter(|summary| !summary.is_empty())
    }

    pub(crate) fn reasons(&self) -> String {
        if let Some(decision) = self.decision {
            return format!("Decided by the user, not checked: {}.", decision.message.trim_end_matches('.'));
        }
        let evidence: Vec<&str> = self.check.evidence.iter().map(|evidence| evidence.text.as_str()).collect();
        let opening = match self.check.basis {
            Basis::History => "By the git history",
            Basis::Content => "By the code",
            Basis::Advisory => "Not confirmed in git",
        };
        if evidence.is_empty() { format!("{opening}.") } else { format!("{opening}: {}.", evidence.join("; ")) }
    }

    pub(crate) fn remedy(&self) -> String {
        let commits: Vec<String> = self.check.fix_commits.iter().map(ToString::to_string).collect();
        match (&self.check.upgrade_to, commits.join(", ")) {
            (Some(release), commits) if commits.is_empty() => format!("Upgrade to {release}."),
            (Some(release), commits) => format!("Upgrade to {release}, or apply {commits}."),
            (None, commits) if commits.is_empty() => "No fix is known; see the advisory for mitigations.".into(),
            (None, commits) => format!("Apply {commits}."),
        }
    }
}
