//! `decision.proto`.

message!(patchsleuth_domain::TeamDecision => Decision {
    id, advisory, aliases, kind, commit, repository, product, within, made, withdrawn
});
message!(Signature { author, token, time, reason });
enumeration!(DecisionKind { Fix, NotFix, NotAffected });
