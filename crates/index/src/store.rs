//! One repository's folder: its write lock, its current generation, and the removal of old files.
//!
//! Segments and generations are immutable. The file `current` names a generation, so one rename publishes a graph and
//! its segments together, and a crash at any moment leaves the last generation intact. Readers never wait for a writer.

use std::{
    collections::HashSet,
    fs::{self, File, TryLockError},
    io,
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, SystemTime},
};

use patchsleuth_domain::{RepoId, interrupt::checkpoint};
use patchsleuth_history::Repository;

use crate::{
    Error, Generation, Progress, build,
    bundle::{Bundle, write_atomically},
    generation::{Manifest, generation_path},
    segment::Segment,
};

/// A replaced generation is kept this long, for requests that are between two calls and so hold no lock on it.
const GRACE: Duration = Duration::from_secs(600);
const MAX_IN_GRACE: usize = 4;
const LOCK_POLL: Duration = Duration::from_millis(10);

pub struct Store {
    folder: PathBuf,
    repository: RepoId,
}

/// The exclusive lock of a repository's writer. The operating system releases it if the process dies.
pub struct WriteLock(#[expect(dead_code, reason = "held for its lock")] File);

/// A stored repository and its disk usage.
#[derive(Debug, Clone)]
pub struct Stored {
    pub repository: RepoId,
    pub commits: u32,
    pub index_bytes: u64,
    pub clone_bytes: u64,
    pub last_used: SystemTime,
}

impl Store {
    pub(crate) fn new(folder: PathBuf, repository: RepoId) -> Self {
        Self { folder, repository }
    }

    pub fn repository(&self) -> &RepoId {
        &self.repository
    }

    /// The repository's folder. Other data may be kept there, and is removed with the repository.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Where the copy of a remote repository is kept.
    pub fn clone_folder(&self) -> PathBuf {
        self.folder.join("clone")
    }

    fn index_folder(&self) -> PathBuf {
        self.folder.join("index")
    }

    /// Takes the write lock, waiting for any other writer.
    pub fn lock(&self) -> io::Result<WriteLock> {
        let lock = self.lock_beside()?;
        fs::create_dir_all(self.index_folder())?;
        if !fs::read(self.folder.join("repository")).is_ok_and(|name| name == self.repository.0) {
            fs::write(self.folder.join("repository"), &self.repository.0)?;
        }
        Ok(lock)
    }

    /// The lock's file lies outside the folder, so that removing the folder cannot let in a second writer.
    fn lock_beside(&self) -> io::Result<WriteLock> {
        fs::create_dir_all(self.folder.parent().unwrap_or(&self.folder))?;
        let file = File::create(self.folder.with_extension("lock"))?;
        loop {
            match file.try_lock() {
                // Poll, because a blocking wait cannot be interrupted and the writer may run longer than many callers
                // will wait.
                Err(TryLockError::WouldBlock) => checkpoint(),
                locked => return Ok(locked.map(|()| WriteLock(file))?),
            }
            std::thread::sleep(LOCK_POLL);
        }
    }

    /// Returns the current generation, after updating it if the repository's refs have changed.
    pub fn update(&self, repository: &Repository, progress: Progress<'_>) -> Result<Generation, Error> {
        let refs = repository.refs()?;
        if let Some(current) = self.current().filter(|current| current.is_fresh(repository, &refs)) {
            self.mark_used();
            return Ok(current);
        }
        if refs.all.is_empty() {
            return Err(Error::Empty);
        }
        let _lock = self.lock()?;
        // Another writer may have done the work, and the refs may have moved, while this one waited.
        let (refs, previous) = (repository.refs()?, self.current());
        let previous = match previous {
            Some(current) if current.is_fresh(repository, &refs) => return Ok(current),
            stale => stale,
        };
        let folder = self.index_folder();
        let id = build::build(repository, &refs, previous.as_ref(), &folder, progress)?;
        File::open(&folder)?.sync_all()?;
        write_atomically(&folder.join("current"), |file| file.write_all(id.as_bytes()))?;
        if let Some(previous) = previous {
            touch(&generation_path(&folder, &previous.summary().id))?;
        }
        let generation = self.open(&id)?;
        sweep(&folder)?;
        self.mark_used();
        Ok(generation)
    }

    /// Records the time of last use. Only `cache list` and eviction read it, so a failure to write it is ignored.
    pub fn mark_used(&self) {
        let _ = touch(&self.folder.join("repository"));
    }

    /// Opens the current generation. Returns `None` if it is missing, damaged or of another version, so that it is
    /// rebuilt.
    pub fn current(&self) -> Option<Generation> {
        self.open(&self.current_id()?).ok()
    }

    pub fn current_id(&self) -> Option<String> {
        fs::read_to_string(self.index_folder().join("current")).ok()
    }

    /// Whether another process could still open a generation that this one has open.
    pub fn has_files_of(&self, generation: &Generation) -> bool {
        let folder = self.index_folder();
        generation_path(&folder, &generation.summary().id).exists()
            && generation.manifest.segments.iter().all(|name| folder.join(name).exists())
    }

    pub fn open(&self, id: &str) -> Result<Generation, Error> {
        let folder = self.index_folder();
        let open = || {
            let pin = File::open(generation_path(&folder, id))?;
            pin.lock_shared()?;
            let bundle = Bundle::open(&pin)?;
            let names = bundle.json::<Manifest>("manifest")?.segments;
            let segments =
                names.iter().map(|name| Segment::open(&folder, name).map(Arc::new)).collect::<io::Result<_>>()?;
            Generation::new(bundle, segments, Some(pin))
        };
        // The id comes from a client, and becomes part of a path.
        if !id.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Err(Error::Expired);
        }
        open().map_err(|error| match error.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::InvalidData => Error::Expired,
            _ => error.into(),
        })
    }

    /// Frees the index and the clone. Returns the bytes freed, or `None` if nothing was stored.
    pub fn remove(&self) -> io::Result<Option<u64>> {
        if !self.folder.exists() {
            return Ok(None);
        }
        let _lock = self.lock_beside()?;
        let bytes = size(&self.folder);
        fs::remove_dir_all(&self.folder)?;
        Ok(Some(bytes))
    }

    /// Removes the repository if it is unused, and returns whether it did. It first locks every generation, because a
    /// reader whose clone was removed would take every object for missing.
    pub(crate) fn remove_if_idle(&self, grace: Duration) -> io::Result<bool> {
        let files = self.index_folder().read_dir().into_iter().flatten().flatten().map(|file| file.path());
        let generations = files.filter(|path| path.extension().is_some_and(|end| end == "generation"));
        let claim = |path| File::open(path).ok().filter(|file| file.try_lock().is_ok());
        let claims: Option<Vec<File>> = generations.chain([self.folder.with_extension("lock")]).map(claim).collect();
        let used = self.folder.join("repository").metadata().and_then(|name| name.modified());
        if claims.is_none() || !used.is_ok_and(|used| used.elapsed().is_ok_and(|idle| idle >= grace)) {
            return Ok(false);
        }
        // Rename first, so that a crash cannot leave a partly deleted clone that looks complete.
        let aside = self.folder.with_file_name("evicted");
        let _ = fs::remove_dir_all(&aside);
        fs::create_dir(&aside)?;
        fs::rename(&self.folder, aside.join("repository"))?;
        fs::remove_dir_all(aside).map(|()| true)
    }

    /// Reads the current generation's manifest, without the cost of verifying its segments.
    fn manifest(&self) -> Option<Manifest> {
        let file = File::open(generation_path(&self.index_folder(), &self.current_id()?)).ok()?;
        Bundle::open(&file).ok()?.json("manifest").ok()
    }

    pub(crate) fn describe(folder: &Path) -> Option<Stored> {
        let name = folder.join("repository");
        let store = Self::new(folder.to_owned(), RepoId(fs::read(&name).ok()?.into()));
        let clone_bytes = size(&store.clone_folder());
        Some(Stored {
            commits: store.manifest().map_or(0, |manifest| manifest.summary.commits),
            index_bytes: size(folder).saturating_sub(clone_bytes),
            clone_bytes,
            last_used: name.metadata().ok()?.modified().ok()?,
            repository: store.repository,
        })
    }
}

