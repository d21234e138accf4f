//! How a repository is identified: as the user gives it, and as the key for its stored data.

use std::{fmt, path::PathBuf};

use bstr::{BString, ByteSlice};
use url::{Host, Url};

use crate::Invalid;

/// A repository as the user gave it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum RepoSource {
    Path(PathBuf),
    Url(RemoteUrl),
}

impl RepoSource {
    /// Distinguishes a URL from a path as git does. Takes bytes, since paths need not be UTF-8.
    pub fn parse(given: &[u8]) -> Result<Self, Invalid> {
        if given.is_empty() {
            return Err(Invalid("no repository was given".into()));
        }
        let scp_like = given.split_once_str(":").is_some_and(|(host, _)| host.len() > 1 && !host.contains(&b'/'));
        match given.to_str() {
            Ok(text) if scp_like => RemoteUrl::parse(text).map(Self::Url),
            _ => Ok(Self::Path(given.to_path_lossy().into_owned())),
        }
    }

    /// The bytes that [`parse`](Self::parse) reads back, credentials included.
    pub fn to_bytes(&self) -> BString {
        match self {
            Self::Path(path) => path.as_os_str().as_encoded_bytes().into(),
            Self::Url(url) => url.with_credentials().into(),
        }
    }
}

impl fmt::Display for RepoSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Path(path) => path.display().fmt(f),
            Self::Url(url) => url.fmt(f),
        }
    }
}

/// A URL that git may clone. It prints without its credentials.
#[derive(Clone, PartialEq, Eq)]
pub struct RemoteUrl {
    given: String,
    url: Url,
}

impl RemoteUrl {
    pub fn parse(given: &str) -> Result<Self, Invalid> {
        // The errors leave the URL out, because it may hold a password.
        let refuse = |cause: &dyn fmt::Display| Invalid(format!("the repository URL is not valid: {cause}"));
        if given.contains(|c: char| c.is_control() || c == '\\')
            || given.starts_with('-')
            || given.contains("::") && !given.contains('[')
        {
            return Err(refuse(&"it has characters that git would misread"));
        }
        let url = match given.split_once(':') {
            Some((host, path)) if !path.starts_with("//") => Url::parse(&format!("ssh://{host}/{path}")),
            _ => Url::parse(given),
        };
        let url = url.map_err(|error| refuse(&error))?;
        if !["https", "http", "ssh", "git", "file"].contains(&url.scheme()) {
            return Err(refuse(&"use https, http, ssh, git or file"));
        }
        if !git_reads_alike(given, &url) {
            return Err(refuse(&"git would take it for another host or path"));
        }
        // Git is given the normalised URL if there is one, so that it contacts the host that was checked.
        let given = if given.contains("://") { url.to_string() } else { given.to_owned() };
        Ok(Self { given, url })
    }

    pub fn with_credentials(&self) -> &str {
        &self.given
    }

    /// The host in lower case, with its port if one was given. `None` for a `file:` URL.
    pub fn host(&self) -> Option<String> {
        let host = self.url.host_str()?.to_ascii_lowercase();
        Some(self.url.port().map_or(host.clone(), |port| format!("{host}:{port}")))
    }

    /// The folder that a `file:` URL names.
    pub fn local_path(&self) -> Option<PathBuf> {
        (self.url.scheme() == "file").then(|| self.url.to_file_path().ok())?
    }

    pub fn id(&self) -> RepoId {
        RepoId(self.to_string().into())
    }

    /// Returns the repository that an HTTP redirect of `info/refs` leads to. A redirect from HTTPS to HTTP is refused,
    /// and credentials are kept only for the same origin.
    pub fn redirected(&self, location: &str) -> Option<Self> {
        let mut url = self.url.join(location).ok()?;
        let path = url.path().strip_suffix("/info/refs")?.to_owned();
        url.set_path(&path);
        url.set_query(None);
        let own = Some(&self.url).filter(|own| own.origin() == url.origin());
        url.set_username(own.map_or("", Url::username)).ok()?;
        url.set_password(own.and_then(Url::password)).ok()?;
        ["https", self.url.scheme()].contains(&url.scheme()).then(|| Self::parse(url.as_str()).ok())?
    }
}

