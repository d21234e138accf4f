//! Components that no registry's advisories cover, such as C and C++ libraries. They are matched by their repository.

use patchsleuth_formats::{Component, purl::Purl};
use patchsleuth_sources::{Catalog, Error, Matches};
use patchsleuth_vendored::Library;

const PURL_TYPES: &[&str] = &["github", "bitbucket", "generic", "conan"];

pub(super) struct Native {
    pub repository: String,
    /// Where the repository is read from, which may be a mirror.
    pub source: String,
    pub reason: String,
    pub guessed: bool,
    pub matches: Matches,
}

impl Native {
    /// `None` for a registry package, and for a component whose repository is unknown.
    pub async fn of(component: &Component, catalog: &Catalog) -> Result<Option<Self>, Error> {
        let by_cpe = component.cpe.as_deref().and_then(Library::of_cpe);
        let purl = match component.purl.as_deref().map(Purl::parse) {
            Some(Ok(purl)) if PURL_TYPES.contains(&purl.parts().ty()) => Some(purl),
            None if by_cpe.is_some() && !component.is_file => None,
            _ => return Ok(None),
        };
        let package = component.package().filter(|package| !package.ecosystem.is_empty());
        if package.as_ref().is_some_and(|package| package.ecosystem != "ConanCenter") {
            return Ok(None);
        }
        // A known name under some owner's namespace may be that owner's fork, so it is only a guess.
        let by_name =
            purl.as_ref().and_then(|own| Some((Library::named(own.parts().name())?, own.parts().namespace())));
        let known = (by_cpe.map(|library| (library, "its CPE", false)))
            .or(by_name.map(|(library, owner)| (library, "its name", owner.is_some())));
        let known = known.and_then(|(library, by, guessed)| {
            Some((library.urls().next()?, format!("the catalogue knows it by {by}"), guessed))
        });
        let stated = catalog.address_of(component).await?;
        let Some((repository, reason, guessed)) = stated.clone().filter(|own| !own.2).or(known.clone()).or(stated)
        else {
            return Ok(None);
        };
        let mut addresses = vec![repository.clone()];
        addresses.extend(Library::at(&repository).into_iter().flat_map(Library::urls).filter(|url| *url != repository));
        let source = catalog.source_of(&addresses).await?.1.to_bytes().to_string();
        // A fork has the flaws of the library that it is named after, but seldom has its own advisories.
        addresses.extend(known.map(|known| known.0).filter(|url| !addresses.contains(url)));
        let matches = catalog.all_advisories(&addresses, package.as_ref()).await?;
        Ok(Some(Self { repository, source, reason, guessed, matches }))
    }
}
