//! Fully buffered requests and responses, so that a request can be retried and a response cached.

use bytes::Bytes;
use http::HeaderMap;
use http_body::Frame;
use http_body_util::{BodyExt, Full, StreamBody};
use tonic::{Code, Status, body::Body};

use crate::{Caller, Connection, HttpRequest, HttpResponse, Method, RequestSubject, code_in};

/// gRPC puts a flag and a length before a message.
const PREFIX: usize = 5;

pub struct BufferedRequest {
    head: http::request::Parts,
    pub body: Bytes,
}

impl BufferedRequest {
    pub async fn read(request: HttpRequest) -> Result<Self, Status> {
        let (head, body) = request.into_parts();
        Ok(Self { head, body: body.collect().await?.to_bytes() })
    }

    pub fn caller(&self) -> Caller {
        self.head.extensions.get().cloned().unwrap_or_default()
    }

    pub fn subject(&self) -> Option<RequestSubject> {
        Method::at(self.head.uri.path())?.subject(self.body.get(PREFIX..)?)
    }

    /// Sends the request. A unary response is read to its end, so that a server that dies halfway counts as not
    /// answering.
    pub async fn send(&self, to: &Connection) -> Result<HttpResponse, Status> {
        if Method::is_stream(self.head.uri.path()) {
            return to.send(self.request()).await;
        }
        Ok(self.exchange(to).await?.into_response())
    }

    pub async fn exchange(&self, to: &Connection) -> Result<BufferedResponse, Status> {
        let (head, body) = to.send(self.request()).await?.into_parts();
        let body = body.collect().await?;
        Ok(BufferedResponse { headers: head.headers, trailers: body.trailers().cloned(), body: body.to_bytes() })
    }

    fn request(&self) -> HttpRequest {
        HttpRequest::from_parts(self.head.clone(), Body::new(Full::new(self.body.clone())))
    }
}

pub struct BufferedResponse {
    headers: HeaderMap,
    body: Bytes,
    trailers: Option<HeaderMap>,
}

impl BufferedResponse {
    /// `None` unless the bytes are one whole message.
    pub fn success(body: Bytes) -> Option<Self> {
        let length = u32::from_be_bytes(body.get(1..PREFIX)?.try_into().ok()?);
        let mut trailers = HeaderMap::new();
        Status::ok("").add_header(&mut trailers).ok()?;
        (length as usize == body.len() - PREFIX).then(|| Self {
            headers: HeaderMap::new(),
            body,
            trailers: Some(trailers),
        })
    }

    pub fn body_if_success(&self) -> Option<Bytes> {
        (code_in(self.trailers.as_ref()?)? == Code::Ok).then(|| self.body.clone())
    }

    pub fn into_response(self) -> HttpResponse {
        let frames = [Frame::data(self.body)].into_iter().chain(self.trailers.map(Frame::trailers));
        let mut response =
            HttpResponse::new(Body::new(StreamBody::new(futures::stream::iter(frames.map(Ok::<_, Status>)))));
        *response.headers_mut() = self.headers;
        response
    }
}
