//! Names and versions as tools write them.

use patchsleuth_formats::Component;

fn component(purl: &str, name: &str, version: &str) -> Component {
    let given = |text: &str| Some(text.to_owned()).filter(|text| !text.is_empty());
    Component { name: name.into(), version: given(version), purl: given(purl), ..Component::default() }
}

#[test]
fn each_spelling_gives_the_names_and_the_version_that_advisories_use() {
    for (purl, name, version, expected) in [
        ("npm/JSONStream@1.0.0", "x", "", "JSONStream 1.0.0"),
        ("npm/jsonstream@1.0.0", "JSONStream", "", "JSONStream 1.0.0"),
        ("npm/%40scope/kit@1.0.0", "x", "", "@scope/kit 1.0.0"),
        ("npm/alias@npm%3Areal%401.2.3", "alias", "", "real 1.2.3"),
        ("npm/alias@npm:@scope/real@1.2.3", "alias", "", "@scope/real 1.2.3"),
        ("npm/alias", "alias", "npm:real@1.2.3", "real 1.2.3"),
        ("npm/kit", "kit", "1.2.3(react@18.0.0)", "kit 1.2.3"),
        ("npm/kit@%5E1.2", "kit", "1.2.3", "kit 1.2.3"),
        ("npm/kit", "kit", "~1.2", "kit -"),
        ("pypi/kit[extra]", "kit", "== 1.2", "kit 1.2"),
        ("maven/org.x/Kit@1?type=jar", "x", "", "org.x:Kit 1"),
        ("maven/org.x/kit", "kit", "[1.0,2.0)", "org.x:kit -"),
        ("gem/kit@1.2.3-x86_64-linux", "kit", "", "kit 1.2.3"),
        ("golang/git.invalid/org/kit@v1.0.0#s3", "git.invalid/Org/kit/s3", "", "git.invalid/Org/kit/s3 v1.0.0"),
        ("golang/git.invalid/kit@v5.0.0#v5", "x", "", "git.invalid/kit/v5 v5.0.0"),
        ("golang/git.invalid/kit@v1.0.0#api", "x", "", "git.invalid/kit/api git.invalid/kit v1.0.0"),
        ("golang/git.invalid/kit@v2.0.0", "x", "", "git.invalid/kit git.invalid/kit/v2 v2.0.0"),
        ("golang/stdlib@v1.21.5", "x", "", "stdlib 1.21.5"),
        ("golang/std@go1.21rc2", "x", "", "stdlib 1.21.0-rc.2"),
        ("golang/stdlib", "x", "go1.22.0 X:boringcrypto,loopvar", "stdlib 1.22.0"),
        ("golang/net/http@go1.20", "x", "", "stdlib 1.20"),
        ("golang/golang.org/toolchain@v0.0.1-go1.21.0.linux-amd64", "x", "", "stdlib toolchain 1.21.0"),
        ("generic/go@1.21.5", "x", "", "stdlib toolchain 1.21.5"),
    ] {
        let component = component(&format!("pkg:{purl}"), name, version);
        let names = component.packages().into_iter().map(|package| package.name);
        let read = Vec::from_iter(names.chain([component.exact_version().unwrap_or("-".into())]));
        assert_eq!(read.join(" "), expected, "{purl}");
    }
}

#[test]
fn hashes_and_branches_are_no_releases() {
    for (given, release, revision) in [
        ("9abc123", None, Some("9abc123")),
        ("main", None, None),
        ("20240101", Some("20240101"), Some("20240101")),
        ("go1.21", Some("1.21"), Some("1.21")),
    ] {
        let component = component("", "", given);
        assert_eq!((component.exact_version().as_deref(), component.revision().as_deref()), (release, revision));
    }
}

#[test]
fn only_another_release_conflicts_with_the_purl() {
    for (purl, version, conflicts) in [
        ("pkg:pypi/kit@1.0.1", "1.0.0", true),
        ("pkg:pypi/kit@1.0", "1.0.0", false),
        ("pkg:gem/kit@1.0", "1.0-java", false),
        ("pkg:golang/stdlib@1.21.0", "go1.21.0", false),
        ("pkg:maven/x/kit@1.0.redhat-1", "1.0", false),
    ] {
        assert_eq!(component(purl, "kit", version).conflicting_version().is_some(), conflicts, "{purl}");
    }
}
