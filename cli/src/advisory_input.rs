//! The options that give an advisory, and the ways from them to the advisory and its repository.

use std::{
    fmt,
    fs::File,
    io::{self, Read},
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

use crate::{
    client::{Client, RepositoryArgs},
    failure::Failure,
    view::note,
};

#[derive(Args)]
pub struct AdvisoryArgs {
    /// The advisory: an id, a file, or - for standard input
    #[arg(value_name = "ADVISORY")]
    advisory: Option<PathBuf>,
    #[command(flatten)]
    facts: AdvisoryFacts,
}

/// What the user says of an advisory, in place of a file or over it.
#[derive(Args)]
pub struct AdvisoryFacts {
    /// The advisory's text
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    description: Option<String>,
    /// When the advisory was published
    #[arg(long, value_name = "DATE")]
    published: Option<Day>,
    /// When its id was reserved
    #[arg(long, value_name = "DATE")]
    reserved: Option<Day>,
    /// A release that has the fix; may be repeated
    #[arg(long, value_name = "VERSION")]
    fixed_in: Vec<String>,
    /// Which advisory to take from a file that holds several
    #[arg(long, value_name = "ID")]
    select: Option<String>,
    /// Which package is meant, where the advisory lists several
    #[arg(long, value_name = "NAME")]
    package: Option<String>,
    /// Look the file's ids up, and merge in the other records of the same flaw
    #[arg(long)]
    merge: bool,
}

/// An advisory, with where it came from.
#[derive(Default)]
pub struct Given {
    pub advisory: Advisory,
    /// The file's own content, if it is one OSV record.
    pub record: Option<String>,
    /// Empty if nothing was looked up.
    pub sources: Vec<String>,
    pub warnings: Vec<Warning>,
}

impl AdvisoryArgs {
    /// What was given as the advisory, which no output may replace.
    pub fn path(&self) -> Option<&Path> {
        self.advisory.as_deref()
    }

    pub fn is_described(&self) -> bool {
        self.facts.description.is_some()
    }

    pub async fn gather(&self, client: &Client) -> Result<Given, Failure> {
        self.facts.gather(self.advisory.as_deref(), client).await
    }

    /// The advisory that an id stands for if nothing more is known of it.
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

    /// The one in `--repo`, or else the one that the advisory leads to. Stderr gets the reason, and the warnings.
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

    /// The repository that the advisory leads to. The advisory learns how its tags are named, and whether it is a guess.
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

/// A file comes before an id that is spelled the same.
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
    // The gateway's own code reads it here, which spares a server a call and a document that may be large.
    let pb::LookUpAdvisoryResponse { advisory, sources, warnings, osv_record } = if needs_no_source {
        look_up_advisory(&patchsleuth_sources::SourceSettings::local(Path::new("")).into(), subject).await?
    } else {
        client.gateway().look_up_advisory(pb::LookUpAdvisoryRequest { subject }).await?.into_inner()
    };
    Ok(Given { advisory: decode(advisory)?, record: osv_record, sources, warnings: decode(warnings)? })
}

/// Beside an advisory that has been gathered, so that the gateway looks nothing more up.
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

/// A file, or standard input for `-`. It stops one byte past the limit, so that the parser can refuse it.
pub fn read_limited(path: &Path, limit: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let source: Box<dyn Read> = if path == "-" {
        Box::new(io::stdin())
    } else {
        let file = File::open(path)?;
        match usize::try_from(file.metadata()?.len()) {
            Ok(size) if size <= limit => bytes.reserve_exact(size),
            _ => return Err(io::Error::other(format!("it is over the limit of {} MiB", limit >> 20))),
        }
        Box::new(file)
    };
    source.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The repository that an advisory leads to.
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
