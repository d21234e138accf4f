//! The gateway service: the public API. It keeps only scans, and plans each request as calls to the other services.

mod check;
mod consult;
mod database;
mod decisions;
mod dense;
mod find;
mod find_options;
mod input;
mod investigate;
mod locate;
mod lookup;
mod redis_shelf;
mod repair;
mod report;
mod scan;
mod shard;
mod sources;

use std::sync::Arc;

pub use consult::AgentLink;
pub use lookup::look_up_advisory;
use patchsleuth_decisions::Decisions;
use patchsleuth_scan::JobStore;
use patchsleuth_serving::{Access, Caller, Connection, MAX_MESSAGE_BYTES, Right};
use patchsleuth_sources::Sources;
use patchsleuth_wire::{
    Wire,
    pb::{
        self,
        gateway_service_server::{GatewayService, GatewayServiceServer},
    },
};
pub use redis_shelf::RedisShelf;
pub use sources::source_status;
use tokio_stream::StreamExt;
use tonic::{Request, Response, Status, Streaming, codegen::BoxStream};

use crate::input::{Understood, named_repository};

type Reply<T> = Result<Response<T>, Status>;

#[derive(Clone)]
pub struct Gateway {
    pub indexer: Connection,
    pub retriever: Connection,
    pub agent: Option<AgentLink>,
    /// The gateway's allow list. The shard checks its own too.
    pub access: Access,
    pub sources: Sources,
    pub jobs: Arc<dyn JobStore>,
    pub decisions: Arc<Decisions>,
}

impl Gateway {
    pub fn into_service(self) -> GatewayServiceServer<Self> {
        GatewayServiceServer::new(self).max_decoding_message_size(MAX_MESSAGE_BYTES)
    }
}

#[tonic::async_trait]
impl GatewayService for Gateway {
    type IndexStream = BoxStream<pb::IndexResponse>;
    type WatchScanStream = BoxStream<pb::WatchScanResponse>;
    type PlanScanStream = BoxStream<pb::PlanScanResponse>;
    type ExportScanStream = BoxStream<pb::ExportScanResponse>;
    type EmbedStream = BoxStream<pb::EmbedResponse>;
    type ScanTreeStream = scan::tree::Steps;
    type RepairStream = BoxStream<pb::RepairResponse>;

    async fn find(&self, request: Request<pb::FindRequest>) -> Reply<pb::FindResponse> {
        let (caller, request) = Caller::of(request);
        let inquiry = self.inquiry(&caller, pb::CheckRequest { search: Some(request), ..Default::default() }).await?;
        Ok(Response::new(pb::FindResponse { finding: inquiry.finding.encode() }))
    }

    async fn check(&self, request: Request<pb::CheckRequest>) -> Reply<pb::CheckResponse> {
        let (caller, request) = Caller::of(request);
        if request.target.is_none() {
            return Err(Status::invalid_argument("the request lacks its target"));
        }
        Ok(Response::new(self.inquiry(&caller, request).await?.into_response()))
    }

    async fn versions(&self, request: Request<pb::VersionsRequest>) -> Reply<pb::VersionsResponse> {
        let (caller, pb::VersionsRequest { search }) = Caller::of(request);
        let inquiry = self.inquiry(&caller, pb::CheckRequest { search, ..Default::default() }).await?;
        let versions = self.versions_of(&caller, &inquiry).await?.encode();
        Ok(Response::new(pb::VersionsResponse { versions, finding: inquiry.finding.encode() }))
    }

    async fn report(&self, request: Request<pb::ReportRequest>) -> Reply<pb::ReportResponse> {
        let (caller, request) = Caller::of(request);
        self.write_report(&caller, request).await.map(Response::new)
    }

    async fn explain(&self, request: Request<pb::ExplainRequest>) -> Reply<pb::ExplainResponse> {
        let (caller, mut request) = Caller::of(request);
        let Understood { advisory, warnings, .. } = self.complete(&mut request).await?;
        let (snapshot, _) = self.snapshot(&caller, request.repository, request.max_staleness_seconds).await?;
        let (neighbours, _) = self.neighbours(&caller, &snapshot, &advisory, pb::Profile::Default.into()).await?;
        let weigh = pb::WeighRequest {
            snapshot: snapshot.encode(),
            advisory: advisory.encode(),
            commit: request.commit,
            neighbours,
        };
        let explanation = self.retriever().weigh(caller.request(weigh)).await?.into_inner().explanation;
        Ok(Response::new(pb::ExplainResponse { explanation, warnings: warnings.encode() }))
    }

