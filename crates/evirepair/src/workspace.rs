//! A tree with its own copy on disk, made when the first command needs it.

use std::sync::Arc;

use bstr::ByteSlice;
use patchsleuth_sandbox::{CommandResult, Error, Scratch, Termination};
use tokio_util::sync::CancellationToken;

use crate::{
    probes::is_probe,
    tree::{Files, WorkTree},
    workshop::Workshop,
};

pub(crate) struct Workspace {
    pub tree: WorkTree,
    pub workshop: Arc<Workshop>,
    copy: Option<Scratch>,
    /// The changes already written to the copy. The rest are written before the next command.
    written: Files,
    /// A folder to delete from the copy before the next command.
    tainted: Option<&'static str>,
}

impl Workspace {
    pub fn new(tree: WorkTree, workshop: &Arc<Workshop>) -> Self {
        Self { tree, workshop: workshop.clone(), copy: None, written: Files::new(), tainted: None }
    }

    /// Makes the next command start with a fresh copy of this folder, whatever earlier commands did to it.
    pub fn restore(&mut self, folder: &'static str) {
        self.written.retain(|path, _| !path.starts_with(folder.as_bytes()));
        self.tainted = Some(folder.trim_end_matches('/'));
    }

    /// Replaces the copy with a fresh build of the tree, without its probes. With `keep`, the build is cached.
    pub async fn build(&mut self, command: &str, keep: bool) -> Result<CommandResult, Error> {
        let mut sources = Self::new(self.tree.only(|path| !is_probe(path)), &self.workshop);
        let key = (self.workshop.clone(), sources.tree.changes.clone(), command.to_owned());
        let (workshop, changes, text) = key.clone();
        let (copy, outcome) = match off_thread(move || workshop.built(&changes, &text)).await? {
            Some((copy, outcome)) => (Some(copy), outcome),
            None => {
                let (outcome, (workshop, changes, text)) = (sources.run(command).await?, key);
                let mut copy = sources.copy.take();
                let kept = move || {
                    if let Some(copy) = copy.as_mut().filter(|_| keep && outcome.ending == Termination::Exited(0)) {
                        workshop.keep(&changes, &text, &outcome, copy);
                    }
                    (copy, outcome)
                };
                off_thread(kept).await?
            }
        };
        (self.copy, self.written) = (copy, sources.tree.changes);
        Ok(outcome)
    }

    /// Dropping the future stops the command.
    pub async fn run(&mut self, command: &str) -> Result<CommandResult, Error> {
        let mut due = self.tree.changes.clone();
        due.retain(|path, file| self.written.get(path) != Some(file));
        let (copy, base, sandbox) = (self.copy.take(), self.tree.base.clone(), self.workshop.sandbox.clone());
        let (command, tainted, cancel) = (command.to_owned(), self.tainted.take(), CancellationToken::new());
        let _stop = cancel.clone().drop_guard();
        let write = |copy: &mut Scratch, files: &Files| {
            files.iter().try_for_each(|(path, file)| copy.write(path, file.mode, &file.content))
        };
        let work = move || {
            let mut copy = match copy {
                Some(copy) => copy,
                None => Scratch::new().and_then(|mut copy| write(&mut copy, &base).map(|()| copy))?,
            };
            tainted.map(|folder| copy.remove(folder.as_bytes())).transpose()?;
            write(&mut copy, &due)?;
            sandbox.run(&copy, &command, &|| cancel.is_cancelled()).map(|outcome| (copy, outcome))
        };
        // After an error there is no copy, and the next command gets a new one.
        self.written.clear();
        let (copy, outcome) = off_thread(work).await??;
        (self.copy, self.written) = (Some(copy), self.tree.changes.clone());
        Ok(outcome)
    }
}

async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T, Error> {
    Ok(tokio::task::spawn_blocking(work).await.map_err(std::io::Error::other)?)
}

/// Returns the start and the end of a command's output. Compilers and sanitizers report at the start, and test runners
/// at the end.
pub(crate) fn excerpt(output: &[u8], bytes: usize) -> String {
    let output = output.trim_ascii();
    if output.len() <= bytes {
        return output.to_str_lossy().into();
    }
    format!("{}\n[…]\n{}", output[..bytes / 2].as_bstr(), output[output.len() - bytes / 2..].as_bstr())
}
