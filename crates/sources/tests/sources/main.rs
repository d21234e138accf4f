//! The API clients against scripted servers on loopback, the offline database, and repository resolution.

mod apis;
mod database;
mod resolution;
mod server;
mod stored;

use patchsleuth_domain::Package;
use patchsleuth_sources::PackageRelease;
use serde_json::{Value, json};

/// An OSV record: `lantern` on PyPI is affected below `fixed`.
fn record(id: &str, aliases: &[&str], fixed: &str) -> Value {
    let ranges = json!([{"type": "ECOSYSTEM", "events": [{"introduced": "0"}, {"fixed": fixed}]}]);
    json!({"id": id, "aliases": aliases, "details": format!("Text of {id}"),
           "affected": [{"package": {"ecosystem": "PyPI", "name": "lantern-kit"}, "ranges": ranges}]})
}

fn release(ecosystem: &str, name: &str, version: &str) -> PackageRelease {
    PackageRelease {
        package: Package { ecosystem: ecosystem.into(), name: name.into(), purl: None },
        version: version.into(),
    }
}
