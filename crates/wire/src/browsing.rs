//! `browsing.proto`.

message!(CommitQuery { question, subject, path, release, page, seen });
message!(CommitPage { commits, seen, has_more });
message!(ListedCommit { commit, subject, date, first_release, note });
enumeration!(CommitQuestion { Words, History, Text, Parents });
