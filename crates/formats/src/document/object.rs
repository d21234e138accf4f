//! A JSON object whose members are parsed only when asked for, and whose lists are parsed an item at a time.

use std::collections::HashMap;

use patchsleuth_domain::Invalid;
use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use super::{
    json_error::{TOO_DEEP, bad_json},
    tree,
};

/// Each level is an object and the list that holds it, so this is JSON's usual limit of 128.
const MAX_DEPTH: usize = 64;

#[derive(Default)]
pub(crate) struct Object<'a> {
    members: HashMap<String, &'a RawValue>,
    depth: usize,
}

impl<'a> Object<'a> {
    /// Parses the top level of an object. JSON `null` gives an empty object.
    pub fn parse(raw: &'a RawValue) -> Result<Self, Invalid> {
        let members: Option<_> = parse(raw).map_err(|_| Invalid("expected an object".into()))?;
        Ok(Self { members: members.unwrap_or_default(), depth: 0 })
    }

    pub fn has(&self, key: &str) -> bool {
        self.members.contains_key(key)
    }

    /// Whether it has no members but these.
    pub fn has_only(&self, keys: &[&str]) -> bool {
        self.members.keys().all(|key| keys.contains(&key.as_str()))
    }

    pub fn raw(&self, key: &str) -> Option<&'a RawValue> {
        self.members.get(key).copied().filter(|raw| raw.get() != "null")
    }

    /// Parses one member. A missing member is `null`.
    pub fn member(&self, key: &str) -> Result<Value, Invalid> {
        self.raw(key).map_or(Ok(Value::Null), |raw| tree(raw.get()))
    }

    /// Parses only these members, and returns them as an object.
    pub fn pick(&self, keys: &[&str]) -> Result<Value, Invalid> {
        keys.iter().filter(|key| self.has(key)).map(|key| Ok((*key, self.member(key)?))).collect()
    }

    /// Returns a nested object. A missing member gives an empty object.
    pub fn object(&self, key: &str) -> Result<Self, Invalid> {
        self.raw(key).map_or(Ok(Self::default()), |raw| self.child(key, raw))
    }

    pub fn for_each(&self, key: &str, mut visit: impl FnMut(&Value) -> Result<(), Invalid>) -> Result<(), Invalid> {
        self.items(key)?.into_iter().try_for_each(|item| visit(&tree(item.get())?))
    }

    /// Like [`for_each`](Self::for_each), for a list whose items may be too large to parse whole.
    pub fn for_each_object(
        &self,
        key: &str,
        mut visit: impl FnMut(&Self) -> Result<(), Invalid>,
    ) -> Result<(), Invalid> {
        self.items(key)?.into_iter().try_for_each(|item| visit(&self.child(key, item)?))
    }

    fn items(&self, key: &str) -> Result<Vec<&'a RawValue>, Invalid> {
        self.raw(key).map_or(Ok(Vec::new()), parse).map_err(|_| Invalid(format!("{key:?} should be a list")))
    }

    fn child(&self, key: &str, raw: &'a RawValue) -> Result<Self, Invalid> {
        if self.depth == MAX_DEPTH {
            return Err(Invalid(TOO_DEEP.into()));
        }
        let child = Self::parse(raw).map_err(|error| Invalid(format!("{error} in {key:?}")))?;
        Ok(Self { depth: self.depth + 1, ..child })
    }
}

pub(crate) fn parse<'a, T: Deserialize<'a>>(raw: &'a RawValue) -> Result<T, Invalid> {
    serde_json::from_str(raw.get()).map_err(bad_json)
}
