//! A tree with its own copy on disk, made when the first command needs it.

use std::sync::Arc;

use bstr::ByteSlice;
use patchsleuth_sandbox::{Error, Outcome, Sandbox, Scratch};
use tokio_util::sync::CancellationToken;

use crate::tree::{Files, Tree};

pub(crate) struct Workspace {
    pub tree: Tree,
    pub sandbox: Arc<Sandbox>,
    copy: Option<Scratch>,
    /// The changes that the copy has. The others are written before the next command.
    written: Files,
    /// A folder to remove before that.
    tainted: Option<&'static str>,
}

impl Workspace {
    pub fn new(tree: Tree, sandbox: &Arc<Sandbox>) -> Self {
        Self { tree, sandbox: sandbox.clone(), copy: None, written: Files::new(), tainted: None }
    }

    /// Has a folder of changes written anew, whatever a command has done to it or put in it.
    pub fn restore(&mut self, folder: &'static str) {
        self.written.retain(|path, _| !path.starts_with(folder.as_bytes()));
        self.tainted = Some(folder.trim_end_matches('/'));
    }

    /// Dropping the future stops the command.
    pub async fn run(&mut self, command: &str) -> Result<Outcome, Error> {
        let mut due = self.tree.changes.clone();
        due.retain(|path, file| self.written.get(path) != Some(file));
        let (copy, base, sandbox) = (self.copy.take(), self.tree.base.clone(), self.sandbox.clone());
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
        let (copy, outcome) = tokio::task::spawn_blocking(work).await.map_err(std::io::Error::other)??;
        (self.copy, self.written) = (Some(copy), self.tree.changes.clone());
        Ok(outcome)
    }
}

/// The start and the end of a command's output: compilers and sanitizers say most at one, test runners at the other.
pub(crate) fn excerpt(output: &[u8], bytes: usize) -> String {
    let output = output.trim_ascii();
    if output.len() <= bytes {
        return output.to_str_lossy().into();
    }
    format!("{}\n[…]\n{}", output[..bytes / 2].as_bstr(), output[output.len() - bytes / 2..].as_bstr())
}
