//! Advisories by id, and the repository that an advisory belongs to.

use patchsleuth_sources::{Catalog, Error, Found, Resolution};
use patchsleuth_wire::{
    Wire,
    pb::{self, look_up_advisory_request::Subject},
};
use tonic::Status;

use crate::{Gateway, find::valid_advisory};

impl Gateway {
    pub(crate) async fn catalog(&self) -> Result<Catalog, Status> {
        Catalog::open(self.sources.clone()).await.map_err(source_status)
    }

    pub(crate) async fn look_up(&self, subject: Option<Subject>) -> Result<pb::LookUpAdvisoryResponse, Status> {
        let catalog = self.catalog().await?;
        let Found { advisory, sources, warnings } = match subject {
            Some(Subject::Id(id)) => catalog.advisory(id.trim()).await.map_err(source_status)?,
            Some(Subject::Advisory(own)) => catalog.enrich(valid_advisory(Some(own))?).await,
            None => return Err(Status::invalid_argument("give an id or an advisory")),
        };
        Ok(pb::LookUpAdvisoryResponse { advisory: advisory.encode(), sources, warnings: warnings.encode() })
    }

    pub(crate) async fn resolution(
        &self,
        request: pb::ResolveRepositoryRequest,
    ) -> Result<Option<pb::Resolution>, Status> {
        let advisory = valid_advisory(request.advisory)?;
        let sources = if request.offline { self.sources.offline() } else { self.sources.clone() };
        let catalog = Catalog::open(sources).await.map_err(source_status)?;
        let found = catalog.resolve(&advisory, None).await.map_err(source_status)?;
        Ok(found.map(|Resolution { repository, reason, folder, tag_prefix, guessed }| pb::Resolution {
            repository: repository.encode(),
            reason,
            folder,
            tag_prefix,
            guessed,
        }))
    }
}

pub fn source_status(error: Error) -> Status {
    match error {
        Error::Input(cause) => Status::invalid_argument(cause),
        Error::Service { .. } => Status::unavailable(error.to_string()),
        Error::Storage(cause) => Status::internal(cause),
    }
}
