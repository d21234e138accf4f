//! What the places of a tree suggest together, where they prove nothing.

use crate::{Survey, guess::Lean, place::Place, survey::Spot};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Leaning {
    /// Most of the code is exactly as it was before the fix, which outweighs anyone's word.
    Untouched,
    Flawed,
    /// Most of it looks fixed, and some is exactly as it was before.
    Partial,
    Missing,
    Unclear,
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
    /// One copy that lacks the fix speaks for the tree. So does one required part that is lacking, if `by_part`.
    pub fn leaning(&self, by_part: bool) -> Leaning {
        let places = || self.fix.files.iter().flat_map(|file| &file.places);
        // Changes to old code say most. New code, and then imports, count where the fix has nothing else.
        let rank = |place: &Place| (place.is_import, place.flaws.is_empty());
        let best = places().filter(|place| self.fix.parts[place.part].required).map(rank).min();
        let required = |spot: &Spot| self.fix.parts[part_of(spot)].required || self.fix.parts[spot.place.part].required;
        let speaks = |spot: &Spot| Some(rank(spot.place)) <= best || spot.is_proved() && !spot.place.is_import;
        let spots: Vec<Spot> = self.spots().filter(|spot| speaks(spot) && required(spot)).collect();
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
        let count = match spot.sighting.lean {
            _ if spot.is_proved() && !spot.place.shows_code() && !spot.found.reading.is_known => return,
            _ if spot.is_proved() => &mut tally.fixed,
            // The fix may only have moved within its function.
            Lean::Fixed if spot.sighting.has_written => &mut tally.fixed,
            _ if spot.sighting.flawed.is_some_and(|part| self.fix.parts[part].required) => &mut tally.untouched,
            Lean::Fixed => &mut tally.fixed,
            Lean::Flawed => &mut tally.flawed,
            Lean::Missing if spot.place.flaws.is_empty() => &mut tally.flawed,
            Lean::Missing => &mut tally.missing,
            Lean::Unclear => &mut tally.unclear,
        };
        *count += 1;
    }

    /// Whether some of the fix is there, and no flawed code is left but such as the fix only deletes.
    pub(crate) fn looks_ported(&self) -> bool {
        let places = || self.spots().filter(|spot| !spot.place.is_import && spot.place.shows_code());
        places().any(|spot| spot.is_proved() || spot.sighting.has_written || spot.sighting.lean == Lean::Fixed)
            && places().all(|spot| spot.is_proved() || spot.sighting.flawed.is_none())
    }

    /// Whether some place that the fix edits is not in the tree at all.
    pub(crate) fn misses_a_place(&self) -> bool {
        let is_missing = |spot: Spot| !spot.place.flaws.is_empty() && spot.sighting.lean == Lean::Missing;
        self.spots().any(is_missing)
            || self.lacking().any(|file| self.fix.files[file].places.iter().any(|p| !p.flaws.is_empty()))
    }

    /// The first part whose earlier code is still there exactly, among the required ones or among the others.
    pub fn lacked_part(&self, required: bool) -> Option<usize> {
        let open = self.spots().filter(|spot| !spot.is_proved() && !spot.place.is_import);
        open.filter_map(|spot| spot.sighting.flawed).filter(|&part| self.fix.parts[part].required == required).min()
    }
}

fn part_of(spot: &Spot) -> usize {
    spot.sighting.flawed.unwrap_or(spot.place.part)
}
