//! Whether a commit changes what users run, and not only tests, documents or comments.

use patchsleuth_check::{Shipping, is_manifest, states_version};
use patchsleuth_domain::LineKind;
use patchsleuth_history::Change;
use patchsleuth_index::Ordinal;

use crate::{change::is_code, commits::CommitReader, trees::MAX_FILE_BYTES};

/// Whether the commit changes code that runs in production, beyond comments and version strings.
pub fn changes_what_runs(commits: &CommitReader, commit: Ordinal) -> bool {
    let is_other = |file: &Change| {
        Shipping::of(&file.path) == Some(Shipping::Runs) && !patchsleuth_check::is_program(&file.path) && {
            let patch = commits.objects.borrow_mut().patch(file.clone(), MAX_FILE_BYTES);
            let mut lines = patch.lines(LineKind::Added).chain(patch.lines(LineKind::Removed));
            patch.unread.is_some() || lines.any(|line| is_code(&file.path, line) && !states_version(line))
        }
    };
    !commits.change(commit).is_empty() || commits.files(commit).iter().any(is_other)
}

/// Whether the commit changes code that runs in production, or the version of a dependency.
pub fn changes_what_ships(commits: &CommitReader, commit: Ordinal) -> bool {
    let is_shipped = |file: &Change| Shipping::of(&file.path).is_some() && changes_dependency(commits, file);
    changes_what_runs(commits, commit) || commits.files(commit).iter().any(is_shipped)
}

pub fn changes_dependency(commits: &CommitReader, file: &Change) -> bool {
    is_manifest(&file.path) && {
        let patch = commits.objects.borrow_mut().patch(file.clone(), MAX_FILE_BYTES);
        let kept =
            |line: &[u8]| patch.lines(LineKind::Added).any(|new| new.trim_ascii().starts_with(line.trim_ascii()));
        patch
            .lines(LineKind::Removed)
            .any(|line| line.iter().any(u8::is_ascii_digit) && !states_version(line) && !kept(line))
    }
}
