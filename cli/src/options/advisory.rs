//! The options that name an advisory, and the lookup of the advisory and its repository.

use std::{
    fmt,
    path::{Path, PathBuf},
};

use clap::Args;
use patchsleuth_domain::{Advisory, Day, Warning};
use patchsleuth_formats::{MAX_ADVISORY_BYTES, id};
use patchsleuth_gateway::look_up_advisory;
use patchsleuth_wire::{
    Reason, Wire, decode,
    pb::{self, advisory_input::Source, look_up_advisory_request::Subject},
};
use serde::Serialize;
use tonic::Status;

use crate::{client::Client, failure::Failure, files::read_limited, options::repository::RepositoryArgs, view::note};

#[derive(Args)]
pub struct AdvisoryArgs {
    /// The advisory: an id, a file, or - for standard input
    #[arg(value_name = "ADVISORY")]
    advisory: Option<PathBuf>,
    #[command(flatten)]
    facts: AdvisoryFacts,
}

/// Options that describe an advisory, or override fields of its file.
#[derive(Args)]
pub struct AdvisoryFacts {
    /// The advisory's text, instead of a file or replacing its details
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    description: Option<String>,
    /// The date on which the advisory was published, as YYYY-MM-DD
    #[arg(long, value_name = "DATE")]
    published: Option<Day>,
    /// The date on which the advisory's id was reserved, as YYYY-MM-DD
    #[arg(long, value_name = "DATE")]
    reserved: Option<Day>,
    /// A release that has the fix; may be repeated
    #[arg(long, value_name = "VERSION")]
    fixed_in: Vec<String>,
    /// The advisory to use, if the file holds several
    #[arg(long, value_name = "ID")]
    select: Option<String>,
    /// The package to use, if the advisory lists several
    #[arg(long, value_name = "NAME")]
    package: Option<String>,
    /// Look up the advisory's ids, and merge in other records of the same vulnerability
    #[arg(long)]
    merge: bool,
}

/// An advisory, with where it came from.
#[derive(Default)]
pub struct Given {
    pub advisory: Advisory,
    /// The file's own content, if it is one OSV record.
    pub record: Option<String>,
    /// The sources that had a record. Empty if nothing was looked up.
    pub sources: Vec<String>,
    pub warnings: Vec<Warning>,
}

impl AdvisoryArgs {
    /// The advisory argument, so that a command can refuse to overwrite that file.
    pub fn path(&self) -> Option<&Path> {
        self.advisory.as_deref()
    }

    pub fn is_described(&self) -> bool {
        self.facts.description.is_some()
    }

    pub async fn gather(&self, client: &Client) -> Result<Given, Failure> {
        self.facts.gather(self.advisory.as_deref(), client).await
    }

    /// Returns an advisory that has only the id, if the argument is an id.
    pub fn by_id_alone(&self) -> Option<Given> {
        named_id(self.path()).map(Given::with_id)
    }

    /// The advisory and its repository.
    pub async fn resolve(&self, repository: &RepositoryArgs, client: &Client) -> Result<(Advisory, Vec<u8>), Failure> {
        let mut given = self.gather(client).await?;
        let repository = given.repository(repository, client).await?;
        Ok((given.advisory, repository))
    }
}

impl Given {
    fn with_id(id: String) -> Self {
        Self { advisory: Advisory { id: Some(id), ..Advisory::default() }, ..Self::default() }
    }

    /// Returns `--repo`, or else the repository inferred from the advisory. Prints the reason and any warnings.
    pub async fn repository(&mut self, options: &RepositoryArgs, client: &Client) -> Result<Vec<u8>, Failure> {
        self.warnings.iter().for_each(|warning| note(format!("warning: {} [{}]", warning.message, warning.code)));
        if let Ok(repository) = options.given() {
            return Ok(repository);
        }
        let place = self.place(client).await?;
        let place = place.ok_or_else(|| Reason::NoRepository.error("the advisory does not lead to a repository"))?;
        note(format!("repository: {place}"));
        Ok(place.repository.into())
    }

