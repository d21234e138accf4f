//! Names the functions that a fix changes.

use patchsleuth_domain::{ChangedFunction, FileChange, FilePatch, Role};
use patchsleuth_index::Ordinal;
use patchsleuth_syntax::{changed_functions, name_in_header};

use crate::{Case, change::words, fix::Fix};

/// Parsing takes about a millisecond for 4 KB. Files past this budget are named by their hunk headers.
const MAX_PARSED_BYTES: usize = 96 << 10;
const MAX_FUNCTIONS: usize = 40;

impl Case<'_> {
    pub(crate) fn functions(&self, fix: &Fix) -> Vec<ChangedFunction> {
        let (mut found, mut budget) = (Vec::new(), MAX_PARSED_BYTES);
        let first = fix.parts_in_order()[0].commit;
        for part in fix.parts.iter().filter(|part| part.role != Role::FollowUp) {
            for file in self.change(part.commit).files.iter().filter(|file| file.change != FileChange::Deleted) {
                // A function that the fix adds is in no vulnerable release.
                let parent = self.graph.parents(first).first();
                let old = parent.and_then(|&parent| self.tree(parent).text(&file.old_path)).unwrap_or_default();
                let existed = |name: &String| {
                    let own =
                        name.trim_end_matches([')', '?', '!', '=']).rsplit(['.', ':', '(', '~']).next().unwrap_or(name);
                    words(&old).any(|word| word == own.as_bytes())
                };
                for name in self.functions_in(part.commit, file, &mut budget).into_iter().filter(existed) {
                    let function = ChangedFunction { path: file.path.to_string(), name };
                    if !found.contains(&function) && found.len() < MAX_FUNCTIONS {
                        found.push(function);
                    }
                }
            }
        }
        found
    }

    pub(crate) fn functions_in(&self, commit: Ordinal, file: &FilePatch, budget: &mut usize) -> Vec<String> {
        let Some(new) = self.tree(commit).text(&file.path) else {
            return file.hunks.iter().filter_map(|hunk| name_in_header(&hunk.header)).collect();
        };
        let old = self.graph.parents(commit).first().and_then(|&parent| self.tree(parent).text(&file.old_path));
        changed_functions(file, &old.unwrap_or_default(), &new, budget)
    }
}
