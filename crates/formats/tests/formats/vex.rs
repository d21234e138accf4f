use patchsleuth_formats::{Decision, read_vex};

const OPENVEX: &str = r#"{"timestamp": "2031-01-01T00:00:00Z", "statements": [{"vulnerability": {"name": "cve-2031-1000"},
 "products": [{"@id": "pkg:oci/app", "subcomponents": [{"@id": "pkg:pypi/lantern@1.9"}]}],
 "status": "not_affected", "impact_statement": "unused"}]}"#;
const OLD_OPENVEX: &str = r#"{"statements": [{"vulnerability": "CVE-2031-1000", "products": ["pkg:pypi/lantern@1.9"],
 "status": "not_affected", "status_notes": "unused"}]}"#;
const CYCLONEDX: &str = r#"{"bomFormat": "CycloneDX", "components": [{"bom-ref": "a", "purl": "pkg:pypi/lantern@1.9"}],
 "vulnerabilities": [{"id": "CVE-2031-1000", "analysis": {"state": "not_affected", "detail": "unused"}, "affects": [{"ref": "a"}]}]}"#;
const XML: &str = "<bom><vulnerabilities><vulnerability><id>CVE-2031-1000</id><analysis><state>not_affected</state>
 <detail>unused</detail></analysis><affects><target><ref>urn:cdx:1/1#pkg:pypi/lantern@1.9</ref></target></affects>
 </vulnerability></vulnerabilities></bom>";
const ALL: [&str; 4] = [OPENVEX, OLD_OPENVEX, CYCLONEDX, XML];

#[test]
fn every_format_gives_the_decision_however_it_was_saved() {
    for bytes in ALL.into_iter().flat_map(crate::resaved) {
        let [statement] = read_vex(&bytes).unwrap().try_into().unwrap();
        assert_eq!((&*statement.ids[0], &*statement.reason), ("CVE-2031-1000", "unused"));
        assert_eq!(statement.subject.component.purl.as_deref(), Some("pkg:pypi/lantern@1.9"));
        assert_eq!(statement.decision, Some(Decision::NotAffected));
    }
    assert!(read_vex(br#"{"matches": []}"#).unwrap_err().0.contains("grype report"));
}

#[test]
fn damage_never_makes_a_decision_of_another_state() {
    for (seed, text) in (0..).zip(ALL) {
        for bytes in crate::damaged(&text.replace("not_affected", "in_triage"), seed) {
            match read_vex(&bytes) {
                Ok(statements) => assert!(statements.iter().all(|statement| statement.decision.is_none())),
                Err(error) => assert_eq!(error.0.lines().count(), 1, "{error}"),
            }
        }
    }
}
