use patchsleuth_domain::{Advisory, EventKind, Severity};
use patchsleuth_formats::{MAX_ADVISORY_BYTES, osv_record, read_advisories};

const OSV: &str = r#"{"id": "ghsa-AAAA-bbbb-cccc", "aliases": ["cve-2031-1000"], "published": "2031-01-29T10:00:00Z",
 "details": "Path traversal in café.", "database_specific": {"cwe_ids": ["CWE-22"]},
 "affected": [{"package": {"ecosystem": "PyPI", "name": "lantern"},
   "ranges": [{"type": "ECOSYSTEM", "events": [{"introduced": "0"}, {"fixed": "1.10"}]}]}]}"#;
const OSV_YAML: &str = "id: GHSA-aaaa-bbbb-cccc\naliases: [CVE-2031-1000]\npublished: 29 January 2031
details: Path traversal in café.\ndatabase_specific:\n  cwe_ids: [CWE-22]\naffected:
- package: {ecosystem: pypi, name: lantern}\n  ranges:\n  - type: ECOSYSTEM\n    events:
    - introduced: 0\n    - fixed: 1.10\n";
const CVE: &str = r#"{"cveMetadata": {"cveId": "CVE-2031-1000", "state": "PUBLISHED", "dateReserved": "2031-01-02T00:00:00"},
 "containers": {"cna": {"descriptions": [{"lang": "es", "value": "Otro"}, {"lang": "en-US", "value": "Path traversal"}],
 "affected": [{"product": "lantern", "versions": [
   {"version": "1.10", "lessThan": "1.10", "status": "affected", "versionType": "custom"}]}]}}}"#;
const NVD: &str = r#"{"vulnerabilities": [{"cve": {"id": "CVE-2031-1000", "descriptions": [], "configurations": [{"nodes": [
 {"cpeMatch": [{"vulnerable": true, "criteria": "cpe:2.3:a:x:lantern:*:*:*:*:*:*:*:*", "versionEndExcluding": "1.10"},
  {"vulnerable": false, "criteria": "cpe:2.3:o:x:host:*:*:*:*:*:*:*:*", "versionEndExcluding": "9"}]}]}]}}]}"#;
const GITHUB: &str = r#"[{"ghsa_id": "GHSA-aaaa-bbbb-cccc", "cve_id": "CVE-2031-1000", "source_code_location": "",
 "vulnerabilities": [{"package": {"ecosystem": "pip", "name": "lantern"}, "vulnerable_version_range": "<= 1.9.3",
 "first_patched_version": "1.10"}]}]"#;
const RUSTSEC: &str = "```toml\n[advisory]\nid = \"RUSTSEC-2031-0001\"\npackage = \"lantern\"\ndate = 2031-01-29
aliases = [\"CVE-2031-1000\"]\n[versions]\npatched = [\"^0.4.2\", \">= 1.10\"]\nunaffected = [\"< 0.2\"]\n```\n# Title\n\nBody.\n";
const CSAF: &str = r#"{"document": {"tracking": {"id": "V-1"}}, "product_tree": {"branches": [{"category": "product_name",
 "name": "lantern", "branches": [{"category": "product_version_range", "name": "vers:pypi/<1.10",
 "product": {"product_id": "old"}}]}], "relationships": [{"product_reference": "old", "full_product_name": {"product_id": "in"}}]},
 "vulnerabilities": [{"cve": "CVE-2031-1000", "product_status": {"known_affected": ["in"]}}]}"#;
const PLAIN: &str = "[oss-security] CVE-2031-1000: path traversal\n\nSee https://lantern.invalid/1.\n";
const STRUCTURED: [&str; 7] = [OSV, OSV_YAML, CVE, NVD, GITHUB, RUSTSEC, CSAF];

fn one(text: &str) -> Advisory {
    let [advisory] = read_advisories(text.as_bytes()).unwrap().try_into().unwrap();
    advisory
}

#[test]
fn every_format_gives_the_same_id_and_range() {
    for text in STRUCTURED {
        let advisory = one(text);
        assert!(advisory.ids().any(|id| id == "CVE-2031-1000"), "{text}");
        let [affected] = &advisory.affected[..] else { panic!("{advisory:?}") };
        assert_eq!(affected.package.as_ref().unwrap().name, "lantern");
        assert_eq!([affected.includes("1.9.0"), affected.includes("1.10.0")], [Some(true), Some(false)], "{text}");
    }
}