/// Whether git would contact the same host and path as we parsed, which an allow-list relies on. For schemes other than
/// HTTP, git parses the URL itself: it ignores a `file:` URL's host, decodes escapes before finding the host, takes a
/// host from brackets anywhere, and does not stop at `?` or `#`.
fn git_reads_alike(given: &str, url: &Url) -> bool {
    let plain = |part: &str| part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._~+-/".contains(&byte));
    let plain_host = || matches!(url.host(), Some(Host::Ipv6(_))) || url.host_str().is_some_and(plain);
    match url.scheme() {
        "https" | "http" => true,
        _ if given.contains(['?', '#']) || url.password().is_some() => false,
        "file" => url.to_file_path().is_ok(),
        "git" if !url.username().is_empty() => false,
        _ => plain(url.username()) && plain_host() && plain(url.path()),
    }
}

impl fmt::Display for RemoteUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = self.url.path().trim_end_matches('/');
        let path = if self.url.scheme() == "file" { path } else { path.trim_end_matches(".git") };
        write!(f, "{}://{}{path}", self.url.scheme(), self.host().unwrap_or_default())
    }
}

impl fmt::Debug for RemoteUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// The normalised URL without credentials, or the canonical git directory.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct RepoId(pub BString);

impl fmt::Display for RepoId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// One state of a repository's index. Later calls in a request pass it, so that they all see the same history.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Snapshot {
    pub repository: RepoSource,
    pub generation: String,
    pub commits: u32,
    /// The number of commits with missing objects, plus broken refs. It can fall within one generation as objects
    /// arrive.
    pub gaps: u32,
    /// The version of the shard's ranking model.
    pub ranker: String,
    /// The shard's embedding model.
    pub embedder: Option<String>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_url_share_an_id_without_credentials() {
        for given in ["https://Git.Invalid/a/b", "https://me:secret@git.invalid:443/a/b.git/"] {
            let url = RemoteUrl::parse(given).unwrap();
            assert_eq!(url.id().to_string(), "https://git.invalid/a/b");
            assert!(!format!("{url} {url:?}").contains("secret"));
        }
        assert_eq!(RemoteUrl::parse("git@git.invalid:a/b.git").unwrap().to_string(), "ssh://git.invalid/a/b");
    }

    #[test]
    fn a_redirect_keeps_tls_and_gives_no_other_server_the_password() {
        let url = RemoteUrl::parse("https://me:secret@git.invalid/a/b").unwrap();
        for (location, expected) in [
            ("/a/b.git/info/refs?service=git-upload-pack", Some("https://me:secret@git.invalid/a/b.git")),
            ("https://other.invalid/c/info/refs", Some("https://other.invalid/c")),
            ("http://git.invalid/a/b/info/refs", None),
            ("/users/sign_in", None),
        ] {
            assert_eq!(url.redirected(location).as_ref().map(RemoteUrl::with_credentials), expected);
        }
    }

    #[test]
    fn paths_stay_paths() {
        for given in [&b"./a:b"[..], b"repo", b"/srv/caf\xe9"] {
            let source = RepoSource::parse(given).unwrap();
            assert!(matches!(source, RepoSource::Path(_)));
            assert_eq!(source.to_bytes(), given);
        }
    }

    #[test]
    fn urls_that_git_would_send_elsewhere_are_refused() {
        for given in [
            "file://git.invalid/srv/closed",
            "git://other.invalid%3A1234%2F@git.invalid/a",
            "git://other.invalid@git.invalid/a",
            "ssh://other.invalid%2F@git.invalid/a",
            "ssh://git.invalid?@other.invalid/a",
            "ssh://git.invalid/a%40%5Bother.invalid%5D/b",
            "git.invalid#@other.invalid:a/b",
            "git.invalid:a@[other.invalid]:b",
        ] {
            assert!(RemoteUrl::parse(given).is_err(), "{given}");
        }
        for given in ["ssh://git@[::1]:2222/~me/a.git", "git://git.invalid/a", "file:///srv/my%20repo"] {
            assert!(RemoteUrl::parse(given).is_ok(), "{given}");
        }
    }

    #[test]
    fn transports_that_run_programs_are_refused() {
        for given in ["ext::sh -c id", "-oProxyCommand=id:x", "ftp://git.invalid/a", "https://a.invalid\\@b.invalid/"] {
            assert!(RepoSource::parse(given.as_bytes()).is_err(), "{given}");
        }
    }
}
