//! The kinds of input file, and how a JSON object's kind is detected from its members.

use patchsleuth_domain::Invalid;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Osv,
    /// The reply of OSV's query API.
    OsvList,
    Cve,
    Nvd,
    GitHub,
    RustSec,
    Csaf,
    /// A JSON array, or one JSON value on each line.
    Records,
    Prose,
    /// Advisory ids or purls.
    List,
    CycloneDx,
    CycloneDxXml,
    Spdx2,
    SpdxTagValue,
    Spdx3,
    Syft,
    Grype,
    Trivy,
    OsvScanner,
    OpenVex,
    /// Another document is inside it.
    Envelope,
    /// Recognised only so that the error can name it.
    Other(&'static str),
}

impl Kind {
    pub fn description(self) -> &'static str {
        match self {
            Self::Osv => "an OSV advisory",
            Self::OsvList | Self::Records => "a list of JSON records",
            Self::Cve => "a CVE record",
            Self::Nvd => "an NVD record",
            Self::GitHub => "a GitHub advisory",
            Self::RustSec => "a RustSec advisory",
            Self::Csaf => "a CSAF document",
            Self::Prose => "plain text",
            Self::List => "a list of advisory ids or purls",
            Self::CycloneDx | Self::CycloneDxXml => "a CycloneDX SBOM",
            Self::Spdx2 | Self::SpdxTagValue | Self::Spdx3 => "an SPDX SBOM",
            Self::Syft => "a syft SBOM",
            Self::Grype => "a grype report",
            Self::Trivy => "a trivy report",
            Self::OsvScanner => "an osv-scanner report",
            Self::OpenVex => "an OpenVEX document",
            Self::Envelope => "an envelope around another document",
            Self::Other(description) => description,
        }
    }

    pub fn is_for_scan(self) -> bool {
        use Kind::*;
        matches!(
            self,
            List | CycloneDx | CycloneDxXml | Spdx2 | SpdxTagValue | Spdx3 | Syft | Grype | Trivy | OsvScanner
        )
    }

    /// Prefixes an error with the format that the file was read as.
    pub fn blame(self, error: Invalid) -> Invalid {
        let cause = error.0.lines().next().unwrap_or_default();
        Invalid(format!("it looks like {}, but {}", self.description(), patchsleuth_domain::shorten(cause, 300)))
    }
}

pub(crate) fn json_kind(has: impl Fn(&str) -> bool) -> Kind {
    let any = |keys: &[&str]| keys.iter().any(|key| has(key));
    match () {
        _ if has("bomFormat") || has("specVersion") && has("components") => Kind::CycloneDx,
        _ if any(&["spdxVersion", "SPDXID"]) => Kind::Spdx2,
        _ if has("@graph") => Kind::Spdx3,
        _ if has("payloadType") || has("predicateType") || any(&["sbom", "dsseEnvelope"]) => Kind::Envelope,
        _ if has("matches") => Kind::Grype,
        _ if any(&["SchemaVersion", "ClusterName", "Results"])
            || has("Target") && any(&["Vulnerabilities", "Type"]) =>
        {
            Kind::Trivy
        }
        _ if has("results") => Kind::OsvScanner,
        _ if has("statements") => Kind::OpenVex,
        _ if has("runs") => Kind::Other("a SARIF log"),
        _ if has("artifacts") => Kind::Syft,
        _ if has("lockfileVersion") || has("name") && any(&["dependencies", "devDependencies", "require"]) => {
            Kind::Other("a package manifest or lock file (make an SBOM from it)")
        }
        _ if has("$schema") && any(&["properties", "definitions", "$defs"]) => Kind::Other("a JSON schema"),
        _ if any(&["CVE_data_meta", "CVE_Items"]) => Kind::Other("a retired CVE format (use CVE JSON 5 or NVD 2.0)"),
        _ if has("cveMetadata") => Kind::Cve,
        _ if has("document") => Kind::Csaf,
        _ if has("ghsa_id") => Kind::GitHub,
        _ if any(&["vulnerabilities", "cve"]) || has("id") && has("descriptions") => Kind::Nvd,
        _ if has("vulns") => Kind::OsvList,
        _ if has("id") && any(OSV_KEYS) || any(&["affected", "details"]) => Kind::Osv,
        _ if any(&["message", "error"]) => Kind::Other("an API's error reply"),
        _ => Kind::Other("JSON of an unknown kind"),
    }
}

const OSV_KEYS: &[&str] = &["modified", "affected", "details", "summary", "schema_version", "aliases", "references"];
