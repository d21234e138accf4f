//! Matches each line of the base with a line of the target that is equal, moved, or similar.

use std::ops::Range;

use foldhash::{HashMap, HashMapExt};

use crate::text::{self, Edit};

/// Two lines are similar if they share at least this fraction of their words.
const MIN_LIKENESS: f32 = 0.5;
/// The most pairs of lines that are compared in one stretch of differences.
const MAX_PAIRS: usize = 100_000;
/// The least [`text::weight`] of a moved block. A lighter one may be equal by chance.
const MIN_MOVED_WEIGHT: usize = 45;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LineMatch {
    /// Equal apart from white space.
    Same,
    /// Equal, and in a block that has moved within the file.
    Moved,
    Alike,
}

/// The line of the target that matches a line of the base.
#[derive(Debug, Clone, Copy)]
pub struct Partner {
    pub line: usize,
    pub kind: LineMatch,
}

pub fn align(base: &[&[u8]], target: &[&[u8]]) -> Vec<Option<Partner>> {
    let [base_bare, target_bare] =
        [base, target].map(|lines| lines.iter().map(|line| text::without_ending(line)).collect::<Vec<_>>());
    let [base_keys, target_keys] =
        [base, target].map(|lines| lines.iter().map(|line| text::squeezed(line)).collect::<Vec<_>>());
    // Indentation distinguishes closing braces, so it is ignored only if that matches more of the text.
    let found = |kept: &Vec<Option<usize>>| -> usize {
        kept.iter().zip(base).filter(|(place, _)| place.is_some()).map(|(_, line)| text::weight(line)).sum()
    };
    let exact = text::kept(&text::edits(&base_bare, &target_bare), base.len());
    let loose = text::kept(&text::edits(&base_keys, &target_keys), base.len());
    let kept = if found(&loose) > found(&exact) { loose } else { exact };
    let mut partners: Vec<_> =
        kept.into_iter().map(|line| Some(Partner { line: line?, kind: LineMatch::Same })).collect();
    pair_moved(&base_keys, &target_keys, &mut partners);
    for gap in gaps(&partners, target.len()) {
        for (old, new) in pair_alike(&base[gap.old.clone()], &target[gap.new.clone()]) {
            let (old, line) = (gap.old.start + old, gap.new.start + new);
            let kind = if base_keys[old] == target_keys[line] { LineMatch::Same } else { LineMatch::Alike };
            partners[old] = Some(Partner { line, kind });
        }
    }
    partners
}

/// Grows a block around each line that has no partner yet and occurs once on both sides.
fn pair_moved(base: &[Vec<u8>], target: &[Vec<u8>], partners: &mut [Option<Partner>]) {
    fn single(lines: &[Vec<u8>]) -> HashMap<&[u8], Option<usize>> {
        let mut places = HashMap::with_capacity(lines.len());
        for (at, line) in lines.iter().enumerate() {
            places.entry(&line[..]).and_modify(|place| *place = None).or_insert(Some(at));
        }
        places
    }
    let (in_base, in_target) = (single(base), single(target));
    let only_place = |old: usize| in_base[&base[old][..]].and(*in_target.get(&base[old][..])?);
    let mut grown_to = 0;
    for seed in 0..base.len() {
        let Some(place) = only_place(seed).filter(|_| seed >= grown_to && partners[seed].is_none()) else { continue };
        let same = |&(old, new): &(usize, usize)| base[old] == target[new];
        let above = (grown_to..seed).rev().zip((0..place).rev()).take_while(same).count();
        let below = (seed..base.len()).zip(place..target.len()).take_while(same).count();
        let block = seed - above..seed + below;
        grown_to = block.end;
        if base[block.clone()].iter().map(|line| text::weight(line)).sum::<usize>() >= MIN_MOVED_WEIGHT {
            for (old, line) in block.zip(place - above..) {
                partners[old] = Some(Partner { line, kind: LineMatch::Moved });
            }
        }
    }
}

/// The stretches of the base without partners, each with the target's lines in the same place.
fn gaps(partners: &[Option<Partner>], target_length: usize) -> Vec<Edit> {
    let mut gaps = Vec::new();
    let mut start = 0;
    for run in partners.chunk_by(|a, b| a.is_some() == b.is_some()) {
        let old = start..start + run.len();
        start = old.end;
        let new = between(partners, &old, target_length);
        if run[0].is_none() && !new.is_empty() && old.len() * new.len() <= MAX_PAIRS {
            gaps.push(Edit { old, new });
        }
    }
    gaps
}

/// The target's lines between the partners of the nearest paired lines around a stretch of the base.
pub fn between(partners: &[Option<Partner>], old: &Range<usize>, target_length: usize) -> Range<usize> {
    let start = partners[..old.start].iter().rev().flatten().next().map_or(0, |partner| partner.line + 1);
    let end = partners[old.end..].iter().flatten().next().map_or(target_length, |partner| partner.line);
    start..end.max(start)
}

/// Pairs similar lines without changing their order, so that the total similarity is highest.
fn pair_alike(old: &[&[u8]], new: &[&[u8]]) -> Vec<(usize, usize)> {
    let [old, new] = [old, new].map(|lines| lines.iter().map(|line| sorted_words(line)).collect::<Vec<_>>());
    let mut best = vec![vec![0f32; new.len() + 1]; old.len() + 1];
    for (i, old_words) in old.iter().enumerate().rev() {
        for (j, new_words) in new.iter().enumerate().rev() {
            let paired = Some(likeness(old_words, new_words)).filter(|&likeness| likeness >= MIN_LIKENESS);
            best[i][j] = paired.map_or(0.0, |gain| gain + best[i + 1][j + 1]).max(best[i + 1][j]).max(best[i][j + 1]);
        }
    }
    let (mut pairs, mut i, mut j) = (Vec::new(), 0, 0);
    while i < old.len() && j < new.len() {
        if best[i][j] == best[i + 1][j] {
            i += 1;
        } else if best[i][j] == best[i][j + 1] {
            j += 1;
        } else {
            pairs.push((i, j));
            (i, j) = (i + 1, j + 1);
        }
    }
    pairs
}

fn sorted_words(line: &[u8]) -> Vec<&[u8]> {
    let mut words: Vec<_> = text::words(line).filter(|word| !text::is_blank(word)).take(200).collect();
    words.sort_unstable();
    words
}

/// Dice's coefficient of two sorted word lists. A name weighs more than a punctuation mark.
fn likeness(a: &[&[u8]], b: &[&[u8]]) -> f32 {
    let worth = |word: &[u8]| word.len().min(4);
    let (mut shared, mut rest) = (0, b);
    for word in a {
        rest = &rest[rest.iter().take_while(|other| *other < word).count()..];
        if rest.first() == Some(word) {
            shared += worth(word);
            rest = &rest[1..];
        }
    }
    2.0 * shared as f32 / a.iter().chain(b).map(|word| worth(word)).sum::<usize>().max(1) as f32
}
