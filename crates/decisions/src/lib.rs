//! Stores the decisions that a team shares. Each team has an append-only [`Log`], and a [`Book`] is the current state
//! built from that log.

mod book;
mod folder;
mod record;
mod redis;

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use async_trait::async_trait;
pub use book::{Book, OnCommits};
pub use folder::FolderLog;
use patchsleuth_domain::{Invalid, Signature, TeamDecision};

pub use self::redis::RedisLog;

/// The limit for one team, needed because every gateway holds each team's book in memory.
const MAX_DECISIONS: usize = 200_000;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Invalid(#[from] Invalid),
    #[error("the team has no such decision")]
    Unknown,
    #[error("the team's decisions cannot be reached: {0}")]
    Store(String),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Patience {
    Wait,
    /// Fail quickly. For requests where a warning is better than a delay.
    Hurry,
}

#[async_trait]
pub trait Log: Send + Sync {
    /// When this returns, the lines are durable.
    async fn append(&self, team: &str, lines: Vec<String>) -> Result<(), String>;
    /// Returns a version marker that is cheap to read, and changes whenever the lines change.
    async fn stamp(&self, team: &str, patience: Patience) -> Result<String, String>;
    async fn lines(&self, team: &str) -> Result<Vec<String>, String>;
}

pub struct Decisions {
    log: Box<dyn Log>,
    books: Mutex<HashMap<String, Arc<Book>>>,
}

impl Decisions {
    pub fn new(log: impl Log + 'static) -> Arc<Self> {
        Arc::new(Self { log: Box::new(log), books: Mutex::default() })
    }

    pub async fn book(&self, team: &str, patience: Patience) -> Result<Arc<Book>, Error> {
        let stamp = self.log.stamp(team, patience).await.map_err(Error::Store)?;
        if let Some(known) = self.last_known(team).filter(|known| known.stamp() == stamp) {
            return Ok(known);
        }
        let lines = self.log.lines(team).await.map_err(Error::Store)?;
        let damaged = |error| Error::Store(format!("a stored one is damaged: {error}"));
        let entries = lines.iter().map(|line| serde_json::from_str(line).map_err(damaged));
        let book = Arc::new(Book::new(stamp, entries.collect::<Result<_, _>>()?));
        self.books.lock().unwrap().insert(team.into(), book.clone());
        Ok(book)
    }

    pub fn last_known(&self, team: &str) -> Option<Arc<Book>> {
        self.books.lock().unwrap().get(team).cloned()
    }

    /// Stores a decision. One that repeats the decision in force is not stored again, so the call is safe to retry.
    pub async fn record(&self, team: &str, decision: TeamDecision) -> Result<TeamDecision, Error> {
        let (decision, book) = (record::checked(decision)?, self.book(team, Patience::Wait).await?);
        let repeats = |old: &&TeamDecision| {
            (old.kind, &old.made.author, &old.made.reason)
                == (decision.kind, &decision.made.author, &decision.made.reason)
                && (old.commit, &old.repository, &old.product, &old.within)
                    == (decision.commit, &decision.repository, &decision.product, &decision.within)
        };
        if let Some(old) = book.in_force(decision.ids()).into_iter().find(repeats) {
            return Ok(old.clone());
        }
        self.store(team, &book, std::slice::from_ref(&decision)).await.map(|()| decision)
    }

    pub async fn withdraw(&self, team: &str, id: &str, signature: Signature) -> Result<TeamDecision, Error> {
        let book = self.book(team, Patience::Wait).await?;
        let decision = book.get(id).ok_or(Error::Unknown)?.clone();
        if decision.withdrawn.is_some() {
            return Ok(decision);
        }
        let withdrawn = record::checked(TeamDecision { withdrawn: Some(signature), ..decision })?;
        self.store(team, &book, std::slice::from_ref(&withdrawn)).await.map(|()| withdrawn)
    }

    /// Returns how many decisions were added or withdrawn. Importing an old export never restores a withdrawn decision.
    pub async fn import(&self, team: &str, decisions: Vec<TeamDecision>) -> Result<usize, Error> {
        let mut decisions = decisions.into_iter().map(record::checked).collect::<Result<Vec<_>, _>>()?;
        let book = self.book(team, Patience::Wait).await?;
        decisions.retain(|new| book.get(&new.id).is_none_or(|old| old.withdrawn.is_none() && new.withdrawn.is_some()));
        self.store(team, &book, &decisions).await.map(|()| decisions.len())
    }

    async fn store(&self, team: &str, book: &Book, decisions: &[TeamDecision]) -> Result<(), Error> {
        if book.all().len() + decisions.iter().filter(|new| book.get(&new.id).is_none()).count() > MAX_DECISIONS {
            return Err(Invalid(format!("a team may have at most {MAX_DECISIONS} decisions")).into());
        }
        if decisions.is_empty() {
            return Ok(());
        }
        let lines = decisions.iter().map(|decision| serde_json::json!(decision).to_string()).collect();
        self.log.append(team, lines).await.map_err(Error::Store)
    }
}
