//! Extracts a repository, and a package's folder in it, from the links in advisories and SBOMs.
//!
//! These links are untrusted, so the result is never a local path or a link-local address, and has no credentials.

use url::{Host, Url};

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Place {
    pub repository: String,
    pub folder: Option<String>,
    pub tag_prefix: Option<String>,
    pub guessed: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Link {
    pub repository: String,
    /// The path below the repository, such as `commit`, `1c33594`.
    pub rest: Vec<String>,
}

/// First path segments on GitHub that are not a user or an organisation.
const NO_OWNERS: &[&str] = &["advisories", "orgs", "sponsors", "users", "topics", "security", "user-attachments"];
const PAGES: &[&str] = &["-", "commit", "commits", "tree", "blob", "issues", "merge_requests", "tags", "log", "+"];

/// With `declared`, the link is known to be a repository, so an unknown host is accepted.
pub(crate) fn parse(link: &str, declared: bool) -> Option<Link> {
    let link = link.trim().trim_start_matches("scm:").trim_start_matches("git+");
    let link = link.strip_prefix("git:").filter(|rest| !rest.starts_with("//")).unwrap_or(link);
    let url = match link.strip_prefix("git@").and_then(|rest| rest.split_once(':')) {
        Some((host, path)) => Url::parse(&format!("ssh://git@{host}/{path}")),
        None => Url::parse(link),
    };
    let url = url.ok().filter(|url| ["https", "http", "git", "ssh"].contains(&url.scheme()))?;
    let host = url.host_str()?.to_lowercase();
    let link_local = match Host::parse(&host).ok()? {
        Host::Ipv4(address) => address.is_link_local(),
        Host::Ipv6(address) => address.is_unicast_link_local() || address.to_ipv4_mapped().is_some(),
        Host::Domain(name) => name.starts_with('-'),
    };
    // SPDX and purls write a revision as `@v1.0`.
    let path = url.path().split_once(".git@").map_or(url.path(), |(path, _)| path);
    let segments: Vec<&str> = path.split('/').filter(|segment| !segment.is_empty()).collect();
    let page = segments.iter().position(|segment| PAGES.contains(segment)).unwrap_or(segments.len());
    let dot_git = segments.iter().position(|segment| segment.ends_with(".git")).map(|at| at + 1);
    let public = host.trim_start_matches("www.");
    let (forge, length) = match public {
        _ if link_local => return None,
        "github.com" if NO_OWNERS.contains(segments.first()?) => return None,
        "github.com" | "bitbucket.org" | "codeberg.org" | "git.sr.ht" => (true, 2),
        "gitlab.com" => (true, page.max(2)),
        _ if public.starts_with("gitlab.") => (false, page.max(2)),
        _ if public.ends_with(".googlesource.com") && !public.contains("-review.") => (false, page),
        _ if dot_git.is_some() => (false, dot_git?),
        _ if declared && !segments.iter().any(|part| ["svn", "trunk", "viewvc"].contains(part)) => (false, page),
        _ => return None,
    };
    let path = segments.get(..length).filter(|path| !path.is_empty())?.join("/");
    let path = path.split('@').next()?;
    let repository = match (forge, url.scheme(), url.port()) {
        (true, ..) => format!("https://{public}/{}", path.trim_end_matches(".git")),
        (_, scheme, port) => {
            let user = if scheme == "ssh" { "git@" } else { "" };
            format!("{scheme}://{user}{host}{}/{path}", port.map(|port| format!(":{port}")).unwrap_or_default())
        }
    };
    let decode = |segment: &&str| percent_encoding::percent_decode_str(segment).decode_utf8_lossy().into_owned();
    Some(Link { repository, rest: segments[length..].iter().filter(|segment| **segment != "-").map(decode).collect() })
}

impl Link {
    /// For a link to `/tree/REF/FOLDER`, extracts the folder, and also the tag prefix if the ref ends in this version.
    pub fn place(self, version: Option<&str>) -> Place {
        let mut place = Place { repository: self.repository, ..Place::default() };
        if let [page, below @ ..] = &self.rest[..]
            && (page == "tree" || page == "src")
            && !below.is_empty()
        {
            let version = version.map(|version| version.trim_start_matches('v')).filter(|version| !version.is_empty());
            let tag_end = below.iter().position(|part| version.is_some_and(|version| part.ends_with(version)));
            let prefix = tag_end.and_then(|end| Some(below[..=end].join("/").strip_suffix(version?)?.to_owned()));
            place.tag_prefix = prefix.filter(|prefix| !matches!(prefix.as_str(), "" | "v"));
            place.folder = Some(below[tag_end.unwrap_or(0) + 1..].join("/")).filter(|folder| !folder.is_empty());
        }
        place
    }
}

/// Go module prefixes that map to one owner on GitHub.
const GO_OWNERS: &[(&str, &str)] = &[
    ("golang.org/x/", "golang"),
    ("k8s.io/", "kubernetes"),
    ("sigs.k8s.io/", "kubernetes-sigs"),
    ("go.uber.org/", "uber-go"),
    ("go.etcd.io/", "etcd-io"),
];

/// Resolves a Go module path. What follows the repository is a folder, and is also the prefix of the module's tags.
pub(crate) fn go_module(module: &str) -> Option<Place> {
    if module == "stdlib" || module == "toolchain" {
        let repository = "https://github.com/golang/go".into();
        return Some(Place { repository, folder: Some("src".into()), tag_prefix: Some("go".into()), guessed: false });
    }
    let owned =
        GO_OWNERS.iter().find_map(|(host, owner)| Some(format!("github.com/{owner}/{}", module.strip_prefix(host)?)));
    let pinned = module.strip_prefix("gopkg.in/").and_then(|rest| rest.rsplit_once(".v")).map(|(path, _)| {
        if path.contains('/') { format!("github.com/{path}") } else { format!("github.com/go-{path}/{path}") }
    });
    let path = owned.or(pinned).unwrap_or(module.into());
    let is_major = |part: &str| part.strip_prefix('v').is_some_and(|number| number.parse::<u32>().is_ok());
    let path = path.rsplit_once('/').filter(|(_, last)| is_major(last)).map_or(path.as_str(), |(path, _)| path);
    let Link { repository, rest } = parse(&format!("https://{path}"), false)?;
    let folder = Some(rest.join("/")).filter(|folder| !folder.is_empty());
    Some(Place { repository, tag_prefix: folder.as_ref().map(|folder| format!("{folder}/v")), folder, guessed: false })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(place: Option<Place>) -> String {
        let parts = place.into_iter().flat_map(|place| [Some(place.repository), place.folder, place.tag_prefix]);
        parts.flatten().collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn links_in_their_usual_spellings() {
        for (link, expected) in [
            ("http://www.github.com/a/b.git/", "https://github.com/a/b"),
            ("scm:git:git@github.com:a/b.git", "https://github.com/a/b"),
            ("git+https://me:secret@github.com/a/b.git@v1.3.0#src", "https://github.com/a/b"),
            ("https://github.com/a/b/tree/1.3.0", "https://github.com/a/b"),
            ("https://github.com/a/b/tree/main/packages/c", "https://github.com/a/b packages/c"),
            ("https://github.com/a/b/tree/rel/c-1.3.0/c", "https://github.com/a/b c rel/c-"),
            ("https://gitlab.com/a/group/b/-/commit/1c33594", "https://gitlab.com/a/group/b"),
            ("https://git.invalid:8443/c/b.git/tree", "https://git.invalid:8443/c/b.git"),
            ("https://svn.invalid/viewvc/b/trunk", ""),
            ("https://github.com/advisories/GHSA-aaaa-bbbb-cccc", ""),
            ("file:///srv/b.git", ""),
            ("/srv/b.git", ""),
            ("ssh://-oProxyCommand=x/b.git", ""),
        ] {
            assert_eq!(shown(parse(link, true).map(|link| link.place(Some("1.3.0")))), expected, "{link}");
        }
        assert_eq!(parse("https://blog.invalid/post", false), None);
    }

    #[test]
    fn go_modules() {
        for (module, expected) in [
            ("github.com/a/b/v2", "https://github.com/a/b"),
            ("github.com/a/b/service/s3/v3", "https://github.com/a/b service/s3 service/s3/v"),
            ("golang.org/x/net", "https://github.com/golang/net"),
            ("gopkg.in/yaml.v2", "https://github.com/go-yaml/yaml"),
            ("vanity.invalid/b", ""),
        ] {
            assert_eq!(shown(go_module(module)), expected, "{module}");
        }
    }

    #[test]
    fn no_link_yields_a_path_or_a_password() {
        let mut random = fastrand::Rng::with_seed(6);
        let pieces = [
            "https://",
            "file://",
            "git@",
            "u:secret@",
            "github.com",
            "h.invalid",
            "/",
            "/a",
            ".git",
            ":",
            "/tree",
            "é",
        ];
        for _ in 0..20_000 {
            let link: String = (0..random.usize(1..8)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            if let Some(place) = parse(&link, true).map(|link| link.place(Some("1"))) {
                let url = Url::parse(&place.repository).unwrap();
                assert!(url.scheme() != "file" && url.password().is_none(), "{link}");
            }
        }
    }
}
