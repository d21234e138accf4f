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
    confidence,
    check
});
enumeration!(Outcome { Affected, Unknown, NotChecked, Searched, Fixed, NotAffected, NoAdvisories });
