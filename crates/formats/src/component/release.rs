//! Works out a component's package and release, from the many ways in which tools write them.

use patchsleuth_domain::{Order, Package, is_commit_hash, is_version_range, without_gem_platform};

use super::Component;
use crate::purl::{Ecosystem, Purl};

/// The names that tools use for Go's standard library, and for the toolchain that contains it.
const GO_LIBRARY: &[&str] = &["stdlib", "std", "go/stdlib", "golang/stdlib", "golang.org/std", "go.dev/stdlib"];
const GO_TOOLCHAIN: &[&str] =
    &["go", "golang", "toolchain", "cmd", "cmd/go", "golang.org/toolchain", "golang.org/go", "github.com/golang/go"];

impl Component {
    /// The package that its purl most likely names.
    pub fn package(&self) -> Option<Package> {
        self.packages().into_iter().next()
    }

    /// Returns every package that the purl may name, most likely first. The advisories of all of them apply.
    pub fn packages(&self) -> Vec<Package> {
        let Some(purl) = self.parsed_purl() else { return Vec::new() };
        let mut package = purl.package();
        if self.is_go_itself(&purl) {
            let is_toolchain = GO_TOOLCHAIN.contains(&package.name.to_lowercase().as_str());
            let names = ["stdlib"].into_iter().chain(is_toolchain.then_some("toolchain"));
            return names
                .map(|name| Package { ecosystem: "Go".into(), name: name.into(), ..package.clone() })
                .collect();
        }
        match package.ecosystem.as_str() {
            "Go" => {
                let modules = self.go_modules(&package.name, &purl).into_iter();
                return modules.map(|name| Package { name, ..package.clone() }).collect();
            }
            "npm" => package.name = self.npm_alias(&purl).unwrap_or(package.name),
            "PyPI" => package.name.truncate(package.name.find('[').unwrap_or(package.name.len())),
            _ => {}
        }
        // Some tools lower-case a purl, but OSV distinguishes `JSONStream` from `jsonstream`.
        if package.name.eq_ignore_ascii_case(&self.name) && !package.name.contains(char::is_uppercase) {
            package.name.clone_from(&self.name);
        }
        vec![package]
    }

    /// Returns this component with its name and purl set to one of its [`packages`](Self::packages).
    pub fn as_package(&self, package: &Package) -> Self {
        let purl = Ecosystem::named(&package.ecosystem).and_then(|known| known.purl(&package.name, None));
        Self { name: package.name.clone(), version: self.exact_version(), purl, ..self.clone() }
    }

    /// Returns its release number. `None` for a hash, a range, or a word such as `main` or `unknown`.
    pub fn exact_version(&self) -> Option<String> {
        self.stated_versions().into_iter().find(|version| is_release(version))
    }

    /// Returns the version field, if it names a different release from the purl.
    pub fn conflicting_version(&self) -> Option<String> {
        let [in_purl, in_field] = <[String; 2]>::try_from(self.stated_versions()).ok()?;
        if in_purl == in_field {
            return None;
        }
        let order = Order::of_ecosystem(&self.package()?.ecosystem);
        let is_build_of = |build: &str, release: &str| order.rebuilt_from(build) == Some(release);
        let agree = order.rank(&in_purl)?.is_same_release(&order.rank(&in_field)?) || is_build_of(&in_purl, &in_field);
        (!agree).then_some(in_field)
    }

    /// The commit or release at which it can be checked.
    pub fn revision(&self) -> Option<String> {
        let hash = || self.stated_versions().into_iter().next().filter(|version| is_commit_hash(version));
        self.commit.clone().or_else(hash).or_else(|| self.exact_version())
    }

    fn parsed_purl(&self) -> Option<Purl> {
        Purl::parse(self.purl.as_deref()?).ok()
    }

    /// Returns the purl's version and then the version field, without the prefixes and suffixes that tools add.
    fn stated_versions(&self) -> Vec<String> {
        let purl = self.parsed_purl();
        let kind = purl.as_ref().map_or("", |purl| purl.parts().ty());
        let is_go = purl.as_ref().is_some_and(|purl| self.is_go_itself(purl));
        let plain = |version: &str| match version.trim_start_matches(['=', ' ']).trim() {
            version if is_go || is_go_tag(version) => go_release(version),
            version if kind == "gem" => without_gem_platform(version).into(),
            // pnpm appends peer dependencies in brackets. An alias or yarn's protocol may precede the version.
            version if kind == "npm" => {
                let version = version.split('(').next().unwrap_or_default();
                version.strip_prefix("npm:").and_then(|rest| rest.rsplit('@').next()).unwrap_or(version).into()
            }
            version => version.into(),
        };
        purl.as_ref()
            .and_then(|purl| purl.parts().version())
            .into_iter()
            .chain(self.version.as_deref())
            .map(plain)
            .collect()
    }

