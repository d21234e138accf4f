//! The files that an agent sees: the revision plus that agent's changes. They are held in memory, so no command that
//! runs on a disk copy can change what is read, cited or put in the patch.

use std::{collections::BTreeMap, sync::Arc};

use bstr::{BString, ByteSlice};
use patchsleuth_domain::{FileChange, FilePatch, ProbeFile, printable, shorten};
use patchsleuth_history::hunks;
pub use patchsleuth_port::File;
use serde::{Deserialize, Serialize};

const PLAIN: u32 = 0o100644;
const PAGE_LINES: usize = 150;
const LINE_CHARACTERS: usize = 300;
const LISTED: usize = 60;
/// The shortest quotation accepted. A shorter one could occur in any file by chance.
const SHORTEST_QUOTE: usize = 6;

pub type Files = BTreeMap<BString, File>;

/// One replacement. An empty `old` makes a new file.
#[derive(Debug, Clone, Serialize, Deserialize, schemars::JsonSchema)]
pub(crate) struct Edit {
    pub path: String,
    /// Text that occurs once in the file, without line numbers. Empty to make a new file.
    pub old: String,
    pub new: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, schemars::JsonSchema)]
pub(crate) struct TestEdit {
    #[serde(flatten)]
    pub edit: Edit,
    /// What the new test shows, or how the old one demands the flaw.
    pub reason: String,
}

#[derive(Clone)]
pub(crate) struct WorkTree {
    pub base: Arc<Files>,
    pub changes: Files,
}

/// The errors of these methods are messages for the model.
impl WorkTree {
    pub fn of(base: &Arc<Files>) -> Self {
        Self { base: base.clone(), changes: Files::new() }
    }

    pub fn with_probes(mut self, files: &[ProbeFile]) -> Result<Self, String> {
        files.iter().try_for_each(|file| self.put(&file.path, file.content.as_str().into()))?;
        Ok(self)
    }

