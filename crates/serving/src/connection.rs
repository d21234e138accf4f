//! One client type for a service in this process and for one behind a socket. Both speak gRPC through the generated
//! client, so a laptop runs the cluster's code with no port open.

use std::{
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
};

use tonic::{Status, body::Body, codegen::BoxFuture};
use tower::{Service, ServiceExt};

pub type HttpRequest = http::Request<Body>;
pub type HttpResponse = http::Response<Body>;
type Members = dyn Fn() -> Pin<Box<dyn Future<Output = Vec<Connection>> + Send>> + Send + Sync;

#[derive(Clone)]
pub struct Connection {
    call: Arc<dyn Fn(HttpRequest) -> BoxFuture<HttpResponse, Status> + Send + Sync>,
    members: Option<Arc<Members>>,
}

impl Connection {
    pub(crate) fn from_fn<F>(call: impl Fn(HttpRequest) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<HttpResponse, Status>> + Send + 'static,
    {
        Self { call: Arc::new(move |request| Box::pin(call(request))), members: None }
    }

    pub(crate) fn to_routes(routes: tonic::service::Routes) -> Self {
        Self::from_fn(move |request| {
            let response = routes.clone().oneshot(request);
            async { response.await.map_err(|never| match never {}) }
        })
    }

    /// Wraps this connection in a layer, which gets each request and the inner connection.
    #[must_use]
    pub(crate) fn behind<F>(self, layer: impl Fn(HttpRequest, Self) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<HttpResponse, Status>> + Send + 'static,
    {
        Self { members: self.members.clone(), ..Self::from_fn(move |request| layer(request, self.clone())) }
    }

    /// Marks this as a connection to several servers.
    #[must_use]
    pub(crate) fn with_members<F>(self, members: impl Fn() -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Vec<Self>> + Send + 'static,
    {
        Self { members: Some(Arc::new(move || Box::pin(members()))), ..self }
    }

    /// A connection to each server behind this one, for a call that they must all get. Never empty.
    pub async fn each(&self) -> Vec<Self> {
        let members = match &self.members {
            Some(members) => members().await,
            None => Vec::new(),
        };
        if members.is_empty() { vec![self.clone()] } else { members }
    }

    /// Returns an error only if the server did not answer. An error status from the server is a response.
    pub(crate) fn send(&self, request: HttpRequest) -> BoxFuture<HttpResponse, Status> {
        (self.call)(request)
    }
}

impl Service<HttpRequest> for Connection {
    type Response = HttpResponse;
    type Error = Status;
    type Future = BoxFuture<HttpResponse, Status>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Status>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: HttpRequest) -> Self::Future {
        self.send(request)
    }
}
