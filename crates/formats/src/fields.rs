//! Access to a record's fields by dotted path. A missing or null field is empty; one of the wrong type is an error.

use jiff::{Timestamp, civil::DateTime, tz::TimeZone};
use patchsleuth_domain::{Day, Invalid};
use serde_json::Value;

use crate::document::{TOO_LARGE, is_too_large};

pub(crate) trait Fields {
    fn at(&self, path: &str) -> Result<&Value, Invalid>;

    /// Returns the field's text, trimmed.
    fn text(&self, path: &str) -> Result<&str, Invalid> {
        match self.at(path)? {
            Value::Null => Ok(""),
            Value::String(text) => Ok(text.trim()),
            other => Err(mistyped(path, "text", other)),
        }
    }

    /// Returns the field's text, or `None` if it is empty.
    fn given(&self, path: &str) -> Result<Option<String>, Invalid> {
        Ok(Some(self.text(path)?).filter(|text| !text.is_empty()).map(str::to_owned))
    }

    fn list(&self, path: &str) -> Result<&[Value], Invalid> {
        match self.at(path)? {
            Value::Null => Ok(&[]),
            Value::Array(items) => Ok(items),
            other => Err(mistyped(path, "a list", other)),
        }
    }

    fn texts(&self, path: &str) -> Result<Vec<String>, Invalid> {
        let text =
            |item: &Value| Ok(item.as_str().ok_or_else(|| mistyped(path, "a list of text", item))?.trim().into());
        self.list(path)?.iter().map(text).collect()
    }

    /// Returns one field of each item in a list, skipping the items that lack it.
    fn each(&self, path: &str, field: &str) -> Result<Vec<String>, Invalid> {
        self.list(path)?.iter().filter_map(|item| item.given(field).transpose()).collect()
    }

    /// Returns a timestamp, or `None` if it is missing or unreadable. A time without an offset is read as UTC.
    fn time(&self, path: &str) -> Option<Timestamp> {
        let text = self.text(path).ok()?;
        let in_utc = || Some(text.parse::<DateTime>().ok()?.to_zoned_datetime(TimeZone::UTC).ok()?.timestamp());
        text.parse().ok().or_else(in_utc).filter(|time| *time > Timestamp::UNIX_EPOCH)
    }

    fn day(&self, path: &str) -> Result<Option<Day>, Invalid> {
        let day = self.given(path)?.map(|text| text.parse::<Day>()).transpose();
        // Go writes a time that was never set as the year 1.
        Ok(day.map_err(|error| Invalid(format!("{path}: {error}")))?.filter(|day| day.year() > 1970))
    }
}

impl Fields for Value {
    fn at(&self, path: &str) -> Result<&Value, Invalid> {
        path.split('.').try_fold(self, |parent, key| match parent {
            Value::Null | Value::Object(_) => Ok(&parent[key]),
            other => Err(Invalid(format!("expected an object with {key:?}, and found {}", kind(other)))),
        })
    }
}

/// Iterates over a list's items or an object's members. Any other value yields nothing.
pub(crate) fn within(value: &Value) -> impl Iterator<Item = &Value> + Clone {
    let members = Vec::from_iter(value.as_object().into_iter().flat_map(|members| members.values()));
    value.as_array().into_iter().flatten().chain(members)
}

fn mistyped(path: &str, expected: &str, found: &Value) -> Invalid {
    Invalid(format!("{path:?} should be {expected}, and holds {}", kind(found)))
}

fn kind(value: &Value) -> &'static str {
    match value {
        _ if is_too_large(value) => TOO_LARGE,
        Value::Null => "null",
        Value::Bool(_) => "true or false",
        Value::Number(_) => "a number",
        Value::String(_) => "text",
        Value::Array(_) => "a list",
        Value::Object(_) => "an object",
    }
}
