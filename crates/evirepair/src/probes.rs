//! Where investigators keep their probe files in a tree.

/// The folder of all probes. No patch can change it.
pub(crate) const PROBES: &str = ".probes/";

pub(crate) fn is_probe(path: &[u8]) -> bool {
    path.starts_with(PROBES.as_bytes())
}
