//! Reads and changes the database behind [`Sources`], whether it is local or shared by a cluster.

use std::{path::PathBuf, sync::Arc};

use super::{Database, Imported, Replica, Shelf, Summary, import, update};
use crate::{Error, SourceSettings, Sources, blocking};

impl Sources {
    #[must_use]
    pub fn sharing(self, shelf: impl Shelf + 'static) -> Self {
        Self { replica: Some(Arc::new(Replica::new(shelf, &self.settings().home))), ..self }
    }

    pub(crate) async fn database(&self) -> Result<Option<Database>, Error> {
        let home = match &self.replica {
            Some(replica) => replica.home().await?,
            None => self.settings().home.clone(),
        };
        blocking(move || Database::open(&home)).await
    }

    pub async fn database_summary(&self) -> Result<Summary, Error> {
        Ok(self.database().await?.map(|database| database.summary).unwrap_or_default())
    }

    pub async fn import(&self, paths: Vec<PathBuf>, covers: Vec<String>) -> Result<Imported, Error> {
        self.change(async move |home: PathBuf| blocking(move || import(&home, &paths, &covers)).await).await
    }

    pub async fn update(&self, ecosystems: Vec<String>) -> Result<Imported, Error> {
        let settings = self.settings().clone();
        self.change(async move |home| update(SourceSettings { home, ..settings }, &ecosystems).await).await
    }

    async fn change(&self, import: impl AsyncFnOnce(PathBuf) -> Result<Imported, Error>) -> Result<Imported, Error> {
        match &self.replica {
            Some(replica) => replica.change(import).await,
            None => import(self.settings().home.clone()).await,
        }
    }
}