/// Removes the generations that are neither in use nor in their grace period, then every file that no generation refers
/// to.
fn sweep(folder: &Path) -> io::Result<()> {
    let mut files: Vec<_> = folder
        .read_dir()?
        .flatten()
        .filter_map(|file| Some((file.metadata().ok()?.modified().ok()?, file.path())))
        .collect();
    files.sort_by(|a, b| b.cmp(a));
    let mut wanted = HashSet::from([folder.join("current")]);
    let generations = files.iter().filter(|(_, path)| path.extension().is_some_and(|end| end == "generation"));
    for (newer, (replaced, path)) in generations.enumerate() {
        let file = File::open(path)?;
        let in_grace = newer <= MAX_IN_GRACE && replaced.elapsed().unwrap_or_default() < GRACE;
        if (in_grace || file.try_lock().is_err())
            && let Ok(manifest) = Bundle::open(&file).and_then(|bundle| bundle.json::<Manifest>("manifest"))
        {
            wanted.extend(manifest.segments.iter().map(|name| folder.join(name)).chain([path.clone()]));
        }
    }
    files.iter().filter(|(_, path)| !wanted.contains(path)).try_for_each(|(_, path)| fs::remove_file(path))
}

fn touch(path: &Path) -> io::Result<()> {
    File::open(path)?.set_modified(SystemTime::now())
}

fn size(path: &Path) -> u64 {
    match path.symlink_metadata() {
        Ok(folder) if folder.is_dir() => {
            path.read_dir().into_iter().flatten().flatten().map(|entry| size(&entry.path())).sum()
        }
        file => file.map_or(0, |file| file.len()),
    }
}