    async fn browse_commits(&self, request: Request<pb::BrowseCommitsRequest>) -> Reply<pb::BrowseCommitsResponse> {
        let (caller, request) = Caller::of(request);
        self.commit_page(&caller, request).await.map(Response::new)
    }

    async fn show_commit(&self, request: Request<pb::ShowCommitRequest>) -> Reply<pb::ShowCommitResponse> {
        let (caller, request) = Caller::of(request);
        let repository = named_repository(request.repository, request.repo)?;
        let (snapshot, _) = self.snapshot(&caller, repository, request.max_staleness_seconds).await?;
        Ok(Response::new(pb::ShowCommitResponse { view: self.commit_view(&caller, &snapshot, &request.commit).await? }))
    }

    async fn index(&self, request: Request<pb::IndexRequest>) -> Reply<Self::IndexStream> {
        let (caller, request) = Caller::of(request);
        let repository = named_repository(request.repository, request.repo)?;
        let steps = self.update(&caller, repository, request.max_staleness_seconds).await?;
        let relay = |step: pb::UpdateResponse| pb::IndexResponse {
            progress: step.progress,
            snapshot: step.snapshot,
            warnings: step.warnings,
        };
        Ok(Response::new(Box::pin(steps.map(move |step| step.map(relay)))))
    }

    async fn look_up_advisory(&self, request: Request<pb::LookUpAdvisoryRequest>) -> Reply<pb::LookUpAdvisoryResponse> {
        look_up_advisory(&self.sources, Caller::of(request).1.subject).await.map(Response::new)
    }

    async fn resolve_repository(
        &self,
        request: Request<pb::ResolveRepositoryRequest>,
    ) -> Reply<pb::ResolveRepositoryResponse> {
        Ok(Response::new(pb::ResolveRepositoryResponse { resolution: self.resolution(Caller::of(request).1).await? }))
    }

    async fn create_scan(&self, request: Request<Streaming<pb::CreateScanRequest>>) -> Reply<pb::CreateScanResponse> {
        let (caller, parts) = Caller::of(request);
        Ok(Response::new(pb::CreateScanResponse { scan: Some(self.created_scan(&caller, parts).await?) }))
    }

    async fn scan_tree(&self, request: Request<Streaming<pb::ScanTreeRequest>>) -> Reply<Self::ScanTreeStream> {
        let (caller, requests) = Caller::of(request);
        Ok(Response::new(self.start_tree_scan(caller, requests)))
    }

    async fn plan_scan(&self, request: Request<Streaming<pb::PlanScanRequest>>) -> Reply<Self::PlanScanStream> {
        let (caller, parts) = Caller::of(request);
        self.planned_scan(&caller, parts).await.map(Response::new)
    }

    async fn export_scan(&self, request: Request<pb::ExportScanRequest>) -> Reply<Self::ExportScanStream> {
        let (caller, request) = Caller::of(request);
        self.exported_scan(&caller, request).await.map(Response::new)
    }

    async fn get_scan(&self, request: Request<pb::GetScanRequest>) -> Reply<pb::GetScanResponse> {
        let (caller, request) = Caller::of(request);
        Ok(Response::new(pb::GetScanResponse { scan: Some(self.scan(&caller, &request.id).await?) }))
    }

    async fn watch_scan(&self, request: Request<pb::WatchScanRequest>) -> Reply<Self::WatchScanStream> {
        let (caller, request) = Caller::of(request);
        Ok(Response::new(Box::pin(self.watched_scan(caller, request).await?)))
    }

    async fn list_scan_rows(&self, request: Request<pb::ListScanRowsRequest>) -> Reply<pb::ListScanRowsResponse> {
        let (caller, request) = Caller::of(request);
        self.scan_rows(&caller, request).await.map(Response::new)
    }

