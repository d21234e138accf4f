//! Gives each request its [`Caller`], and ends the call if its token is revoked.

use tonic::Status;

use super::{ending::ending, observe::name_caller};
use crate::{Caller, Connection, HttpRequest, Tokens};

/// With tokens, the caller headers of a request are ignored.
pub fn authenticate(next: Connection, tokens: Option<Tokens>) -> Connection {
    next.behind(move |mut request: HttpRequest, next| {
        let known = match &tokens {
            Some(tokens) => tokens.authenticate(request.headers()).map(|(caller, revoked)| (caller, Some(revoked))),
            None => Ok((Caller::from_headers(request.headers()), None)),
        };
        async move {
            let (caller, revoked) = known?;
            request.headers_mut().remove(http::header::AUTHORIZATION);
            name_caller(&request, &caller);
            request.extensions_mut().insert(caller);
            let Some(revoked) = revoked else { return next.send(request).await };
            let refusal = || Status::unauthenticated("this token has been revoked");
            let response = revoked.run_until_cancelled(next.send(request)).await.ok_or_else(refusal)??;
            Ok(response.map(|body| ending(body, revoked.cancelled_owned(), refusal)))
        }
    })
}
