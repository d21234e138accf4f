//! Builds commit URLs, file URLs and document UUIDs.

use patchsleuth_domain::CommitId;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use url::Url;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~').remove(b'/');

/// Percent-encodes text for use in a URI, keeping slashes.
pub fn encoded(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

/// Returns the URL of a commit's web page. `None` for a local repository or an unknown URL scheme.
pub fn commit_page(repository: &str, commit: CommitId) -> Option<String> {
    let url = Url::parse(repository).ok().filter(|url| matches!(url.scheme(), "https" | "http" | "ssh" | "git"))?;
    let host = url.host_str()?;
    let site =
        if url.scheme().starts_with("http") { url.origin().ascii_serialization() } else { format!("https://{host}") };
    let route = match host {
        "bitbucket.org" => "commits",
        _ if host.ends_with(".googlesource.com") => "+",
        _ if host.starts_with("gitlab.") => "-/commit",
        _ => "commit",
    };
    Some(format!("{site}{}/{route}/{commit}", url.path().trim_end_matches('/').trim_end_matches(".git")))
}

/// Derives a UUID from a document's content, so that equal documents have equal ids.
pub fn content_uuid(content: &impl ToString) -> String {
    let hash = xxhash_rust::xxh3::xxh3_128(content.to_string().as_bytes());
    // Set the bits for UUID version 8 (custom) and the standard variant.
    let hex = format!("{:032x}", hash & !(0xf << 76 | 0b11 << 62) | 8 << 76 | 0b10 << 62);
    format!("urn:uuid:{}-{}-{}-{}-{}", &hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..])
}

pub fn file_url(path: &std::path::Path) -> String {
    format!("file://{}", encoded(&std::path::absolute(path).as_deref().unwrap_or(path).to_string_lossy()))
}
