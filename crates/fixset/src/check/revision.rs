//! Resolves a version, tag, branch, hash or Go pseudo-version to a commit, and notes any doubt about the match.

use patchsleuth_domain::{CommitId, Doubt, Invalid, Version, Warning, shorten, tag};
use patchsleuth_index::{Ordinal, Release};

use crate::context::FixContext;

/// A shorter hash could be mistaken for a version, such as `2024`.
const MIN_DIGITS: usize = 7;

#[derive(Default)]
pub struct Revision {
    /// `None` for a version that has no tag.
    pub id: Option<CommitId>,
    /// The commit's ordinal. Also `None` for a commit that no branch or tag reaches.
    pub commit: Option<Ordinal>,
    pub version: Option<String>,
    /// The release, if the revision is one.
    pub release: Option<Release>,
    /// For a vendored copy, the most similar release.
    pub nearest: Option<Release>,
    /// Why the commit may not be the code that was asked about.
    pub doubt: Option<Doubt>,
    /// Whether the version is a vendor's rebuild, for which the upstream commit stands in.
    pub stands_in: bool,
    pub warnings: Vec<Warning>,
}

/// Returns the commit for a version or ref, with any warnings. Fails for a version that has no tag.
pub fn commit_at(context: &FixContext, at: &str) -> Result<(CommitId, Vec<Warning>), Invalid> {
    let Revision { id, warnings, .. } = resolve_revision(context, at)?;
    let untagged = || Invalid(warnings.iter().map(|warning| warning.message.as_str()).collect());
    Ok((id.ok_or_else(untagged)?, warnings))
}

pub fn resolve_revision(context: &FixContext, at: &str) -> Result<Revision, Invalid> {
    let at = at.trim();
    let version = Version::parse(at, context.advisory.scheme());
    let pseudo = version.as_ref().and_then(Version::pseudo_commit);
    if let Some(commit) = pseudo.and_then(|hex| context.graph.find_prefix(hex)) {
        return Ok(Revision { version: Some(at.into()), ..known_commit(context, commit) });
    }
    // The package's own release takes precedence over a branch, or another package's tag, of the same name.
    if let Some(mut revision) = release_named(context, at.strip_prefix("refs/tags/").unwrap_or(at)) {
        if let Some(release) = revision.release.as_ref().filter(|_| context.graph.branch(at).is_some()) {
            let message =
                format!("{at} was read as the release {}; for the branch, write refs/heads/{at}", release.tag);
            revision.warnings.push(Warning::new("ambiguous_revision", message));
        }
        return Ok(revision);
    }
    if let Some(commit) = context.graph.commit_named(at, MIN_DIGITS) {
        let doubt = version.filter(|_| !is_hash(at)).and_then(|_| other_package(context, at));
        return Ok(Revision { doubt, ..known_commit(context, commit) });
    }
    if let Some(id) = is_hash(at).then(|| context.commits.objects.borrow_mut().commit_starting(at)).flatten() {
        return Ok(Revision { id: Some(id), ..Revision::default() });
    }
    let Some(version) = version.filter(|_| !is_hash(at)) else {
        let shown = shorten(at, 80);
        return Err(Invalid(format!("{shown:?} is no version, tag, branch or commit of this repository")));
    };
    Ok(build_of_release(context, at, &version).unwrap_or_else(|| {
        let message = format!("the repository has no tag or commit for {at}");
        let (doubt, warning) =
            (Doubt::new("version_not_tagged", &message), Warning::new("version_not_tagged", message));
        Revision { version: Some(at.into()), doubt: Some(doubt), warnings: vec![warning], ..Revision::default() }
    }))
}

fn known_commit(context: &FixContext, commit: Ordinal) -> Revision {
    Revision { id: Some(context.graph.id(commit)), commit: Some(commit), ..Revision::default() }
}

pub fn released(context: &FixContext, release: Release) -> Revision {
    let (version, doubt) = (Some(release.version.to_string()), other_package(context, &release.tag));
    Revision { version, doubt, release: Some(release.clone()), ..known_commit(context, release.commit) }
}

