//! Resolves a request's advisory, given as an id, a document or a message, and its repository.

use patchsleuth_domain::{Advisory, Warning, shorten};
use patchsleuth_formats::{id, osv_record, read_advisories};
use patchsleuth_serving::blocking;
use patchsleuth_sources::{Error, Found, Sources};
use patchsleuth_wire::{
    Reason, Wire, decode,
    pb::{self, advisory_input::Source},
};
use serde_json::Value;
use tonic::Status;

use crate::{
    Gateway,
    sources::{catalog, source_status},
};

/// An advisory, with where it came from.
#[derive(Default)]
pub(crate) struct Understood {
    pub advisory: Advisory,
    /// The document, if it is one OSV record.
    pub record: Option<Value>,
    /// The sources that had a record. Empty if nothing was looked up.
    pub sources: Vec<String>,
    pub warnings: Vec<Warning>,
}

impl From<Advisory> for Understood {
    fn from(advisory: Advisory) -> Self {
        Self { advisory, ..Self::default() }
    }
}

impl From<Found> for Understood {
    fn from(Found { advisory, sources, warnings }: Found) -> Self {
        Self { advisory, record: None, sources, warnings }
    }
}

/// The fields by which a request names its advisory and its repository.
pub(crate) struct Naming<'a> {
    advisory: &'a mut Option<pb::Advisory>,
    input: Option<pb::AdvisoryInput>,
    repository: &'a mut Vec<u8>,
    repo: String,
}

macro_rules! named_by {
    ($($request:ident),+) => {$(
        impl<'a> From<&'a mut pb::$request> for Naming<'a> {
            fn from(request: &'a mut pb::$request) -> Self {
                let (input, repo) = (request.input.take(), std::mem::take(&mut request.repo));
                Self { advisory: &mut request.advisory, input, repository: &mut request.repository, repo }
            }
        }
    )+};
}

named_by!(FindRequest, ExplainRequest, LocateRequest, RepairRequest, RecordDecisionRequest);

impl Gateway {
    /// Fills in the request's `advisory` and `repository`.
    pub(crate) async fn complete(&self, request: impl Into<Naming<'_>>) -> Result<Understood, Status> {
        let Naming { advisory, input, repository, repo } = request.into();
        *repository = named_repository(std::mem::take(repository), repo)?;
        let mut understood = understand(&self.sources, advisory.take(), input).await?;
        if repository.is_empty() {
            let found = self.catalog().await?.resolve(&understood.advisory, None).await.map_err(source_status)?;
            let found =
                found.ok_or_else(|| Reason::NoRepository.error("the advisory does not lead to a repository"))?;
            (understood.advisory.tag_prefix, understood.advisory.repository_guessed) =
                (found.tag_prefix, found.guessed);
            *repository = found.repository.encode();
        }
        *advisory = understood.advisory.clone().encode();
        Ok(understood)
    }
}

pub(crate) async fn understand(
    sources: &Sources,
    parsed: Option<pb::Advisory>,
    input: Option<pb::AdvisoryInput>,
) -> Result<Understood, Status> {
    let parsed: Option<Advisory> = decode(parsed)?;
    // An id that no source knows is only a warning here, because a commit that mentions it can still be found.
    let by_id_alone = pb::AdvisoryInput { merge: parsed.as_ref().is_some_and(is_bare), ..Default::default() };
    let mut input = input.unwrap_or(by_id_alone);
    let source = input.source.take().map(|source| match source {
        Source::Text(text) => id::parse(text.trim()).map_or(Source::Document(text.into()), Source::Id),
        other => other,
    });
    let mut understood = match (source, parsed) {
        (Some(_), Some(_)) => return Err(Status::invalid_argument("give the advisory in one form, not in two")),
        // An id with a description may not be public yet, so it is not looked up.
        (Some(Source::Id(id)), _) if input.description.is_some() && !input.merge => {
            Advisory { id: Some(id::spell(&id)), ..Advisory::default() }.into()
        }
        (Some(Source::Id(id) | Source::Text(id)), _) => look_up(sources, &id).await?,
        (Some(Source::Document(bytes)), _) => {
            let select = input.select.clone();
            merged(sources, blocking(move || read_document(&bytes, select.trim())).await?, input.merge).await?
        }
        (None, Some(parsed)) => merged(sources, parsed.into(), input.merge).await?,
        (None, None) if input.description.is_some() => Understood::default(),
        (None, None) => return Err(Reason::NoAdvisory.error("give an advisory")),
    };
    understood.advisory = amended(understood.advisory, input)?;
    Ok(understood)
}

