//! Turns a survey into the doubts, evidence, locations and excerpts that users see.

use bstr::ByteSlice;
use patchsleuth_domain::{Code, CopyState, Difference, Doubt, Evidence, FileCopy, Location, Source};

use crate::{Leaning, Survey, guess::Lean, survey::Spot};

const MAX_NAMED: usize = 3;
const MAX_LISTED: usize = 200;
const MAX_QUOTED: usize = 14;
const MAX_DIFFERENCES: usize = 6;

fn list(names: impl Iterator<Item = String>) -> Option<String> {
    let mut names: Vec<String> = names.take(MAX_LISTED).collect();
    names.dedup();
    let more = if names.len() > MAX_NAMED { ", …" } else { "" };
    (!names.is_empty()).then(|| names[..names.len().min(MAX_NAMED)].join(", ") + more)
}

fn at(spot: Spot) -> String {
    format!("{}:{}", spot.found.path.as_bstr(), spot.result.line)
}

/// Trims both excerpts to start two lines above their first difference.
fn from_first_difference(upstream: &[String], checked: &[String]) -> [Vec<String>; 2] {
    let same = |(a, b): &(&String, &String)| a.trim() == b.trim();
    let start = checked.iter().position(|line| upstream.first().is_some_and(|first| same(&(first, line))));
    let checked = &checked[start.unwrap_or(0)..];
    let shared = upstream.iter().zip(checked).take_while(same).count();
    let skipped = if shared == upstream.len() { 0 } else { shared.saturating_sub(2) };
    [upstream, checked].map(|lines| lines.iter().skip(skipped).take(MAX_QUOTED).cloned().collect())
}

impl Survey {
    fn state_of(&self, spot: &Spot) -> CopyState {
        let required = |part: usize| self.fix.parts[part].required;
        match spot.result.flawed {
            _ if spot.is_proved() => CopyState::HasFix,
            Some(part) if required(part) => CopyState::Unfixed,
            None if spot.result.lean == Lean::Flawed && required(spot.place.part) => CopyState::Unfixed,
            _ => CopyState::Differs,
        }
    }

    fn places(&self, state: CopyState) -> impl Iterator<Item = Spot<'_>> {
        self.spots().filter(move |spot| self.state_of(spot) == state)
    }

    /// The reasons why the fix is not proved to be present.
    pub(crate) fn doubts(&self) -> Vec<Doubt> {
        let mut doubts = self.fix.gaps.clone();
        let mut note = |code, message: Option<String>| doubts.extend(message.map(|text| Doubt::new(code, text)));
        let unread = self.unread.iter().map(|(path, cause)| format!("{path} ({})", cause.cause()));
        note("code_unread", list(unread).map(|files| format!("not read: {files}")));
        note(
            "code_unfixed",
            list(self.places(CopyState::Unfixed).map(at)).map(|at| format!("the fix is missing at {at}")),
        );
        let followed = self.lacked_part(false).map(|part| self.fix.parts[part].commit.short());
        note(
            Code::FollowUpMissing.as_str(),
            followed.map(|commit| format!("it lacks {commit}, which belongs with the fix")),
        );
        let differing = || self.places(CopyState::Differs).filter(|spot| spot.result.flawed.is_none());
        let changed = list(differing().filter(|spot| spot.result.lean != Lean::Missing).map(at));
        note("code_differs", changed.map(|at| format!("the code at {at} is in no state that is known to be fixed")));
        let lost = differing()
            .filter(|spot| spot.result.lean == Lean::Missing)
            .map(|spot| format!("{} in {}", spot.place.name.as_deref().unwrap_or("some of the code"), spot.found.path));
        let lost = list(lost.chain(self.lacking().map(|file| self.fix.files[file].path.clone())));
        note("code_not_found", lost.map(|names| format!("not found: {names}")));
        if doubts.is_empty() {
            let message = "the flawed code is absent, but it may be there in another shape";
            doubts.push(Doubt::new("code_not_found", message));
        }
        doubts
    }

    pub(crate) fn evidence(&self, leaning: Leaning) -> Evidence {
        let commits = list(self.fix.parts.iter().map(|part| part.commit.short())).unwrap_or_default();
        let (all, fixed) = (self.spots().count(), self.places(CopyState::HasFix).count());
        let [has, lacks] = [CopyState::HasFix, CopyState::Unfixed].map(|state| list(self.places(state).map(at)));
        let (code, text) = match (leaning, has, lacks) {
            _ if self.fix.is_empty() => ("no_code_change", format!("{commits} changes no code that ships")),
            (_, None, None) if !self.was_all_read() => {
                ("code_unreadable", format!("the code of {commits} was not read"))
            }
            (_, Some(has), _) if fixed == all => ("code_fixed", format!("the change of {commits} is there ({has})")),
            (_, None, Some(lacks)) => {
                ("code_unfixed", format!("the code that {commits} changes is unfixed at {lacks}"))
            }
            (_, _, Some(lacks)) => (
                "code_partly_fixed",
                format!("the change of {commits} is there in only {fixed} of {all} places; it is missing at {lacks}"),
            ),
            (Leaning::Missing, ..) => ("code_not_found", format!("the code that {commits} changes was not found")),
            _ => (
                "code_differs",
                format!("{} of the {all} places that {commits} changes differ from upstream's", all - fixed),
            ),
        };
        Evidence::new(Source::Git, code, text)
    }

    pub(crate) fn locations(&self) -> Vec<Location> {
        let mut unfixed: Vec<Spot> = self.places(CopyState::Unfixed).take(MAX_LISTED).collect();
        if unfixed.iter().any(|spot| !spot.place.is_import) {
            unfixed.retain(|spot| !spot.place.is_import);
        }
        unfixed.iter().map(|spot| Location { path: spot.found.path.to_string(), line: spot.result.line }).collect()
    }

    pub(crate) fn file_copies(&self) -> Vec<FileCopy> {
        let judged = self.copies.iter().filter_map(|found| {
            let states = self.spots().filter(|spot| std::ptr::eq(spot.found, found)).map(|spot| self.state_of(&spot));
            let worst = states.min_by_key(|state| (*state != CopyState::Unfixed, *state != CopyState::Differs))?;
            Some((found.path.to_string(), worst))
        });
        let unread = self.unread.iter().map(|(path, _)| (path.to_string(), CopyState::Unread));
        let lacking = self.lacking().filter(|_| self.unread.is_empty());
        let lacking = lacking.map(|file| (self.fix.files[file].path.clone(), CopyState::Absent));
        judged.chain(unread).chain(lacking).take(MAX_LISTED).map(|(path, state)| FileCopy { path, state }).collect()
    }

    pub(crate) fn differences(&self) -> Vec<Difference> {
        let shown =
            self.spots().filter(|spot| !spot.is_proved() && !spot.place.is_import && !spot.result.quote.is_empty());
        let difference = |spot: Spot| {
            let [upstream, checked] = from_first_difference(&spot.place.quote, &spot.result.quote);
            let (path, function) = (spot.found.path.to_string(), spot.place.name.clone());
            Difference { path, line: spot.result.line, function, upstream, checked }
        };
        shown.take(MAX_DIFFERENCES).map(difference).collect()
    }
}
