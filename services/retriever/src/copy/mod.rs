//! Finds the copies of this repository in a scanned tree, and judges them.

mod patching;
pub mod series;

use patchsleuth_domain::{Advisory, Fit, Folder, Status as Standing, TreeEntry, VendoredCopy, path_text};
use patchsleuth_fixset::{self as fixset, FixContext, Memory};
use patchsleuth_history::blob_id;
use patchsleuth_shard::Opened;
use patchsleuth_vendored::{Atlas, Clues, Finder};
use patchsleuth_wire::{Wire, decode, pb};
use tonic::Status;

use self::patching::Patched;
use crate::{best_series::best_series, expand::sought, revision};

pub fn find(opened: &Opened, request: pb::FindCopiesRequest) -> Result<pb::FindCopiesResponse, Status> {
    let mut objects = opened.repository.objects();
    let (atlas, addresses) =
        (Atlas::kept_in(opened.store.folder(), &opened.generation, &mut objects), objects.addresses());
    let pb::FindCopiesRequest { entries, contents, is_final, name, folders, telltales, enough_telltales, .. } = request;
    let (tree, enough_telltales): (Vec<TreeEntry>, _) = (decode(entries)?, enough_telltales as usize);
    let clues = Clues { name, folders, telltales, enough_telltales };
    let finder = Finder::new(&atlas, objects, &tree, &clues);
    let needed = if is_final { Vec::new() } else { finder.needed() };
    if !needed.is_empty() {
        let needed = needed.into_iter().map(|file| file as u32).collect();
        return Ok(pb::FindCopiesResponse { needed, ..Default::default() });
    }
    let found = finder.copies(contents.into_iter().filter_map(|sent| Some((sent.file as usize, sent.content?))));
    let copies = found.into_iter().map(|own| pb::ClaimedCopy { copy: own.copy.encode(), coverage: own.coverage });
    Ok(pb::FindCopiesResponse { needed: Vec::new(), copies: copies.collect(), addresses })
}

/// Lists a fork's files as a client lists a folder's, or returns the contents of the wanted ones.
pub fn list(opened: &Opened, request: pb::ListTreeRequest) -> Result<pb::ListTreeResponse, Status> {
    let mut objects = opened.repository.objects();
    let files = revision::files(&mut objects, decode(request.commit)?)?;
    let listed = |(path, entry): (bstr::BString, patchsleuth_history::Entry)| match path_text(&path) {
        path if entry.is_submodule() => {
            TreeEntry { path: path + "/", blob: None, problem: Some("it is a submodule".into()) }
        }
        path if entry.is_symlink() => TreeEntry { path, blob: None, problem: Some("it is a link".into()) },
        path => TreeEntry { path, blob: Some(blob_id(entry.id)), problem: None },
    };
    let mut entries = Vec::from_iter(files.into_iter().map(listed));
    entries.sort_by(|a, b| a.path.cmp(&b.path));
    if request.wanted.is_empty() {
        return Ok(pb::ListTreeResponse {
            entries: entries.encode(),
            contents: Vec::new(),
            addresses: objects.addresses(),
        });
    }
    let mut room = Folder::MAX_SENT_BYTES;
    let read = |file: u32| {
        let blob = entries.get(file as usize).and_then(|entry| entry.blob);
        let content = blob.and_then(|blob| objects.blob(blob.0.into(), Folder::MAX_FILE_BYTES.min(room)).ok());
        room -= content.as_ref().map_or(0, |content| content.len());
        pb::TreeContent { file, content: content.map(|content| content.to_vec()) }
    };
    Ok(pb::ListTreeResponse { contents: request.wanted.into_iter().map(read).collect(), ..Default::default() })
}

pub fn judge(opened: &Opened, memory: &Memory, request: pb::JudgeCopyRequest) -> Result<pb::JudgeCopyResponse, Status> {
    let (question, copy): (_, VendoredCopy) = (request.question.unwrap_or_default(), decode(request.copy)?);
    let (sought, advisory): (_, Advisory) = (sought(&question)?, decode(question.advisory)?);
    let context = FixContext::new(&opened.generation, opened.repository.objects(), &advisory, memory);
    let mut answer = fixset::check_copy(&context, &sought, &copy).map_err(|invalid| Status::not_found(invalid.0))?;
    if answer.check.likely == Standing::Affected && !answer.check.fix_commits.is_empty() {
        let patched = Patched::new(opened, &copy);
        answer.picks = best_series(request.series, Fit::Clean, |_, series| {
            let picks = patched.picks(decode(series.commits)?);
            Ok(Some((picks.fit, picks)))
        })?;
    }
    Ok(pb::JudgeCopyResponse {
        check: answer.check.encode(),
        inherited: answer.inherited,
        picks: answer.picks.encode(),
    })
}
