//! The commits that touched each file, under its present and its earlier names.

use bstr::BString;
use foldhash::HashMap;
use patchsleuth_history::Objects;
use patchsleuth_index::{Generation, Key, Ordinal};

use patchsleuth_index::Error;

const MAX_RENAMES: usize = 6;
const MAX_CHANGES: usize = 20_000;

pub struct RenameHistory<'a> {
    past: &'a Generation,
    /// For each commit that was read, the old paths of the files that it renamed.
    renames: HashMap<Ordinal, HashMap<BString, BString>>,
}

impl<'a> RenameHistory<'a> {
    pub fn new(past: &'a Generation) -> Self {
        Self { past, renames: HashMap::default() }
    }

    /// Prepends the commits from before the file was renamed. `commits` is ordered with parents first.
    pub fn follow(&mut self, objects: &mut Objects, path: &BString, commits: &mut Vec<Ordinal>) -> Result<(), Error> {
        let mut path = path.clone();
        for _ in 0..MAX_RENAMES {
            let Some(&born) = commits.first() else { break };
            let Some(earlier) = self.renamed_by(objects, born).get(&path) else { break };
            path = earlier.clone();
            let before = self.past.lookup(Key::Path(&path))?.into_iter().filter(|&commit| commit < born);
            commits.splice(..0, before);
        }
        Ok(())
    }

    fn renamed_by(&mut self, objects: &mut Objects, commit: Ordinal) -> &HashMap<BString, BString> {
        self.renames.entry(commit).or_insert_with(|| {
            let commit = objects.commit(self.past.graph().id(commit));
            let changes = commit.and_then(|commit| objects.changes_of(&commit, MAX_CHANGES)).unwrap_or_default();
            changes.into_iter().filter_map(|change| Some((change.path, change.renamed_from?))).collect()
        })
    }
}
