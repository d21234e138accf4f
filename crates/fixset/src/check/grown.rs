//! The fix that a check looks for, with derived data that is computed once and shared by all checked trees.

use std::cell::OnceCell;

use patchsleuth_domain::{Invalid, Sought};

use crate::{
    context::FixContext,
    fix::Fix,
    grow::grow,
    holders::{Holders, holders_of},
    trail::{Trail, flaw_trail},
};

pub struct GrownFix {
    pub fix: Fix,
    pub holders: Holders,
    trail: OnceCell<Trail>,
}

impl GrownFix {
    /// Returns `None` if there is no candidate commit.
    pub fn of(context: &FixContext, sought: &Sought) -> Result<Option<Self>, Invalid> {
        if sought.commits.is_empty() {
            return Ok(None);
        }
        let fix = grow(context, &sought.commits)?;
        Ok(Some(Self { holders: holders_of(context, &fix), fix, trail: OnceCell::new() }))
    }

    pub fn trail(&self, context: &FixContext) -> &Trail {
        self.trail.get_or_init(|| flaw_trail(context, &self.fix, &self.holders))
    }
}
