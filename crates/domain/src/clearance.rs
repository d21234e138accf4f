//! A clearance is the only way to a cleared status. It requires four proofs, with no weights or thresholds.

use serde::{Deserialize, Serialize};

use crate::Status;

named_enum! {
    /// Proof 1: the code that was read is the code that was asked about.
    RightCode {
        /// A ref with exactly that name, a commit, or one of the package's own tags.
        Revision = "revision",
        Folder = "folder",
    }
}

named_enum! {
    /// Proof 2: the commits are the fix. All of them were looked for, and they change shipped code.
    WholeFix { Found = "found", Linked = "linked", Given = "given", Confirmed = "confirmed" }
}

named_enum! {
    /// Proof 3: the fix agrees with what the advisory says.
    Explained {
        /// Part of the fix first appears in the release that the advisory calls fixed, or after it.
        FixedRelease = "fixed_release",
        /// No fixed release is tagged, but the advisory, the commit or the user links the commit to the advisory.
        Named = "named",
        Confirmed = "confirmed",
    }
}

named_enum! {
    /// Proof 4: the vulnerable code is absent.
    Presence {
        /// Every place that the fix edits was read, in every copy, and matches a known fixed state.
        FixedState = "fixed_state",
        /// The release is below the advisory's lower bound, and does not contain the vulnerable code anywhere.
        BelowLowerBound = "below_lower_bound",
    }
}

/// The reason why a proof is missing.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Doubt {
    /// A stable identifier for programs.
    pub code: String,
    pub message: String,
}

impl Doubt {
    pub fn new(code: impl AsRef<str>, message: impl Into<String>) -> Self {
        Self { code: code.as_ref().into(), message: message.into() }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Clearance {
    right_code: RightCode,
    whole_fix: WholeFix,
    explained: Explained,
    presence: Presence,
}

impl Clearance {
    pub fn of(
        right_code: Result<RightCode, Doubt>,
        whole_fix: Result<WholeFix, Doubt>,
        explained: Result<Explained, Doubt>,
        presence: Result<Presence, Vec<Doubt>>,
    ) -> Result<Self, Vec<Doubt>> {
        match (right_code, whole_fix, explained, presence) {
            (Ok(right_code), Ok(whole_fix), Ok(explained), Ok(presence)) => {
                Ok(Self { right_code, whole_fix, explained, presence })
            }
            (right_code, whole_fix, explained, presence) => {
                let doubts = [right_code.err(), whole_fix.err(), explained.err()].into_iter().flatten();
                Err(doubts.chain(presence.err().into_iter().flatten()).collect())
            }
        }
    }

    pub fn proofs(self) -> (RightCode, WholeFix, Explained, Presence) {
        (self.right_code, self.whole_fix, self.explained, self.presence)
    }

    pub fn status(self) -> Status {
        match self.presence {
            Presence::FixedState => Status::Fixed,
            Presence::BelowLowerBound => Status::NotAffected,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_missing_proof_is_a_doubt_and_no_clearance() {
        for missing in 0..16u32 {
            let doubt = |bit: u32| (missing >> bit & 1 == 1).then(|| Doubt::new("missing", bit.to_string()));
            let result = Clearance::of(
                doubt(0).map_or(Ok(RightCode::Folder), Err),
                doubt(1).map_or(Ok(WholeFix::Found), Err),
                doubt(2).map_or(Ok(Explained::FixedRelease), Err),
                doubt(3).map_or(Ok(Presence::FixedState), |doubt| Err(vec![doubt])),
            );
            assert_eq!(result.is_ok(), missing == 0);
            assert_eq!(result.err().unwrap_or_default().len() as u32, missing.count_ones());
        }
    }
}
