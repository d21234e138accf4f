//! Reading commit after commit. The version of a file or folder that one commit leaves is the one that the next change
//! to it starts from, however many commits later that is, so it is held until then and unpacked only once.

use gix::{ObjectId, objs::Kind};
use patchsleuth_domain::CommitId;

use crate::{
    Bytes, Objects, Unreadable,
    cache::Cache,
    direction::{Direction, Walk},
    object_id,
};

impl Objects {
    /// The way in which deltas follow their bases, judged by pairs of an older and a newer commit. A repack stores
    /// the newest objects first and whole; an import stores each as it comes.
    pub fn cheaper_direction(&mut self, pairs: impl Iterator<Item = [CommitId; 2]>) -> Direction {
        let vote = |pair: [CommitId; 2]| match pair.map(|commit| self.packs.place(&object_id(commit))) {
            [Some(older), Some(newer)] if older.0 == newer.0 => newer.1.cmp(&older.1) as i32,
            _ => 0,
        };
        if pairs.map(vote).sum::<i32>() > 0 { Direction::OldestFirst } else { Direction::NewestFirst }
    }

    /// Prepares to diff many commits in this order, holding up to `bytes` between them. It changes only the speed.
    pub fn walking(self, direction: Direction, bytes: usize) -> Self {
        Self { walk: Some(Walk { direction, held: Cache::new(bytes) }), packs: self.packs.for_walking(), ..self }
    }

    /// The old and the new version of a file or folder. One that is not there is empty.
    pub(crate) fn versions(
        &mut self,
        kind: Kind,
        [old, new]: [Option<ObjectId>; 2],
        limit: usize,
    ) -> [Result<Bytes, Unreadable>; 2] {
        // The version that is left behind comes first, as it is the likely base of the other.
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
