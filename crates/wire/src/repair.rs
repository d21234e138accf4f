//! `repair.proto`.

message!(Repair {
    advisory,
    at,
    commit,
    status,
    code,
    reason,
    commits,
    runs,
    investigation,
    hidden_runs,
    warnings,
    patch
});
message!(PortedCommit { commit, subject, files });
message!(PortedFile { path, state, ported_to, adaptations, rejected });
message!(RejectedHunk { reason, hunk });
message!(TestRun { stage, command, sandboxed, exit_status, stopped_by, milliseconds, output });
enumeration!(RepairStatus { Verified, Unverified, Failed });
enumeration!(PortState { Ported, Present, LeftOut, Conflict });
enumeration!(Adaptation {
    MovedFile,
    MovedCode,
    ChangedContext,
    MergedWords,
    RenamedIdentifiers,
    Whitespace,
    AddedImport,
    SkippedComment
});
enumeration!(TestStage { Before, After });
