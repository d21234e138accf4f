//! When a scan asks a model, and the limit on how often.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use patchsleuth_domain::{AgentMode, AgentOptions};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Asking {
    pub mode: AgentMode,
    /// The most advisories that the model is asked about.
    pub conversations: u32,
    /// The token limit of each conversation.
    pub tokens: Option<u64>,
}

impl Default for Asking {
    fn default() -> Self {
        Self { mode: AgentMode::Auto, conversations: 200, tokens: None }
    }
}

impl Asking {
    pub(crate) fn is_default(&self) -> bool {
        *self == Self::default()
    }

    /// Whether the model is enabled but no conversations are left.
    pub fn is_spent(&self) -> bool {
        self.conversations == 0 && self.mode != AgentMode::Never
    }

    pub fn options(&self) -> AgentOptions {
        let mode = if self.is_spent() { AgentMode::Never } else { self.mode };
        AgentOptions { mode: Some(mode), tokens: self.tokens, ..AgentOptions::default() }
    }

    /// Returns the budget for the advisories `start..end` out of `all`. Disjoint shares never add up to more than the
    /// whole.
    pub(crate) fn share(self, start: usize, end: usize, all: usize) -> Self {
        let up_to = |at: usize| (u64::from(self.conversations) * at as u64 / all.max(1) as u64) as u32;
        Self { conversations: up_to(end) - up_to(start), ..self }
    }
}

/// The conversations that are left, shared by concurrent searches.
pub(crate) struct Allowance(Asking, AtomicU32);

impl Allowance {
    pub fn new(asking: Asking) -> Self {
        Self(asking, asking.conversations.into())
    }

    /// Reserves one conversation for a search. The result allows none if none is left.
    pub fn take(&self) -> Asking {
        let taken = self.1.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)).is_ok();
        Asking { conversations: taken.into(), ..self.0 }
    }

    pub fn give_back(&self, unused: Asking) {
        self.1.fetch_add(unused.conversations, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shares_add_up_to_the_budget() {
        let asking = Asking { conversations: 7, ..Asking::default() };
        let shares =
            [(0, 16), (16, 17), (17, 33), (33, 40)].map(|(start, end)| asking.share(start, end, 40).conversations);
        assert_eq!(shares, [2, 0, 3, 2]);
    }
}
