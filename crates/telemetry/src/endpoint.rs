//! The plain HTTP port for Prometheus and for Kubernetes, whose gRPC probes cannot speak TLS.

use std::{convert::Infallible, time::Duration};

use bytes::Bytes;
use http::{Response, StatusCode, header::CONTENT_TYPE};
use http_body_util::Full;
use hyper::{server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;

use crate::Telemetry;

const CONNECTION_TIMEOUT: Duration = Duration::from_secs(10);

impl Telemetry {
    /// Serves `/metrics`, `/healthz` and `/readyz` for as long as the process lives.
    pub async fn serve(self, listener: TcpListener, is_ready: impl Fn() -> bool + Clone + Send + 'static) {
        loop {
            let Ok((socket, _)) = listener.accept().await else {
                // Out of file descriptors, most likely.
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            };
            let (exposition, is_ready) = (self.exposition.clone(), is_ready.clone());
            let answer = service_fn(move |request| {
                let (status, text) = match request.uri().path() {
                    "/metrics" => (StatusCode::OK, exposition.text()),
                    "/readyz" if !is_ready() => (StatusCode::SERVICE_UNAVAILABLE, "draining\n".into()),
                    "/readyz" | "/healthz" => (StatusCode::OK, "ok\n".into()),
                    _ => (StatusCode::NOT_FOUND, "try /metrics, /healthz or /readyz\n".into()),
                };
                let mut response = Response::new(Full::new(Bytes::from(text)));
                *response.status_mut() = status;
                let kind = http::HeaderValue::from_static("text/plain; version=0.0.4; charset=utf-8");
                response.headers_mut().insert(CONTENT_TYPE, kind);
                std::future::ready(Ok::<_, Infallible>(response))
            });
            let connection = http1::Builder::new().keep_alive(false).serve_connection(TokioIo::new(socket), answer);
            tokio::spawn(tokio::time::timeout(CONNECTION_TIMEOUT, connection));
        }
    }
}
