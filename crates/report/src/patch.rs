//! Writes commits as a mailbox for `git am`.

use bstr::{BString, ByteSlice, ByteVec};
use jiff::{Timestamp, fmt::rfc2822::DateTimePrinter};
use patchsleuth_domain::{CommitView, Invalid, PathKind, printable};

/// Line prefixes in a commit message that `git am` would read as a header, the next mail or the start of the diff.
const MAIL_SYNTAX: &[&str] = &["from ", "from:", ">from ", "subject:", "date:", "[patch]", "---", "diff -", "index: "];

/// Writes the commits in the given order, with `remark` where `git am` ignores it. An unreadable file that is neither
/// code nor configuration is left out with a note. Any other missing file is an error.
pub fn patch_series(commits: &[CommitView], remark: Option<&str>) -> Result<BString, Invalid> {
    let mut mailbox = BString::default();
    for (at, commit) in commits.iter().enumerate() {
        let incomplete =
            |cause: String| Invalid(format!("{} cannot be written as a patch: {cause}", commit.commit.short()));
        if commit.files_left_out > 0 {
            return Err(incomplete("it changes too many files".into()));
        }
        let counter = if commits.len() > 1 { format!(" {}/{}", at + 1, commits.len()) } else { String::new() };
        mailbox.push_str(heading(commit, &counter));
        mailbox.push_str(remark.map(|remark| format!("Note: {}\n", printable(remark))).unwrap_or_default());
        for file in &commit.files {
            let Some(cause) = &file.unread else { continue };
            let path = printable(&file.path.to_str_lossy());
            if file.kind().ships() || file.kind() == PathKind::Config {
                return Err(incomplete(format!("{path} is {cause}")));
            }
            mailbox.push_str(format!("Left out ({cause}): {path}\n"));
        }
        mailbox.push_char('\n');
        commit.files.iter().filter(|file| file.unread.is_none()).for_each(|file| mailbox.push_str(file.unified()));
        mailbox.push_char('\n');
    }
    Ok(mailbox)
}

fn heading(commit: &CommitView, counter: &str) -> String {
    let authored = Timestamp::from_second(commit.authored).unwrap_or_default();
    let date = DateTimePrinter::new().timestamp_to_rfc9110_string(&authored).unwrap_or_default();
    let mut text = format!(
        "From {} Mon Sep 17 00:00:00 2001\nFrom: {}\nDate: {date}\nSubject: [PATCH{counter}] {}\nMIME-Version: 1.0\n\
         Content-Type: text/plain; charset=UTF-8\nContent-Transfer-Encoding: 8bit\n\n",
        commit.commit,
        printable(&commit.author),
        printable(commit.subject()),
    );
    for line in commit.message.trim().lines().skip(1).skip_while(|line| line.trim().is_empty()) {
        let line = printable(line);
        let lower = line.to_ascii_lowercase();
        let indent = if MAIL_SYNTAX.iter().any(|start| lower.starts_with(start)) { " " } else { "" };
        text += &format!("{indent}{line}\n");
    }
    text + "---\n"
}
