//! A git object read from the repository, and the errors of reading one.

use std::sync::Arc;

use gix::{ObjectId, objs::Kind};

/// The size limit for commits, trees and delta bases.
pub(crate) const MAX_OBJECT: usize = 64 << 20;

pub type Bytes = Arc<Vec<u8>>;

/// A pack's number and an offset in it.
pub type Place = (u32, u64);

#[derive(Clone)]
pub(crate) struct Object {
    pub kind: Kind,
    pub bytes: Bytes,
    pub place: Option<Place>,
}

impl Object {
    pub fn checked(self, kind: Kind, id: ObjectId, limit: usize) -> Result<Bytes, Unreadable> {
        match self {
            _ if self.kind != kind => Err(Unreadable::Missing(id)),
            _ if self.bytes.len() > limit => Err(Unreadable::TooLarge(id)),
            object => Ok(object.bytes),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Unreadable {
    #[error("the object {0} is missing or damaged")]
    Missing(ObjectId),
    #[error("the object {0} is too large to read")]
    TooLarge(ObjectId),
}
