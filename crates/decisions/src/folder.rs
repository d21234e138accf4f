//! The decision log on local disk: one JSON Lines file for each team.

use std::{
    fs::{self, File},
    io::{self, Read, Write},
    path::{Path, PathBuf},
};

use async_trait::async_trait;

use crate::{Log, Patience};

pub struct FolderLog(PathBuf);

impl FolderLog {
    pub fn new(home: &Path) -> Self {
        Self(home.join("decisions/v1"))
    }

    /// Runs blocking work on the team's file. Its name is hex-encoded, because some file systems ignore letter case.
    async fn with_file<T: Send + 'static>(
        &self,
        team: &str,
        work: impl FnOnce(&Path) -> io::Result<T> + Send + 'static,
    ) -> Result<T, String> {
        let path =
            self.0.join(format!("team-{}.jsonl", String::from_iter(team.bytes().map(|byte| format!("{byte:02x}")))));
        let done =
            tokio::task::spawn_blocking(move || work(&path).map_err(|error| format!("{}: {error}", path.display())));
        done.await.map_err(|error| error.to_string())?
    }
}

#[async_trait]
impl Log for FolderLog {
    async fn append(&self, team: &str, lines: Vec<String>) -> Result<(), String> {
        self.with_file(team, move |path| {
            let folder = path.parent().unwrap_or(path);
            fs::create_dir_all(folder)?;
            let mut file = File::options().read(true).append(true).create(true).open(path)?;
            file.lock()?;
            file.set_len(whole_lines(&file)?.len() as u64)?;
            file.write_all((lines.join("\n") + "\n").as_bytes())?;
            file.sync_data()?;
            folder.ancestors().take(3).try_for_each(|folder| File::open(folder)?.sync_all())
        })
        .await
    }

    async fn stamp(&self, team: &str, _: Patience) -> Result<String, String> {
        let stamp = |file: fs::Metadata| Ok(format!("{} {:?}", file.len(), file.modified()?));
        self.with_file(team, move |path| unless_missing(fs::metadata(path).and_then(stamp))).await
    }

    async fn lines(&self, team: &str) -> Result<Vec<String>, String> {
        let read = |file| Ok(whole_lines(&file)?.lines().map(str::to_owned).collect());
        self.with_file(team, move |path| unless_missing(File::open(path).and_then(read))).await
    }
}

fn unless_missing<T: Default>(outcome: io::Result<T>) -> io::Result<T> {
    outcome.or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(T::default()) } else { Err(error) })
}

/// Reads up to the last line break. Anything after it is an interrupted write that was never acknowledged.
fn whole_lines(mut file: &File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    bytes.truncate(bytes.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1));
    String::from_utf8(bytes).map_err(io::Error::other)
}
