//! Caches a prepared fix's results for the repository's own files and trees. The cache is stored with the fix.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use serde::{Deserialize, Serialize};

use crate::found::{FileResult, FoundFile};

const MAX_TREES: usize = 4096;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct ResultCache(Mutex<Entries>);

#[derive(Default, Serialize, Deserialize)]
struct Entries {
    /// Keyed by the index of the fix's file and the digest of the content.
    results: BTreeMap<String, Arc<FileResult>>,
    /// The files that were found in each tree, keyed by the tree's identity.
    trees: BTreeMap<String, Vec<Copy>>,
    #[serde(skip)]
    has_changed: bool,
}

#[derive(Serialize, Deserialize)]
struct Copy {
    file: usize,
    path: String,
    content: u128,
    is_copy: bool,
}

fn key(file: usize, content: u128) -> String {
    format!("{file}:{content:x}")
}

impl ResultCache {
    fn entries(&self) -> MutexGuard<'_, Entries> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn result(&self, file: usize, content: u128) -> Option<Arc<FileResult>> {
        self.entries().results.get(&key(file, content)).cloned()
    }

    pub fn keep_result(&self, file: usize, result: &Arc<FileResult>) {
        let mut entries = self.entries();
        entries.has_changed |= entries.results.insert(key(file, result.content), result.clone()).is_none();
    }

    pub fn copies(&self, tree: &str) -> Option<Vec<FoundFile>> {
        let entries = self.entries();
        let found = |&Copy { file, ref path, content, is_copy }: &Copy| {
            Some(FoundFile {
                file,
                path: path.as_str().into(),
                result: entries.results.get(&key(file, content))?.clone(),
                is_copy,
            })
        };
        entries.trees.get(tree)?.iter().map(found).collect()
    }

    pub fn keep_copies(&self, tree: String, copies: &[FoundFile]) {
        if self.entries().trees.len() >= MAX_TREES {
            return;
        }
        let copy = |FoundFile { file, path, result, is_copy }: &FoundFile| {
            self.keep_result(*file, result);
            Copy { file: *file, path: path.to_string(), content: result.content, is_copy: *is_copy }
        };
        let copies = copies.iter().map(copy).collect();
        let mut entries = self.entries();
        entries.trees.insert(tree, copies);
        entries.has_changed = true;
    }

    /// Whether anything was added since the last call.
    pub fn take_changed(&self) -> bool {
        std::mem::take(&mut self.entries().has_changed)
    }
}
