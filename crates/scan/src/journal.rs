//! The job store on local disk: a folder for each job, with its rows appended to a JSON Lines file.

use std::{
    fs::{self, File, TryLockError},
    io::{self, BufRead, BufReader, BufWriter, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use async_trait::async_trait;
use patchsleuth_domain::ScanRow;
use serde::{Serialize, de::DeserializeOwned};

use crate::{
    Attachment, FindingKey, Input, Job, JobClaim, JobState, JobStore, Page, Plan, RESUMABLE, RowSink, StoreError,
    findings,
};

const JOB: &str = "job.json";
const INPUT: &str = "input.json";
const PLAN: &str = "plan.json";
const ROWS: &str = "rows.jsonl";
/// Rows lost in a power cut are computed again. A job is always synced before it is marked as finished.
const FLUSH_INTERVAL: Duration = Duration::from_millis(250);

pub struct Journal {
    root: PathBuf,
    findings: PathBuf,
}

impl Journal {
    pub fn new(home: &Path) -> Self {
        Self { root: home.join("scans/v1"), findings: home.join("findings") }
    }

    /// Returns a job's folder. An id that is not hexadecimal could name any path, so it maps to a folder that never
    /// exists.
    fn folder(&self, id: &str) -> PathBuf {
        let plain = (1..=64).contains(&id.len()) && id.bytes().all(|byte| byte.is_ascii_hexdigit());
        self.root.join(if plain { id } else { "none" })
    }
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> io::Result<T> + Send + 'static) -> Result<T, StoreError> {
    let outcome = tokio::task::spawn_blocking(work).await.unwrap_or_else(|error| Err(io::Error::other(error)));
    outcome.map_err(|error| StoreError::Failed(error.to_string()))
}

fn read<T: DeserializeOwned>(path: &Path) -> io::Result<Option<T>> {
    match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        bytes => Ok(Some(serde_json::from_slice(&bytes?)?)),
    }
}

fn write(folder: &Path, name: &str, value: &impl Serialize) -> io::Result<()> {
    replace(folder, name, |file| Ok(serde_json::to_writer(file, value)?))
}

fn replace(folder: &Path, name: &str, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut file = BufWriter::new(tempfile::NamedTempFile::new_in(folder)?);
    fill(&mut file)?;
    let file = file.into_inner()?;
    file.as_file().sync_data()?;
    file.persist(folder.join(name))?;
    Ok(())
}

/// Changes an unfinished job under a lock, since a cancellation may race with the process that runs it.
fn change(folder: &Path, edit: impl FnOnce(&mut Job)) -> io::Result<()> {
    let lock = File::open(folder)?;
    lock.lock()?;
    if let Some(mut job) = read::<Job>(&folder.join(JOB))?.filter(|job| !job.state.is_over()) {
        edit(&mut job);
        write(folder, JOB, &job)?;
    }
    Ok(())
}

/// Whether nothing has been written to a job's folder for this long, and nobody holds its claim.
fn is_idle(folder: &Path, time: Duration) -> bool {
    let age = |path: &Path| path.metadata().ok()?.modified().ok()?.elapsed().ok();
    let is_held = || File::open(folder.join(ROWS)).is_ok_and(|rows| rows.try_lock().is_err());
    [folder, &folder.join(ROWS)].into_iter().filter_map(age).min().is_some_and(|age| age > time) && !is_held()
}

fn folders(root: &Path) -> impl Iterator<Item = PathBuf> {
    root.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}

/// Returns the stored jobs, skipping the temporary folders of jobs that are being created.
fn stored(root: &Path) -> impl Iterator<Item = Job> {
    folders(root).filter_map(|folder| read::<Job>(&folder.join(JOB)).ok()?.filter(|job| folder.ends_with(&job.id)))
}

/// Visits complete rows from an offset until `visit` returns false. Returns the offset after the last row visited.
fn walk(file: &File, mut offset: u64, mut visit: impl FnMut(ScanRow) -> bool) -> io::Result<u64> {
    let mut reader = BufReader::new(file);
    reader.seek(SeekFrom::Start(offset))?;
    let mut line = Vec::new();
    while reader.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
        let Ok(row) = serde_json::from_slice(&line) else { break };
        offset += line.len() as u64;
        line.clear();
        if !visit(row) {
            break;
        }
    }
    Ok(offset)
}

#[async_trait]
impl JobStore for Journal {
    async fn create(&self, job: Job, input: Input, max_unfinished: Option<usize>) -> Result<Job, StoreError> {
        let (root, folder) = (self.root.clone(), self.folder(&job.id));
        blocking(move || {
            fs::create_dir_all(&root)?;
            let draft = tempfile::tempdir_in(&root)?;
            write(draft.path(), JOB, &job)?;
            write(draft.path(), INPUT, &input)?;
            File::create(draft.path().join(ROWS))?;

            let lock = File::open(&root)?;
            lock.lock()?;
            if let Some(earlier) = read(&folder.join(JOB))? {
                return Ok(Ok(earlier));
            }
            // A job whose process died resumes only on request, so it must not count towards the limit for ever.
            let counts = |other: &Job| {
                other.owner == job.owner && !other.state.is_over() && !is_idle(&root.join(&other.id), RESUMABLE)
            };
            if let Some(limit) = max_unfinished.filter(|limit| stored(&root).filter(counts).count() >= *limit) {
                return Ok(Err(StoreError::TooMany(limit)));
            }
            fs::rename(draft.path(), &folder)?;
            Ok(Ok(job))
        })
        .await?
    }

