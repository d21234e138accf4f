//! Advisories by id, and the repository that an advisory belongs to.

use patchsleuth_sources::{Catalog, Error, Resolution, Sources};
use patchsleuth_wire::{
    Wire,
    pb::{self, advisory_input::Source, look_up_advisory_request::Subject},
};
use tonic::Status;

use crate::{
    Gateway,
    input::{Understood, understand},
};

impl Gateway {
    pub(crate) async fn catalog(&self) -> Result<Catalog, Status> {
        catalog(&self.sources).await
    }

    pub(crate) async fn resolution(
        &self,
        request: pb::ResolveRepositoryRequest,
    ) -> Result<Option<pb::Resolution>, Status> {
        let sources = if request.offline { self.sources.offline() } else { self.sources.clone() };
        let advisory = understand(&sources, request.advisory, request.input).await?.advisory;
        let found = catalog(&sources).await?.resolve(&advisory, None).await.map_err(source_status)?;
        Ok(found.map(|Resolution { repository, reason, folder, tag_prefix, guessed, .. }| pb::Resolution {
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
        Error::Service { .. } | Error::Shared(_) => Status::unavailable(error.to_string()),
        Error::Storage(cause) => Status::internal(cause),
    }
}

pub async fn look_up_advisory(
    sources: &Sources,
    subject: Option<Subject>,
) -> Result<pb::LookUpAdvisoryResponse, Status> {
    let (parsed, input) = match subject {
        Some(Subject::Id(id)) => (None, pb::AdvisoryInput { source: Some(Source::Id(id)), ..Default::default() }),
        Some(Subject::Advisory(own)) => (Some(own), pb::AdvisoryInput { merge: true, ..Default::default() }),
        Some(Subject::Input(input)) => (None, input),
        None => Default::default(),
    };
    let Understood { advisory, record, sources, warnings } = understand(sources, parsed, Some(input)).await?;
    let osv_record = record.map(|record| record.to_string());
    Ok(pb::LookUpAdvisoryResponse { advisory: advisory.encode(), sources, warnings: warnings.encode(), osv_record })
}

pub(crate) async fn catalog(sources: &Sources) -> Result<Catalog, Status> {
    Catalog::open(sources.clone()).await.map_err(source_status)
}
