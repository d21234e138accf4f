//! Groups a plan's rows by repository and advisory, and splits the plan into independent parts.

use std::collections::{BTreeMap, HashSet};

use patchsleuth_domain::ScanRow;

use crate::{FixLookup, Plan, PlannedRow};

/// How many rows are read or written at once.
pub(crate) const BATCH: usize = 2000;

/// A repository's rows, by advisory.
pub(crate) type Group<'a> = BTreeMap<usize, Vec<(&'a ScanRow, &'a FixLookup)>>;

impl Plan {
    /// Splits the rows that are not `stored` into those that are already final, and groups that still need a search.
    pub(crate) fn grouped(&self, stored: &HashSet<u32>) -> (Vec<&ScanRow>, Vec<Group<'_>>) {
        let mut settled = Vec::new();
        let mut groups: BTreeMap<String, Group> = BTreeMap::new();
        for task in self.tasks.iter().filter(|task| !stored.contains(&task.row.number)) {
            match &task.search {
                Some(search) => {
                    // Forges ignore letter case, and advisories spell one repository in several ways.
                    let named = task.row.repository.clone().unwrap_or_default();
                    let key = if named.contains("://") { named.to_lowercase() } else { named };
                    groups.entry(key).or_default().entry(search.advisory).or_default().push((&task.row, search));
                }
                None => settled.push(&task.row),
            }
        }
        (settled, groups.into_values().collect())
    }

    /// Splits the plan into parts, each with one repository and at most this many advisories. The repositories are
    /// interleaved, so that workers do not all wait for the same index.
    pub fn parts(&self, advisories: usize) -> Vec<Self> {
        let (settled, groups) = self.grouped(&HashSet::new());
        let mut parts = Vec::new();
        for rows in settled.chunks(BATCH) {
            let tasks = rows.iter().map(|&row| PlannedRow { row: row.clone(), search: None }).collect();
            parts.push((0, Self { tasks, ..Self::default() }));
        }
        let (searches, mut shared) = (groups.iter().map(Group::len).sum(), 0);
        for group in groups {
            for (turn, share) in Vec::from_iter(group).chunks(advisories).enumerate() {
                let asking = self.asking.share(shared, shared + share.len(), searches);
                let mut part = Self { asking, ..Self::default() };
                shared += share.len();
                for (advisory, tasks) in share {
                    part.adopt(self, *advisory, tasks);
                }
                parts.push((turn, part));
            }
        }
        parts.sort_by_key(|(turn, _)| *turn);
        parts.into_iter().map(|(_, part)| part).collect()
    }

    fn adopt(&mut self, whole: &Self, advisory: usize, tasks: &[(&ScanRow, &FixLookup)]) {
        for &(row, search) in tasks {
            let mut search = search.clone();
            search.advisory = self.advisories.len();
            search.copy = search.copy.map(|copy| &whole.copies[copy]).map(|copy| {
                self.copies.iter().position(|own| own.path == copy.path && own == copy).unwrap_or_else(|| {
                    self.copies.push(copy.clone());
                    self.copies.len() - 1
                })
            });
            self.tasks.push(PlannedRow { row: row.clone(), search: Some(search.into()) });
        }
        let advisory = whole.advisories[advisory].clone();
        let confirmed = advisory.ids().filter_map(|id| whole.confirmed.get_key_value(&id.to_ascii_uppercase()));
        self.confirmed.extend(confirmed.map(|(id, commits)| (id.clone(), commits.clone())));
        self.advisories.push(advisory);
    }
}
