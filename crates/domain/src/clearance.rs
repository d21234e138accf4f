//! The only way to a cleared status: four proofs, with no weights and no thresholds.

use serde::{Deserialize, Serialize};

use crate::Status;

named_enum! {
    /// Why the code that was read is the code that was asked about.
    RightCode {
        /// A ref of exactly that name, a commit, or a tag of the package's own.
        Revision = "revision",
        Folder = "folder",
    }
}

named_enum! {
    /// Why the commits are the fix. All of them were looked for, and they change code that ships.
    WholeFix { Found = "found", Linked = "linked", Given = "given", Confirmed = "confirmed" }
}

named_enum! {
    /// Why the fix accounts for what the advisory says.
    Explained {
        /// Some of it is new in the release that the advisory calls fixed, or comes after it.
        FixedRelease = "fixed_release",
        /// No fixed release is tagged, and the advisory, the commit or the user ties the two together.
        Named = "named",
        Confirmed = "confirmed",
    }
}

named_enum! {
    /// What the code showed.
    Presence {
        /// Every place that the fix edits was read, in every copy, and has a known fixed state.
        FixedState = "fixed_state",
        /// The release is below the advisory's own lower bound, and the flawed code is nowhere in it.
        BelowLowerBound = "below_lower_bound",
    }
}

/// A proof that is missing.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Doubt {
    /// Stable, for programs.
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
