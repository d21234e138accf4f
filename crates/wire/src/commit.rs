//! `commit.proto` and `repository.proto`.

message!(CommitView { commit, parents, author, authored, message, files, files_left_out });
message!(FilePatch { path, old_path, change, old_mode, new_mode, unread, hunks });
message!(Hunk { old_offset, new_offset, header, lines });
message!(Line { kind, text });
message!(Snapshot { repository, generation, commits, gaps, ranker, embedder });
enumeration!(FileChange { Added, Deleted, Modified, Renamed });
enumeration!(LineKind { Context, Added, Removed });
