//! What a vendored copy takes from the verdict on its nearest release, where its own code does not settle the matter.

use patchsleuth_domain::Status;

/// How the files that a fix concerns compare between a copy and its nearest release.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Resemblance {
    Same,
    /// The release has these files, and the copy has none of them.
    LeftOut(Vec<String>),
    Different,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Inheritance {
    Nothing,
    /// The release's `fixed`, on the advisory's word. It is not a clearance.
    Fixed,
    /// The lines that look flawed are in the release too, and the release is not `affected`.
    Doubt,
    Affected,
    /// The release's best guess.
    Guess,
}

pub struct CopyAndRelease<'a> {
    /// The copy's status from its own code.
    pub copy: Status,
    /// The release's status, as `check` gives it.
    pub release: Status,
    pub resemblance: &'a Resemblance,
    /// Whether the release descends from the fix, and all of the copy was read.
    pub may_inherit_fix: bool,
}

impl CopyAndRelease<'_> {
    /// `has_own_flaws` says whether the copy has flawed lines that the release lacks. It is costly, so it is called last.
    pub fn inheritance(&self, has_own_flaws: impl FnOnce() -> bool) -> Inheritance {
        let is_same = *self.resemblance == Resemblance::Same;
        match (self.copy, self.release) {
            (_, Status::Fixed) if is_same && self.may_inherit_fix => Inheritance::Fixed,
            (Status::Affected, Status::Fixed | Status::Unknown) => {
                if has_own_flaws() {
                    Inheritance::Nothing
                } else {
                    Inheritance::Doubt
                }
            }
            (Status::Affected, _) => Inheritance::Nothing,
            (_, Status::Affected) if is_same => Inheritance::Affected,
            _ => Inheritance::Guess,
        }
    }
}

#[cfg(test)]
mod tests {
    use Resemblance::{Different, Same};
    use Status::{Affected, Fixed, Unknown};

    use super::*;

    #[test]
    fn a_copy_is_never_better_off_than_the_release_whose_code_it_has() {
        for (copy, release, resemblance, may_inherit_fix, has_own_flaws, expected) in [
            (Unknown, Fixed, Same, true, false, Inheritance::Fixed),
            (Unknown, Fixed, Same, false, false, Inheritance::Guess),
            (Unknown, Fixed, Different, true, false, Inheritance::Guess),
            (Unknown, Affected, Same, true, false, Inheritance::Affected),
            (Unknown, Affected, Different, true, false, Inheritance::Guess),
            (Affected, Affected, Same, true, false, Inheritance::Nothing),
            (Affected, Fixed, Different, true, true, Inheritance::Nothing),
            (Affected, Unknown, Different, true, false, Inheritance::Doubt),
        ] {
            let pair = CopyAndRelease { copy, release, resemblance: &resemblance, may_inherit_fix };
            assert_eq!(pair.inheritance(|| has_own_flaws), expected, "{copy:?} {release:?} {resemblance:?}");
        }
    }
}
