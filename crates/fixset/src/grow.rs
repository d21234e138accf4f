//! Grows one commit into the whole fix: its other commits, its backports and its reverts.

use patchsleuth_domain::{CommitId, Invalid, Role};
use patchsleuth_index::Ordinal;

use crate::{
    commits::CommitReader,
    context::FixContext,
    copies::{add_ports, original_part},
    fix::{Fix, MAX_GIVEN},
    merges::commits_of_merge,
    parts::{add_parts, named_commits},
    reverts::with_reverts,
};

pub fn grow(context: &FixContext, commits: &[CommitId]) -> Result<Fix, Invalid> {
    let find = |id: &CommitId| context.graph.find(*id).ok_or_else(|| Invalid(format!("{id} is on no branch or tag")));
    if commits.len() > MAX_GIVEN {
        return Err(Invalid(format!("a fix can have at most {MAX_GIVEN} commits")));
    }
    let commits = commits.iter().map(find).collect::<Result<Vec<_>, _>>()?;
    let (&pick, given) = commits.split_first().ok_or_else(|| Invalid("no commit was given".into()))?;
    let mut fix = with_reverts(context, original_part(context, inside_merge(&context.commits, pick)));
    if fix.primary().role != Role::Reverted {
        let named = named_commits(context, given);
        add_parts(context, &mut fix, &named);
        add_ports(context, &mut fix, &named);
    }
    Ok(fix)
}

/// Returns the commit inside a merge if it is the merge's only code change. Otherwise returns `commit` itself.
fn inside_merge(commits: &CommitReader, commit: Ordinal) -> Ordinal {
    match commits_of_merge(commits, commit)[..] {
        [only] => only,
        _ => commit,
    }
}
