//! `consultation.proto`.

message!(AgentOptions { mode, candidates, list_length, turns, tokens, seconds, without, keep_trace, replay });
message!(Consultation { model, answer, commits, reasoning, problem, inspected, calls, usage, small_window, trace });
message!(ToolCall { tool, arguments });
message!(ModelUsage { turns, input_tokens, cached_tokens, output_tokens, estimated, cost });
enumeration!(AgentMode { Auto, Always, Never } or Auto);
enumeration!(Ability {
    ListCandidates,
    ReadCommit,
    ReadFileDiff,
    SearchCommits,
    FileHistory,
    FindString,
    CommitParents,
    SubmitAnswer,
    DiffText
});
enumeration!(AgentAnswer { Picked, NoneOfThese, Unanswered, Failed });