    pub fn with_edits<'e>(mut self, edits: impl IntoIterator<Item = &'e Edit>) -> Result<Self, String> {
        edits.into_iter().try_for_each(|edit| self.edit(edit))?;
        Ok(self)
    }

    pub fn with_emptied<'a>(mut self, paths: impl IntoIterator<Item = &'a str>) -> Self {
        for path in paths {
            if let Some(&File { mode, .. }) = self.get(path) {
                self.changes.insert(path.into(), File { mode, content: BString::default() });
            }
        }
        self
    }

    /// Returns the tree with only the changes whose paths are `wanted`.
    pub fn only(&self, wanted: impl Fn(&[u8]) -> bool) -> Self {
        let mut tree = self.clone();
        tree.changes.retain(|path, _| wanted(path));
        tree
    }

    fn get(&self, path: &str) -> Option<&File> {
        self.changes.get(path.as_bytes().as_bstr()).or_else(|| self.base.get(path.as_bytes().as_bstr()))
    }

    fn files(&self) -> impl Iterator<Item = (&BString, &File)> {
        self.base.iter().filter(|(path, _)| !self.changes.contains_key(*path)).chain(&self.changes)
    }

    fn text(&self, path: &str) -> Result<&[u8], String> {
        let file = self.get(path).ok_or("There is no such file. Paths start at the repository's root.")?;
        if file.is_text() { Ok(&file.content) } else { Err("That is not a text file.".into()) }
    }

    pub fn put(&mut self, path: &str, content: BString) -> Result<(), String> {
        let odd = |name: &str| matches!(name, "" | "." | "..") || name.eq_ignore_ascii_case(".git") || name.len() > 255;
        let under_a_file = path.match_indices('/').any(|(at, _)| self.get(&path[..at]).is_some());
        let folder = format!("{path}/");
        if path.split('/').any(odd) || printable(path) != path || path.len() > 1000 {
            return Err("Give a plain path from the repository's root.".into());
        }
        if under_a_file || self.files().any(|(other, _)| other.starts_with(folder.as_bytes())) {
            return Err("A file or a folder is in the way of that path.".into());
        }
        if content.contains(&0) {
            return Err("Only text can be written.".into());
        }
        let mode = self.get(path).map_or(PLAIN, |file| file.mode);
        self.changes.insert(path.into(), File { mode, content });
        Ok(())
    }

    pub fn edit(&mut self, Edit { path, old, new }: &Edit) -> Result<(), String> {
        if new.chars().any(|character| is_hidden(character) && !old.contains(character)) {
            return Err("Whoever reads the patch would not see its control characters. Write them as escapes.".into());
        }
        if old.is_empty() && self.get(path).is_none() {
            return self.put(path, new.as_str().into());
        }
        let text = self.text(path)?;
        // The model is never shown carriage returns, so they are added for a CRLF file.
        let crlf = text.contains_str("\r\n") && (!old.contains('\n') || !text.contains_str(old));
        let [old, new] =
            [old, new].map(|part| if crlf { part.replace("\r\n", "\n").replace('\n', "\r\n") } else { part.clone() });
        match text.find_iter(&old).take(2).count() {
            0 => Err("`old` is not in the file. Copy it exactly, without line numbers.".into()),
            // Emptying a file that the patch added removes it.
            1 if new.is_empty() && text == old.as_bytes() && !self.base.contains_key(path.as_bytes()) => {
                self.changes.remove(path.as_bytes());
                Ok(())
            }
            1 => self.put(path, text.replacen(&old, &new, 1).into()),
            _ => Err("`old` is in the file more than once. Include the lines around it.".into()),
        }
    }

    /// The changes against the revision.
    pub fn patch(&self) -> Vec<FilePatch> {
        let patch = |(path, file): (&BString, &File)| {
            let old = self.base.get(path);
            FilePatch {
                path: path.clone(),
                old_path: path.clone(),
                change: if old.is_some() { FileChange::Modified } else { FileChange::Added },
                old_mode: old.map_or(0, |old| old.mode),
                new_mode: file.mode,
                unread: None,
                hunks: hunks(old.map_or(&[], |old| &old.content), &file.content),
            }
        };
        self.changes.iter().filter(|(path, file)| self.base.get(*path) != Some(file)).map(patch).collect()
    }

    pub fn read(&self, path: &str, first_line: usize) -> Result<String, String> {
        let lines = (1..).zip(self.text(path)?.lines()).skip(first_line.saturating_sub(1));
        Ok(listing(lines.map(|(number, line)| format!("{number}: {}", shown(line))), PAGE_LINES))
    }

    pub fn search(&self, pattern: &str, folder: &str) -> Result<String, String> {
        let pattern = regex::bytes::RegexBuilder::new(pattern).multi_line(true).crlf(true).build();
        let pattern = &pattern.map_err(|error| format!("That is not a regular expression: {error}"))?;
        let files = self.files().filter(|(path, file)| path.starts_with(folder.as_bytes()) && file.is_text());
        let hits = files.filter(|(_, file)| pattern.is_match(&file.content)).flat_map(|(path, file)| {
            let lines = (1..).zip(file.content.lines()).filter(|(_, line)| pattern.is_match(line));
            lines.map(move |(number, line)| format!("{path}:{number}: {}", shown(line.trim_ascii())))
        });
        Ok(listing(hits, LISTED))
    }

    pub fn list(&self, folder: &str) -> String {
        let prefix = if folder.is_empty() { String::new() } else { format!("{}/", folder.trim_end_matches('/')) };
        let inside = self.files().filter_map(|(path, _)| path.strip_prefix(prefix.as_bytes()));
        let names = inside.map(|rest| rest.find_byte(b'/').map_or(rest, |slash| &rest[..=slash]));
        listing(names.map(shown).collect::<std::collections::BTreeSet<_>>().into_iter(), 4 * LISTED)
    }

    /// Finds the line nearest to `near` at which the quotation starts, ignoring indentation and blank lines.
    pub fn find_quote(&self, path: &str, quote: &str, near: u32) -> Option<u32> {
        let wanted: Vec<_> = quote.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
        if wanted.concat().len() < SHORTEST_QUOTE {
            return None;
        }
        let lines: Vec<_> =
            (1u32..).zip(self.text(path).ok()?.lines()).filter(|(_, line)| !line.trim_ascii().is_empty()).collect();
        let holds = |run: &&[(u32, &[u8])]| run.iter().zip(&wanted).all(|((_, line), part)| line.contains_str(part));
        lines.windows(wanted.len()).filter(holds).map(|run| run[0].0).min_by_key(|line| line.abs_diff(near))
    }
}

