//! The agent service: conversations with a model server. It is stateless, and reads repositories through the retriever
//! with the caller's rights.

mod investigate;
mod select;
mod testing;

use std::sync::Arc;

use patchsleuth_conversation::ModelServer;
use patchsleuth_sandbox::Policy;
use patchsleuth_serving::{Caller, Connection, MAX_MESSAGE_BYTES};
use patchsleuth_wire::{
    Reason, Wire,
    pb::{
        self,
        agent_service_server::{AgentService, AgentServiceServer},
        retriever_service_client::RetrieverServiceClient,
    },
};
use tonic::{Request, Response, Status};

#[derive(Clone)]
pub struct Agent {
    pub retriever: Connection,
    /// The model server. Without one, the agent can only replay traces.
    pub model: Option<Arc<ModelServer>>,
    /// The model's context window, in tokens.
    pub context: u64,
    /// Whether only a model on this machine may be asked.
    pub offline: bool,
    /// The sandbox policy for commands. Without one, no command runs.
    pub commands: Option<Policy>,
}

impl Agent {
    pub fn into_service(self) -> AgentServiceServer<Self> {
        AgentServiceServer::new(self).max_decoding_message_size(MAX_MESSAGE_BYTES)
    }

    fn retriever(&self) -> RetrieverServiceClient<Connection> {
        RetrieverServiceClient::new(self.retriever.clone()).max_decoding_message_size(MAX_MESSAGE_BYTES)
    }

    fn model(&self) -> Result<&Arc<ModelServer>, Status> {
        match &self.model {
            None => Err(Reason::no_model()),
            Some(model) if self.offline && !model.settings().is_on_this_machine() => {
                Err(Status::failed_precondition("the model is on another machine, and the network is switched off"))
            }
            Some(model) => Ok(model),
        }
    }
}

#[tonic::async_trait]
impl AgentService for Agent {
    type InvestigateStream = investigate::Steps;

    async fn investigate(
        &self,
        request: Request<pb::InvestigateRequest>,
    ) -> Result<Response<investigate::Steps>, Status> {
        let (caller, request) = Caller::of(request);
        self.start_investigation(&caller, request).await.map(Response::new)
    }

    async fn get_model(&self, _: Request<pb::GetModelRequest>) -> Result<Response<pb::GetModelResponse>, Status> {
        let name = self.model.as_ref().map(|model| model.settings().model.clone());
        Ok(Response::new(pb::GetModelResponse { name }))
    }

    async fn run_test(&self, request: Request<pb::RunTestRequest>) -> Result<Response<pb::RunTestResponse>, Status> {
        let (caller, request) = Caller::of(request);
        self.test(&caller, request).await.map(Response::new)
    }

    async fn select(&self, request: Request<pb::SelectRequest>) -> Result<Response<pb::SelectResponse>, Status> {
        let (caller, request) = Caller::of(request);
        Ok(Response::new(pb::SelectResponse { consultation: self.consultation(&caller, request).await?.encode() }))
    }
}
