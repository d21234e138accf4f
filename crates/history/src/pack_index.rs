//! Finds an object in a pack's index. Hashes are spread evenly, so interpolation lands on one in three or four probes,
//! where bisection takes some fifteen, most of them cache misses.

use std::cmp::Ordering;

/// After this many probes the search bisects, so that hashes chosen to be uneven cannot make it slow.
const GUESSES: u32 = 8;
/// How many consecutive hashes share one recorded drift.
const STRETCH: u32 = 256;

/// Records the drift of each stretch of a pack index: how far its hashes are from where a uniform distribution would
/// put them. The first probe then nearly always hits the right memory page.
#[derive(Default)]
pub struct Finder {
    drifts: Vec<i16>,
}

impl Finder {
    /// The position of `id` among `count` sorted hashes.
    pub fn find<'a>(&mut self, id: &[u8], count: u32, hash_at: impl Fn(u32) -> &'a [u8]) -> Option<u32> {
        self.drifts.resize((count / STRETCH) as usize + 1, 0);
        let even = ((start(id) * u64::from(count)) >> 32) as u32;
        let drift = &mut self.drifts[(even / STRETCH) as usize];
        let first = even.saturating_add_signed((*drift).into()).min(count.checked_sub(1)?);
        let found = search(id, count, first, hash_at)?;
        *drift = (i64::from(found) - i64::from(even)).try_into().unwrap_or(0);
        Some(found)
    }
}

fn start(hash: &[u8]) -> u64 {
    hash.first_chunk().map_or(0, |&bytes| u64::from(u32::from_be_bytes(bytes)))
}

fn search<'a>(id: &[u8], count: u32, first: u32, hash_at: impl Fn(u32) -> &'a [u8]) -> Option<u32> {
    let (mut low, mut high, wanted) = (0, count, start(id));
    let (mut least, mut most, mut probes) = (0, u64::from(u32::MAX), 0);
    while low < high {
        let span = u64::from(high - low);
        let at = match probes {
            0 => first,
            1..GUESSES => low + ((wanted - least) * span / (most - least + 1)) as u32,
            _ => low + (span / 2) as u32,
        };
        let hash = hash_at(at);
        match start(hash).cmp(&wanted).then_with(|| hash.cmp(id)) {
            Ordering::Equal => return Some(at),
            Ordering::Less => (low, least) = (at + 1, start(hash)),
            Ordering::Greater => (high, most) = (at, start(hash)),
        }
        probes += 1;
    }
    None
}

#[cfg(test)]
mod tests {
    #[test]
    fn agrees_with_bisection_on_even_and_uneven_hashes() {
        let mut random = fastrand::Rng::with_seed(2);
        for highest_byte in [1, 7, 255].into_iter().cycle().take(60) {
            let mut hashes: Vec<[u8; 6]> = vec![[0; 6]; random.usize(1..400)];
            hashes.as_flattened_mut().fill_with(|| random.u8(..=highest_byte));
            hashes.sort_unstable();
            hashes.dedup();
            let stored: Vec<_> = hashes.iter().copied().filter(|_| random.bool()).collect();
            let mut finder = super::Finder::default();
            for id in &hashes {
                let found = finder.find(id, stored.len() as u32, |at| &stored[at as usize]);
                assert_eq!(found.map(|at| at as usize), stored.binary_search(id).ok());
            }
        }
    }
}
