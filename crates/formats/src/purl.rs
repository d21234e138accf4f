//! Package URLs, and the names that OSV, GitHub and deps.dev give to the same ecosystems.

use packageurl::PackageUrl;
use patchsleuth_domain::{Invalid, Package, shorten};

pub struct Ecosystem {
    pub purl_type: &'static str,
    pub osv: &'static str,
    pub deps_dev: Option<&'static str>,
    /// The names that GitHub, grype and trivy use, and the hosts of its registry, separated by spaces.
    other_names: &'static str,
}

const fn ecosystem(
    purl_type: &'static str,
    osv: &'static str,
    deps_dev: Option<&'static str>,
    other_names: &'static str,
) -> Ecosystem {
    Ecosystem { purl_type, osv, deps_dev, other_names }
}

/// The ecosystems whose packages are matched to advisories.
pub const ECOSYSTEMS: &[Ecosystem] = &[
    ecosystem("cargo", "crates.io", Some("cargo"), "rust rust-crate rustbinary"),
    ecosystem("composer", "Packagist", None, "php-composer composer-vendor packagist.org"),
    ecosystem("conan", "ConanCenter", None, "conan.io"),
    ecosystem("cran", "CRAN", None, "r-package cran.r-project.org"),
    ecosystem("gem", "RubyGems", Some("rubygems"), "bundler gemspec rubygems.org"),
    ecosystem("golang", "Go", Some("go"), "go-module gomod gobinary pkg.go.dev"),
    ecosystem("hackage", "Hackage", None, "hackage.haskell.org"),
    ecosystem("hex", "Hex", None, "erlang hex.pm repo.hex.pm"),
    ecosystem("maven", "Maven", Some("maven"), "java-archive jar pom gradle sbt repo.maven.apache.org repo1.maven.org"),
    ecosystem("npm", "npm", Some("npm"), "yarn pnpm bun node-pkg www.npmjs.com registry.npmjs.org"),
    ecosystem("nuget", "NuGet", Some("nuget"), "dotnet dotnet-core packages-props www.nuget.org"),
    ecosystem("pub", "Pub", None, "dart-pub pub.dev"),
    ecosystem("pypi", "PyPI", Some("pypi"), "pip python pipenv poetry uv python-pkg pypi.org pypi.python.org"),
    ecosystem("swift", "SwiftURL", None, ""),
];

/// The purl types of OS packages. Their maintainers backport fixes without moving to the upstream release.
const DISTRIBUTION_TYPES: &[&str] = &["alpm", "apk", "deb", "ebuild", "nix", "qpkg", "rpm", "yocto"];

impl Ecosystem {
    /// Looks up an ecosystem by any of its names, ignoring case and a suffix as in
    /// `Packagist:https://packages.drupal.org/8`.
    pub fn named(name: &str) -> Option<&'static Self> {
        let name = name.split(':').next()?.trim();
        ECOSYSTEMS.iter().find(|known| {
            let mut names = [known.purl_type, known.osv].into_iter().chain(known.other_names.split_whitespace());
            names.any(|known| known.eq_ignore_ascii_case(name))
        })
    }

    /// Whether OSV has records for it. OSV accepts queries for ConanCenter, but has none.
    pub fn has_osv_feed(&self) -> bool {
        self.osv != "ConanCenter"
    }

    /// The purl of a package that is named as OSV names it.
    pub fn purl(&self, name: &str, version: Option<&str>) -> Option<String> {
        let (namespace, name) = name.rsplit_once(['/', ':']).unwrap_or(("", name));
        let mut purl = PackageUrl::new(self.purl_type, name).ok()?;
        if !namespace.is_empty() {
            purl.with_namespace(namespace).ok()?;
        }
        if let Some(version) = version {
            purl.with_version(version).ok()?;
        }
        Some(purl.to_string())
    }
}

/// Builds the purl of a vendored copy. The `path` qualifier keeps a statement about this copy from clearing another.
pub fn repository_purl(url: &str, name: &str, version: &str, path: &str) -> Option<String> {
    let on_github = url.strip_prefix("https://github.com/").and_then(|rest| rest.split_once('/'));
    let mut purl =
        PackageUrl::new(on_github.map_or("generic", |_| "github"), on_github.map_or(name, |own| own.1)).ok()?;
    match on_github {
        Some((owner, _)) => _ = purl.with_namespace(owner).ok()?,
        None if url.contains("://") => _ = purl.add_qualifier("vcs_url", format!("git+{url}")).ok()?,
        None => {}
    }
    purl.with_version(version).ok()?.add_qualifier("path", path).ok()?;
    Some(purl.to_string())
}

/// Returns a key that is equal for all names that an ecosystem treats as the same package.
pub fn package_key(package: &Package) -> String {
    let ecosystem = package.ecosystem.split(':').next().unwrap_or_default().to_lowercase();
    let name = package.name.to_lowercase();
    match ecosystem.as_str() {
        "pypi" => {
            let words: Vec<&str> = name.split(['-', '_', '.']).filter(|word| !word.is_empty()).collect();
            format!("pypi/{}", words.join("-"))
        }
        "crates.io" => format!("crates.io/{}", name.replace('_', "-")),
        "swifturl" => format!("swifturl/{}", name.trim_start_matches("https://").trim_end_matches(".git")),
        _ => format!("{ecosystem}/{name}"),
    }
}

#[derive(Debug, Clone)]
pub struct Purl {
    parsed: PackageUrl<'static>,
    given: String,
}

impl Purl {
    pub fn parse(given: &str) -> Result<Self, Invalid> {
        let given = given.trim();
        match given.parse() {
            Ok(parsed) => Ok(Self { parsed, given: given.to_owned() }),
            Err(error) => Err(Invalid(format!("{:?} is not a valid purl: {error}", shorten(given, 200)))),
        }
    }

    /// The normalised parts.
    pub fn parts(&self) -> &PackageUrl<'static> {
        &self.parsed
    }

    pub fn ecosystem(&self) -> Option<&'static Ecosystem> {
        ECOSYSTEMS.iter().find(|known| known.purl_type == self.parsed.ty())
    }

    pub fn is_distribution_package(&self) -> bool {
        DISTRIBUTION_TYPES.contains(&self.parsed.ty())
    }

    /// The package as OSV names it. The ecosystem is empty for a type that is not matched.
    pub fn package(&self) -> Package {
        let separator = if self.parsed.ty() == "maven" { ":" } else { "/" };
        let name: Vec<&str> = self.parsed.namespace().into_iter().chain([self.parsed.name()]).collect();
        let name = name.join(separator);
        // Parsing lower-cases the name, but OSV distinguishes `JSONStream` from `jsonstream`.
        let given = percent_encoding::percent_decode_str(&self.given).decode_utf8_lossy();
        let path = given.split_once('/').map_or("", |(_, path)| path);
        let spelled = path.get(..name.len()).filter(|spelled| spelled.eq_ignore_ascii_case(&name));
        Package {
            ecosystem: self.ecosystem().map_or("", |known| known.osv).into(),
            name: spelled.unwrap_or(&name).into(),
            purl: Some(self.given.clone()),
        }
    }
}
