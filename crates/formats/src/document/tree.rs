//! Parses one record into a [`Value`] of bounded size. A `Value` takes up to fifty times the memory of its JSON text.
//!
//! A part that is too large is replaced by a placeholder, which causes an error only if a reader asks for that part.

use std::collections::HashMap;

use patchsleuth_domain::Invalid;
use serde::de::IgnoredAny;
use serde_json::{Value, value::RawValue};

use super::bad_json;

/// The most values in one record. An object or list counts as `OBJECT` values, since it takes more memory.
const MAX_VALUES: usize = 500_000;
const OBJECT: usize = 4;
/// How deep to search for the part that is too large. Each level parses the text again.
const MAX_DEPTH: usize = 6;
const MARK: u64 = u64::MAX;

pub(crate) const TOO_LARGE: &str = "more than the limit of 500,000 values for one record";

pub(crate) fn is_too_large(value: &Value) -> bool {
    *value == MARK
}

pub(crate) fn tree(json: &str) -> Result<Value, Invalid> {
    within(json, &mut { MAX_VALUES }, 0).map_err(bad_json)
}

fn within(json: &str, room: &mut usize, depth: usize) -> serde_json::Result<Value> {
    let is_scalar = !json.trim_start().starts_with(['{', '[']);
    if is_scalar || depth == 0 && json.len() < MAX_VALUES {
        return serde_json::from_str(json);
    }
    // Brackets and commas inside strings are counted too, which only overestimates the size.
    let size: usize =
        json.bytes().map(|byte| if b"{[".contains(&byte) { OBJECT } else { usize::from(byte == b',') }).sum();
    if size <= *room {
        *room -= size;
        return serde_json::from_str(json);
    }
    if depth == MAX_DEPTH {
        return Ok(MARK.into());
    }
    let mut take = |count: usize| room.checked_sub(count * OBJECT).map(|left| *room = left).is_some();
    if json.trim_start().starts_with('[') {
        if !take(serde_json::from_str::<Vec<IgnoredAny>>(json)?.len()) {
            return Ok(MARK.into());
        }
        let items: Vec<&RawValue> = serde_json::from_str(json)?;
        return items.into_iter().map(|item| within(item.get(), room, depth + 1)).collect();
    }
    let mut members = Vec::from_iter(serde_json::from_str::<HashMap<String, &RawValue>>(json)?);
    if !take(members.len()) {
        return Ok(MARK.into());
    }
    members.sort_by(|(a_key, a), (b_key, b)| (a.get().len(), a_key).cmp(&(b.get().len(), b_key)));
    members.into_iter().map(|(key, member)| Ok((key, within(member.get(), room, depth + 1)?))).collect()
}
