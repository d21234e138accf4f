//! Describes a fix for `find`: its commits, release branches, functions and origin, with warnings.

use patchsleuth_domain::{CommitId, FixSet, Invalid, Warning};

use crate::{
    audit::{audit, early_start},
    context::FixContext,
    functions::fix_functions,
    grow::grow,
    holders::holders_of,
    origin::{describe_origin, traced_origin},
    release_lines::{fix_members, release_lines},
};

/// Returns the whole fix, and warnings where the advisory disagrees with it. `commits` is the picked commit, followed
/// by any others that the user named.
pub fn expand(context: &FixContext, commits: &[CommitId]) -> Result<(FixSet, Vec<Warning>), Invalid> {
    let fix = grow(context, commits)?;
    let (origin, by_name) = traced_origin(context, fix.primary().commit).unzip();
    let holders = holders_of(context, &fix);
    let set = FixSet {
        members: fix_members(context, &fix),
        release_lines: release_lines(context, &fix, &holders, origin),
        functions: fix_functions(context, &fix),
        introduced_by: origin.map(|commit| describe_origin(context, commit)),
    };
    let mut warnings = audit(context, &fix, &holders, origin);
    // Warn only if the origin is reliable: lines that were moved or rewritten may have had the flaw long before.
    let alone = fix.parts.len() == 1 && context.commits.change(fix.primary().commit).files.len() == 1;
    let firm = origin.filter(|&origin| by_name == Some(true) || alone && context.commits.is_addition(origin));
    warnings.extend(firm.and_then(|origin| early_start(context, origin)));
    Ok((set, warnings))
}
