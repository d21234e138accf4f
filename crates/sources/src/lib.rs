//! Where advisories and repositories are looked up: the public APIs, the offline database and the mapping file.
//!
//! Every network request about an advisory or a package goes through [`http`].

mod api;
mod cache;
mod catalog;
pub mod database;
mod http;
mod mapping;
mod matching;
mod release;
mod repository;
mod resolve;
mod settings;

pub use catalog::{Catalog, Found, Sources};
pub use matching::Matches;
pub use release::PackageRelease;
pub use resolve::{Resolution, linked_repository};
pub use settings::{Patience, Service, SourceSettings};

#[derive(Debug, Clone, thiserror::Error)]
pub enum Error {
    /// An error that the user can correct: a wrong id, file or setting.
    #[error("{0}")]
    Input(String),
    #[error("{service} {cause}")]
    Service { service: Service, cause: String },
    #[error("{0}")]
    Storage(String),
    #[error("the shared advisory database cannot be used: {0}")]
    Shared(String),
}

impl From<patchsleuth_domain::Invalid> for Error {
    fn from(invalid: patchsleuth_domain::Invalid) -> Self {
        Self::Input(invalid.0)
    }
}

impl Error {
    fn storage(path: &std::path::Path, cause: impl std::fmt::Display) -> Self {
        Self::Storage(format!("{}: {cause}", path.display()))
    }

    fn input(path: &std::path::Path, cause: impl std::fmt::Display) -> Self {
        Self::Input(format!("{}: {cause}", path.display()))
    }
}

/// Runs file work off the async threads.
async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T, Error> + Send + 'static) -> Result<T, Error> {
    tokio::task::spawn_blocking(work).await.unwrap_or_else(|error| Err(Error::Storage(error.to_string())))
}
