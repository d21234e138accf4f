//! The files on the user's machine that commands read and write.

pub mod checkpoint;
pub mod confirmed;
pub mod export;
pub mod folder;
pub mod patch;

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
};

/// Reads a file, or standard input for `-`. It reads one byte past the limit, so that the parser can refuse the input.
pub fn read_limited(path: &Path, limit: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let source: Box<dyn Read> = if path == "-" {
        Box::new(io::stdin())
    } else {
        let file = File::open(path)?;
        match usize::try_from(file.metadata()?.len()) {
            Ok(size) if size <= limit => bytes.reserve_exact(size),
            _ => return Err(io::Error::other(format!("it is over the limit of {} MiB", limit >> 20))),
        }
        Box::new(file)
    };
    source.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}
