//! Which releases a component is matched as, or why it cannot be matched.

use patchsleuth_domain::{Code, Scheme, Warning, is_commit_hash, shorten, tag};
use patchsleuth_formats::{Component, purl::Purl};
use patchsleuth_sources::PackageRelease;

pub(super) struct Identity {
    /// Every possible reading of its name and version, most likely first.
    pub releases: Vec<PackageRelease>,
    /// Why finding no advisory would not prove that it has none.
    pub doubt: Option<Warning>,
    /// Why checking upstream's code at its version would prove nothing about it.
    pub obstacle: Option<Warning>,
}

impl Identity {
    pub fn of(component: &Component) -> Result<Self, Warning> {
        let purl = match component.purl.as_deref() {
            Some(purl) => Purl::parse(purl).map_err(|error| Warning::new("invalid_purl", error.0))?,
            None if component.is_file => return Err(Warning::new(Code::File, "it is a file, not a package")),
            None => return Err(Warning::new("no_purl", "it has no purl")),
        };
        if purl.is_distribution_package() {
            return Err(Warning::new(
                Code::OsPackage,
                "it is an OS package, whose distribution backports fixes on its own",
            ));
        }
        let packages = component.packages();
        let package = packages.first().filter(|package| !package.ecosystem.is_empty()).ok_or_else(|| {
            Warning::new(
                "unsupported_type",
                format!("purls of type {} are not matched to advisories", purl.parts().ty()),
            )
        })?;
        let lacks_owner = matches!(&*package.ecosystem, "Maven" | "Packagist") && !package.name.contains([':', '/']);
        if lacks_owner || package.name.contains(char::is_whitespace) {
            let why =
                format!("{:?} is not the whole name of a {} package", shorten(&package.name, 100), package.ecosystem);
            return Err(Warning::new("invalid_purl", why));
        }
        let version =
            component.exact_version().ok_or_else(|| Warning::new("no_version", "it has no release number"))?;
        let (other, conflict) = (component.conflicting_version(), conflict(component));
        let mut releases = Vec::new();
        for version in [version].into_iter().chain(other) {
            releases.extend(
                packages.iter().map(|package| PackageRelease { package: package.clone(), version: version.clone() }),
            );
        }
        let first = &releases[0];
        let unreadable = first.order().rank(&first.version).is_none().then(|| {
            let why = format!("{:?} is no version by the rules of {}", shorten(&first.version, 100), package.ecosystem);
            Warning::new("invalid_version", why)
        });
        Ok(Self { releases, doubt: conflict.clone().or(unreadable), obstacle: conflict.or(patched(component)) })
    }

    /// The identity of a component that is matched by repository, not as a release of a package.
    pub fn native(component: &Component) -> Self {
        Self {
            releases: Vec::new(),
            doubt: None,
            obstacle: conflict(component).or(other_tag(component)).or(patched(component)),
        }
    }
}

fn conflict(component: &Component) -> Option<Warning> {
    let (version, other) = component.exact_version().zip(component.conflicting_version())?;
    let why = format!("its purl says {} and its version {}", shorten(&version, 100), shorten(&other, 100));
    Some(Warning::new("version_conflict", why))
}

/// Returns a conflict if the purl's `vcs_url` names a tag that differs from the component's version.
fn other_tag(component: &Component) -> Option<Warning> {
    let (purl, version) = (Purl::parse(component.purl.as_deref()?).ok()?, component.exact_version()?);
    let (_, named) =
        purl.parts().qualifiers().get("vcs_url")?.rsplit_once('@').filter(|(url, _)| url.matches('/').count() > 2)?;
    let [theirs, own] = [named, &version].map(|name| Some(tag::parse(name, Scheme::Generic)?.version));
    let why = format!("its version is {} and its vcs_url names {}", shorten(&version, 100), shorten(named, 100));
    (!is_commit_hash(named) && theirs? != own?).then(|| Warning::new("version_conflict", why))
}

fn patched(component: &Component) -> Option<Warning> {
    let why = "an OS package installed it, and its distribution may have backported the fix";
    component.from_distribution.then(|| Warning::new(Code::OsPackage, why))
}
