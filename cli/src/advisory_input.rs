//! The options that give an advisory, and the ways from them to the advisory and its repository.

use std::{
    fmt,
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
};

use clap::Args;
use patchsleuth_domain::{Advisory, Day, Warning, shorten};
use patchsleuth_formats::{MAX_ADVISORY_BYTES, id, osv_record, read_advisories};
use patchsleuth_wire::{
    Wire, decode,
    pb::{self, look_up_advisory_request::Subject},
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
    /// Look the file's ids up, and merge in the other records of the same flaw
    #[arg(long)]
    merge: bool,
}

/// An advisory, with where it came from.
#[derive(Default)]
pub struct Given {
    pub advisory: Advisory,
    /// The file's own content, if it is one OSV record.
    pub record: Option<serde_json::Value>,
    /// Empty if nothing was looked up.
    pub sources: Vec<String>,
    pub warnings: Vec<Warning>,
}

impl AdvisoryArgs {
    /// What was given as the advisory, which no output may replace.
    pub fn path(&self) -> Option<&Path> {
        self.advisory.as_deref()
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
        let place = Place::of(&self.advisory, client, false).await?.ok_or_else(|| {
            Failure::BadInput("the advisory does not lead to a repository; name it with --repo PATH_OR_URL".into())
        })?;
        note(format!("repository: {place}"));
        (self.advisory.tag_prefix, self.advisory.repository_guessed) = (place.tag_prefix, place.guessed);
        Ok(place.repository.into())
    }
}

impl AdvisoryFacts {
    pub async fn gather(&self, named: Option<&Path>, client: &Client) -> Result<Given, Failure> {
        let mut given = match (named_id(named), named, &self.description) {
            // An id beside a description names a flaw that need not be public yet.
            (Some(id), _, Some(_)) if !self.merge => Given::with_id(id),
            (Some(id), ..) => look_up(Subject::Id(id), client).await?,
            (None, Some(file), _) if self.merge => {
                let Given { advisory, record, .. } = self.read_file(file)?;
                Given { record, ..look_up(Subject::Advisory(advisory.encode()), client).await? }
            }
            (None, Some(file), _) => self.read_file(file)?,
            (None, None, Some(_)) => Given::default(),
            (None, None, None) => {
                return Err(Failure::BadInput("give an advisory, or its text with --description".into()));
            }
        };
        let advisory = &mut given.advisory;
        if let Some(description) = &self.description {
            advisory.details.clone_from(description);
        }
        advisory.published = self.published.or(advisory.published);
        advisory.reserved = self.reserved.or(advisory.reserved);
        self.fixed_in.iter().for_each(|version| advisory.add_fixed_version(version));
        advisory.validate()?;
        Ok(given)
    }

    fn read_file(&self, path: &Path) -> Result<Given, Failure> {
        let refuse = |cause: &dyn fmt::Display| {
            Failure::BadInput(format!("cannot read the advisory {}: {cause}", path.display()))
        };
        let bytes = read_limited(path, MAX_ADVISORY_BYTES).map_err(|error| refuse(&error))?;
        let mut all = read_advisories(&bytes).map_err(|invalid| refuse(&invalid))?;
        let ids = shorten(&Vec::from_iter(all.iter().filter_map(|advisory| advisory.id.as_deref())).join(", "), 200);
        if let Some(wanted) = &self.select {
            all.retain(|advisory| advisory.ids().any(|id| id.eq_ignore_ascii_case(wanted.trim())));
        }
        match <[Advisory; 1]>::try_from(all) {
            Ok([advisory]) => Ok(Given { advisory, record: osv_record(&bytes), ..Given::default() }),
            Err(none) if none.is_empty() => Err(refuse(&format!("the id in --select is not among its own: {ids}"))),
            Err(all) => Err(refuse(&format!(
                "it holds {} advisories; give it to `patchsleuth scan`, or pick one with --select: {ids}",
                all.len()
            ))),
        }
    }
}

/// A file comes before an id that is spelled the same.
fn named_id(named: Option<&Path>) -> Option<String> {
    named.filter(|path| !path.is_file()).and_then(|path| id::parse(path.to_str()?.trim()))
}

pub async fn look_up(subject: Subject, client: &Client) -> Result<Given, Failure> {
    let request = pb::LookUpAdvisoryRequest { subject: Some(subject) };
    let pb::LookUpAdvisoryResponse { advisory, sources, warnings } =
        client.gateway().look_up_advisory(request).await?.into_inner();
    Ok(Given { advisory: decode(advisory)?, record: None, sources, warnings: decode(warnings)? })
}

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
    repository: String,
    reason: String,
    folder: Option<String>,
    tag_prefix: Option<String>,
    guessed: bool,
}

impl Place {
    pub async fn of(advisory: &Advisory, client: &Client, offline: bool) -> Result<Option<Self>, Status> {
        let request = pb::ResolveRepositoryRequest { advisory: advisory.clone().encode(), offline };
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
