//! Rows for what a scan of source code could not look at, so that its silence is never taken for a clean result.

use std::collections::{BTreeMap, HashSet};

use patchsleuth_domain::{Code, Folder, Language, ScanRow};
use patchsleuth_vendored::{Nominee, is_declaration};

use super::{
    files::ScannedFiles,
    search::{Copies, Failures},
    upstreams::{NamedBy, Nominated},
};

/// The maximum number of unreadable files that get their own row. The rest share one.
const MAX_UNREAD_ROWS: usize = 1000;

pub fn rows(files: &ScannedFiles, nominated: &Nominated, copies: &Copies, failures: Failures) -> Vec<ScanRow> {
    let mut rows = unread(files, copies);
    let failed: HashSet<usize> = failures.iter().map(|(place, _)| *place).collect();
    for (place, why) in failures {
        let upstream = &nominated.upstreams[place];
        let (name, repository) = (Some(upstream.clues.name.clone()), Some(upstream.repository.clone()));
        let row = ScanRow { name, repository, repository_reason: Some(upstream.reason.clone()), ..ScanRow::default() };
        rows.push(row.not_checked("repository_failed", why));
    }

    // Several files may declare one library, and it is enough that one of them leads to it.
    let subject =
        |own: &Nominee| (own.folder.clone().unwrap_or_default(), own.package.as_ref().map(|own| own.name.clone()));
    let mut open = BTreeMap::from_iter(nominated.declared.iter().map(|(own, place)| (subject(own), (own, *place))));
    for (nominee, place) in &nominated.declared {
        let is_in_folder = |path: &str| format!("{path}/").starts_with(&subject(nominee).0);
        let is_its = |(own, found): &(usize, patchsleuth_scan::FoundCopy)| {
            Some(*own) == *place || nominee.package.is_none() && is_in_folder(&found.copy.path)
        };
        if place.is_some_and(|place| failed.contains(&place)) || copies.iter().any(is_its) {
            open.remove(&subject(nominee));
        }
    }
    for ((folder, package), (nominee, place)) in open {
        let row = about(Some(folder.trim_end_matches('/')).filter(|own| !own.is_empty()).unwrap_or("."));
        let row = ScanRow { name: package.or(row.name), ..row };
        rows.push(match place.map(|place| &nominated.upstreams[place].repository) {
            _ if files.place_of(&folder).is_some() => continue,
            _ if !files.has_files_in(&folder) => {
                row.not_checked("no_copy", format!("{}, and its folder is empty", nominee.reason))
            }
            Some(url) => row.not_checked("no_copy", format!("{}, and no code there is that of {url}", nominee.reason)),
            None => {
                row.not_checked(Code::NoRepository, format!("{}, and nothing names its repository", nominee.reason))
            }
        });
    }
    let was_named = |(place, _): &(usize, _)| nominated.upstreams[*place].named_by == NamedBy::User;
    let mut named = nominated.upstreams.iter().enumerate().filter(|(_, own)| own.named_by == NamedBy::User);
    if named.any(|(place, _)| !failed.contains(&place)) && !copies.iter().any(was_named) {
        rows.push(about(".").not_checked("no_copy", "it holds no copy of any upstream that you named"));
    }
    rows
}

fn about(path: &str) -> ScanRow {
    ScanRow { name: Some(path.into()), path: Some(path.into()), ..ScanRow::default() }
}

fn unread(files: &ScannedFiles, copies: &Copies) -> Vec<ScanRow> {
    let copied = copies.iter().flat_map(|(_, found)| found.copy.members());
    let dropped: HashSet<&str> =
        copied.filter(|own| own.blob.is_none() && own.content.is_none()).map(|own| &*own.path).collect();
    let too_much =
        format!("it could not be read, or there are over {} MiB of edited files", Folder::MAX_SENT_BYTES >> 20);
    let mut unread = (0..).zip(&files.entries).filter_map(|(file, entry)| {
        let path = entry.path.as_str();
        let matters = || path.ends_with('/') || Language::of(path.as_bytes()).is_some() || is_declaration(path);
        let why = match (&entry.problem, files.contents.get(&file)) {
            (Some(problem), _) if matters() => problem,
            (None, Some(content)) if content.is_none() || dropped.contains(path) => &too_much,
            _ => return None,
        };
        Some(about(path).not_checked("unreadable_file", why))
    });
    let mut rows = Vec::from_iter(unread.by_ref().take(MAX_UNREAD_ROWS));
    let rest = unread.count();
    rows.extend(
        (rest > 0).then(|| about(".").not_checked("unreadable_file", format!("{rest} more files were not read"))),
    );
    rows
}
