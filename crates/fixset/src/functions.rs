//! Names the functions that a fix changes.

use patchsleuth_domain::{ChangedFunction, FileChange, FilePatch, Role};
use patchsleuth_index::Ordinal;
use patchsleuth_syntax::{changed_functions, name_in_header};

use crate::{change::words, commits::CommitReader, context::FixContext, fix::Fix};

/// Parsing takes about a millisecond for 4 KB. Beyond this budget, function names are taken from hunk headers.
const MAX_PARSED_BYTES: usize = 96 << 10;
const MAX_FUNCTIONS: usize = 40;

pub fn fix_functions(context: &FixContext, fix: &Fix) -> Vec<ChangedFunction> {
    let (mut found, mut budget) = (Vec::new(), MAX_PARSED_BYTES);
    let first = fix.parts_in_order()[0].commit;
    for part in fix.parts.iter().filter(|part| part.role != Role::FollowUp) {
        for file in context.commits.change(part.commit).files.iter().filter(|file| file.change != FileChange::Deleted) {
            // Functions that the fix adds are left out, because no vulnerable release has them.
            let parent = context.graph.parents(first).first();
            let old = parent.and_then(|&parent| context.commits.tree(parent).text(&file.old_path)).unwrap_or_default();
            let existed = |name: &String| {
                let own =
                    name.trim_end_matches([')', '?', '!', '=']).rsplit(['.', ':', '(', '~']).next().unwrap_or(name);
                words(&old).any(|word| word == own.as_bytes())
            };
            for name in functions_in(&context.commits, part.commit, file, &mut budget).into_iter().filter(existed) {
                let function = ChangedFunction { path: file.path.to_string(), name };
                if !found.contains(&function) && found.len() < MAX_FUNCTIONS {
                    found.push(function);
                }
            }
        }
    }
    found
}

pub fn functions_in(commits: &CommitReader, commit: Ordinal, file: &FilePatch, budget: &mut usize) -> Vec<String> {
    let Some(new) = commits.tree(commit).text(&file.path) else {
        return file.hunks.iter().filter_map(|hunk| name_in_header(&hunk.header)).collect();
    };
    let old = commits.graph.parents(commit).first().and_then(|&parent| commits.tree(parent).text(&file.old_path));
    changed_functions(file, &old.unwrap_or_default(), &new, budget)
}
