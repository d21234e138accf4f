//! Reads objects from packs, quickly when they are read in history order.
//!
//! gix parses the entries. The delta chains are followed here, because gix keeps only the last link of a chain and
//! copies it out, while a walk through history wants every link, shared.

use std::sync::Arc;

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
    objects::{MAX_OBJECT, Object},
    pack_index::Finder,
};

const CACHE_BYTES: usize = 64 << 20;
/// Git's own limit is 4,095. A longer chain is a cycle, or close enough.
const MAX_CHAIN: usize = 10_000;

/// A pack's number and an offset in it.
pub type Place = (u32, u64);

pub struct Packs {
    bundles: Arc<[Bundle]>,
    finders: Vec<Finder>,
    inflater: Decompressor,
    cache: Cache<Place>,
}

impl Packs {
    pub fn new(bundles: Arc<[Bundle]>) -> Self {
        let finders = bundles.iter().map(|_| Finder::default()).collect();
        Self { bundles, finders, inflater: Decompressor::new(), cache: Cache::new(CACHE_BYTES) }
    }

    pub fn place(&mut self, id: &gix::oid) -> Option<Place> {
        (0..).zip(self.bundles.iter().zip(&mut self.finders)).find_map(|(number, (Bundle { index, .. }, finder))| {
            let at = finder.find(id.as_bytes(), index.num_objects(), |at| index.oid_at_index(at).as_bytes())?;
            Some((number, index.pack_offset_at_index(at)))
        })
    }

    /// Has the object ready as the base of a delta.
    pub fn remember(&mut self, object: &Object) {
        if let Some(place) = object.place {
            self.cache.put(place, object.clone());
        }
    }

    /// `None` if the packs cannot give the object.
    pub fn read(&mut self, id: ObjectId, limit: usize) -> Option<Result<Object, Unreadable>> {
        let too_large = Some(Err(Unreadable::TooLarge(id)));
        let mut place = self.place(&id)?;
        let mut chain: Vec<(Place, Vec<u8>)> = Vec::new();
        let mut held = 0;
        let mut object = loop {
            if let Some(object) = self.cache.get(place) {
                break object;
            }
            let entry = self.bundles[place.0 as usize].pack.entry(place.1).ok()?;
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
        for (place, delta) in chain.into_iter().rev() {
            object = Object { bytes: Arc::new(delta::apply(&object.bytes, &delta)?), place: Some(place), ..object };
            self.remember(&object);
        }
        Some(Ok(object))
    }

    fn inflated(&mut self, place: Place, entry: &Entry) -> Option<Vec<u8>> {
        let pack = &self.bundles[place.0 as usize].pack;
        // An entry does not say where it ends; its stream does.
        let rest = pack.entry_slice(entry.data_offset..pack.pack_end() as u64)?;
        let mut bytes = vec![0; entry.decompressed_size as usize];
        (self.inflater.zlib_decompress(rest, &mut bytes).ok()? == bytes.len()).then_some(bytes)
    }
}
