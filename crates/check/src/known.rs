//! What a prepared fix has already found in a repository's own trees. It is stored with the fix.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use serde::{Deserialize, Serialize};

use crate::found::{Found, Reading};

const MAX_TREES: usize = 4096;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Known(Mutex<Entries>);

#[derive(Default, Serialize, Deserialize)]
struct Entries {
    /// By the number of the fix's file and the content that was judged.
    readings: BTreeMap<String, Arc<Reading>>,
    trees: BTreeMap<String, Vec<Copy>>,
    #[serde(skip)]
    has_grown: bool,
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

impl Known {
    fn entries(&self) -> MutexGuard<'_, Entries> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn reading(&self, file: usize, content: u128) -> Option<Arc<Reading>> {
        self.entries().readings.get(&key(file, content)).cloned()
    }

    pub fn keep_reading(&self, file: usize, reading: &Arc<Reading>) {
        let mut entries = self.entries();
        entries.has_grown |= entries.readings.insert(key(file, reading.content), reading.clone()).is_none();
    }

    pub fn copies(&self, tree: &str) -> Option<Vec<Found>> {
        let entries = self.entries();
        let found = |&Copy { file, ref path, content, is_copy }: &Copy| {
            Some(Found {
                file,
                path: path.as_str().into(),
                reading: entries.readings.get(&key(file, content))?.clone(),
                is_copy,
            })
        };
        entries.trees.get(tree)?.iter().map(found).collect()
    }

    pub fn keep_copies(&self, tree: String, copies: &[Found]) {
        if self.entries().trees.len() >= MAX_TREES {
            return;
        }
        let copy = |Found { file, path, reading, is_copy }: &Found| {
            self.keep_reading(*file, reading);
            Copy { file: *file, path: path.to_string(), content: reading.content, is_copy: *is_copy }
        };
        let copies = copies.iter().map(copy).collect();
        let mut entries = self.entries();
        entries.trees.insert(tree, copies);
        entries.has_grown = true;
    }

    pub fn take_growth(&self) -> bool {
        std::mem::take(&mut self.entries().has_grown)
    }
}