/// Normalises a path from the model to the form that the tree uses.
pub(crate) fn plain(path: &str) -> &str {
    match path.trim().trim_start_matches("./") {
        "." | "/" => "",
        path => path,
    }
}

fn is_hidden(character: char) -> bool {
    !character.is_ascii_whitespace() && !printable(&character.to_string()).chars().eq([character])
}

fn shown(line: &[u8]) -> String {
    shorten(&line.to_str_lossy(), LINE_CHARACTERS)
}

fn listing(mut lines: impl Iterator<Item = String>, most: usize) -> String {
    let mut page: Vec<_> = lines.by_ref().take(most).collect();
    page.extend(lines.next().map(|_| "[There is more.]".into()));
    if page.is_empty() { "[Nothing.]".into() } else { page.join("\n") }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tree() -> WorkTree {
        let file = |(path, mode, content): (&str, u32, &[u8])| (path.into(), File { mode, content: content.into() });
        let files =
            [("src/a.c", 0o100755, &b"// \xe9\r\nint one;\r\n\r\n  int two;\r\n"[..]), ("link", 0o120000, b"src")];
        WorkTree::of(&Arc::new(files.map(file).into()))
    }

    fn edited(path: &str, old: &str, new: &str) -> Result<WorkTree, String> {
        tree().with_edits(&[Edit { path: path.into(), old: old.into(), new: new.into() }])
    }

    #[test]
    fn an_edit_keeps_the_file_s_line_endings_bytes_and_mode() {
        let changed = edited("src/a.c", "one;\n\n", "one;\nint more;\n").unwrap();
        let content = b"// \xe9\r\nint one;\r\nint more;\r\n  int two;\r\n".into();
        assert_eq!(changed.get("src/a.c"), Some(&File { mode: 0o100755, content }));
        assert_eq!(changed.search("^int m.*;$", "src").unwrap(), "src/a.c:3: int more;");
        assert_eq!((changed.patch().len(), edited("src/a.c", "one", "one").unwrap().patch().len()), (1, 0));
    }

    #[test]
    fn an_edit_names_one_place_in_the_tree() {
        for path in ["../b", "/b", ".GIT/config", "link", "link/b", "src", "src/a.c", "src/a.c/b", "a\nb", ""] {
            assert!(edited(path, "", "x").is_err(), "{path:?}");
        }
        assert!(edited("src/a.c", "int", "x").is_err() && edited("src/a.c", "three", "x").is_err());
        assert_eq!(edited("src/new/b.c", "", "x").unwrap().list("src"), "a.c\nnew/");
    }

    #[test]
    fn an_edit_hides_nothing_from_a_reader() {
        assert!(edited("src/a.c", "one", "\x1b[8m").is_err() && edited("b.c", "", "\u{202e}").is_err());
        assert!(edited("\u{202e}c.b", "", "x").is_err() && edited("b.c", "", "\té\n").is_ok());
    }

    #[test]
    fn a_new_file_can_be_taken_back() {
        let undo = Edit { path: "b.c".into(), old: "x".into(), new: String::new() };
        assert!(edited("b.c", "", "x").unwrap().with_edits(&[undo]).unwrap().patch().is_empty());
    }

    #[test]
    fn a_quotation_must_be_in_the_file() {
        for (quote, line) in
            [("int one;\nint two", Some(2)), ("int two;", Some(4)), ("int", None), ("int three;", None)]
        {
            assert_eq!(tree().find_quote("src/a.c", quote, 0), line, "{quote:?}");
        }
    }
}
