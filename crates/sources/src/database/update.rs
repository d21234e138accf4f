//! Brings the database up to date from OSV's export: the changed records where they are few, else the whole archive.
//!
//! OSV uploads its list of changes and its archive separately, so either may be newer. No timestamp is therefore used
//! as a cursor. Each line of the list is compared with the stored record, so the next update fetches whatever this one
//! missed.

use std::{path::PathBuf, sync::Arc};

use jiff::Timestamp;
use patchsleuth_domain::decode_text;
use patchsleuth_formats::{
    MAX_ADVISORY_BYTES, id,
    purl::{ECOSYSTEMS, Ecosystem},
};

use super::{Coverage, Database, Imported, Summary, import::Import, replacement::Origin};
use crate::{Error, Service, SourceSettings, blocking, http::Http};

/// Past this many changes, one archive is quicker than a request for each.
const MAX_SINGLE_RECORDS: usize = 200;
const MAX_ARCHIVE_BYTES: u64 = 16 << 30;
const MAX_LIST_BYTES: u64 = 1 << 30;

/// If no ecosystem is named, updates those that the database has, or every supported one if it is empty.
pub async fn update(settings: SourceSettings, ecosystems: &[String]) -> Result<Imported, Error> {
    let home = settings.home.clone();
    let (database, scratch) = blocking(move || {
        let scratch = std::fs::create_dir_all(&home).and_then(|()| tempfile::tempdir_in(&home));
        Ok((Database::open(&home)?.map(Arc::new), scratch.map_err(|error| Error::storage(&home, error))?))
    })
    .await?;
    let chosen = choose(ecosystems, database.as_deref().map(Database::summary));
    let home = settings.home.clone();
    let mut export = Export { http: Http::new(settings), folder: scratch.path().to_owned(), downloads: 0 };
    let (mut taken, mut absent) = (Vec::new(), Vec::new());
    for ecosystem in chosen {
        let is_kept_up = |database: &Arc<Database>| database.summary.covered.get(&ecosystem) == Some(&Coverage::Export);
        match export.take(&ecosystem, database.clone().filter(is_kept_up)).await? {
            Some(files) => taken.push((ecosystem, files)),
            None => absent.push(format!("OSV's export has no ecosystem {ecosystem:?}")),
        }
    }
    if let Some(cause) = absent.first().filter(|_| !ecosystems.is_empty() || taken.is_empty()) {
        return Err(Error::Input(cause.clone()));
    }
    blocking(move || {
        // An open reader would keep this import's write-ahead log from being merged into the file.
        drop(database);
        let _scratch = scratch;
        let mut import = Import::start(&home, Origin::Export)?;
        for (ecosystem, files) in taken {
            let before = import.records_seen;
            import.newest = import.writer.summary.exports.get(&ecosystem).copied();
            files.iter().try_for_each(|file| import.add_path(file))?;
            if import.records_seen > before {
                import.writer.cover(&ecosystem, Coverage::Export);
                import.writer.summary.exports.insert(ecosystem, import.newest.unwrap_or_default());
            }
        }
        import.skipped.extend(absent);
        import.finish()
    })
    .await
}

fn choose(named: &[String], summary: Option<&Summary>) -> Vec<String> {
    let spelled = named.iter().map(|name| Ecosystem::named(name).map_or(name.as_str(), |known| known.osv).into());
    let fed = ECOSYSTEMS.iter().filter(|known| known.has_osv_feed()).map(|known| known.osv.into());
    let choices: [Vec<String>; 4] = [
        spelled.collect(),
        summary.iter().flat_map(|summary| summary.exports.keys().cloned()).collect(),
        summary.iter().flat_map(|summary| summary.ecosystems.keys().cloned()).collect(),
        fed.collect(),
    ];
    choices.into_iter().find(|choice| !choice.is_empty()).unwrap_or_default()
}

struct Export {
    http: Http,
    folder: PathBuf,
    downloads: usize,
}

impl Export {
    /// Downloads files with every record that `database` lacks. `None` if OSV has no export for the ecosystem.
    async fn take(&mut self, ecosystem: &str, database: Option<Arc<Database>>) -> Result<Option<Vec<PathBuf>>, Error> {
        if let Some(database) = database
            && let Some(files) = self.changes(ecosystem, database).await?
        {
            return Ok(Some(files));
        }
        Ok(self.download(ecosystem, "all.zip", MAX_ARCHIVE_BYTES).await?.map(|archive| vec![archive]))
    }

    /// Downloads the changed records one by one. `None` if the whole archive is needed instead.
    async fn changes(&mut self, ecosystem: &str, database: Arc<Database>) -> Result<Option<Vec<PathBuf>>, Error> {
        let Some(list) = self.download(ecosystem, "modified_id.csv", MAX_LIST_BYTES).await? else { return Ok(None) };
        let compare = move || {
            let bytes = std::fs::read(&list).map_err(|error| Error::storage(&list, error))?;
            lacking(&decode_text(&bytes), &database)
        };
        let Some(ids) = blocking(compare).await? else { return Ok(None) };
        let mut files = Vec::new();
        for id in ids {
            match self.download(ecosystem, &format!("{id}.json"), MAX_ADVISORY_BYTES as u64).await? {
                Some(file) => files.push(file),
                None => return Ok(None),
            }
        }
        Ok(Some(files))
    }

    async fn download(&mut self, ecosystem: &str, name: &str, limit: u64) -> Result<Option<PathBuf>, Error> {
        let request = self.http.request(Service::OsvExport, &[ecosystem, name]);
        let request = request.ok_or_else(|| Error::Input("PATCHSLEUTH_SOURCES leaves out osv-export".into()))?;
        self.downloads += 1;
        let path = self.folder.join(format!("{}-{name}", self.downloads));
        Ok(self.http.download(&request, &path, limit).await?.then_some(path))
    }
}

/// The ids to fetch. `None` if they are too many, or if the list is empty or has a line that cannot be read.
fn lacking(list: &str, database: &Database) -> Result<Option<Vec<String>>, Error> {
    let mut ids = Vec::new();
    for line in list.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let change = line.split_once(',').and_then(|(time, id)| Some((time.parse::<Timestamp>().ok()?, id.trim())));
        let Some((time, id)) = change else { return Ok(None) };
        if database.lacks(id, time)? {
            if ids.len() == MAX_SINGLE_RECORDS || id::parse(id).is_none() {
                return Ok(None);
            }
            ids.push(id.to_owned());
        }
    }
    Ok((!list.trim().is_empty()).then_some(ids))
}