#[test]
fn yaml_keeps_versions_as_written() {
    assert_eq!(one(OSV_YAML), one(OSV));
    assert_eq!(osv_record(OSV_YAML.as_bytes()).unwrap()["affected"][0]["ranges"][0]["events"][1]["fixed"], "1.10");
    assert_eq!(osv_record(CVE.as_bytes()), None);
}

#[test]
fn rustsec_lists_what_is_safe() {
    let advisory = one(RUSTSEC);
    assert_eq!(advisory.versions(EventKind::Fixed), ["0.4.2", "1.10.0"]);
    for (version, affected) in [("0.1.9", false), ("0.2.0", true), ("0.4.9", false), ("0.5.0", true)] {
        assert_eq!(advisory.affected[0].includes(version), Some(affected), "{version}");
    }
}

#[test]
fn aliases_merge_and_a_withdrawn_duplicate_adds_only_its_id() {
    let duplicate = r#"{"id": "GO-2031-1", "aliases": ["CVE-2031-1000"], "withdrawn": "2031-02-01", "summary": "x"}"#;
    let merged = one(&format!("[{duplicate}, {OSV}, {CVE}]"));
    assert_eq!(merged.ids().collect::<Vec<_>>(), ["GHSA-aaaa-bbbb-cccc", "CVE-2031-1000", "GO-2031-1"]);
    assert_eq!((merged.withdrawn, merged.summary.as_str(), merged.affected.len()), (false, "", 2));
    assert_eq!(merged.reserved.unwrap().to_string(), "2031-01-02");
}

#[test]
fn plain_text_takes_only_its_own_id() {
    let advisory = one(PLAIN);
    assert_eq!(advisory.id.as_deref(), Some("CVE-2031-1000"));
    assert_eq!(advisory.references[0].url, "https://lantern.invalid/1");
    assert_eq!(one("An incomplete fix for CVE-2031-1000 allows traversal.").id, None);
}

#[test]
fn the_way_a_file_was_saved_changes_nothing() {
    for text in STRUCTURED.into_iter().chain([PLAIN]) {
        for bytes in crate::resaved(text) {
            assert_eq!(read_advisories(&bytes).unwrap(), [one(text)]);
        }
    }
}

#[test]
fn pasted_json_is_not_taken_for_prose() {
    for text in [format!("```json\n{OSV}\n```\n"), format!("// exported today\n{OSV}")] {
        assert_eq!(one(&text), one(OSV));
    }
    assert!(one("# A title\n{braces} in a name are not escaped").details.contains("A title"));
}

