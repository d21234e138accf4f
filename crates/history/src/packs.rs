//! Reads objects from packs, quickly when they are read in history order.
//!
//! gix parses the entries. The delta chains are followed here, because gix keeps only the last link of a chain and
//! copies it out, while a walk through history wants every link, shared.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use gix::{
    ObjectId,
    odb::pack::{
        Bundle,
        data::{Entry, entry::Header},
    },
};
use libdeflater::Decompressor;

use crate::{
    Unreadable,
    cache::Cache,
    delta,
    object::{MAX_OBJECT, Object, Place},
    pack_index::Finder,
};

/// The shared cache lives as long as the repository is open, and a walk's own only during the walk.
const SHARED_CACHE_BYTES: usize = 32 << 20;
const WALK_CACHE_BYTES: usize = 64 << 20;
/// Git's own limit is 4,095, so a longer delta chain is treated as a cycle.
const MAX_CHAIN: usize = 10_000;

/// A random-access read caches only one in this many objects of a delta chain. The next read of that chain still starts
/// nearby, and the cache fits several times as many chains.
const SCATTERED_STRIDE: usize = 8;

/// The packs of one repository, with a cache of unpacked objects that its readers share.
#[derive(Clone)]
pub struct OpenPacks {
    bundles: Arc<[Bundle]>,
    cache: Arc<Mutex<Cache<Place>>>,
}

impl OpenPacks {
    pub fn new(bundles: Arc<[Bundle]>) -> Self {
        Self::with_cache(bundles, SHARED_CACHE_BYTES)
    }

    fn with_cache(bundles: Arc<[Bundle]>, bytes: usize) -> Self {
        Self { bundles, cache: Arc::new(Mutex::new(Cache::new(bytes))) }
    }

    fn cache(&self) -> MutexGuard<'_, Cache<Place>> {
        self.cache.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A pack reader for one thread.
pub struct Packs {
    open: OpenPacks,
    finders: Vec<Finder>,
    inflater: Decompressor,
    stride: usize,
    /// The buffer of an intermediate object that was not cached, reused for the next one.
    spare: Vec<u8>,
}

impl Packs {
    pub fn new(open: OpenPacks) -> Self {
        let finders = open.bundles.iter().map(|_| Finder::default()).collect();
        Self { open, finders, inflater: Decompressor::new(), stride: SCATTERED_STRIDE, spare: Vec::new() }
    }

    /// Gives this reader its own cache. A history walk needs every object of a chain, and would evict everything else
    /// from the shared one.
    pub fn for_walking(self) -> Self {
        Self { open: OpenPacks::with_cache(self.open.bundles, WALK_CACHE_BYTES), stride: 1, ..self }
    }

    pub fn place(&mut self, id: &gix::oid) -> Option<Place> {
        (0..).zip(self.open.bundles.iter().zip(&mut self.finders)).find_map(
            |(number, (Bundle { index, .. }, finder))| {
                let at = finder.find(id.as_bytes(), index.num_objects(), |at| index.oid_at_index(at).as_bytes())?;
                Some((number, index.pack_offset_at_index(at)))
            },
        )
    }

    /// Caches the object, so that deltas based on it are quick to apply.
    pub fn remember(&self, object: &Object) {
        if let Some(place) = object.place {
            self.open.cache().put(place, object.clone());
        }
    }

    /// Reads an object. Returns `None` if it is in no pack or its entry is damaged.
    pub fn read(&mut self, id: ObjectId, limit: usize) -> Option<Result<Object, Unreadable>> {
        let too_large = Some(Err(Unreadable::TooLarge(id)));
        let mut place = self.place(&id)?;
        let mut chain: Vec<(Place, Vec<u8>)> = Vec::new();
        let mut held = 0;
        let mut object = loop {
            if let Some(object) = self.open.cache().get(place) {
                break object;
            }
            let entry = self.open.bundles[place.0 as usize].pack.entry(place.1).ok()?;
            let limit = if chain.is_empty() { limit } else { MAX_OBJECT };
            let size = usize::try_from(entry.decompressed_size).ok()?;
            let base = match entry.header {
                Header::OfsDelta { base_distance } => (place.0, entry.checked_base_pack_offset(base_distance)?),
                Header::RefDelta { base_id } => self.place(&base_id)?,
                _ if size > limit => return too_large,
                whole => {
                    let bytes = Arc::new(self.inflated(place, &entry)?);
                    let object = Object { kind: whole.as_kind()?, bytes, place: Some(place) };
                    self.remember(&object);
                    break object;
                }
            };
            held = size.saturating_add(held);
            if held > MAX_OBJECT || chain.len() == MAX_CHAIN {
                return too_large;
            }
            let delta = self.inflated(place, &entry)?;
            if delta::result_size(&delta)? > limit {
                return too_large;
            }
            chain.push((place, delta));
            place = base;
        };
        for (links_left, (place, delta)) in chain.into_iter().enumerate().rev() {
            // Count from the requested object, so that it is cached along with its base, which is the likeliest next
            // read.
            let is_kept = links_left < 2 || links_left % self.stride == 0;
            let mut bytes = if is_kept { Vec::new() } else { std::mem::take(&mut self.spare) };
            delta::apply(&object.bytes, &delta, &mut bytes)?;
            if let Ok(unshared) = Arc::try_unwrap(std::mem::replace(&mut object.bytes, Arc::new(bytes))) {
                self.spare = unshared;
            }
            object.place = Some(place);
            if is_kept {
                self.remember(&object);
            }
        }
        Some(Ok(object))
    }

    fn inflated(&mut self, place: Place, entry: &Entry) -> Option<Vec<u8>> {
        let pack = &self.open.bundles[place.0 as usize].pack;
        // An entry has no compressed length, so the decompressor finds the end of the stream.
        let rest = pack.entry_slice(entry.data_offset..pack.pack_end() as u64)?;
        let mut bytes = vec![0; entry.decompressed_size as usize];
        (self.inflater.zlib_decompress(rest, &mut bytes).ok()? == bytes.len()).then_some(bytes)
    }
}
