//! The order in which a reader walks the history, and the objects that it caches on the way.

use gix::ObjectId;

use crate::cache::Cache;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    NewestFirst,
    OldestFirst,
}

pub(crate) struct Walk {
    pub direction: Direction,
    pub held: Cache<ObjectId>,
}
