//! Opens the catalog of advisory sources, and turns its errors into gRPC statuses.

use patchsleuth_sources::{Catalog, Error, Sources};
use tonic::Status;

use crate::Gateway;

impl Gateway {
    pub(crate) async fn catalog(&self) -> Result<Catalog, Status> {
        catalog(&self.sources).await
    }
}

pub(crate) async fn catalog(sources: &Sources) -> Result<Catalog, Status> {
    Catalog::open(sources.clone()).await.map_err(source_status)
}

pub fn source_status(error: Error) -> Status {
    match error {
        Error::Input(cause) => Status::invalid_argument(cause),
        Error::Service { .. } | Error::Shared(_) => Status::unavailable(error.to_string()),
        Error::Storage(cause) => Status::internal(cause),
    }
}
