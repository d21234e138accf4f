//! Both kinds of embedder, against a scripted server.

mod local;
mod server;

use patchsleuth_scripted_model::{Cue, ScriptedModel};

/// The server, and its URL without a path.
fn serve(replies: &[(u16, &str)]) -> (String, ScriptedModel) {
    let server = ScriptedModel::start(replies.iter().map(|&(status, body)| Cue::http(status, body)));
    (server.url().trim_end_matches("/v1").into(), server)
}
