//! Reads the commits that the refs reach and the previous graph lacks. Threads start from different refs, and each
//! stops at commits that another has seen.

use std::{
    ops::Range,
    sync::{Mutex, MutexGuard, PoisonError},
};

use foldhash::HashMap;
use patchsleuth_domain::{
    CommitId,
    interrupt::{self, Interrupt},
};
use patchsleuth_history::Repository;

use crate::Graph;

/// More threads would only wait for the lock.
const MAX_THREADS: usize = 4;
const MIN_TIPS_FOR_THREAD: usize = 8;

/// Commits in no particular order: first the known graph's, by their old ordinals, then the new ones.
#[derive(Default)]
pub struct Nodes<'a> {
    known: Option<&'a Graph>,
    new: Vec<NewNode>,
    parents: Vec<u32>,
}

pub struct NewNode {
    id: CommitId,
    parents: Range<u32>,
    readable: bool,
    /// Whether it has parents that are cut off or cannot be read.
    pub boundary: bool,
}

impl<'a> Nodes<'a> {
    pub fn of(known: &'a Graph) -> Self {
        Self { known: Some(known), ..Self::default() }
    }

    /// Walks the history from the tips. Returns the nodes, and the node number of each tip, or `None` if it is
    /// unreadable.
    pub fn discover(
        repository: &Repository,
        known: Option<&'a Graph>,
        tips: impl Iterator<Item = CommitId>,
        shallow: &[CommitId],
    ) -> (Self, Vec<Option<u32>>) {
        let mut search = CommitWalk { nodes: Self { known, ..Self::default() }, numbers: HashMap::default() };
        let mut starts = Vec::new();
        let tips: Vec<u32> = tips.map(|tip| search.number(tip, &mut starts)).collect();
        let threads = (starts.len() / MIN_TIPS_FOR_THREAD).min(super::cores()).min(MAX_THREADS);
        let (search, starts) = (Mutex::new(search), Mutex::new(starts.into_iter()));
        let walk = || {
            let (mut objects, mut pending) = (repository.objects(), Vec::new());
            while let Some((at, id)) = pending.pop().or_else(|| locked(&starts).next()) {
                if let Ok(commit) = objects.commit(id) {
                    let cut = shallow.binary_search(&id).is_ok();
                    locked(&search).record(at, &commit.parents, cut, &mut pending);
                }
            }
        };
        let interrupt = Interrupt::current();
        std::thread::scope(|scope| {
            (1..threads).for_each(|_| drop(scope.spawn(|| interrupt.run(walk))));
            walk();
        });
        // Another thread may have been interrupted after this one had finished.
        interrupt::checkpoint();
        let mut nodes = search.into_inner().unwrap_or_else(PoisonError::into_inner).nodes;
        nodes.drop_unreadable_parents();
        let tips = tips.into_iter().map(|tip| nodes.is_readable(tip).then_some(tip)).collect();
        (nodes, tips)
    }

    pub fn count(&self) -> usize {
        self.known_count() as usize + self.new.len()
    }

    fn known_count(&self) -> u32 {
        self.known.map_or(0, |graph| graph.commits().end)
    }

    pub fn new_node(&self, node: u32) -> Option<&NewNode> {
        self.new.get(node.checked_sub(self.known_count())? as usize)
    }

    pub fn id(&self, node: u32) -> Option<CommitId> {
        self.new_node(node).map(|new| new.id).or_else(|| Some(self.known?.id(node)))
    }

    pub fn parents_of(&self, node: u32) -> &[u32] {
        match self.new_node(node) {
            Some(new) => &self.parents[new.parents.start as usize..new.parents.end as usize],
            None => self.known.map_or(&[], |graph| graph.parents(node)),
        }
    }

    fn is_readable(&self, node: u32) -> bool {
        self.new_node(node).is_none_or(|new| new.readable)
    }

    fn drop_unreadable_parents(&mut self) {
        if self.new.iter().all(|new| new.readable) {
            return;
        }
        for at in 0..self.new.len() {
            let (all, mut end) = (self.new[at].parents.clone(), self.new[at].parents.start);
            for parent in all.clone() {
                self.parents[end as usize] = self.parents[parent as usize];
                end += u32::from(self.is_readable(self.parents[end as usize]));
            }
            self.new[at].parents.end = end;
            self.new[at].boundary |= end < all.end;
        }
    }
}

struct CommitWalk<'a> {
    nodes: Nodes<'a>,
    numbers: HashMap<CommitId, u32>,
}

/// The commits that a thread has yet to read, each with its index among the new nodes.
type Pending = Vec<(usize, CommitId)>;

impl CommitWalk<'_> {
    /// Returns the commit's node number. The first thread to see a new commit queues it for reading.
    fn number(&mut self, id: CommitId, pending: &mut Pending) -> u32 {
        let nodes = &mut self.nodes;
        nodes.known.and_then(|known| known.find(id)).unwrap_or_else(|| {
            *self.numbers.entry(id).or_insert_with(|| {
                pending.push((nodes.new.len(), id));
                nodes.new.push(NewNode { id, parents: 0..0, readable: false, boundary: false });
                nodes.count() as u32 - 1
            })
        })
    }

    fn record(&mut self, at: usize, parents: &[CommitId], cut: bool, pending: &mut Pending) {
        let start = self.nodes.parents.len() as u32;
        for &parent in parents.iter().filter(|_| !cut) {
            let node = self.number(parent, pending);
            self.nodes.parents.push(node);
        }
        let node = &mut self.nodes.new[at];
        node.parents = start..self.nodes.parents.len() as u32;
        (node.readable, node.boundary) = (true, cut && !parents.is_empty());
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
