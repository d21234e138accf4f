//! Measures what a running command uses.
//!
//! Control groups need privileges, and `setrlimit` counts each process alone and breaks runtimes that reserve
//! address space (the JVM, V8, sanitizers). So the supervisor samples instead.

use std::{collections::HashMap, fs, os::unix::fs::MetadataExt, path::Path};

/// A process, its descendants and the members of its process group. Empty where there is no `/proc`.
pub fn process_tree(root: u32) -> Vec<u32> {
    let mut children: HashMap<u32, Vec<u32>> = HashMap::new();
    for entry in fs::read_dir("/proc").into_iter().flatten().flatten() {
        let Some(process) = entry.file_name().to_str().and_then(|name| name.parse::<u32>().ok()) else { continue };
        let Some((parent, group)) = fs::read(entry.path().join("stat")).ok().and_then(|stat| parent_and_group(&stat))
        else {
            continue;
        };
        if process != root {
            children.entry(if group == root { root } else { parent }).or_default().push(process);
        }
    }
    let (mut process_tree, mut next) = (vec![root], 0);
    while let Some(process) = process_tree.get(next) {
        process_tree.extend(children.remove(process).unwrap_or_default());
        next += 1;
    }
    process_tree
}

/// Parses the parent id and process group from `/proc/PID/stat`. The command name before them may contain any byte.
fn parent_and_group(stat: &[u8]) -> Option<(u32, u32)> {
    let after_name = str::from_utf8(stat.rsplit(|&byte| byte == b')').next()?).ok()?;
    let mut numbers = after_name.split_whitespace().skip(1).map(str::parse);
    Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
}

/// Returns a process's anonymous, shared and swapped memory, in bytes.
pub fn memory(process: u32) -> u64 {
    let status = fs::read(format!("/proc/{process}/status")).unwrap_or_default();
    let kibibytes = |line: &str| {
        let (name, value) = line.strip_suffix(" kB")?.split_once(':')?;
        matches!(name, "RssAnon" | "RssShmem" | "VmSwap").then(|| value.trim().parse::<u64>().ok())?
    };
    String::from_utf8_lossy(&status).lines().filter_map(kibibytes).sum::<u64>() << 10
}

/// The bytes that a folder takes on disk. An empty file counts too, since it uses up an inode.
pub fn disk(folder: &Path) -> u64 {
    let (mut folders, mut bytes) = (vec![folder.to_owned()], 0);
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let Ok(metadata) = entry.metadata() else { continue };
            bytes += (metadata.blocks() * 512).max(4096);
            folders.extend(metadata.is_dir().then(|| entry.path()));
        }
    }
    bytes
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_process_cannot_pose_as_another_by_its_name() {
        assert_eq!(super::parent_and_group(b"9 (x\xff) S 1 1 ) R 7 8 8 0 -1"), Some((7, 8)));
    }
}
