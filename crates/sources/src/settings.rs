//! Which services may be asked, where they are, and how long to wait for them.

use std::{
    collections::BTreeMap,
    fmt,
    path::{Path, PathBuf},
    time::Duration,
};

use url::Url;

use crate::Error;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Service {
    Osv,
    /// The bucket that holds OSV's `all.zip`.
    OsvExport,
    Cve,
    Nvd,
    GitHub,
    DepsDev,
}

/// Each service's name in `PATCHSLEUTH_SOURCES`, the variable that overrides its URL, and its default URL.
const SERVICES: [(Service, &str, &str, &str); 6] = [
    (Service::Osv, "osv", "PATCHSLEUTH_OSV_URL", "https://api.osv.dev"),
    (
        Service::OsvExport,
        "osv-export",
        "PATCHSLEUTH_OSV_EXPORT_URL",
        "https://storage.googleapis.com/osv-vulnerabilities",
    ),
    (Service::Cve, "cve", "PATCHSLEUTH_CVE_URL", "https://cveawg.mitre.org/api"),
    (Service::Nvd, "nvd", "PATCHSLEUTH_NVD_URL", "https://services.nvd.nist.gov/rest/json/cves/2.0"),
    (Service::GitHub, "github", "PATCHSLEUTH_GITHUB_URL", "https://api.github.com"),
    (Service::DepsDev, "deps.dev", "PATCHSLEUTH_DEPS_DEV_URL", "https://api.deps.dev"),
];

impl fmt::Display for Service {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Osv => "OSV.dev",
            Self::OsvExport => "OSV's export",
            Self::Cve => "CVE Services",
            Self::Nvd => "NVD",
            Self::GitHub => "GitHub",
            Self::DepsDev => "deps.dev",
        })
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Patience {
    /// How long a connection may stay silent. NVD can take a minute under load.
    pub silence: Duration,
    /// The wait before the first retry. It doubles with each retry.
    pub backoff: Duration,
    /// The wait after hitting a rate limit, if the service does not give one.
    pub throttled: Duration,
    /// If a service asks for a longer wait than this, requests to it fail until that time.
    pub longest_pause: Duration,
    /// The interval between requests to NVD without an API key. With a key it is a tenth of this.
    pub nvd_interval: Duration,
}

impl Default for Patience {
    fn default() -> Self {
        Self {
            silence: Duration::from_secs(90),
            backoff: Duration::from_millis(500),
            throttled: Duration::from_secs(60),
            longest_pause: Duration::from_secs(65),
            nvd_interval: Duration::from_secs(6),
        }
    }
}

/// It holds secrets, so it is not `Debug`.
#[derive(Clone)]
pub struct SourceSettings {
    pub home: PathBuf,
    /// Whether network requests are forbidden. Cached responses are still used.
    pub offline: bool,
    /// The base URL of each enabled service.
    pub services: BTreeMap<Service, Url>,
    pub github_token: Option<String>,
    pub nvd_key: Option<String>,
    /// Certificate authorities in PEM, trusted beside the system's.
    pub ca_file: Option<PathBuf>,
    /// By default `repositories.toml` in the home folder, if it exists.
    pub mapping_file: Option<PathBuf>,
    /// How long a cached record is used before the service is asked again.
    pub max_age: Duration,
    pub patience: Patience,
}

impl SourceSettings {
    /// Settings with every service switched off.
    pub fn local(home: &Path) -> Self {
        Self {
            home: home.to_owned(),
            offline: false,
            services: BTreeMap::new(),
            github_token: None,
            nvd_key: None,
            ca_file: None,
            mapping_file: None,
            max_age: Duration::from_secs(24 * 3600),
            patience: Patience::default(),
        }
    }

    pub fn from_environment(home: &Path, offline: bool) -> Result<Self, Error> {
        let variable = |name: &str| std::env::var(name).ok().filter(|value| !value.trim().is_empty());
        let chosen = variable("PATCHSLEUTH_SOURCES").map(|list| list.to_lowercase());
        let chosen: Option<Vec<&str>> = chosen.as_ref().map(|list| list.split(',').map(str::trim).collect());
        let names = SERVICES.map(|(_, name, ..)| name);
        if let Some(unknown) = chosen.iter().flatten().find(|name| !names.contains(name) && **name != "none") {
            let known = names.join(", ");
            return Err(Error::Input(format!("PATCHSLEUTH_SOURCES: {unknown:?} is not one of: {known}, none")));
        }
        let mut settings = Self {
            offline,
            github_token: variable("GITHUB_TOKEN"),
            nvd_key: variable("NVD_API_KEY"),
            ca_file: variable("PATCHSLEUTH_CA_FILE").map(PathBuf::from),
            mapping_file: variable("PATCHSLEUTH_MAPPING").map(PathBuf::from),
            ..Self::local(home)
        };
        for (service, name, moved_by, public) in SERVICES {
            if chosen.as_ref().is_none_or(|chosen| chosen.contains(&name)) {
                let url = Url::parse(variable(moved_by).as_deref().unwrap_or(public)).ok();
                let url = url.filter(|url| matches!(url.scheme(), "http" | "https"));
                settings
                    .services
                    .insert(service, url.ok_or_else(|| Error::Input(format!("{moved_by} is not an http(s) URL")))?);
            }
        }
        Ok(settings)
    }
}
