//! Finds identifiers that the target spells differently, so that the fix's new lines can use the target's spelling.

use foldhash::{HashMap, HashSet};

use crate::{
    align::{LineMatch, Partner},
    text,
};

pub type Renames<'a> = HashMap<&'a [u8], &'a [u8]>;

pub fn identifiers<'a>(lines: &[&'a [u8]]) -> HashSet<&'a [u8]> {
    let code = lines.iter().filter(|line| !text::is_comment(line));
    code.flat_map(|line| text::words(line)).filter(|word| text::is_identifier(word)).collect()
}

/// A name counts as renamed if the target never uses it, and always has the same new name in its positions.
pub fn learn<'a>(base: &[&'a [u8]], fix: &[&[u8]], target: &[&'a [u8]], partners: &[Option<Partner>]) -> Renames<'a> {
    let (in_base, in_fix, in_target) = (identifiers(base), identifiers(fix), identifiers(target));
    let mut seen: HashMap<&[u8], Option<&[u8]>> = HashMap::default();
    for (line, partner) in base.iter().zip(partners) {
        let Some(partner) = partner.filter(|partner| partner.kind == LineMatch::Alike) else { continue };
        let [old, new] = [*line, target[partner.line]]
            .map(|line| text::words(line).filter(|word| !text::is_blank(word)).collect::<Vec<_>>());
        let differing: Vec<_> = old.iter().zip(&new).filter(|(old, new)| old != new).collect();
        let only_names = differing.iter().all(|(old, new)| in_base.contains(*old) && in_target.contains(*new));
        if old.len() != new.len() || !only_names || text::is_comment(line) {
            continue;
        }
        for (&old, &new) in differing {
            if !in_target.contains(old) && !in_base.contains(new) && !in_fix.contains(new) {
                let known = seen.entry(old).or_insert(Some(new));
                *known = known.filter(|known| *known == new);
            }
        }
    }
    seen.into_iter().filter_map(|(old, new)| Some((old, new?))).collect()
}

pub fn apply(renames: &Renames, line: &[u8]) -> Vec<u8> {
    text::words(line).flat_map(|word| renames.get(word).copied().unwrap_or(word)).copied().collect()
}
