//! Merges records that describe one flaw under several ids.

use std::collections::{HashMap, HashSet};

use patchsleuth_domain::{Advisory, Rating};

/// One advisory for each group of records that share an id or alias, in the order of their first members.
///
/// Records with different sets of CVEs are not merged, so a record of several CVEs stays apart from those of each one.
pub fn merge_aliases(records: Vec<Advisory>) -> Vec<Advisory> {
    let mut groups = Groups {
        leader: (0..records.len()).collect(),
        cves: records.iter().map(|record| record.cves().join(" ")).collect(),
    };
    let mut owners = HashMap::new();
    for (at, record) in records.iter().enumerate() {
        if let Some(id) = &record.id {
            groups.join(at, *owners.entry(id.to_ascii_uppercase()).or_insert(at));
        }
    }
    // For each id, one member of each group that has that id.
    let mut named: HashMap<String, Vec<usize>> = HashMap::new();
    for (at, record) in records.iter().enumerate() {
        for id in record.ids() {
            let others = named.entry(id.to_ascii_uppercase()).or_default();
            match others.iter().copied().take(MAX_RIVALS).find(|other| groups.agree(at, *other)) {
                Some(other) => groups.join(at, other),
                None => others.push(at),
            }
        }
    }
    let mut members: Vec<Vec<Advisory>> = vec![Vec::new(); records.len()];
    for (at, mut record) in records.into_iter().enumerate() {
        let own = groups.root(at);
        let mut is_another_flaw =
            |alias: &str| owners.get(&alias.to_ascii_uppercase()).is_some_and(|owner| groups.root(*owner) != own);
        record.aliases.retain(|alias| alias.starts_with("CVE-") || !is_another_flaw(alias));
        members[own].push(record);
    }
    members.into_iter().filter_map(merge_records).collect()
}

/// The most groups with different CVEs that are compared for one id. It bounds the work.
const MAX_RIVALS: usize = 100;

/// Merges records that are known to describe one flaw.
///
/// The first record keeps its id and text, and the others fill in what it lacks. A withdrawn record adds only its ids
/// to an active one, so the result is withdrawn only if all are.
pub fn merge_records(mut records: Vec<Advisory>) -> Option<Advisory> {
    records.sort_by_key(|record| record.withdrawn);
    records.into_iter().reduce(absorb).map(without_repeats)
}

struct Groups {
    leader: Vec<usize>,
    /// The CVEs of each group, at the index of its leader.
    cves: Vec<String>,
}

impl Groups {
    fn root(&mut self, mut at: usize) -> usize {
        while self.leader[at] != at {
            self.leader[at] = self.leader[self.leader[at]];
            at = self.leader[at];
        }
        at
    }

    fn agree(&mut self, a: usize, b: usize) -> bool {
        let (a, b) = (self.root(a), self.root(b));
        self.cves[a] == self.cves[b] || self.cves[a].is_empty() || self.cves[b].is_empty()
    }

    fn join(&mut self, a: usize, b: usize) {
        let (a, b) = (self.root(a), self.root(b));
        let (first, later) = (a.min(b), a.max(b));
        self.leader[later] = first;
        if self.cves[first].len() < self.cves[later].len() {
            self.cves.swap(first, later);
        }
    }
}

fn absorb(mut into: Advisory, other: Advisory) -> Advisory {
    into.aliases.extend(other.id.into_iter().chain(other.aliases));
    if other.withdrawn && !into.withdrawn {
        return into;
    }
    for (ours, theirs) in [(&mut into.summary, other.summary), (&mut into.details, other.details)] {
        if ours.is_empty() {
            *ours = theirs;
        }
    }
    into.published = into.published.into_iter().chain(other.published).min();
    into.reserved = into.reserved.or(other.reserved);
    into.rating = Rating::gravest(into.rating.into_iter().chain(other.rating));
    into.cwes.extend(other.cwes);
    into.affected.extend(other.affected);
    into.references.extend(other.references);
    into
}

fn without_repeats(mut advisory: Advisory) -> Advisory {
    let mut ids: HashSet<String> = advisory.id.iter().map(|id| id.to_ascii_uppercase()).collect();
    advisory.aliases.retain(|alias| ids.insert(alias.to_ascii_uppercase()));
    let mut cwes = HashSet::new();
    advisory.cwes.retain(|cwe| cwes.insert(*cwe));
    let mut links = HashSet::new();
    advisory.references.retain(|link| !link.url.is_empty() && links.insert((link.kind.clone(), link.url.clone())));
    if advisory.affected.len() > 1 {
        let mut entries = HashSet::new();
        advisory.affected.retain(|entry| entries.insert(serde_json::to_string(entry).ok()));
    }
    advisory
}
