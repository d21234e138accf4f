//! Which of a commit's files a reader should see first (PatchHolmes, Algorithm 2).

use std::collections::HashSet;

use bstr::ByteSlice;
use patchsleuth_domain::{FilePatch, LineKind, PathKind};

/// Words that are in too many paths to tie one to an advisory.
const STOPWORDS: &[&str] = &[
    "src", "lib", "libs", "source", "test", "tests", "spec", "unit", "doc", "docs", "main", "java", "org", "com",
    "pkg", "internal", "include", "app", "core", "index", "php", "cpp", "html", "json", "xml", "txt", "the", "and",
    "for",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum FileTag {
    Source,
    Test,
    Doc,
    Config,
    Fixture,
    Other,
}

impl FileTag {
    pub fn of(path: &[u8]) -> Self {
        let holds_data = |folder: &[u8]| matches!(folder, b"fixtures" | b"fixture" | b"testdata" | b"corpus");
        match PathKind::of(path) {
            PathKind::Source | PathKind::Vendored => Self::Source,
            _ if path.split_str("/").any(holds_data) => Self::Fixture,
            PathKind::Test => Self::Test,
            PathKind::Doc | PathKind::Changelog => Self::Doc,
            PathKind::Config => Self::Config,
            PathKind::Generated => Self::Other,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Source => "source",
            Self::Test => "test",
            Self::Doc => "doc",
            Self::Config => "config",
            Self::Fixture => "fixture",
            Self::Other => "other",
        }
    }

    /// The base priority. The paper gives values only for source files and tests.
    fn base(self) -> i32 {
        match self {
            Self::Source => 100,
            Self::Test => 40,
            Self::Config => 30,
            Self::Doc => 20,
            Self::Other => 10,
            Self::Fixture => 5,
        }
    }
}

#[derive(Debug)]
pub struct RankedFile<'a> {
    pub file: &'a FilePatch,
    pub tag: FileTag,
    pub added: usize,
    pub removed: usize,
    pub priority: i32,
}

/// Highest priority first. `description` is the advisory's text.
pub fn prioritise<'a>(files: &'a [FilePatch], description: &str) -> Vec<RankedFile<'a>> {
    let named: HashSet<String> = words(description).collect();
    let rank = |file: &'a FilePatch| {
        let tag = FileTag::of(&file.path);
        let (added, removed) = (file.lines(LineKind::Added).count(), file.lines(LineKind::Removed).count());
        let overlaps = words(&file.path.to_str_lossy()).any(|w| !STOPWORDS.contains(&w.as_str()) && named.contains(&w));
        let size = added + removed;
        let priority = tag.base() + size.min(20) as i32 + 15 * i32::from(overlaps) - 10 * i32::from(size > 500);
        RankedFile { file, tag, added, removed, priority }
    };
    let mut ranked: Vec<_> = files.iter().map(rank).collect();
    ranked.sort_by_key(|file| -file.priority);
    ranked
}

fn words(text: &str) -> impl Iterator<Item = String> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| word.chars().count() >= 3).map(str::to_lowercase)
}
