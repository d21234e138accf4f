//! Follows the advisory's ids through the repository. A changelog entry, a security page or a merge that names the
//! advisory is seldom the fix, but it describes the fix in the project's own words and often gives its ticket or hash.

use bstr::ByteSlice;
use patchsleuth_domain::{
    PathKind,
    mention::{self, Mention},
};
use patchsleuth_history::Objects;
use patchsleuth_index::{
    Error, Generation, Key, Ordinal,
    query::{self, Query, Term},
};

const MAX_NOTES: usize = 3;
const MAX_FILES: usize = 4;
const MAX_FILE_BYTES: usize = 1 << 20;
const MAX_ENTRY_LINES: usize = 5;
const MAX_LEADS: usize = 12;
const MAX_TERMS: usize = 24;

#[derive(Default)]
pub struct Trail {
    /// The commits that name the advisory in their message, in code, and in documents.
    pub in_message: Vec<Ordinal>,
    pub in_code: Vec<Ordinal>,
    pub in_docs: Vec<Ordinal>,
    /// Commits whose message has one of the advisory's own tickets, each with how many commits share that ticket.
    pub by_ticket: Vec<(Ordinal, usize)>,
    /// The commits that the entries refer to by a ticket or a hash, each with how many commits that reference matched.
    pub by_lead: Vec<(Ordinal, usize)>,
    /// The terms of the entries: the changelog items and paragraphs that name the advisory.
    pub terms: Vec<Term>,
}

impl Trail {
    pub fn follow(generation: &Generation, objects: &mut Objects, query: &Query) -> Result<Self, Error> {
        let mut trail = Self::default();
        for id in &query.ids {
            trail.in_message.extend(generation.lookup(Key::InMessage(&Mention::Advisory(id.clone())))?);
            trail.in_code.extend(generation.lookup(Key::AdvisoryInCode(id))?);
            trail.in_docs.extend(generation.lookup(Key::AdvisoryInDocs(id))?);
        }
        for commits in [&mut trail.in_message, &mut trail.in_code, &mut trail.in_docs] {
            commits.sort_unstable_by_key(|&commit| (generation.graph().times()[commit as usize], commit));
            commits.dedup();
        }
        let id_of = |commit: &Ordinal| generation.graph().id(*commit);
        let mut entries = Vec::new();
        for commit in trail.in_message.iter().take(MAX_NOTES).filter_map(|commit| objects.commit(id_of(commit)).ok()) {
            entries.extend(entry(commit.message().as_bytes(), &query.ids));
        }
        for commit in trail.in_docs.iter().take(MAX_NOTES) {
            let changes =
                objects.commit(id_of(commit)).and_then(|commit| objects.changes_of(&commit, 200)).unwrap_or_default();
            let mut notes: Vec<_> =
                changes.iter().filter_map(|change| Some((PathKind::of(&change.path), change.new?))).collect();
            notes.retain(|(kind, _)| matches!(kind, PathKind::Changelog | PathKind::Doc));
            notes.sort_by_key(|(kind, _)| *kind != PathKind::Changelog);
            let texts = notes.iter().take(MAX_FILES).filter_map(|(_, file)| objects.blob(file.id, MAX_FILE_BYTES).ok());
            entries.extend(texts.filter_map(|text| entry(&text, &query.ids)));
        }
        let entries = entries.join(" ");
        for ticket in &query.tickets {
            trail.by_ticket.extend(leads_to(generation, ticket)?);
        }
        for lead in mention::in_text(entries.as_bytes())
            .iter()
            .filter(|lead| !matches!(lead, Mention::Advisory(_)))
            .take(MAX_LEADS)
        {
            trail.by_lead.extend(leads_to(generation, lead)?);
        }
        let words = entries
            .split_whitespace()
            .filter(|word| !word.contains("://") && mention::advisories_in(word.as_bytes()).is_empty());
        trail.terms = query::weighted_terms(&words.collect::<Vec<_>>().join(" "));
        trail.terms.truncate(MAX_TERMS);
        Ok(trail)
    }

    /// Every commit that names the advisory.
    pub fn notes(&self) -> impl Iterator<Item = Ordinal> + use<'_> {
        self.in_message.iter().chain(&self.in_code).chain(&self.in_docs).copied()
    }
}

fn leads_to(generation: &Generation, lead: &Mention) -> Result<Vec<(Ordinal, usize)>, Error> {
    let commits = match lead {
        Mention::Commit(hex) => generation.graph().find_prefix(hex).into_iter().collect(),
        _ => generation.lookup(Key::InMessage(lead))?,
    };
    Ok(commits.iter().rev().take(40).map(|&commit| (commit, commits.len())).collect())
}

/// Returns the list item or paragraph around the first mention of an id. For a heading, it includes the paragraph
/// below.
fn entry(text: &[u8], ids: &[String]) -> Option<String> {
    let number = |id: &String| id.split_once('-').map_or(id.clone(), |(_, number)| number.to_owned());
    let at = ids.iter().filter_map(|id| text.find(number(id))).min()?;
    let line_start = text[..at].rfind_byte(b'\n').map_or(0, |end| end + 1);
    let opens = |line: &[u8]| {
        matches!(
            line.trim_ascii_start(),
            [b'-' | b'*' | b'+' | b'o' | b'#', b' ' | b'#', ..]
                | [b'0'..=b'9', b'.' | b')', b' ', ..]
                | [b'#', b'0'..=b'9', ..]
        )
    };
    let blank = |line: &[u8]| !line.iter().any(u8::is_ascii_alphanumeric);
    let mut below = text[line_start..].lines();
    let mut lines = vec![below.next()?];
    for line in text[..line_start].lines().rev().take(MAX_ENTRY_LINES) {
        if opens(lines[0]) || blank(line) {
            break;
        }
        lines.insert(0, line);
    }
    let heading = lines.len() == 1 && (lines[0].starts_with(b"##") || !opens(lines[0]));
    let below = below.skip_while(|line| heading && blank(line));
    lines.extend(below.take(MAX_ENTRY_LINES).take_while(|line| !blank(line) && !opens(line)));
    Some(lines.iter().map(|line| line[..line.len().min(600)].to_str_lossy()).collect::<Vec<_>>().join(" "))
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_entry_stops_at_its_neighbours() {
        let changelog =
            b"# 1.2\n\n- Faster start (#1)\n- Check the length\n  (CVE-2024-1234, #77)\n  of names\n- New logo (#3)\n";
        let entry = super::entry(changelog, &["CVE-2024-1234".into()]).unwrap();
        assert_eq!(entry, "- Check the length   (CVE-2024-1234, #77)   of names");
    }
}
