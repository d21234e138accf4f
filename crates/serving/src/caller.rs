//! The caller's identity, rights and deadline, which are passed on with every call made for the request.
//!
//! A bearer token is never forwarded. Other services get only its name, and limits that can only restrict them.

use std::{
    os::unix::ffi::OsStrExt,
    path::Path,
    sync::{Arc, RwLock},
    time::Duration,
};

use opentelemetry::{Context, trace::TraceContextExt};
use patchsleuth_wire::Reason;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use tonic::{
    Request, Status,
    metadata::{MetadataMap, MetadataValue},
};

use crate::allow_list::AllowList;

const NAME: &str = "patchsleuth-caller";
/// The token's folders, each followed by a zero byte. They are forwarded because only the shard can resolve symlinks.
const FOLDERS: &str = "patchsleuth-folders-bin";
const BULK: &str = "patchsleuth-bulk";
const ONE_OF_SEVERAL: &str = "patchsleuth-one-of-several";

/// A permission to change state that all callers share. A token has only those that the tokens file lists.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Right {
    RemoveCache,
    ImportAdvisories,
}

#[derive(Clone, Default)]
pub struct Caller {
    grant: Arc<Grant>,
    pub(crate) deadline: Option<Instant>,
    bulk: bool,
    trace: Context,
}

/// A token's permissions. All of its calls and jobs share one, so a change to the tokens file reaches them at once.
#[derive(Default)]
pub(crate) struct Grant {
    pub name: String,
    /// `None` means that only the server's allow list applies.
    pub repositories: RwLock<Option<Arc<AllowList>>>,
    pub standing: RwLock<Standing>,
    pub revoked: CancellationToken,
}

/// A token's team and rights. The default is for a server without tokens.
#[derive(Clone, Default)]
pub(crate) struct Standing {
    pub team: String,
    /// `None` stands for every right.
    pub rights: Option<Vec<Right>>,
    /// Whether other tokens exist, in which case this one may not use all of the server's capacity.
    pub is_one_of_several: bool,
}

impl Caller {
    /// Splits an incoming request into its caller and its message.
    pub fn of<T>(request: Request<T>) -> (Self, T) {
        let caller = request.extensions().get::<Self>().cloned().unwrap_or_default();
        (Self { trace: caller.trace(), ..caller }, request.into_inner())
    }

    /// A request to another service, on this caller's behalf.
    pub fn request<T>(&self, message: T) -> Request<T> {
        let mut request = Request::new(message);
        request.extensions_mut().insert(self.clone());
        request
    }

    /// The name of the caller's token. Empty on a server without tokens.
    pub fn name(&self) -> &str {
        &self.grant.name
    }

    /// The team whose decisions the caller shares. Empty on a server without tokens.
    pub fn team(&self) -> String {
        self.grant.standing.read().unwrap().team.clone()
    }

    pub fn require(&self, right: Right) -> Result<(), Status> {
        if self.grant.standing.read().unwrap().rights.as_ref().is_none_or(|rights| rights.contains(&right)) {
            return Ok(());
        }
        let name = match right {
            Right::RemoveCache => "remove-cache",
            Right::ImportAdvisories => "import-advisories",
        };
        Err(Reason::TokenLacksRight.error(format!("this token lacks the right {name}")))
    }

    pub(crate) fn is_one_of_several(&self) -> bool {
        self.grant.standing.read().unwrap().is_one_of_several
    }

    /// Returns the caller for a job, which has no deadline and a lower priority than single requests.
    #[must_use]
    pub fn for_bulk_work(&self) -> Self {
        Self { deadline: None, bulk: true, ..self.clone() }
    }

    pub fn is_bulk(&self) -> bool {
        self.bulk
    }

    /// Whether the token has limits that were forwarded without its URL prefixes, which only the gateway knows.
    pub fn has_unseen_limits(&self) -> bool {
        self.repositories().is_some_and(|allowed| allowed.has_any_remote())
    }

    /// Completes when the caller's token is removed from the tokens file.
    pub async fn revoked(&self) {
        self.grant.revoked.cancelled().await;
    }

    pub(crate) fn with(grant: Arc<Grant>) -> Self {
        Self { grant, ..Self::default() }
    }

    pub(crate) fn repositories(&self) -> Option<Arc<AllowList>> {
        self.grant.repositories.read().unwrap().clone()
    }

    /// Returns the current trace, or the caller's in a spawned task that has no span of its own.
    pub(crate) fn trace(&self) -> Context {
        Some(Context::current()).filter(Context::has_active_span).unwrap_or_else(|| self.trace.clone())
    }

    pub(crate) fn to_headers(&self) -> http::HeaderMap {
        let mut request = Request::new(());
        if let Some(deadline) = self.deadline {
            request.set_timeout(deadline.saturating_duration_since(Instant::now()).max(Duration::from_millis(1)));
        }
        let metadata = request.metadata_mut();
        if let Some(name) = self.name().parse().ok().filter(|_| !self.name().is_empty()) {
            metadata.insert(NAME, name);
        }
        if let Some(rights) = self.repositories() {
            let folders = rights.folders.iter().flat_map(|folder| [folder.as_os_str().as_bytes(), b"\0"]);
            metadata.insert_bin(FOLDERS, MetadataValue::from_bytes(&folders.collect::<Vec<_>>().concat()));
        }
        if self.is_one_of_several() {
            metadata.insert(ONE_OF_SEVERAL, MetadataValue::from_static("1"));
        }
        if self.bulk {
            metadata.insert(BULK, MetadataValue::from_static("1"));
        }
        std::mem::take(metadata).into_headers()
    }

    pub(crate) fn from_headers(headers: &http::HeaderMap) -> Self {
        let metadata = MetadataMap::from_headers(headers.clone());
        let rights = metadata.get_bin(FOLDERS).map(|folders| {
            let mut rights = AllowList::any_remote();
            for folder in folders.to_bytes().unwrap_or_default().split(|byte| *byte == 0) {
                rights.add_folder(Path::new(std::ffi::OsStr::from_bytes(folder)));
            }
            Arc::new(rights)
        });
        let name = metadata.get(NAME).and_then(|name| name.to_str().ok()).unwrap_or_default().to_owned();
        let standing =
            Standing { is_one_of_several: metadata.contains_key(ONE_OF_SEVERAL), ..Standing::default() }.into();
        Self {
            bulk: metadata.contains_key(BULK),
            ..Self::with(Arc::new(Grant { name, repositories: rights.into(), standing, ..Grant::default() }))
        }
    }
}
