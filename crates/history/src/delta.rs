//! Applies the deltas of git's pack format. Every offset comes from an untrusted file and is checked.

/// The size of the object that the delta builds.
pub fn result_size(mut delta: &[u8]) -> Option<usize> {
    size(&mut delta)?;
    size(&mut delta)
}

/// Applies the delta to `base`, overwriting `result`. Returns `None` if the delta is malformed.
pub fn apply(base: &[u8], mut delta: &[u8], result: &mut Vec<u8>) -> Option<()> {
    let (base_size, result_size) = (size(&mut delta)?, size(&mut delta)?);
    if base_size != base.len() {
        return None;
    }
    result.clear();
    result.reserve_exact(result_size);
    while let Some(&command) = delta.split_off_first() {
        let piece = if command & 0x80 == 0 {
            delta.split_off(..usize::from(command))?
        } else {
            let mut number = |bits: u8, bytes: usize| {
                let mut present = (0..bytes).filter(|at| bits >> at & 1 == 1);
                present.try_fold(0, |sum, at| Some(sum | usize::from(*delta.split_off_first()?) << (8 * at)))
            };
            let (offset, length) = (number(command, 4)?, number(command >> 4, 3)?);
            base.get(offset..)?.get(..if length == 0 { 0x10000 } else { length })?
        };
        if command == 0 || result.len() + piece.len() > result_size {
            return None;
        }
        result.extend_from_slice(piece);
    }
    (result.len() == result_size).then_some(())
}

fn size(delta: &mut &[u8]) -> Option<usize> {
    let mut size = 0;
    for shift in (0..usize::BITS).step_by(7) {
        let byte = *delta.split_off_first()?;
        size |= usize::from(byte & 0x7f) << shift;
        if byte & 0x80 == 0 {
            return Some(size);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn copies_and_inserts() {
        let mut result = b"stale".to_vec();
        apply(b"abcdef", &[6, 5, 0x91, 2, 3, 2, b'x', b'y'], &mut result).unwrap();
        assert_eq!(result, b"cdexy");
    }

    #[test]
    fn damaged_deltas_give_nothing_or_the_stated_size() {
        let mut random = fastrand::Rng::with_seed(4);
        for _ in 0..20_000 {
            let mut delta = vec![6, 5, 0x91, 2, 3, 2, b'x', b'y'];
            delta[random.usize(..8)] = random.u8(..);
            delta.truncate(random.usize(1..12));
            let mut result = Vec::new();
            if apply(b"abcdef", &delta, &mut result).is_some() {
                assert_eq!(Some(result.len()), result_size(&delta));
            }
        }
    }
}
