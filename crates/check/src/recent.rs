//! A least-recently-used cache that threads can share.

use std::{
    hash::Hash,
    num::NonZeroUsize,
    sync::{Arc, Mutex, PoisonError},
};

use lru::LruCache;

/// Keeps the `N` values that were used last.
pub struct Recent<K, V, const N: usize>(Mutex<LruCache<K, Arc<V>>>);

impl<K: Hash + Eq, V, const N: usize> Default for Recent<K, V, N> {
    fn default() -> Self {
        let mut values = LruCache::unbounded();
        values.resize(NonZeroUsize::new(N).unwrap_or(NonZeroUsize::MIN));
        Self(Mutex::new(values))
    }
}

impl<K: Hash + Eq, V, const N: usize> Recent<K, V, N> {
    /// `make` runs outside the lock, so two threads may both make a value.
    pub fn get_or(&self, key: K, make: impl FnOnce() -> V) -> Arc<V> {
        let values = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let known = values().get(&key).cloned();
        known.unwrap_or_else(|| {
            let made = Arc::new(make());
            values().put(key, made.clone());
            made
        })
    }
}
