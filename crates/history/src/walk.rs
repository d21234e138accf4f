//! Speeds up diffing many commits in order. The version of a file or folder that one commit produces is the input of
//! the next commit that changes it, however much later, so it is cached until then and unpacked only once.

use gix::{ObjectId, objs::Kind};
use patchsleuth_domain::CommitId;

use crate::{
    Bytes, Objects, Unreadable,
    cache::Cache,
    direction::{Direction, Walk},
    objects::object_id,
};

impl Objects {
    /// Returns the direction in which delta bases come before their deltas, estimated from pairs of an older and a
    /// newer commit. A repack stores the newest objects first and in full, while an import stores the oldest first.
    pub fn cheaper_direction(&mut self, pairs: impl Iterator<Item = [CommitId; 2]>) -> Direction {
        let vote = |pair: [CommitId; 2]| match pair.map(|commit| self.packs.place(&object_id(commit))) {
            [Some(older), Some(newer)] if older.0 == newer.0 => newer.1.cmp(&older.1) as i32,
            _ => 0,
        };
        if pairs.map(vote).sum::<i32>() > 0 { Direction::OldestFirst } else { Direction::NewestFirst }
    }

    /// Prepares to diff many commits in this direction, with a cache of up to `bytes`. It affects only speed.
    pub fn walking(self, direction: Direction, bytes: usize) -> Self {
        Self { walk: Some(Walk { direction, held: Cache::new(bytes) }), packs: self.packs.for_walking(), ..self }
    }

    /// Reads the old and the new version of a file or folder. A version that does not exist is empty.
    pub(crate) fn versions(
        &mut self,
        kind: Kind,
        [old, new]: [Option<ObjectId>; 2],
        limit: usize,
    ) -> [Result<Bytes, Unreadable>; 2] {
        // Read the version that the walk is leaving first, because it is the likely delta base of the other.
        if self.walk.as_ref().is_some_and(|walk| walk.direction == Direction::OldestFirst) {
            [self.left_behind(kind, old, limit), self.ahead(kind, new, limit)]
        } else {
            let new = self.left_behind(kind, new, limit);
            [self.ahead(kind, old, limit), new]
        }
    }

    fn left_behind(&mut self, kind: Kind, id: Option<ObjectId>, limit: usize) -> Result<Bytes, Unreadable> {
        let Some(id) = id else { return Ok(Bytes::default()) };
        let Some(object) = self.walk.as_mut().and_then(|walk| walk.held.take(&id)) else {
            return self.read_as(kind, id, limit);
        };
        self.packs.remember(&object);
        object.checked(kind, id, limit)
    }

    fn ahead(&mut self, kind: Kind, id: Option<ObjectId>, limit: usize) -> Result<Bytes, Unreadable> {
        let Some(id) = id else { return Ok(Bytes::default()) };
        let object = self.read(id, limit)?;
        if let Some(walk) = &mut self.walk {
            walk.held.put(id, object.clone());
        }
        object.checked(kind, id, limit)
    }
}
