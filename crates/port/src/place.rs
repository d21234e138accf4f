//! Decides where one edit of the fix goes in the target, and how its text must be adapted.

use std::ops::Range;

use bstr::ByteSlice;
use foldhash::HashSet;
use patchsleuth_domain::Adaptation;

use crate::{
    align::{self, LineMatch, Partner},
    renames::{self, Renames},
    text::{self, Edit},
    words,
};

/// How many lines on each side of an edit are used to confirm its position.
const SURROUNDINGS: usize = 6;
/// The fraction of that text that the target must have, unless the lines next to the edit are unchanged.
const MIN_SUPPORT: f32 = 0.4;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Placement {
    Present,
    Replace { lines: Range<usize>, with: Vec<u8>, adaptations: Vec<Adaptation> },
    Rejected(String),
}

/// The three versions of a file, and what is known of how they relate.
pub struct Versions<'a> {
    base: &'a [&'a [u8]],
    fix: &'a [&'a [u8]],
    target: &'a [&'a [u8]],
    partners: Vec<Option<Partner>>,
    renames: Renames<'a>,
    /// Names that the base has and the target lacks.
    lacking: HashSet<&'a [u8]>,
}

impl<'a> Versions<'a> {
    pub fn new(base: &'a [&'a [u8]], fix: &'a [&'a [u8]], target: &'a [&'a [u8]]) -> Self {
        let partners = align::align(base, target);
        let renames = renames::learn(base, fix, target, &partners);
        let known = renames::identifiers(target);
        let mut lacking = renames::identifiers(base);
        lacking.retain(|name| !known.contains(name) && !renames.contains_key(name));
        Self { base, fix, target, partners, renames, lacking }
    }

    pub fn place(&self, edit: &Edit) -> Placement {
        if self.is_present(edit) {
            return Placement::Present;
        }
        let found = if edit.old.is_empty() { self.insertion_point(edit) } else { self.counterpart(&edit.old) };
        let Some(lines) = found else {
            return Placement::Rejected("the code that it changes is not in the target".into());
        };
        let beside = [self.follows(&edit.old, &lines), self.precedes(&edit.old, &lines)];
        let untouched = beside.iter().all(|kind| matches!(kind, Some(LineMatch::Same | LineMatch::Moved)));
        if !untouched && self.support(&edit.old, &lines) < MIN_SUPPORT {
            return Placement::Rejected("the code around it is too different in the target".into());
        }

        let mut adaptations = Vec::new();
        let (removed, added) =
            (self.restyled(edit, &self.base[edit.old.clone()]), self.restyled(edit, &self.fix[edit.new.clone()]));
        let current: Vec<u8> = self.target[lines.clone()]
            .iter()
            .flat_map(|line| [text::without_ending(line), b"\n"])
            .flatten()
            .copied()
            .collect();
        let written = self.fix[edit.new.clone()].concat().replace("\r\n", "\n");
        if text::squeezed(&added) != text::squeezed(&written) {
            adaptations.push(Adaptation::RenamedIdentifiers);
        } else if added.trim_ascii_end() != written.trim_ascii_end() {
            adaptations.push(Adaptation::Whitespace);
        }
        let with = if text::squeezed(&removed) == text::squeezed(&current) {
            added
        } else if let Some(merged) = words::merge(&removed, &added, &current) {
            adaptations.push(Adaptation::MergedWords);
            merged
        } else if [&removed, &added, &current].iter().all(|text| is_one_inner_comment_line(text)) {
            // For a line such as a copyright year, the fix's version is the newer one.
            adaptations.push(Adaptation::MergedWords);
            added
        } else {
            return Placement::Rejected("the target changed the same words".into());
        };
        adaptations.extend((!untouched).then_some(Adaptation::ChangedContext));
        adaptations.extend(beside.contains(&Some(LineMatch::Moved)).then_some(Adaptation::MovedCode));
        Placement::Replace { lines, with, adaptations }
    }

    /// Whether any line that the edit removes is code in the target, even if it is a comment in the base.
    pub fn stands_as_code(&self, edit: &Edit) -> bool {
        let mut current = self.partners[edit.old.clone()].iter().flatten().map(|partner| self.target[partner.line]);
        current.any(|line| !text::is_blank(line) && !text::is_comment(line))
    }

    /// The names in these lines that the base's file has and the target's file lacks.
    pub fn lacking_names(&self, lines: &[u8]) -> Vec<String> {
        let used = renames::identifiers(&text::lines(lines));
        used.intersection(&self.lacking).map(|name| name.to_str_lossy().into_owned()).collect()
    }

    /// Whether the target has the fix's lines, in place of those that the fix removes.
    fn is_present(&self, edit: &Edit) -> bool {
        let squeeze = |lines: &[&[u8]]| -> Vec<_> {
            lines.iter().map(|line| text::squeezed(line)).filter(|line| !line.is_empty()).collect()
        };
        let there = squeeze(&self.target[align::between(&self.partners, &edit.old, self.target.len())]);
        let (removed, added) = (squeeze(&self.base[edit.old.clone()]), squeeze(&self.fix[edit.new.clone()]));
        if removed == added {
            // Only white space changes, so only white space can tell.
            return self.target[align::between(&self.partners, &edit.old, self.target.len())]
                == self.fix[edit.new.clone()];
        }
        if added.is_empty() {
            let lines = align::between(&self.partners, &edit.old, self.target.len());
            return there.is_empty() && self.follows(&edit.old, &lines).and(self.precedes(&edit.old, &lines)).is_some();
        }
        let remains = removed.iter().any(|line| there.contains(line) && !added.contains(line));
        let distinctive = added.iter().any(|line| text::weight(line) > 0);
        there == added || (distinctive && !remains && there.windows(added.len()).any(|window| window == added))
    }

    /// The target's lines for the lines that an edit removes.
    fn counterpart(&self, old: &Range<usize>) -> Option<Range<usize>> {
        let paired: Vec<usize> = self.partners[old.clone()].iter().flatten().map(|partner| partner.line).collect();
        if !paired.is_sorted() {
            return None;
        }
        let around = align::between(&self.partners, old, self.target.len());
        let start = self.partners[old.start].map_or(around.start, |partner| partner.line);
        let end = self.partners[old.end - 1].map_or(around.end, |partner| partner.line + 1);
        (start < end && !paired.is_empty()).then_some(start..end)
    }

    fn insertion_point(&self, edit: &Edit) -> Option<Range<usize>> {
        let at = edit.old.start;
        let after_previous = at.checked_sub(1).map_or(Some(0), |above| Some(self.partners[above]?.line + 1));
        let before_next = self.partners.get(at).map_or(Some(self.target.len()), |below| Some((*below)?.line));
        let point = match (after_previous, before_next) {
            (Some(early), Some(late)) if early < late => self.among_new_lines(edit, early..late),
            (early, late) => early.or(late).or_else(|| self.after_absent_siblings(edit))?,
        };
        Some(point..point)
    }

    /// Finds the insertion point when the target lacks the lines on both sides of it. That is unambiguous only if the
    /// missing lines above are plain statements of the same block, and the target has nothing in their place.
    fn after_absent_siblings(&self, edit: &Edit) -> Option<usize> {
        let depth = text::indent(self.fix[edit.new.clone()].iter().find(|line| !text::is_blank(line))?);
        let anchor = self.partners[..edit.old.start].iter().rposition(Option::is_some)?;
        let is_sibling = |line: &&[u8]| text::is_blank(line) || text::indent(line) == depth;
        let theirs = align::between(&self.partners, &edit.old, self.target.len());
        let anchored = text::weight(self.base[anchor]) > 0 && theirs.is_empty();
        (anchored && self.base[anchor..edit.old.start].iter().all(is_sibling)).then_some(theirs.start)
    }

    /// Picks the insertion point when the target has added lines of its own at the same position.
    fn among_new_lines(&self, edit: &Edit, theirs: Range<usize>) -> usize {
        // Imports and the like keep their order.
        let first = self.fix[edit.new.start];
        let opening = |line| text::words(line).find(|word| !text::is_blank(word));
        let listed = &self.target[theirs.clone()];
        if listed.iter().all(|line| opening(line) == opening(first)) && listed.is_sorted() {
            return theirs.start + listed.partition_point(|line| *line < first);
        }
        // Otherwise as early as possible: a check must come before whatever it guards.
        theirs.start
    }

    /// How the line above the edit matches the line above its position in the target. The starts of both files match.
    fn follows(&self, old: &Range<usize>, lines: &Range<usize>) -> Option<LineMatch> {
        let Some(above) = old.start.checked_sub(1) else { return (lines.start == 0).then_some(LineMatch::Same) };
        self.partners[above].filter(|partner| partner.line + 1 == lines.start).map(|partner| partner.kind)
    }

    fn precedes(&self, old: &Range<usize>, lines: &Range<usize>) -> Option<LineMatch> {
        let Some(below) = self.partners.get(old.end) else {
            return (lines.end == self.target.len()).then_some(LineMatch::Same);
        };
        below.filter(|partner| partner.line == lines.end).map(|partner| partner.kind)
    }

    fn surroundings(&self, old: &Range<usize>) -> Range<usize> {
        old.start.saturating_sub(SURROUNDINGS)..(old.end + SURROUNDINGS).min(self.base.len())
    }

    /// The fraction of the text in and around an edit that the target has near the chosen position.
    fn support(&self, old: &Range<usize>, lines: &Range<usize>) -> f32 {
        let near = lines.start.saturating_sub(4 * SURROUNDINGS)..lines.end + 4 * SURROUNDINGS;
        let (mut found, mut all) = (0, 0);
        for at in self.surroundings(old) {
            let weight = text::weight(self.base[at]);
            all += weight;
            found += self.partners[at].filter(|partner| near.contains(&partner.line)).map_or(0, |_| weight);
        }
        found as f32 / all.max(1) as f32
    }

    /// Rewrites lines of the base or the fix with the target's names and indentation, each ending in a line feed.
    fn restyled(&self, edit: &Edit, lines: &[&[u8]]) -> Vec<u8> {
        let mut nearby: Vec<usize> =
            self.surroundings(&edit.old).filter(|&at| !text::is_blank(self.base[at])).collect();
        nearby.sort_by_key(|&at| {
            if at < edit.old.start { edit.old.start - at } else { (at + 1).saturating_sub(edit.old.end) }
        });
        let indents: Vec<(&[u8], &[u8])> = (nearby.into_iter())
            .filter_map(|at| Some((text::indent(self.base[at]), text::indent(self.target[self.partners[at]?.line]))))
            .collect();
        // If the nearest lines kept their indentation, a farther one that changed belongs to another block.
        let shifted = indents.iter().take(2).any(|(old, new)| old != new)
            || indents.iter().take_while(|(old, new)| old == new).all(|(old, _)| old.is_empty());
        let mut styled = Vec::new();
        for line in lines {
            let mut line = text::without_ending(line);
            let fitting =
                indents.iter().rev().filter(|(old, _)| shifted && !text::is_blank(line) && line.starts_with(old));
            if let Some((old, new)) = fitting.max_by_key(|(old, _)| old.len()) {
                styled.extend(*new);
                line = &line[old.len()..];
            }
            styled.extend(renames::apply(&self.renames, line));
            styled.push(b'\n');
        }
        styled
    }
}

/// A line in the middle of a top-level block comment.
fn is_one_inner_comment_line(text: &[u8]) -> bool {
    text.lines().count() == 1 && text.starts_with(b" * ") && text::is_comment(text) && !text.contains_str("*/")
}