async fn look_up(sources: &Sources, id: &str) -> Result<Understood, Status> {
    match catalog(sources).await?.advisory(id.trim()).await {
        Ok(found) => Ok(found.into()),
        Err(Error::Input(cause)) => Err(Reason::UnknownAdvisory.error(cause)),
        Err(failure) => Err(source_status(failure)),
    }
}

async fn merged(sources: &Sources, own: Understood, merge: bool) -> Result<Understood, Status> {
    if !merge {
        return Ok(own);
    }
    Ok(Understood { record: own.record, ..catalog(sources).await?.enrich(own.advisory).await.into() })
}

pub(crate) fn named_repository(bytes: Vec<u8>, text: String) -> Result<Vec<u8>, Status> {
    match (bytes.is_empty(), text.is_empty()) {
        (true, _) => Ok(text.into()),
        (false, true) => Ok(bytes),
        (false, false) => Err(Status::invalid_argument("give either `repository` or `repo`, not both")),
    }
}

pub(crate) fn valid_advisory(wire: Option<pb::Advisory>) -> Result<Advisory, Status> {
    let advisory: Advisory = decode(wire)?;
    advisory.validate().map_err(|invalid| Status::invalid_argument(invalid.0))?;
    Ok(advisory)
}

fn is_bare(advisory: &Advisory) -> bool {
    advisory.id.is_some()
        && advisory.text().is_empty()
        && advisory.affected.is_empty()
        && advisory.references.is_empty()
}

fn read_document(bytes: &[u8], select: &str) -> Result<Understood, Status> {
    let mut all = read_advisories(bytes).map_err(|invalid| Reason::UnreadableAdvisory.error(invalid.0))?;
    let ids = shorten(&Vec::from_iter(all.iter().filter_map(|advisory| advisory.id.as_deref())).join(", "), 200);
    all.retain(|advisory| select.is_empty() || advisory.ids().any(|id| id.eq_ignore_ascii_case(select)));
    match <[Advisory; 1]>::try_from(all) {
        Ok([advisory]) => Ok(Understood { record: osv_record(bytes), ..advisory.into() }),
        Err(none) if none.is_empty() => {
            Err(Reason::UnreadableAdvisory.error(format!("the selected id is not among its own: {ids}")))
        }
        Err(all) => Err(Reason::SeveralAdvisories.error(format!("it holds {} advisories: {ids}", all.len()))),
    }
}

/// Applies the caller's overrides to the advisory, and validates it.
fn amended(mut advisory: Advisory, input: pb::AdvisoryInput) -> Result<Advisory, Status> {
    advisory.details = input.description.unwrap_or(advisory.details);
    advisory.published = decode::<Option<_>, _>(input.published)?.or(advisory.published);
    advisory.reserved = decode::<Option<_>, _>(input.reserved)?.or(advisory.reserved);
    input.fixed_in.iter().for_each(|version| advisory.add_fixed_version(version));
    let narrowed = if input.package.is_empty() { Ok(advisory) } else { advisory.only(&input.package) };
    let valid = narrowed.and_then(|advisory| advisory.validate().map(|()| advisory));
    valid.map_err(|invalid| Status::invalid_argument(invalid.0))
}
