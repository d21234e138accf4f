//! An approximate LRU cache in two halves. When the recent half is full, the older half is dropped.

use std::hash::Hash;

use foldhash::HashMap;

use crate::object::Object;

/// The bytes that an entry costs in addition to its content.
const OVERHEAD: usize = 128;

pub struct Cache<K> {
    recent: HashMap<K, Object>,
    older: HashMap<K, Object>,
    recent_bytes: usize,
    half_bytes: usize,
}

impl<K: Hash + Eq> Cache<K> {
    pub fn new(bytes: usize) -> Self {
        Self { recent: HashMap::default(), older: HashMap::default(), recent_bytes: 0, half_bytes: bytes / 2 }
    }

    pub fn get(&mut self, key: K) -> Option<Object> {
        if let Some(object) = self.recent.get(&key) {
            return Some(object.clone());
        }
        let object = self.older.remove(&key)?;
        self.put(key, object.clone());
        Some(object)
    }

    pub fn take(&mut self, key: &K) -> Option<Object> {
        let recent = self.recent.remove(key).inspect(|object| self.recent_bytes -= cost(object));
        recent.or_else(|| self.older.remove(key))
    }

    pub fn put(&mut self, key: K, object: Object) {
        if self.recent_bytes > self.half_bytes {
            std::mem::swap(&mut self.recent, &mut self.older);
            self.recent.clear();
            self.recent_bytes = 0;
        }
        self.recent_bytes += cost(&object);
        self.recent_bytes -= self.recent.insert(key, object).as_ref().map_or(0, cost);
    }
}

fn cost(object: &Object) -> usize {
    object.bytes.len() + OVERHEAD
}
