//! Turns a survey, with what git and the advisory say, into a status and a best guess.

use patchsleuth_domain::{
    Basis, Check, Clearance, Code, Doubt, Evidence, Explained, Presence, RightCode, Source, Status, Warning, WholeFix,
};

use crate::{Leaning, Survey};

/// What decides a status besides the code itself: the other three proofs, the advisory's claims, and git history.
pub struct StatusInputs<'a> {
    /// The proof that the tree is the package and version that was asked about.
    pub right_code: Result<RightCode, Doubt>,
    /// The proof that these commits are the whole fix. If they are only the best candidate, the error is the
    /// probability that they are the fix.
    pub whole_fix: Result<WholeFix, f64>,
    /// Whether an unproved candidate is trusted enough to report `affected`, as a language model's pick is.
    pub vouched: bool,
    /// The proof that the fix accounts for the advisory.
    pub explained: Result<Explained, Doubt>,
    /// Whether the advisory's prose calls this release affected.
    pub listed_in_prose: bool,
    /// Whether the release is older than the first one that the advisory's prose calls affected.
    pub below_prose: bool,
    /// Whether the release is older than the start of the advisory's affected range.
    pub below_lower_bound: bool,
    /// Whether upstream's tree is checked in place of a vendor's rebuild, whose code may differ.
    pub stands_in: bool,
    /// Whether the tree is an upstream release. Code that upstream reworked has seldom lost its fix.
    pub is_release: bool,
    /// Whether the tree is a vendored copy, whose owner may have ported the fix differently.
    pub is_copy: bool,
    pub lineage: &'a dyn TreeHistory,
}

/// What git history says about the checked tree. Some answers are costly, so they are asked for only when the code is
/// inconclusive.
pub trait TreeHistory {
    /// Whether the tree descends from every required commit of the fix, or from a backport of each.
    fn holds_fix(&self) -> bool;
    /// Whether the tree descends from a commit that may be a backport, but is not certain to be.
    fn holds_loose_port(&self) -> bool;
    /// Says which required commits of the fix are in the tree's history.
    fn evidence(&self) -> Vec<Evidence>;
    /// Evidence that the tree is older than the functions that the fix edits.
    fn predates_flaw(&self) -> Option<Evidence>;
    /// Evidence that the tree comes after the commit that introduced the flaw, and before the fix.
    fn exposure(&self) -> Option<Evidence>;
    /// Evidence that the tree is a release that the advisory calls fixed, or has the same code as one.
    fn called_fixed(&self) -> Option<Vec<Evidence>>;
}

