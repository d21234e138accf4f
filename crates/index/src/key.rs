//! The keys by which commits can be looked up with an exact match.

use bstr::ByteSlice;
use patchsleuth_domain::mention::Mention;

#[derive(Debug, Clone, Copy)]
pub enum Key<'a> {
    /// The commit's message has this mention. Commit hashes are matched by their first seven digits.
    InMessage(&'a Mention),
    /// An added line of source, tests or configuration names this advisory.
    AdvisoryInCode(&'a str),
    /// An added line of a changelog or document names this advisory.
    AdvisoryInDocs(&'a str),
    /// The commit changes the file at this full path, or moves a file from it.
    Path(&'a [u8]),
    /// The commit changes a file of this name, in any folder and any letter case.
    FileName(&'a [u8]),
}

impl Key<'_> {
    pub(crate) fn term(self) -> String {
        match self {
            Self::InMessage(Mention::Advisory(id) | Mention::Ticket(id)) => ["m", id].concat(),
            Self::InMessage(Mention::Commit(hex)) => ["h", hex.get(..7).unwrap_or(hex)].concat(),
            Self::AdvisoryInCode(id) => ["c", id].concat(),
            Self::AdvisoryInDocs(id) => ["d", id].concat(),
            Self::Path(path) => ["p", &path.to_str_lossy()].concat(),
            Self::FileName(name) => ["f", &name.to_str_lossy().to_ascii_lowercase()].concat(),
        }
    }
}
