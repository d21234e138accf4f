//! Advisories by id, and the repository that an advisory belongs to.

use patchsleuth_sources::{Resolution, Sources};
use patchsleuth_wire::{
    Wire,
    pb::{self, advisory_input::Source, look_up_advisory_request::Subject},
};
use tonic::Status;

use crate::{
    Gateway,
    input::{Understood, understand},
    sources::{catalog, source_status},
};

impl Gateway {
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