impl StatusInputs<'_> {
    /// Fills in the status, the best guess and the evidence. `check` comes in with the advisory's own answer, which
    /// stands unless the code or history gives a better one.
    pub fn answer(&self, mut check: Check, survey: &Survey) -> Check {
        let (stated, by_advisory) = (check.status, std::mem::take(&mut check.evidence));
        let holds = self.lineage.holds_fix();
        let leaning = survey.leaning(!holds);
        check.evidence = self.lineage.evidence();
        check.evidence.push(survey.evidence(leaning));
        check.copies = survey.file_copies();
        check.listed |= self.listed_in_prose;

        let presence = survey.presence().or_else(|doubts| {
            (self.below_lower_bound && survey.lacks_flaw()).then_some(Presence::BelowLowerBound).ok_or(doubts)
        });
        let whole_fix = match self.whole_fix {
            _ if survey.fix.is_empty() => Err(ships_nothing(survey)),
            Err(chance) => Err(uncertain((!self.vouched).then_some(chance), survey, presence.is_ok(), leaning)),
            Ok(proof) => Ok(proof),
        };
        let is_known = whole_fix.is_ok();
        match Clearance::of(self.right_code.clone(), whole_fix, self.explained.clone(), presence) {
            Ok(clearance) => {
                let by_history = holds || clearance.status() == Status::NotAffected;
                check.clear(clearance, if by_history { Basis::History } else { Basis::Content });
            }
            Err(doubts) => {
                check.likely = self.likely(stated, leaning, survey, &mut check.evidence);
                if is_known {
                    (check.status, check.basis) = self.status(stated, leaning, survey, &mut check);
                } else if self.vouched && check.likely == Status::Affected && !survey.fix.is_empty() {
                    let (status, basis) = self.status(stated, leaning, survey, &mut check);
                    if status == Status::Affected {
                        (check.status, check.basis) = (status, basis);
                    }
                }
                let is_shown = is_known && check.status == Status::Affected && check.basis != Basis::Advisory;
                (check.doubts, check.differences) = (if is_shown { Vec::new() } else { doubts }, survey.differences());
                check.locations =
                    if check.status == Status::Affected && is_known { survey.locations() } else { Vec::new() };
            }
        }
        if check.status != Status::Unknown
            && stated != Status::Unknown
            && (stated == Status::Affected) != (check.status == Status::Affected)
        {
            let [stated, found] = [stated, check.status].map(|status| status.as_str().replace('_', " "));
            let message = format!("by the advisory's range {} is {stated}, but git shows that it is {found}", check.at);
            check.warnings.push(Warning::new(Code::AdvisoryDisagrees, message));
        }
        check.evidence.extend(by_advisory.into_iter().filter(|_| stated != Status::Unknown));
        check.evidence.extend(
            self.listed_in_prose
                .then(|| Evidence::new(Source::Advisory, "advisory_prose", "the advisory's prose calls it affected")),
        );
        check
    }

    /// Whether the flaw may have been introduced after this tree. If so, old lines that the fix merely tidies raise no
    /// alarm.
    fn may_predate(&self, stated: Status, leaning: Leaning, survey: &Survey) -> bool {
        (stated == Status::NotAffected || self.below_prose)
            && (leaning != Leaning::Untouched || survey.misses_a_place())
    }

    /// The best guess at the status when nothing is proved. `stated` is the advisory's answer.
    fn likely(&self, stated: Status, leaning: Leaning, survey: &Survey, evidence: &mut Vec<Evidence>) -> Status {
        let stated = if stated == Status::Unknown && self.listed_in_prose { Status::Affected } else { stated };
        let holds = self.lineage.holds_fix();
        let is_long_shot =
            self.whole_fix.is_err_and(|chance| chance < 0.5 && !self.vouched) && stated != Status::Unknown;
        let mut shown = |found: Option<Evidence>| found.map(|found| evidence.push(found)).is_some();
        match leaning {
            _ if survey.fix.is_empty() || is_long_shot => stated,
            Leaning::Fixed | Leaning::Unclear | Leaning::Missing
                if stated == Status::Affected && self.explained.is_err() && self.whole_fix.is_ok() && holds =>
            {
                stated
            }
            Leaning::Fixed => Status::Fixed,
            _ if !holds && self.may_predate(stated, leaning, survey) => Status::NotAffected,
            Leaning::Partial if holds && self.is_release => Status::Fixed,
            Leaning::Flawed if holds && self.is_release && survey.lacked_part(true).is_none() => Status::Fixed,
            Leaning::Untouched | Leaning::Flawed | Leaning::Partial => Status::Affected,
            _ if holds => Status::Fixed,
            Leaning::Missing if shown(self.lineage.predates_flaw()) => Status::NotAffected,
            _ if stated != Status::Fixed && shown(self.lineage.exposure()) => Status::Affected,
            _ => stated,
        }
    }

    /// The status and its basis when the fix is known, but is not proved to be present.
    fn status(&self, stated: Status, leaning: Leaning, survey: &Survey, check: &mut Check) -> (Status, Basis) {
        // An advisory's range does not know of a revert.
        let is_reverted = check.evidence.iter().any(|evidence| evidence.is(Code::FixReverted));
        let contested =
            self.lineage.holds_fix() || self.lineage.holds_loose_port() || stated == Status::Fixed && !is_reverted;
        let contested = contested || self.is_copy && survey.looks_ported();
        let is_clean = survey.was_all_read() && survey.lacked_part(true).is_none() && !self.stands_in;
        let exposed = check.evidence.iter().any(|evidence| evidence.is(Code::BeforeFix));
        match (check.likely, leaning) {
            (Status::Affected, _) if self.stands_in && stated != Status::Affected => {}
            (Status::Affected, _) if self.stands_in => return (stated, Basis::Advisory),
            (Status::Affected, Leaning::Untouched) => return (Status::Affected, Basis::Content),
            (Status::Affected, Leaning::Flawed) if !contested => return (Status::Affected, Basis::Content),
            (Status::Affected, _) if exposed => return (Status::Affected, Basis::History),
            (Status::Affected, _) if stated == Status::Affected => return (stated, Basis::Advisory),
            (Status::NotAffected, _) if stated == Status::NotAffected && is_clean && survey.shows_no_flaw() => {
                return (stated, Basis::Advisory);
            }
            (Status::Fixed | Status::Unknown, _) if stated != Status::Affected && is_clean => {
                if let Some(evidence) = self.lineage.called_fixed() {
                    check.evidence.extend(evidence);
                    check.likely = Status::Fixed;
                    return (Status::Fixed, Basis::Advisory);
                }
            }
            _ => {}
        }
        (Status::Unknown, Basis::Content)
    }
}

fn ships_nothing(survey: &Survey) -> Doubt {
    let commit = survey.fix.parts.first().map(|part| part.commit.short()).unwrap_or_default();
    Doubt::new("fix_ships_nothing", format!("{commit} changes no code that ships, so it is not the whole fix"))
}

/// The doubt for a fix that is only a candidate. It also says whether the checked code has that candidate.
fn uncertain(chance: Option<f64>, survey: &Survey, is_there: bool, leaning: Leaning) -> Doubt {
    let commit = survey.fix.pick.short();
    let standing = match leaning {
        Leaning::Fixed if is_there => "has it",
        Leaning::Fixed => "seems to have it",
        Leaning::Untouched => "lacks it",
        Leaning::Flawed => "seems to lack it",
        Leaning::Partial => "has only some of it",
        Leaning::Unclear => "differs too much to tell",
        Leaning::Missing => "does not have the code that it changes",
    };
    let odds = chance.map_or("it is likely, and not proved,".into(), |chance| format!("{:.0}%", 100.0 * chance));
    Doubt::new("fix_uncertain", format!("{odds} that it is {commit}; your copy {standing}"))
}
