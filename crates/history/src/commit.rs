//! Parses commits as leniently as git does: old histories hold malformed names, dates and encodings.

use std::borrow::Cow;

use bstr::ByteSlice;
use gix::{ObjectId, objs::Kind};
use patchsleuth_domain::CommitId;

use crate::{
    Bytes, Objects, Unreadable,
    object::MAX_OBJECT,
    objects::{commit_id, object_id},
};

pub struct Commit {
    pub tree: ObjectId,
    pub parents: Vec<CommitId>,
    bytes: Bytes,
}

impl Objects {
    pub fn commit(&mut self, id: CommitId) -> Result<Commit, Unreadable> {
        let id = object_id(id);
        Commit::parse(self.read_as(Kind::Commit, id, MAX_OBJECT)?).ok_or(Unreadable::Missing(id))
    }
}

impl Commit {
    fn parse(bytes: Bytes) -> Option<Self> {
        let mut rest = bytes.as_slice();
        let mut hash_after = |name: &[u8]| {
            let (hex, after) = rest.strip_prefix(name)?.split_at_checked(41)?;
            rest = after;
            ObjectId::from_hex(&hex[..40]).ok()
        };
        let tree = hash_after(b"tree ")?;
        let parents = std::iter::from_fn(|| hash_after(b"parent ")).map(|id| commit_id(&id)).collect();
        Some(Self { tree, parents, bytes })
    }

    pub fn message(&self) -> Cow<'_, str> {
        self.decode(self.bytes.split_once_str("\n\n").map_or(&[], |(_, message)| message))
    }

    /// The first line of the message.
    pub fn subject(&self) -> String {
        self.message().trim_start().lines().next().unwrap_or_default().trim_end().to_owned()
    }

    /// Returns the author as `Name <address>`, and the Unix time.
    pub fn author(&self) -> (Cow<'_, str>, i64) {
        self.signature(b"author ")
    }

    /// Returns the committer as `Name <address>`, and the Unix time.
    pub fn committer(&self) -> (Cow<'_, str>, i64) {
        self.signature(b"committer ")
    }

    fn signature(&self, name: &[u8]) -> (Cow<'_, str>, i64) {
        let line = self.header(name).unwrap_or_default();
        let (person, date) = line.split_at(line.rfind_byte(b'>').map_or(0, |end| end + 1));
        let seconds = date.to_str().ok().and_then(|date| date.split_ascii_whitespace().next()?.parse().ok());
        (self.decode(person), seconds.unwrap_or(0))
    }

    fn header(&self, name: &[u8]) -> Option<&[u8]> {
        self.bytes.lines().take_while(|line| !line.is_empty()).find_map(|line| line.strip_prefix(name))
    }

    fn decode<'a>(&self, text: &'a [u8]) -> Cow<'a, str> {
        let declared =
            (!text.is_ascii()).then(|| encoding_rs::Encoding::for_label(self.header(b"encoding ")?)).flatten();
        declared.unwrap_or(encoding_rs::UTF_8).decode_without_bom_handling(text).0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SAMPLE: &[u8] = b"tree 4b825dc642cb6eb9a060e54bf8d69288fbee4904\n\
        parent 1c335944d6a8b1298baf179b7c0b3069f10c514b\n\
        author Zo\xeb <z@x.invalid> 12 +0000\ncommitter <> never\nencoding ISO-8859-1\n\nCaf\xe9\r\n\r\nBody\n";

    #[test]
    fn reads_declared_encodings_and_bad_dates() {
        let commit = Commit::parse(SAMPLE.to_vec().into()).unwrap();
        assert_eq!((commit.subject().as_str(), commit.parents.len()), ("Café", 1));
        assert_eq!(commit.author(), ("Zoë <z@x.invalid>".into(), 12));
        assert_eq!(commit.committer().1, 0);
    }

    #[test]
    fn damaged_commits_still_have_one_line_subjects() {
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..5000 {
            let mut bytes = SAMPLE[..random.usize(1..=SAMPLE.len())].to_vec();
            let at = random.usize(..bytes.len());
            bytes[at] = random.u8(..);
            if let Some(commit) = Commit::parse(bytes.into()) {
                assert!(!commit.subject().contains('\n') && !commit.author().0.contains('\n'));
            }
        }
    }
}
