//! Both kinds of embedder, against a scripted server, and both vector stores.

mod local;
mod server;
mod stores;

use patchsleuth_testkit::scripted_model::{Cue, ScriptedModel};

/// The server, and its URL without a path.
fn serve(replies: &[(u16, &str)]) -> (String, ScriptedModel) {
    let server = ScriptedModel::start(replies.iter().map(|&(status, body)| Cue::http(status, body)));
    (server.url().trim_end_matches("/v1").into(), server)
}
