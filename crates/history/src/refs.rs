//! The refs that an index covers: branches, remote-tracking branches, tags and HEAD.

use bstr::{BString, ByteSlice};
use gix::ObjectId;
use patchsleuth_domain::CommitId;

use crate::{Error, Repository, objects::commit_id};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RefKind {
    Head,
    Branch,
    Tag,
}

#[derive(Debug, Clone)]
pub struct Ref {
    pub kind: RefKind,
    /// The name without `refs/heads/`, `refs/remotes/` or `refs/tags/`.
    pub name: BString,
    /// The object that the ref points to, which may be a tag object.
    pub target: ObjectId,
}

#[derive(Debug, Clone)]
pub struct Refs {
    /// The default branch comes first.
    pub all: Vec<Ref>,
    /// The commits whose parents a shallow clone lacks, sorted.
    pub shallow: Vec<CommitId>,
}

impl Refs {
    /// Returns a hash of the refs and the shallow boundary, which changes exactly when the indexed history does.
    pub fn stamp(&self) -> u128 {
        let mut hash = xxhash_rust::xxh3::Xxh3::new();
        for reference in &self.all {
            hash.update(&[reference.kind as u8]);
            hash.update(&reference.name);
            hash.update(reference.target.as_bytes());
        }
        self.shallow.iter().for_each(|commit| hash.update(&commit.0));
        hash.digest128()
    }
}

impl Repository {
    pub fn refs(&self) -> Result<Refs, Error> {
        let git = self.git.to_thread_local();
        let platform = git.references().map_err(|error| self.damaged(error))?;
        let (mut all, mut main_lines) = (Vec::new(), Vec::<BString>::new());
        for (prefix, kind) in
            [("refs/heads/", RefKind::Branch), ("refs/remotes/", RefKind::Branch), ("refs/tags/", RefKind::Tag)]
        {
            // Like git, skip a ref that does not parse.
            for reference in platform.prefixed(prefix).map_err(|error| self.damaged(error))?.flatten() {
                let name = &reference.name().as_bstr()[prefix.len()..];
                match reference.target() {
                    gix::refs::TargetRef::Object(id) => {
                        all.push(Ref { kind, name: name.into(), target: id.to_owned() })
                    }
                    gix::refs::TargetRef::Symbolic(to) if name == "origin/HEAD" => main_lines.push(to.shorten().into()),
                    gix::refs::TargetRef::Symbolic(_) => {}
                }
            }
        }
        let head = git.head().ok();
        let checked_out = head.as_ref().and_then(|head| head.referent_name()).map(|name| BString::from(name.shorten()));
        if let Some(id) = head.as_ref().and_then(|head| head.id()) {
            all.push(Ref { kind: RefKind::Head, name: "HEAD".into(), target: id.detach() });
        }
        // In a work tree, HEAD can be on any branch, so the usual names are a better guide to the default branch.
        let usual = ["main", "master", "trunk"].map(BString::from);
        main_lines.extend(checked_out.iter().filter(|name| git.workdir().is_none() || usual.contains(name)).cloned());
        main_lines.extend(usual.into_iter().chain(checked_out).chain(["HEAD".into()]));
        let position = |name: &BString| all.iter().position(|r| r.kind != RefKind::Tag && r.name.as_bstr() == name);
        if let Some(main_line) = main_lines.iter().find_map(position) {
            all[..=main_line].rotate_right(1);
        }
        let shallow = git.shallow_commits().map_err(|error| self.damaged(error))?;
        let mut shallow: Vec<_> = shallow.iter().flat_map(|commits| commits.iter()).map(|id| commit_id(id)).collect();
        shallow.sort();
        Ok(Refs { all, shallow })
    }
}