    /// Infers the repository, and records in the advisory its tag prefix and whether it is a guess.
    pub async fn place(&mut self, client: &Client) -> Result<Option<Place>, Status> {
        let place = Place::of(&self.advisory, client, false).await?;
        if let Some(place) = &place {
            (self.advisory.tag_prefix, self.advisory.repository_guessed) = (place.tag_prefix.clone(), place.guessed);
        }
        Ok(place)
    }
}

impl AdvisoryFacts {
    pub async fn gather(&self, named: Option<&Path>, client: &Client) -> Result<Given, Failure> {
        let refuse = |cause: &dyn fmt::Display| {
            let path = named.unwrap_or(Path::new("")).display();
            Failure::BadInput(format!("cannot read the advisory {path}: {cause}"))
        };
        let read = |file| read_limited(file, MAX_ADVISORY_BYTES).map(Source::Document).map_err(|error| refuse(&error));
        let input = pb::AdvisoryInput {
            source: named_id(named).map(|id| Ok(Source::Id(id))).or_else(|| named.map(read)).transpose()?,
            select: self.select.clone().unwrap_or_default(),
            package: self.package.clone().unwrap_or_default(),
            merge: self.merge,
            description: self.description.clone(),
            published: self.published.encode(),
            reserved: self.reserved.encode(),
            fixed_in: self.fixed_in.clone(),
        };
        look_up(input, client).await.map_err(|status| match Reason::of(&status) {
            Some(Reason::UnreadableAdvisory | Reason::SeveralAdvisories) => refuse(&Failure::from(status).line()),
            _ => status.into(),
        })
    }
}

/// Returns the argument as an id, unless a file of that name exists.
fn named_id(named: Option<&Path>) -> Option<String> {
    named.filter(|path| !path.is_file()).and_then(|path| id::parse(path.to_str()?.trim()))
}

pub async fn look_up(input: pb::AdvisoryInput, client: &Client) -> Result<Given, Status> {
    let needs_no_source = !input.merge
        && match &input.source {
            Some(Source::Id(_) | Source::Text(_)) => input.description.is_some(),
            Some(Source::Document(_)) | None => true,
        };
    let subject = Some(Subject::Input(input));
    // When no lookup is needed, parse it locally, which avoids sending a large document to a server.
    let pb::LookUpAdvisoryResponse { advisory, sources, warnings, osv_record } = if needs_no_source {
        look_up_advisory(&patchsleuth_sources::SourceSettings::local(Path::new("")).into(), subject).await?
    } else {
        client.gateway().look_up_advisory(pb::LookUpAdvisoryRequest { subject }).await?.into_inner()
    };
    Ok(Given { advisory: decode(advisory)?, record: osv_record, sources, warnings: decode(warnings)? })
}

/// An empty input. Sent with a complete advisory, it stops the gateway from looking anything up.
pub const AS_IT_IS: Option<pb::AdvisoryInput> = Some(pb::AdvisoryInput {
    source: None,
    select: String::new(),
    package: String::new(),
    merge: false,
    description: None,
    published: None,
    reserved: None,
    fixed_in: Vec::new(),
});

/// The repository inferred from an advisory.
#[derive(Serialize)]
pub struct Place {
    #[serde(rename = "location")]
    pub repository: String,
    reason: String,
    folder: Option<String>,
    tag_prefix: Option<String>,
    guessed: bool,
}

impl Place {
    pub async fn of(advisory: &Advisory, client: &Client, offline: bool) -> Result<Option<Self>, Status> {
        let request = pb::ResolveRepositoryRequest { advisory: advisory.clone().encode(), offline, input: AS_IT_IS };
        let found = client.gateway().resolve_repository(request).await?.into_inner().resolution;
        Ok(found.map(|pb::Resolution { repository, reason, folder, tag_prefix, guessed }| Self {
            repository: String::from_utf8_lossy(&repository).into_owned(),
            reason,
            folder,
            tag_prefix,
            guessed,
        }))
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.repository)?;
        self.folder.iter().try_for_each(|folder| write!(f, ", folder {folder}"))?;
        self.tag_prefix.iter().try_for_each(|prefix| write!(f, ", tags {prefix}*"))?;
        write!(f, " ({})", self.reason)
    }
}
