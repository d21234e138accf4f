//! `finding.proto`.

message!(Finding { advisory, aliases, repository, profile, verdict, candidates, fix, agent, warnings });
message!(Ranking { verdict, candidates, warnings });
message!(Candidate { commit, confidence, subject, author, date, evidence, equivalents, first_releases });
message!(Evidence { source, code, text });
message!(Equivalent { commit, relation });
message!(FixSet { members, release_lines, functions, introduced_by });
message!(FixMember { commit, role, subject, matched_by, first_release });
message!(ReleaseLine { line, state, commits, matched_by, first_release, first_prerelease });
message!(ChangedFunction { path, name });
message!(Origin { commit, subject, first_release, estimate });
message!(Warning { code, message });
message!(Explanation { candidate, rank, rival, factors });
message!(Factor { family, meaning, candidate, rival });
enumeration!(Profile { Default, Paper } or Default);
enumeration!(Verdict { Found, Uncertain, NotFound });
enumeration!(Source { Advisory, Git, User, Model });
enumeration!(Relation {
    PatchId,
    CherryPick,
    Authorship,
    Merge,
    PullRequest,
    SimilarChange,
    Citation,
    SharedId,
    Linked,
    Revert,
    SameLines,
    Confirmed,
    Delivery
});
enumeration!(Role { Fix, Backport, FollowUp, Reverted });
enumeration!(LineState { Released, Unreleased, NoBackport });
