//! A commit with its diff, as it is shown to people and models.

use bstr::{BString, ByteSlice, ByteVec};

use crate::{CommitId, PathKind};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CommitView {
    pub commit: CommitId,
    pub parents: Vec<CommitId>,
    /// `Name <address>`.
    pub author: String,
    /// Unix time.
    pub authored: i64,
    pub message: String,
    /// The changes against the first parent.
    pub files: Vec<FilePatch>,
    /// How many changed files are not in `files`, because the commit has too many.
    pub files_left_out: u32,
}

named_enum! {
    FileChange { Added = "added", Deleted = "deleted", Modified = "modified", Renamed = "renamed" }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FilePatch {
    pub path: BString,
    /// Differs from `path` only for a renamed file.
    pub old_path: BString,
    pub change: FileChange,
    /// Git's file modes; 0 on the side where the file does not exist.
    pub old_mode: u32,
    pub new_mode: u32,
    /// Why there are no hunks although the content changed: `binary`, `too large` or `missing`.
    pub unread: Option<String>,
    pub hunks: Vec<Hunk>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Hunk {
    /// How many lines of the old and of the new file come before the hunk.
    pub old_offset: u32,
    pub new_offset: u32,
    /// The line that opens the enclosing function, if one was found.
    pub header: BString,
    pub lines: Vec<Line>,
}

named_enum! {
    LineKind { Context = "context", Added = "added", Removed = "removed" }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Line {
    pub kind: LineKind,
    /// With its line ending, which the last line of a file may lack.
    pub text: BString,
}

impl CommitView {
    pub fn subject(&self) -> &str {
        self.message.trim_start().lines().next().unwrap_or_default().trim_end()
    }
}

impl FilePatch {
    pub fn kind(&self) -> PathKind {
        PathKind::of(&self.path)
    }

    pub fn lines(&self, kind: LineKind) -> impl Iterator<Item = &[u8]> {
        self.hunks
            .iter()
            .flat_map(|hunk| &hunk.lines)
            .filter(move |line| line.kind == kind)
            .map(|line| line.text.as_slice())
    }

    /// The file's part of a diff, as `git apply` reads it.
    pub fn unified(&self) -> BString {
        let (old, new) = (quoted("a/", &self.old_path), quoted("b/", &self.path));
        let mut text = format!("diff --git {old} {new}\n");
        match self.change {
            FileChange::Added => text += &format!("new file mode {:06o}\n", self.new_mode),
            FileChange::Deleted => text += &format!("deleted file mode {:06o}\n", self.old_mode),
            _ if self.old_mode != self.new_mode => {
                text += &format!("old mode {:06o}\nnew mode {:06o}\n", self.old_mode, self.new_mode);
            }
            _ => {}
        }
        if self.change == FileChange::Renamed {
            text += &format!("rename from {}\nrename to {}\n", quoted("", &self.old_path), quoted("", &self.path));
        }
        let old = if self.change == FileChange::Added { "/dev/null" } else { &old };
        let new = if self.change == FileChange::Deleted { "/dev/null" } else { &new };
        if self.unread.is_some() {
            text += &format!("Binary files {old} and {new} differ\n");
        } else if !self.hunks.is_empty() {
            text += &format!("--- {old}\n+++ {new}\n");
        }
        let mut bytes = BString::from(text);
        self.hunks.iter().for_each(|hunk| hunk.write(&mut bytes));
        bytes
    }
}

impl Hunk {
    /// The `@@` line, without its line ending.
    pub fn heading(&self) -> String {
        let span = |offset: u32, other_side: LineKind| {
            let count = self.lines.iter().filter(|line| line.kind != other_side).count();
            format!("{},{count}", offset + u32::from(count > 0))
        };
        let (old, new) = (span(self.old_offset, LineKind::Added), span(self.new_offset, LineKind::Removed));
        format!("@@ -{old} +{new} @@ {}", self.header).trim_end().to_owned()
    }

    fn write(&self, out: &mut BString) {
        out.push_str(self.heading() + "\n");
        for line in &self.lines {
            out.push_char(line.kind.sign());
            out.push_str(&line.text);
            if !line.text.ends_with(b"\n") {
                out.push_str("\n\\ No newline at end of file\n");
            }
        }
    }
}

impl LineKind {
    pub fn sign(self) -> char {
        match self {
            Self::Context => ' ',
            Self::Added => '+',
            Self::Removed => '-',
        }
    }
}

/// Quotes a path in git's C style, if it needs quoting.
fn quoted(prefix: &str, path: &[u8]) -> String {
    let plain = |byte: &u8| byte.is_ascii_graphic() && !b"\"\\".contains(byte);
    if path.iter().all(plain) {
        return format!("{prefix}{}", path.as_bstr());
    }
    let escape =
        |byte: &u8| if plain(byte) || *byte == b' ' { char::from(*byte).to_string() } else { format!("\\{byte:03o}") };
    format!("\"{prefix}{}\"", path.iter().map(escape).collect::<String>())
}
