//! Resolves a revision name to a commit, as git would.

use crate::{Graph, NamedCommit, Ordinal};

impl Graph {
    /// Resolves a tag, a branch or a hash of at least `min_digits`, optionally followed by `~N` or `^N`.
    pub fn commit_named(&self, name: &str, min_digits: usize) -> Option<Ordinal> {
        let (name, mut steps) = name.split_at(name.find(['~', '^']).unwrap_or(name.len()));
        let by_hash = || (name.len() >= min_digits).then(|| self.find_prefix(name)).flatten();
        let by_ref =
            || named(self.tags(), name.strip_prefix("refs/tags/").unwrap_or(name)).or_else(|| self.branch(name));
        // A ref takes precedence over an abbreviated hash, but not over a full one.
        let mut commit = if name.len() == 40 { by_hash().or_else(by_ref) } else { by_ref().or_else(by_hash) }?;
        while let Some(rest) = steps.strip_prefix(['~', '^']) {
            let (digits, rest) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
            let count: usize = if digits.is_empty() { 1 } else { digits.parse().ok()? };
            if steps.starts_with('~') {
                commit = (0..count).try_fold(commit, |commit, _| self.parents(commit).first().copied())?;
            } else if count > 0 {
                commit = *self.parents(commit).get(count - 1)?;
            }
            steps = rest;
        }
        steps.is_empty().then_some(commit)
    }

    /// Resolves a local or remote-tracking branch. The prefix `origin/` is optional.
    pub fn branch(&self, name: &str) -> Option<Ordinal> {
        let name = ["refs/heads/", "refs/remotes/"].iter().find_map(|start| name.strip_prefix(start)).unwrap_or(name);
        named(self.branches(), name).or_else(|| named(self.branches(), &format!("origin/{name}")))
    }
}

fn named(refs: &[NamedCommit], name: &str) -> Option<Ordinal> {
    refs.iter().find(|reference| reference.name == name).map(|reference| reference.commit)
}
