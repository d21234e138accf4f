//! Writes a ported commit as a mail for `git am`.

use std::io::Write;

use bstr::{BString, ByteVec};
use flate2::{Compression, write::ZlibEncoder};
use patchsleuth_domain::{CommitView, FileChange, FilePatch, Invalid};
use patchsleuth_history::{ObjectId, hash_blob, hunks, is_binary};
use patchsleuth_report::patch_series;

use crate::{File, FileEdit};

const BASE85: &[u8; 85] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
const BINARY_LINE_BYTES: usize = 52;

/// Writes a mail with the original commit's author and message, and with `edits` in place of its diff.
pub fn mail(original: CommitView, edits: &[FileEdit]) -> Result<BString, Invalid> {
    let message = format!("{}\n\n(cherry picked from commit {})", original.message.trim_end(), original.commit);
    let mut mail = patch_series(&[CommitView { message, files: Vec::new(), files_left_out: 0, ..original }], None)?;
    for edit in edits {
        let kind = |file: &Option<File>| file.as_ref().map(|file| file.mode & 0o170000);
        if kind(&edit.before).zip(kind(&edit.after)).is_some_and(|(before, after)| before != after) {
            // Git has no diff from a file to a link, only a deletion and an addition.
            mail.push_str(diff(&edit.path, edit.before.as_ref(), None));
            mail.push_str(diff(&edit.path, None, edit.after.as_ref()));
        } else {
            mail.push_str(diff(&edit.path, edit.before.as_ref(), edit.after.as_ref()));
        }
    }
    mail.push_char('\n');
    Ok(mail)
}

fn diff(path: &BString, before: Option<&File>, after: Option<&File>) -> BString {
    let [old, new] = [before, after].map(|file| file.map_or(&[][..], |file| &file.content));
    let [old_mode, new_mode] = [before, after].map(|file| file.map_or(0, |file| file.mode));
    let change = match (before, after) {
        (None, _) => FileChange::Added,
        (_, None) => FileChange::Deleted,
        _ => FileChange::Modified,
    };
    let binary = old != new && (is_binary(old) || is_binary(new));
    let hunks = if binary { Vec::new() } else { hunks(old, new) };
    let patch =
        FilePatch { path: path.clone(), old_path: path.clone(), change, old_mode, new_mode, unread: None, hunks };
    let mut text = patch.unified();
    if binary {
        // A fix's test often needs a crafted file, and the patch must be what was tested.
        let id = |file: Option<&File>| ObjectId::from(file.map_or([0; 20], |file| hash_blob(&file.content).0));
        text.push_str(format!("index {}..{}\nGIT binary patch\nliteral {}\n", id(before), id(after), new.len()));
        text.push_str(literal(new));
    }
    text
}

/// Encodes content for a git binary patch: deflated, in lines of base 85 that each start with a letter for their
/// length.
fn literal(content: &[u8]) -> Vec<u8> {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::default());
    let deflated = encoder.write_all(content).and_then(|()| encoder.finish()).expect("writing to memory succeeds");
    let mut text = Vec::new();
    for line in deflated.chunks(BINARY_LINE_BYTES) {
        // The digits after the first ten are A to Z, then a to z.
        text.push(BASE85[9 + line.len()]);
        for group in line.chunks(4) {
            let number = u32::from_be_bytes(std::array::from_fn(|at| group.get(at).copied().unwrap_or(0)));
            text.extend((0..5).rev().map(|power| BASE85[(number / 85u32.pow(power) % 85) as usize]));
        }
        text.push(b'\n');
    }
    text.push(b'\n');
    text
}
