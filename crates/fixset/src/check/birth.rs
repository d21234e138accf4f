//! Detects a commit that predates the flawed functions. `not_affected` is then likely but not proved, because the flaw
//! may have existed in different code.

use patchsleuth_domain::{Code, Evidence, FileChange, Source};
use patchsleuth_syntax::bare_name;

use super::ancestry::History;
use crate::{
    change::words,
    context::FixContext,
    fix::Fix,
    functions::functions_in,
    origin::first_with,
    trees::{CommitTree, MAX_FILE_BYTES},
};

const MAX_FUNCTIONS: usize = 12;

/// Returns evidence if every function that the fix edits was written after the checked commit, as new code. A function
/// that was renamed, moved or rewritten does not count, because it may have had the flaw under its old name.
pub fn unborn(context: &FixContext, fix: &Fix, history: &History, tree: &CommitTree) -> Option<Evidence> {
    if context.generation.summary().boundaries > 0 {
        return None;
    }
    let mut births = Vec::new();
    for part in fix.parts.iter().filter(|part| part.required) {
        let parent = *context.graph.parents(part.commit).first()?;
        let earlier = context.graph.ancestors([parent]);
        // The checked commit must share history with the fix. An unrelated history may have had the code all along.
        earlier.iter().find(|&commit| history.holds(commit))?;
        for file in context.commits.change(part.commit).files.iter().filter(|file| file.change != FileChange::Added) {
            let old = context.commits.tree(parent).text(&file.old_path)?;
            let before = births.len();
            for qualified in functions_in(&context.commits, part.commit, file, &mut { MAX_FILE_BYTES }) {
                let name = bare_name(&qualified).as_bytes();
                let has_name = |text: &[u8]| words(text).any(|word| word == name);
                if !has_name(&old) {
                    continue;
                }
                let birth = first_with(&context.commits, &file.old_path, &earlier, &has_name)?;
                let seen = tree.text(&file.old_path).is_some_and(|text| has_name(&text))
                    || context.commits.adding(name).into_iter().any(|commit| history.holds(commit));
                if !context.commits.is_addition(birth) || seen || history.holds(birth) || births.len() == MAX_FUNCTIONS
                {
                    return None;
                }
                births.push(format!("{qualified} came with {}", context.commits.short(birth)));
            }
            if births.len() == before {
                return None;
            }
        }
    }
    let text = format!("it predates the code that the fix changes: {}", births.join(", "));
    (!births.is_empty()).then(|| Evidence::new(Source::Git, Code::CodeNotWrittenYet, text))
}
