//! Combines the results of all places into one guess about the tree, for when they prove nothing.

use crate::{Survey, guess::Lean, place::Place, survey::Spot};

/// What the code of a tree suggests, from the most alarming to the least.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Leaning {
    /// Most places are exactly as they were before the fix. This outweighs history and the advisory.
    Untouched,
    /// At least as many places look flawed as look fixed.
    Flawed,
    /// Some places are exactly as they were before the fix, but too few for `Flawed`.
    Partial,
    /// None of the places was found.
    Missing,
    /// The places were found, but resemble neither side.
    Unclear,
    /// At least half of the places that were found look fixed.
    Fixed,
}

#[derive(Default)]
struct Tally {
    untouched: usize,
    flawed: usize,
    fixed: usize,
    unclear: usize,
    missing: usize,
}

impl Tally {
    fn leaning(&self) -> Leaning {
        let (bad, seen) = (self.untouched + self.flawed, self.untouched + self.flawed + self.fixed + self.unclear);
        if 2 * self.untouched > seen + self.missing {
            Leaning::Untouched
        } else if bad > 0 && bad >= self.fixed && 4 * bad >= seen {
            Leaning::Flawed
        } else if self.untouched > 0 {
            Leaning::Partial
        } else if self.fixed > 0 && 2 * self.fixed >= seen {
            Leaning::Fixed
        } else if seen > 0 {
            Leaning::Unclear
        } else {
            Leaning::Missing
        }
    }
}

impl Survey {
    /// Guesses for the whole tree. One copy that lacks the fix decides the guess. With `by_part`, so does one missing
    /// required commit.
    pub fn leaning(&self, by_part: bool) -> Leaning {
        let places = || self.fix.files.iter().flat_map(|file| &file.places);
        // Edits to existing code are the best evidence. New code, and then imports, count only if the fix has nothing
        // better.
        let rank = |place: &Place| (place.is_import, place.flaws.is_empty());
        let best = places().filter(|place| self.fix.parts[place.part].required).map(rank).min();
        let required = |spot: &Spot| self.fix.parts[part_of(spot)].required || self.fix.parts[spot.place.part].required;
        let is_evidence = |spot: &Spot| Some(rank(spot.place)) <= best || spot.is_proved() && !spot.place.is_import;
        let spots: Vec<Spot> = self.spots().filter(|spot| is_evidence(spot) && required(spot)).collect();
        let tally = |test: &dyn Fn(&Spot) -> bool| {
            let mut tally = Tally::default();
            spots.iter().filter(|spot| test(spot)).for_each(|spot| self.count(spot, &mut tally));
            tally
        };
        let mut whole = tally(&|_| true);
        let lacking = self.lacking().flat_map(|file| &self.fix.files[file].places);
        whole.missing += lacking.filter(|place| Some(rank(place)) <= best).count();

        let parts = (0..self.fix.parts.len())
            .filter(|&part| by_part && self.fix.parts.len() > 1 && self.fix.parts[part].required);
        let parts = parts.map(|part| tally(&|spot| part_of(spot) == part));
        let has_peer = |file| self.copies.iter().filter(|found| found.is_copy && found.file == file).count() > 1;
        let copies = self.copies.iter().filter(|found| has_peer(found.file) || !found.is_copy && whole.fixed > 0);
        let copies = copies.map(|found| tally(&|spot| std::ptr::eq(spot.found, found)));
        let alone = parts.chain(copies).filter(|own| own.fixed == 0).map(|own| own.leaning());
        alone.filter(|own| *own <= Leaning::Flawed).fold(whole.leaning(), Ord::min)
    }

    fn count(&self, spot: &Spot, tally: &mut Tally) {
        let count = match spot.result.lean {
            _ if spot.is_proved() && !spot.place.shows_code() && !spot.found.result.is_known => return,
            _ if spot.is_proved() => &mut tally.fixed,
            // The fix may only have moved within its function.
            Lean::Fixed if spot.result.has_added_code => &mut tally.fixed,
            _ if spot.result.flawed.is_some_and(|part| self.fix.parts[part].required) => &mut tally.untouched,
            Lean::Fixed => &mut tally.fixed,
            Lean::Flawed => &mut tally.flawed,
            Lean::Missing if spot.place.flaws.is_empty() => &mut tally.flawed,
            Lean::Missing => &mut tally.missing,
            Lean::Unclear => &mut tally.unclear,
        };
        *count += 1;
    }

    /// Whether some of the fix is present, and the only flawed code left is code that the fix merely deletes.
    pub(crate) fn looks_ported(&self) -> bool {
        let places = || self.spots().filter(|spot| !spot.place.is_import && spot.place.shows_code());
        let has_fix = |spot: Spot| spot.is_proved() || spot.result.has_added_code || spot.result.lean == Lean::Fixed;
        // A fix in one copy of a file says nothing of another copy.
        let was_left_out = |spot: Spot| {
            let is_peer = |other: &Spot| other.found.file == spot.found.file;
            let is_same_copy = |other: &Spot| std::ptr::eq(other.found, spot.found);
            spot.result.lean == Lean::Flawed
                && !places().filter(is_same_copy).any(has_fix)
                && places().filter(is_peer).any(has_fix)
        };
        places().any(has_fix)
            && !places().any(was_left_out)
            && places().all(|spot| spot.is_proved() || spot.result.flawed.is_none())
    }

    /// Whether some place that the fix edits is not in the tree at all.
    pub(crate) fn misses_a_place(&self) -> bool {
        let is_missing = |spot: Spot| !spot.place.flaws.is_empty() && spot.result.lean == Lean::Missing;
        self.spots().any(is_missing)
            || self.lacking().any(|file| self.fix.files[file].places.iter().any(|p| !p.flaws.is_empty()))
    }

    /// The first commit of the fix whose old code is still present exactly. `required` says whether to look among the
    /// required commits or the others.
    pub fn lacked_part(&self, required: bool) -> Option<usize> {
        let open = self.spots().filter(|spot| !spot.is_proved() && !spot.place.is_import);
        open.filter_map(|spot| spot.result.flawed).filter(|&part| self.fix.parts[part].required == required).min()
    }
}

fn part_of(spot: &Spot) -> usize {
    spot.result.flawed.unwrap_or(spot.place.part)
}
