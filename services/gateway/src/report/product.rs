//! Chooses the product of a VEX or SARIF document. It must never clear a version that was not checked.

use patchsleuth_domain::{Check, Invalid};
use patchsleuth_formats::purl::{Ecosystem, Purl};
use patchsleuth_report::Product;

use crate::check::Inquiry;

/// A product that is cleared must be one version, and the checked one. A rebuild such as `1.2.0+local` may differ.
pub fn fits(product: &Purl, check: &Check) -> Result<(), Invalid> {
    use patchsleuth_domain::Status::{Fixed, NotAffected};
    let is_same = |given: &str, checked: &str| {
        let rest = given.trim_start_matches('v').strip_prefix(checked.trim_start_matches('v'));
        given == check.at || rest.is_some_and(|rest| rest.is_empty() || rest == "+incompatible")
    };
    match (product.parts().version(), check.version.as_deref()) {
        _ if !matches!(check.status, Fixed | NotAffected) => Ok(()),
        (None, None) => Err(Invalid("the product's purl needs a version, or it would clear every version".into())),
        (Some(given), Some(checked)) if !is_same(given, checked) => {
            Err(Invalid(format!("the product's purl has the version {given}, but {checked} was checked")))
        }
        _ => Ok(()),
    }
}

/// Returns the product. A purl is derived only for a release, because one without a version would clear every version.
pub fn product(inquiry: &Inquiry, check: &Check, given: Option<&Purl>) -> Product {
    if let Some(purl) = given.filter(|purl| purl.parts().version().is_some() || check.version.is_none()) {
        let (package, version) = (purl.package(), purl.parts().version().map(Into::into));
        return Product { name: package.name, version, purl: package.purl, ..Product::default() };
    }
    let mut packages = inquiry.advisory.packages();
    let only = packages.next().filter(|first| packages.all(|other| other.name == first.name)).cloned();
    let package = given.map(Purl::package).or(only);
    let purl = package.as_ref().zip(check.version.as_deref()).and_then(|(package, version)| {
        let (ecosystem, number) = (Ecosystem::named(&package.ecosystem)?, version.trim_start_matches('v'));
        let prefix = if ecosystem.purl_type == "golang" { "v" } else { "" };
        ecosystem.purl(&package.name, Some(&format!("{prefix}{number}")))
    });
    let place = check.commit.map(|commit| commit.to_string()).or(Some(check.at.clone()).filter(|at| !at.is_empty()));
    Product {
        name: package.map_or_else(|| inquiry.finding.repository.clone(), |package| package.name),
        version: check.version.clone().or(place),
        purl,
        ..Product::default()
    }
}
