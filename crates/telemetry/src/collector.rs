//! The OTLP collector, over gRPC or HTTP.

use bytes::Bytes;
use opentelemetry_http::{HttpClient, HttpError};
use opentelemetry_otlp::{
    ExporterBuildError, MetricExporter, SpanExporter, WithExportConfig, WithHttpConfig, WithTonicConfig,
};
use tokio::runtime::Handle;
use tonic::transport::Channel;

pub enum Collector {
    Grpc(Channel),
    /// The address to which `/v1/traces` and `/v1/metrics` are added.
    Http(String, HttpSender),
}

impl Collector {
    pub fn over_http(url: &str) -> Result<Self, HttpError> {
        let client = patchsleuth_outbound::model_client(&url.parse()?).timeout(std::time::Duration::from_secs(10));
        Ok(Self::Http(url.trim_end_matches('/').into(), HttpSender(client.build()?, Handle::current())))
    }

    pub(crate) fn exporters(self) -> Result<(SpanExporter, MetricExporter), ExporterBuildError> {
        let (spans, metrics) = (SpanExporter::builder(), MetricExporter::builder());
        Ok(match self {
            Self::Grpc(channel) => (
                spans.with_tonic().with_channel(channel.clone()).build()?,
                metrics.with_tonic().with_channel(channel).build()?,
            ),
            Self::Http(url, sender) => (
                spans.with_http().with_http_client(sender.clone()).with_endpoint(format!("{url}/v1/traces")).build()?,
                metrics.with_http().with_http_client(sender).with_endpoint(format!("{url}/v1/metrics")).build()?,
            ),
        })
    }
}

/// Sends the exporters' HTTP requests on the server's runtime, because exporters run on their own threads.
#[derive(Debug, Clone)]
pub struct HttpSender(reqwest::Client, Handle);

#[async_trait::async_trait]
impl HttpClient for HttpSender {
    async fn send_bytes(&self, request: http::Request<Bytes>) -> Result<http::Response<Bytes>, HttpError> {
        let client = self.0.clone();
        let exchange = async move {
            let reply = client.execute(request.try_into()?).await?;
            Ok(http::Response::builder().status(reply.status()).body(reply.bytes().await?)?)
        };
        self.1.spawn(exchange).await?
    }
}