    async fn cancel_scan(&self, request: Request<pb::CancelScanRequest>) -> Reply<pb::CancelScanResponse> {
        let (caller, request) = Caller::of(request);
        Ok(Response::new(pb::CancelScanResponse { scan: Some(self.cancelled_scan(&caller, &request.id).await?) }))
    }

    async fn record_decision(&self, request: Request<pb::RecordDecisionRequest>) -> Reply<pb::RecordDecisionResponse> {
        let (caller, request) = Caller::of(request);
        Ok(Response::new(pb::RecordDecisionResponse { decision: self.record(&caller, request).await?.encode() }))
    }

    async fn list_decisions(&self, request: Request<pb::ListDecisionsRequest>) -> Reply<pb::ListDecisionsResponse> {
        let (caller, request) = Caller::of(request);
        self.listed_decisions(&caller, request).await.map(Response::new)
    }

    async fn withdraw_decision(
        &self,
        request: Request<pb::WithdrawDecisionRequest>,
    ) -> Reply<pb::WithdrawDecisionResponse> {
        let (caller, request) = Caller::of(request);
        Ok(Response::new(pb::WithdrawDecisionResponse { decision: self.withdraw(&caller, request).await?.encode() }))
    }

    async fn import_decisions(
        &self,
        request: Request<pb::ImportDecisionsRequest>,
    ) -> Reply<pb::ImportDecisionsResponse> {
        let (caller, request) = Caller::of(request);
        Ok(Response::new(pb::ImportDecisionsResponse { imported: self.adopt(&caller, request.decisions).await? }))
    }

    async fn import_advisories(
        &self,
        request: Request<Streaming<pb::ImportAdvisoriesRequest>>,
    ) -> Reply<pb::ImportAdvisoriesResponse> {
        let (caller, parts) = Caller::of(request);
        self.import(&caller, parts).await.map(Response::new)
    }

    async fn get_advisory_database(
        &self,
        _: Request<pb::GetAdvisoryDatabaseRequest>,
    ) -> Reply<pb::GetAdvisoryDatabaseResponse> {
        let summary = self.sources.database_summary().await.map_err(source_status)?;
        Ok(Response::new(pb::GetAdvisoryDatabaseResponse { database: Some(database::described(summary)) }))
    }

    async fn embed(&self, request: Request<pb::EmbedRequest>) -> Reply<Self::EmbedStream> {
        let (caller, request) = Caller::of(request);
        self.embed_history(&caller, request).await.map(Response::new)
    }

    async fn locate(&self, request: Request<pb::LocateRequest>) -> Reply<pb::LocateResponse> {
        let (caller, mut request) = Caller::of(request);
        let warnings = self.complete(&mut request).await?.warnings;
        let mut suspects = self.suspects(&caller, request).await?;
        suspects.warnings.splice(0..0, warnings);
        Ok(Response::new(pb::LocateResponse { suspects: suspects.encode() }))
    }

    async fn repair(&self, request: Request<pb::RepairRequest>) -> Reply<Self::RepairStream> {
        let (caller, mut request) = Caller::of(request);
        let warnings: Vec<pb::Warning> = self.complete(&mut request).await?.warnings.encode();
        let warned = move |mut step: pb::RepairResponse| {
            step.repair.iter_mut().for_each(|repair| drop(repair.warnings.splice(0..0, warnings.clone())));
            step
        };
        Ok(Response::new(Box::pin(self.start_repair(caller, request)?.map(move |step| step.map(&warned)))))
    }

    async fn list_cache(&self, request: Request<pb::ListCacheRequest>) -> Reply<pb::ListCacheResponse> {
        let repositories = self.stored(&Caller::of(request).0).await?;
        Ok(Response::new(pb::ListCacheResponse { repositories }))
    }

    async fn remove_cache(&self, request: Request<pb::RemoveCacheRequest>) -> Reply<pb::RemoveCacheResponse> {
        let (caller, request) = Caller::of(request);
        caller.require(Right::RemoveCache)?;
        let freed_bytes = self.remove_stored(&caller, named_repository(request.repository, request.repo)?).await?;
        Ok(Response::new(pb::RemoveCacheResponse { freed_bytes }))
    }
}