    async fn job(&self, id: &str) -> Result<Option<Job>, StoreError> {
        let folder = self.folder(id);
        blocking(move || read(&folder.join(JOB))).await
    }

    async fn jobs(&self) -> Result<Vec<Job>, StoreError> {
        let root = self.root.clone();
        blocking(move || Ok(stored(&root).collect())).await
    }

    async fn end(&self, id: &str, state: JobState, failure: Option<String>) -> Result<(), StoreError> {
        let folder = self.folder(id);
        blocking(move || {
            File::open(folder.join(ROWS))?.sync_data()?;
            change(&folder, |job| (job.state, job.failure) = (state, failure))?;
            [INPUT, PLAN].into_iter().for_each(|name| _ = fs::remove_file(folder.join(name)));
            Ok(())
        })
        .await
    }

    async fn expire(&self, kept: Duration) -> Result<(), StoreError> {
        let (root, findings) = (self.root.clone(), self.findings.clone());
        blocking(move || {
            findings::expire(&findings);
            // Another process may be removing a folder too.
            folders(&root).filter(|folder| is_idle(folder, kept)).for_each(|folder| _ = fs::remove_dir_all(folder));
            Ok(())
        })
        .await
    }

    async fn rows(&self, id: &str, cursor: &str, limit: usize) -> Result<Page, StoreError> {
        let path = self.folder(id).join(ROWS);
        let offset: u64 = if cursor.is_empty() { 0 } else { cursor.parse().map_err(|_| StoreError::BadCursor)? };
        let page = blocking(move || {
            let file = File::open(path)?;
            let mut before = [b'\n'];
            if offset > 0 && std::os::unix::fs::FileExt::read_exact_at(&file, &mut before, offset - 1).is_err()
                || before != [b'\n']
            {
                return Ok(None);
            }
            let mut rows = Vec::new();
            let next = walk(&file, offset, |row| {
                rows.push(row);
                rows.len() < limit
            })?;
            Ok(Some(Page { rows, cursor: next.to_string() }))
        });
        page.await?.ok_or(StoreError::BadCursor)
    }

    async fn finished_rows(&self, id: &str) -> Result<u32, StoreError> {
        let path = self.folder(id).join(ROWS);
        blocking(move || {
            let (mut reader, mut line, mut count) = (BufReader::new(File::open(path)?), Vec::new(), 0);
            while reader.read_until(b'\n', &mut line)? > 0 {
                count += u32::from(line.ends_with(b"\n"));
                line.clear();
            }
            Ok(count)
        })
        .await
    }

    async fn claim(&self, id: &str) -> Result<Option<Box<dyn JobClaim>>, StoreError> {
        let folder = self.folder(id);
        blocking(move || {
            let rows = File::options().read(true).append(true).open(folder.join(ROWS))?;
            match rows.try_lock() {
                Err(TryLockError::WouldBlock) => return Ok(None),
                locked => locked?,
            }
            // The last holder may have died in the middle of a line.
            rows.set_len(walk(&rows, 0, |_| true)?)?;
            Ok(Some(Box::new(JournalClaim { folder, rows: Arc::new(Mutex::new((rows, Instant::now()))) })
                as Box<dyn JobClaim>))
        })
        .await
    }

    async fn attach(&self, id: &str, kind: Attachment, content: Vec<u8>) -> Result<(), StoreError> {
        let folder = self.folder(id);
        blocking(move || replace(&folder, kind.name(), |file| file.write_all(&content))).await
    }

    async fn attachment(&self, id: &str, kind: Attachment) -> Result<Option<Vec<u8>>, StoreError> {
        let path = self.folder(id).join(kind.name());
        blocking(move || path.exists().then(|| fs::read(&path)).transpose()).await
    }

    async fn remember(&self, key: &FindingKey, finding: Vec<u8>) {
        let path = findings::path(&self.findings, key);
        _ = blocking(move || findings::write(&path, &finding)).await;
    }

    async fn recall(&self, key: &FindingKey) -> Option<Vec<u8>> {
        let path = findings::path(&self.findings, key);
        blocking(move || Ok(findings::read(&path))).await.ok()?
    }
}

struct JournalClaim {
    folder: PathBuf,
    /// The rows file, and when it was last synced.
    rows: Arc<Mutex<(File, Instant)>>,
}

#[async_trait]
impl JobClaim for JournalClaim {
    async fn input(&self) -> Result<Input, StoreError> {
        let path = self.folder.join(INPUT);
        blocking(move || read(&path)?.ok_or(io::ErrorKind::NotFound.into())).await
    }

    async fn plan(&self) -> Result<Option<Plan>, StoreError> {
        let path = self.folder.join(PLAN);
        blocking(move || read(&path)).await
    }

    async fn save_plan(&self, plan: Arc<Plan>) -> Result<(), StoreError> {
        let folder = self.folder.clone();
        blocking(move || {
            write(&folder, PLAN, &*plan)?;
            change(&folder, |job| (job.state, job.total_rows) = (JobState::Running, plan.tasks.len() as u32))
        })
        .await
    }
}

#[async_trait]
impl RowSink for JournalClaim {
    async fn append(&self, rows: Vec<ScanRow>) -> Result<(), StoreError> {
        let file = self.rows.clone();
        blocking(move || {
            let mut lines = Vec::new();
            for row in rows {
                serde_json::to_writer(&mut lines, &row)?;
                lines.push(b'\n');
            }
            let (file, flushed) = &mut *file.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
            file.write_all(&lines)?;
            if flushed.elapsed() > FLUSH_INTERVAL {
                file.sync_data()?;
                *flushed = Instant::now();
            }
            Ok(())
        })
        .await
    }
}