    fn is_go_itself(&self, purl: &Purl) -> bool {
        let parts = purl.parts();
        let name = || Vec::from_iter(parts.namespace().into_iter().chain([parts.name()])).join("/").to_lowercase();
        match parts.ty() {
            "golang" if parts.version().or(self.version.as_deref()).is_some_and(is_go_tag) => true,
            "golang" => [GO_LIBRARY, GO_TOOLCHAIN].concat().contains(&name().as_str()),
            "generic" => ["go", "golang"].contains(&name().as_str()),
            _ => false,
        }
    }

    /// Returns the Go modules that the purl may mean. syft uses the subpath for the end of the module's path, while the
    /// purl specification uses it for a package inside the module.
    fn go_modules(&self, base: &str, purl: &Purl) -> Vec<String> {
        let is_major = |part: &str| part.strip_prefix('v').is_some_and(|number| number.parse::<u32>().is_ok());
        let head = self.name.get(..base.len()).filter(|head| head.eq_ignore_ascii_case(base));
        let mut modules = vec![head.unwrap_or(base).to_owned()];
        if head.is_some() && self.name[base.len()..].starts_with('/') {
            modules[0].clone_from(&self.name);
        } else {
            for part in purl.parts().subpath().into_iter().flat_map(|subpath| subpath.split('/')).take(16) {
                let longer = format!("{}/{part}", modules[0]);
                // A `/vN` suffix replaces the shorter path, which is a different module.
                modules.splice(..usize::from(is_major(part)), [longer]);
            }
        }
        let version = self.exact_version().filter(|version| !version.ends_with("+incompatible"));
        let major = version.and_then(|version| version.trim_start_matches('v').split('.').next()?.parse::<u32>().ok());
        if let Some(major) = major.filter(|major| *major > 1 && !modules[0].split(['/', '.']).any(is_major)) {
            modules.push(format!("{}/v{major}", modules[0]));
        }
        modules
    }

    /// The real package behind `alias@npm:real@1.2.3`.
    fn npm_alias(&self, purl: &Purl) -> Option<String> {
        let whole = format!("{}@{}", purl.package().name, purl.parts().version().unwrap_or_default());
        let in_field = || self.version.as_deref()?.strip_prefix("npm:");
        let target = whole.split_once("@npm:").map(|(_, target)| target).or_else(in_field)?;
        target.rsplit_once('@').map(|(name, _)| name.to_owned()).filter(|name| !name.is_empty())
    }
}

fn is_release(version: &str) -> bool {
    version.contains(|c: char| c.is_ascii_digit()) && !is_commit_hash(version) && !is_version_range(version)
}

fn is_go_tag(version: &str) -> bool {
    version.strip_prefix("go").is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
}

/// Converts a toolchain version to the form in Go's advisories: `go1.21rc2` becomes `1.21.0-rc.2`, and `go1.22.0
/// X:boringcrypto` becomes `1.22.0`.
fn go_release(version: &str) -> String {
    let bare = version.strip_prefix("v0.0.1-").unwrap_or(version).trim_start_matches("go").trim_start_matches('v');
    let (numbers, rest) = bare.split_at(bare.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(bare.len()));
    let numbers = numbers.trim_end_matches('.');
    if numbers.is_empty() || is_commit_hash(bare) || is_version_range(bare.split([' ', ':']).next().unwrap_or(bare)) {
        return version.into();
    }
    let early = ["rc", "beta"].into_iter().find_map(|stage| {
        let count = rest.trim_start_matches('-').strip_prefix(stage)?.trim_start_matches('.');
        Some(format!("-{stage}.{}", count.split(|c: char| !c.is_ascii_digit()).next()?))
    });
    match early {
        Some(early) if numbers.matches('.').count() == 1 => format!("{numbers}.0{early}"),
        early => format!("{numbers}{}", early.unwrap_or_default()),
    }
}