/// Resolves a release by its version or tag. The part after `+` must match too: versions that differ only there compare
/// as equal, but may be different code.
fn release_named(context: &FixContext, name: &str) -> Option<Revision> {
    let scheme = context.advisory.scheme();
    let listed = context.claims.releases.named(name)?;
    let family = tag::parse(&listed.tag, scheme)?.family;
    let spellings = context.graph.tags().iter().filter_map(|named| {
        let parsed =
            tag::parse(&named.name, scheme).filter(|own| own.family == family && own.version == listed.version)?;
        Some(Release { tag: named.name.clone(), version: parsed.version, commit: named.commit })
    });
    let spellings: Vec<Release> = spellings.filter(|own| local_part(&own.tag) == local_part(name)).collect();
    if let Some(exact) = spellings.iter().find(|own| own.tag == name) {
        return Some(released(context, exact.clone()));
    }
    // A name with a prefix must match a tag exactly, because `other-1.2` may be another package and `release-1.2` a
    // branch.
    let written = Version::parse(name, scheme)?.to_string();
    let alike: Vec<&Release> = spellings.iter().filter(|own| own.version.to_string() == written).collect();
    let fitting = if alike.is_empty() { spellings.iter().collect() } else { alike };
    let mut revision = released(context, (*fitting.first()?).clone());
    if let Some(other) = fitting.iter().find(|other| other.commit != fitting[0].commit) {
        let message = format!("{} and {} are different commits; name the tag", fitting[0].tag, other.tag);
        revision.doubt = Some(Doubt::new("version_ambiguous", message));
    }
    Some(revision)
}

/// Resolves an untagged build, such as `1.2-jre` or `1.2+local`, to the release that it was built from. A flavour such
/// as `jre` is upstream's own build. Any other gets a doubt, because its code may differ.
fn build_of_release(context: &FixContext, at: &str, version: &Version) -> Option<Revision> {
    let plain = at.trim_start_matches(['v', 'V']);
    let numbers = Vec::from_iter(version.numbers().iter().map(u64::to_string)).join(".");
    let (base, suffix) = plain.split_once('+').or_else(|| Some((&*numbers, plain.strip_prefix(&numbers)?)))?;
    let word = suffix.trim_matches(|c: char| !c.is_alphabetic()).to_ascii_lowercase();
    let is_flavour = !plain.contains('+') && matches!(&*word, "jre" | "android" | "jdk" | "java");
    let is_early = Version::parse(plain, patchsleuth_domain::Scheme::Generic)?.is_prerelease();
    let mut revision =
        release_named(context, base).filter(|_| !suffix.is_empty() && (plain.contains('+') || !is_early))?;
    revision.version = Some(at.into());
    if !is_flavour && revision.doubt.is_none() {
        let tag = revision.release.as_ref().map_or(base, |release| &release.tag);
        let message =
            format!("{at} has no tag of its own, so upstream's {tag} was read, and a rebuild may differ from it");
        revision.warnings.push(Warning::new("version_not_tagged", &message));
        (revision.doubt, revision.stands_in) = (Some(Doubt::new("vendor_rebuild", message)), true);
    }
    Some(revision)
}

/// Returns a doubt if the tag lacks the known prefix of this package's tags, and so belongs to another package.
fn other_package(context: &FixContext, name: &str) -> Option<Doubt> {
    let prefix = context.advisory.tag_prefix.as_deref()?;
    let family = tag::parse(name, context.advisory.scheme())?.family;
    let message = format!("{name} is not among the package's own tags, which start with {prefix}");
    (family != tag::family(prefix)).then(|| Doubt::new("other_package_tag", message))
}

/// Returns the part of a version after `+`. It ignores `+incompatible`, which Go adds to a plain tag.
fn local_part(name: &str) -> Option<&str> {
    name.split_once('+').map(|(_, local)| local).filter(|local| *local != "incompatible")
}

fn is_hash(text: &str) -> bool {
    (MIN_DIGITS..=40).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
