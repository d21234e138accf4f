//! Finds the commit that a version, tag, branch, hash or Go pseudo-version stands for.

use patchsleuth_domain::{CommitId, Invalid, Version, Warning, shorten};
use patchsleuth_index::Ordinal;

use crate::Case;

/// A shorter hash could be a version, such as `2024`.
const MIN_DIGITS: usize = 7;

#[derive(Default)]
pub struct Revision {
    /// `None` for a version that has no tag.
    pub id: Option<CommitId>,
    /// `None` also for a commit that no branch or tag reaches.
    pub commit: Option<Ordinal>,
    pub version: Option<String>,
    pub warnings: Vec<Warning>,
}

impl Case<'_> {
    /// The commit that a version or ref stands for. A version without a tag is refused.
    pub fn commit_at(&self, at: &str) -> Result<(CommitId, Vec<Warning>), Invalid> {
        let Revision { id, warnings, .. } = self.revision(at)?;
        let untagged = || Invalid(warnings.iter().map(|warning| warning.message.as_str()).collect());
        Ok((id.ok_or_else(untagged)?, warnings))
    }

    pub(crate) fn revision(&self, at: &str) -> Result<Revision, Invalid> {
        let at = at.trim();
        let known = |commit: Ordinal, version| Revision {
            id: Some(self.graph.id(commit)),
            commit: Some(commit),
            version,
            warnings: Vec::new(),
        };
        let version = Version::parse(at, self.advisory.scheme());
        let pseudo = version.as_ref().and_then(Version::pseudo_commit);
        if let Some(commit) = pseudo.and_then(|hex| self.graph.find_prefix(hex)) {
            return Ok(known(commit, Some(at.into())));
        }
        // The package's own release wins over a branch, and over another package's tag, of the same name.
        let name = at.strip_prefix("refs/tags/").unwrap_or(at);
        // With a prefix it must be that very tag: `other-1.2` and `release-1.2` may be another package and a branch.
        if let Some(release) = self.releases.named(name).filter(|release| release.tag == name || version.is_some()) {
            let mut revision = known(release.commit, Some(release.version.to_string()));
            if self.graph.branch(at).is_some() {
                let message =
                    format!("{at} was read as the release {}; for the branch, write refs/heads/{at}", release.tag);
                revision.warnings.push(Warning::new("ambiguous_revision", message));
            }
            return Ok(revision);
        }
        if let Some(commit) = self.graph.commit_named(at, MIN_DIGITS) {
            return Ok(known(commit, None));
        }
        if let Some(id) = is_hash(at).then(|| self.objects.borrow_mut().commit_starting(at)).flatten() {
            return Ok(Revision { id: Some(id), ..Revision::default() });
        }
        if version.is_none() || is_hash(at) {
            return Err(Invalid(format!(
                "{:?} is no version, tag, branch or commit of this repository",
                shorten(at, 80)
            )));
        }
        let warning = Warning::new("version_not_tagged", format!("the repository has no tag or commit for {at}"));
        Ok(Revision { version: Some(at.into()), warnings: vec![warning], ..Revision::default() })
    }
}

fn is_hash(text: &str) -> bool {
    (MIN_DIGITS..=40).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
