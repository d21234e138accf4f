//! Makes labelled cases from advisories that link their fixes.

use std::collections::BTreeMap;

use patchsleuth_domain::{
    Advisory, EventKind, RangeKind, RemoteUrl,
    mention::{self, Link},
};
use url::Url;

use crate::{Label, LabelledCase, leaks};

/// Path segments that follow the repository's path in a commit URL.
const AFTER_REPOSITORY: &[&str] = &["-", "commit", "commits", "commitdiff", "patch", "pull", "+"];

/// One case for each repository that the advisory's fixes are in. None if it is withdrawn or links no fix.
pub fn cases_from(advisory: &Advisory) -> Vec<LabelledCase> {
    let Some(id) = advisory.id.as_ref().filter(|_| !advisory.withdrawn) else { return Vec::new() };
    let links = |typed: bool| -> Vec<_> {
        let references = advisory.references.iter().filter(|reference| !typed || reference.kind == "FIX");
        references.filter_map(|reference| linked_commit(&reference.url)).collect()
    };
    // Use the most reliable kind of label. An untyped link may be the commit that introduced the flaw, and a git range
    // often ends at the release rather than at the fix.
    let kinds = [links(true), links(false), range_ends(advisory)];
    let labels = kinds.into_iter().find(|kind| !kind.is_empty()).unwrap_or_default();
    let hidden: Vec<Label> = labels.iter().map(|(_, label)| label.clone()).collect();
    let introducing = advisory.commits(EventKind::Introduced);

    let mut by_repository: BTreeMap<String, Vec<Label>> = BTreeMap::new();
    for (repository, label) in labels {
        if !introducing.iter().any(|commit| commit.starts_with(label.as_str())) {
            let fixes = by_repository.entry(repository).or_default();
            if !fixes.contains(&label) {
                fixes.push(label);
            }
        }
    }

    let input = unlabelled(id, advisory, &hidden);
    by_repository.into_iter().map(|(repo, fixes)| LabelledCase { repo, fixes, ..input.clone() }).collect()
}

/// Converts an advisory to a case without a repository or fixes, removing every mention of the `hidden` commits.
pub fn unlabelled(id: &str, advisory: &Advisory, hidden: &[Label]) -> LabelledCase {
    let versions = |kind| {
        let released = advisory.versions(kind).into_iter().filter(|version| !leaks::is_pseudo_version(version));
        released.map(String::from).collect()
    };
    let package = advisory.packages().next().cloned().unwrap_or_default();
    let references = advisory.references.iter().map(|reference| reference.url.clone());
    LabelledCase {
        id: id.to_owned(),
        aliases: advisory.aliases.clone(),
        ecosystem: package.ecosystem,
        package: package.name,
        description: leaks::scrubbed(&advisory.text(), hidden),
        // RustSec's dates mostly repeat the date of the fix.
        published: advisory.published.filter(|_| !id.starts_with("RUSTSEC-")),
        reserved: advisory.reserved,
        introduced: versions(EventKind::Introduced),
        fixed: versions(EventKind::Fixed),
        last_affected: versions(EventKind::LastAffected),
        cwe: advisory.cwes.iter().map(|number| format!("CWE-{number}")).collect(),
        references: references.filter(|url| !leaks::link_leaks(url, hidden)).collect(),
        ..LabelledCase::default()
    }
}

fn linked_commit(link: &str) -> Option<(String, Label)> {
    let Link::Commit(hash) = mention::change_link(link)? else { return None };
    let mut url = Url::parse(link).ok()?;
    let parts: Vec<&str> = url.path_segments()?.collect();
    let end = parts.iter().skip(1).position(|part| AFTER_REPOSITORY.contains(part))? + 1;
    url.set_path(&parts[..end].join("/"));
    Some((repository_name(url.as_str())?, hash.try_into().ok()?))
}

fn range_ends(advisory: &Advisory) -> Vec<(String, Label)> {
    let ranges = advisory.affected.iter().flat_map(|affected| &affected.ranges);
    let events = ranges.filter(|range| range.kind == RangeKind::Git).flat_map(|range| {
        range.events.iter().filter(|event| event.kind == EventKind::Fixed).map(move |event| (range, event))
    });
    events
        .filter_map(|(range, end)| Some((repository_name(range.repo.as_ref()?)?, end.value.clone().try_into().ok()?)))
        .collect()
}

/// Returns `owner/name` for GitHub, and otherwise the URL without credentials. `None` for a local path.
fn repository_name(url: &str) -> Option<String> {
    let url = RemoteUrl::parse(url).ok()?;
    let name = url.to_string();
    match name.split_once("://github.com/") {
        Some((_, path)) if path.split('/').count() == 2 => Some(path.to_owned()),
        _ => url.host().map(|_| name),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn advisory(references: &[(&str, &str)]) -> Advisory {
        let references: Vec<_> = references.iter().map(|(kind, url)| json!({"kind": kind, "url": url})).collect();
        let events =
            |introduced, fixed| json!([{"kind": "introduced", "value": introduced}, {"kind": "fixed", "value": fixed}]);
        let ranges = json!([
            {"kind": "git", "repo": "https://git.invalid/c/d.git", "events": events("0ddba11", "feedbee1")},
            {"kind": "semver", "repo": null, "events": events("0", "0.0.0-20191109021931-b078a6201234")},
            {"kind": "semver", "repo": null, "events": events("1.0.0", "1.2.0")},
        ]);
        let record = json!({"id": "GO-2024-1", "details": "A flaw, gone in b078a62.", "references": references,
                            "affected": [{"ranges": ranges, "functions": ["Parse"]}]});
        serde_json::from_value(record).unwrap()
    }

    fn labels(advisory: &Advisory) -> Vec<String> {
        let cases = cases_from(advisory);
        cases.iter().flat_map(|case| case.fixes.iter().map(|fix| format!("{} {}", case.repo, fix.as_str()))).collect()
    }

    #[test]
    fn the_surest_kind_of_label_wins() {
        let (fix, web) =
            ("https://github.com/a/b/pull/5/commits/b078a62", "https://git.invalid/g/h/i/-/commit/abc1234");
        let cause = "https://git.invalid/g/h/i/-/commit/0ddba11";
        assert_eq!(labels(&advisory(&[("WEB", web), ("FIX", fix), ("FIX", fix)])), ["a/b b078a62"]);
        assert_eq!(labels(&advisory(&[("WEB", web), ("WEB", cause)])), ["https://git.invalid/g/h/i abc1234"]);
        assert_eq!(labels(&advisory(&[])), ["https://git.invalid/c/d feedbee1"]);
        assert!(labels(&Advisory { withdrawn: true, ..advisory(&[]) }).is_empty());
    }

    #[test]
    fn the_product_sees_no_trace_of_the_label() {
        let issue = "https://github.com/a/b/issues/4";
        let references = [
            ("FIX", "https://github.com/a/b/commit/b078a62"),
            ("WEB", "https://github.com/a/b/pull/5"),
            ("REPORT", issue),
        ];
        let case = &cases_from(&advisory(&references))[0];
        assert_eq!((&case.references[..], &case.fixed[..]), (&[issue.to_owned()][..], &["1.2.0".to_owned()][..]));
        let shown = serde_json::to_string(&case.advisory()).unwrap();
        assert!(["b078a62", "feedbee1", "Parse"].iter().all(|leak| !shown.contains(leak)), "{shown}");
    }
}
