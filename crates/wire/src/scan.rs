//! `scan.proto`.

message!(ScanRow {
    number,
    name,
    version,
    purl,
    bom_ref,
    advisory,
    aliases,
    summary,
    cwes,
    severity,
    score,
    listed,
    reported_as,
    status,
    reason,
    repository,
    repository_reason,
    folder,
    tag_prefix,
    likely,
    doubts,
    verdict,
    commit,
    subject,
    confidence,
    package_upgrade,
    path,
    copy,
    inherited,
    picks,
    check
});
enumeration!(Outcome { Affected, Unknown, NotChecked, Searched, Decided, Fixed, NotAffected, NoAdvisories });

impl crate::Wire<crate::pb::Check> for Box<patchsleuth_domain::Check> {
    fn encode(self) -> crate::pb::Check {
        crate::Wire::encode(*self)
    }

    fn decode(wire: crate::pb::Check) -> Result<Self, patchsleuth_domain::Invalid> {
        patchsleuth_domain::Check::decode(wire).map(Box::new)
    }
}
