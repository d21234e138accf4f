//! A component of an SBOM or a scanner's report, as its file describes it.

mod release;

use serde::{Deserialize, Serialize};

use crate::purl::Purl;

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Component {
    pub name: String,
    pub version: Option<String>,
    /// The purl exactly as the file gives it.
    pub purl: Option<String>,
    /// Its `bom-ref` or SPDX id.
    pub bom_ref: Option<String>,
    /// Links that the file gives as the component's version control.
    pub vcs_links: Vec<String>,
    /// Its home page and download location, which are sometimes a repository.
    pub other_links: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cpe: Option<String>,
    /// The commit, if a scanner found a git checkout rather than a package.
    pub commit: Option<String>,
    /// Whether it is outside the file's component list: the described product, or only the target of a finding.
    pub unlisted: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_file: bool,
    /// Whether it is a language package, such as a Python one, that an OS package installed.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub from_distribution: bool,
}

impl Component {
    pub(crate) fn of_purl(purl: &str) -> Self {
        let parsed = Purl::parse(purl).ok();
        Self {
            name: parsed.as_ref().map_or(purl.into(), |purl| purl.package().name),
            version: parsed.as_ref().and_then(|purl| purl.parts().version().map(str::to_owned)),
            purl: Some(purl.into()),
            ..Self::default()
        }
    }
}
