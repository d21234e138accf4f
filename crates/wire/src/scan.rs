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
    check
});
enumeration!(Outcome { Affected, Unknown, NotChecked, Searched, Decided, Fixed, NotAffected, NoAdvisories });
