//! `scan.proto` and `scan_export.proto`.

message!(ScanRow {
    fix,
    warnings,
    provenance,
    repository_url,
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
    agent,
    check
});
enumeration!(Outcome { Affected, Unknown, NotChecked, Searched, Decided, Fixed, NotAffected, NoAdvisories });

message!(Provenance { source, index, model, embedder, advisory });
message!(Enrichment {
    records,
    without_fix,
    gained_fix,
    extended,
    added_links,
    contradicted,
    to_review,
    not_found,
    not_searched
});
enumeration!(Gate { Affected, Unknown, NotChecked });
boxed!(Check, Consultation, CopySummary, FixSet, Provenance);