#[test]
fn a_wrong_file_is_named() {
    let deep = format!("{{\"id\": \"X-1\", \"affected\": {}{}}}", "[".repeat(5000), "]".repeat(5000));
    for (text, cause) in [
        (&OSV[..60], "cut off"),
        (" \n", "empty"),
        ("[]", "no advisory"),
        (r#"{"bomFormat": "CycloneDX"}"#, "CycloneDX SBOM"),
        (r#"{"id": "X-1", "affected": "all"}"#, "should be a list"),
        (r#"{"id": "X-1", "details": "x", "published": "01/02/2031"}"#, "not a date"),
        ("<!DOCTYPE html><p>Sign in", "web page"),
        ("PK\x03\x04", "zip"),
        ("CVE-2031-1\nCVE-2031-2\n", "list of advisory ids"),
        (&deep, "128 levels"),
        (&" ".repeat(MAX_ADVISORY_BYTES + 1), "64 MiB"),
    ] {
        let error = read_advisories(text.as_bytes()).unwrap_err().0;
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn damage_gives_a_valid_advisory_or_one_line() {
    for (seed, text) in (0..).zip(STRUCTURED) {
        for bytes in crate::damaged(text, seed) {
            match read_advisories(&bytes) {
                Ok(advisories) => assert!(advisories.iter().all(|advisory| advisory.validate().is_ok())),
                Err(error) => assert_eq!(error.0.lines().count(), 1, "{error}"),
            }
        }
    }
}

#[test]
fn yaml_may_be_a_list_several_documents_or_front_matter() {
    let other = OSV_YAML.replace("aaaa", "dddd").replace("1000", "2000");
    let list = [OSV_YAML, &other].map(|record| format!("- {}\n", record.trim().replace('\n', "\n  "))).concat();
    for text in [list, format!("---\n{OSV_YAML}---\n{other}")] {
        assert_eq!(read_advisories(text.as_bytes()).unwrap(), [one(OSV), one(&other)]);
    }
    let front = OSV_YAML.replace("details: Path traversal in café.\n", "");
    assert_eq!(one(&format!("---\n{front}---\nPath traversal in café.\n")), one(OSV));
    assert_eq!(one(&OSV_YAML.replacen("id:", "\"id\":", 1)), one(OSV));
    assert_eq!(one(&format!("```yaml\n{OSV_YAML}```\n")), one(OSV));
    for (sound, damaged) in [("[CWE-22]", "[CWE-22"), ("\n  ", "\n\t"), (": ", ":\u{a0}")] {
        assert!(read_advisories(OSV_YAML.replace(sound, damaged).as_bytes()).unwrap_err().0.contains("YAML"));
    }
}

#[test]
fn a_ticket_that_starts_like_a_record_keeps_all_its_text() {
    for text in [
        "id: CVE-2031-1000\nsummary: Traversal\nimpact: serve_file reads outside the root",
        "id: CVE-2031-1000\nsummary: Traversal\n\nserve_file reads outside the root.",
        "id: CVE-2031-1000\naffected: serve_file before 1.10",
        "---\ntitle: Traversal\ncve: CVE-2031-1000\n---\nserve_file reads outside the root.",
        "{code}serve_file(){code}\nid: CVE-2031-1000",
    ] {
        let advisory = one(text);
        assert_eq!((advisory.id.as_deref(), advisory.details.as_str()), (Some("CVE-2031-1000"), text));
    }
}

#[test]
fn a_record_of_several_cves_joins_no_flaws() {
    let record = |id: &str, aliases: &str| format!(r#"{{"id": "{id}", "aliases": [{aliases}]}}"#);
    let records = [
        record("PYSEC-2031-9", r#""CVE-2031-1", "CVE-2031-2", "GO-2031-1", "GO-2031-2""#),
        record("GO-2031-1", r#""CVE-2031-1", "PYSEC-2031-9""#),
        record("GO-2031-2", r#""CVE-2031-2", "PYSEC-2031-9""#),
    ];
    let read = read_advisories(records.join("\n").as_bytes()).unwrap();
    let ids = Vec::from_iter(read.iter().map(|advisory| Vec::from_iter(advisory.ids()).join(" ")));
    assert_eq!(ids, ["PYSEC-2031-9 CVE-2031-1 CVE-2031-2", "GO-2031-1 CVE-2031-1", "GO-2031-2 CVE-2031-2"]);
}

#[test]
fn githubs_last_known_range_ends_an_open_one() {
    for (last_known, at_bound) in [("< 1.10", false), ("<= 1.10", true)] {
        let own = format!(r#""database_specific": {{"last_known_affected_version_range": "{last_known}"}}, "ranges""#);
        let entry = &one(&OSV.replace(r#", {"fixed": "1.10"}"#, "").replace(r#""ranges""#, &own)).affected[0];
        assert_eq!(["1.9", "1.10", "2.0"].map(|version| entry.includes(version).unwrap()), [true, at_bound, false]);
    }
}

#[test]
fn every_format_gives_its_severity() {
    const VECTOR: &str = "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:N/A:N";
    let before = |text: &str, place: &str, added: &str| text.replacen(place, &format!("{added}, {place}"), 1);
    for text in [
        before(OSV, r#""details""#, &format!(r#""severity": [{{"type": "CVSS_V3", "score": "{VECTOR}"}}]"#)),
        before(CVE, r#""descriptions""#, r#""metrics": [{"format": "CVSS", "cvssV3_1": {"baseScore": 7.5}}]"#),
        before(NVD, r#""descriptions""#, r#""metrics": {"cvssMetricV31": [{"cvssData": {"baseScore": 7.5}}]}"#),
        before(GITHUB, r#""cve_id""#, r#""severity": "high", "cvss": {"score": 7.5}"#),
        before(CSAF, r#""cve""#, r#""scores": [{"products": ["in"], "cvss_v3": {"baseScore": 7.5}}]"#),
        RUSTSEC.replace("[versions]", &format!("cvss = \"{VECTOR}\"\n[versions]")),
    ] {
        assert_eq!(one(&text).rating.unwrap().to_string(), "high 7.5", "{text}");
    }
    assert_eq!(
        one(&before(OSV, r#""cwe_ids""#, r#""severity": "MODERATE""#)).rating.unwrap().severity,
        Severity::Medium
    );
}
