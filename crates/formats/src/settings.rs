//! The small files that an operator writes: settings, tokens, keys and the mapping file.

use std::borrow::Cow;

use patchsleuth_domain::Invalid;

use crate::document::{EMPTY, decode};

/// Like [`decode`], but the file may be empty, because emptying a tokens file must revoke every token.
pub fn decode_settings(bytes: &[u8], limit: usize) -> Result<Cow<'_, str>, Invalid> {
    decode(bytes, limit).or_else(|invalid| if invalid.0 == EMPTY { Ok("".into()) } else { Err(invalid) })
}

/// The error names the line but quotes no value, which may be a secret.
pub fn parse_toml<T: serde::de::DeserializeOwned>(text: &str) -> Result<T, Invalid> {
    toml::from_str(text).map_err(|error| {
        let before = text.as_bytes().get(..error.span().map_or(0, |span| span.start)).unwrap_or_default();
        let cause = match error.message().rsplit_once(", expected ") {
            Some((found, expected)) if found.starts_with("invalid type") => format!("expected {expected}"),
            _ => error.message().replace('\n', "; "),
        };
        Invalid(format!("line {}: {cause}", before.split(|byte| *byte == b'\n').count()))
    })
}
