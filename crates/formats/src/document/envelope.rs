//! Unwraps a document from a GitHub API response, an in-toto statement, a DSSE envelope or a sigstore bundle.
//!
//! No signature is checked.

use base64::{Engine, engine::general_purpose::STANDARD_NO_PAD};
use patchsleuth_domain::{Invalid, decode_text};

use super::{Object, parse};

pub(super) fn content(envelope: &Object) -> Result<String, Invalid> {
    if let Some(payload) = envelope.raw("payload") {
        // DSSE allows standard and URL-safe base64, with or without padding.
        let mut letters = parse::<String>(payload)?.into_bytes();
        letters.retain(|letter| !letter.is_ascii_whitespace() && *letter != b'=');
        for letter in &mut letters {
            *letter = match *letter {
                b'-' => b'+',
                b'_' => b'/',
                other => other,
            };
        }
        let bytes =
            STANDARD_NO_PAD.decode(letters).map_err(|error| Invalid(format!("its payload is not base64: {error}")))?;
        return Ok(decode_text(&bytes).into_owned());
    }
    let inner = ["sbom", "dsseEnvelope", "predicate"].into_iter().find_map(|key| envelope.raw(key));
    let mut inner = inner.ok_or_else(|| Invalid("nothing is inside it".into()))?;
    // cosign puts a file of its `custom` type under `Data`, and a scanner's report under `scanner.result`.
    if let Ok(predicate) = Object::parse(inner) {
        let report = predicate.object("scanner").ok().and_then(|scanner| scanner.raw("result"));
        inner = predicate.raw("Data").or(report).unwrap_or(inner);
    }
    if inner.get().starts_with('"') { parse(inner) } else { Ok(inner.get().into()) }
}
