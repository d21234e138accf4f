//! `investigation.proto`.

message!(InvestigationOptions { mode, diagnose_only, rounds, turns, tokens, seconds, checkpoint });
message!(Investigation { model, resumed, interruption, vulnerability, directive, matrix, attempts, usage });
message!(VulnerabilityModel {
    confirmed,
    status,
    coverage_gaps,
    root_causes,
    attack_path,
    oracle,
    boundary,
    variants,
    preserved,
    build,
    files,
    open_claims,
    objections
});
message!(Claim { statement, path, quote, line });
message!(Probe { purpose, command, safe_output, unsafe_output });
message!(ProbeFile { path, content });
message!(Objection { investigator, problem });
message!(MatrixRow { kind, probe, before, after, waiver });
message!(RowRun { outcome, exit_status, output });
message!(PatchAttempt { summary, outcome, findings, review, test_changes });
message!(DimensionReview { dimension, verdict, grounds });
message!(TestChange { path, is_new, reason });
enumeration!(DiagnosisStatus { Confirmed, PartiallyConfirmed, Suspected, NotReproduced, Contradicted } or Suspected);
enumeration!(ReviewDimension { RootCauses, AttackPath, Boundary, Compatibility, Evidence, Scope, Tests });
enumeration!(ReviewVerdict { Pass, Refine, Fail });
enumeration!(Investigator { Coordinator, Reachability, Reproducer, Boundary });
enumeration!(RowKind { Build, Oracle, Variant, Preserved, Test, Claim });
enumeration!(RowOutcome { Passed, Reproduced, Failed, Blocked, NotRun });
enumeration!(AttemptOutcome { Approved, Rejected, Unreviewed });
