//! One version of a file, parsed when it is first needed.

use std::{
    ops::Range,
    sync::{Arc, OnceLock},
};

use bstr::{BString, ByteSlice};
use patchsleuth_domain::{decode_text, shorten};
use patchsleuth_syntax::{Code, ItemKind, Statement, mix};
use xxhash_rust::xxh3::{xxh3_64, xxh3_128_with_seed};

use crate::{Recent, file_name};

const MAX_SHOWN_LINES: usize = 300;
const MAX_SHOWN_WIDTH: usize = 200;
/// A shorter statement, such as `break;`, is too common to identify any code.
const MIN_DISTINCTIVE_TOKENS: usize = 4;

/// Caches parsed files by their content, since many trees share most versions of a file.
#[derive(Default)]
pub struct ParseCache(Recent<u128, SourceFile, 96>);

impl ParseCache {
    /// `path` only picks the language.
    pub fn get(&self, path: &[u8], text: &[u8]) -> Arc<SourceFile> {
        let digest = |text: &[u8]| xxh3_128_with_seed(text, xxh3_64(file_name(path)));
        // Detecting a legacy encoding is slow, so the key is a hash of the raw bytes.
        self.0.get_or(digest(text), || {
            let text = decode_text(text);
            // In a file that has line feeds, a lone carriage return stays: not every language ends a comment there.
            let text = text.replace(if text.contains('\n') { "\r\n" } else { "\r" }, "\n").into_bytes();
            SourceFile { path: path.into(), digest: digest(&text), text, code: OnceLock::new() }
        })
    }
}

/// One version of a file, decoded to UTF-8 with `\n` line ends.
pub struct SourceFile {
    path: BString,
    pub(crate) text: Vec<u8>,
    pub(crate) digest: u128,
    code: OnceLock<Code>,
}

impl SourceFile {
    pub(crate) fn code(&self) -> &Code {
        self.code.get_or_init(|| Code::read(&self.path, &self.text))
    }

    /// Parses the files in parallel, since parsing is most of the work.
    pub fn parse_all<'a>(sources: impl IntoIterator<Item = &'a Arc<SourceFile>>) {
        let mut waiting: Vec<&Arc<SourceFile>> =
            sources.into_iter().filter(|source| source.code.get().is_none()).collect();
        waiting.sort_by_key(|source| (std::cmp::Reverse(source.text.len()), source.digest));
        waiting.dedup_by_key(|source| source.digest);
        let threads = std::thread::available_parallelism().map_or(1, usize::from).min(waiting.len()).min(4);
        let waiting = &waiting;
        let parse =
            move |first| waiting.iter().skip(first).step_by(threads.max(1)).for_each(|source| _ = source.code());
        std::thread::scope(|scope| {
            (1..threads).for_each(|first| _ = scope.spawn(move || parse(first)));
            parse(0);
        });
    }

    /// A hash of the whole file that ignores comments and layout.
    pub(crate) fn shape(&self) -> u64 {
        self.code().statements.iter().map(digest_in_context).fold(0, mix)
    }

    pub(crate) fn name_of(&self, item: usize) -> Option<&str> {
        self.code().items[item].name.as_deref()
    }

    pub(crate) fn span_of(&self, item: usize) -> Range<usize> {
        self.code().items[item].statements.clone()
    }

    pub(crate) fn definitions_of(&self, name: &str) -> usize {
        let items = self.code().items.iter();
        items.filter(|item| item.kind == ItemKind::Function && item.name.as_deref() == Some(name)).count()
    }

    /// The statement's line number, counted from 1.
    pub(crate) fn line_of(&self, statement: usize) -> u32 {
        let statements = &self.code().statements;
        statements.get(statement).or(statements.last()).map_or(1, |statement| statement.lines.start as u32 + 1)
    }

    pub(crate) fn lines_of(&self, statements: Range<usize>) -> impl Iterator<Item = &[u8]> {
        let own = &self.code().statements[statements];
        let lines = own.first().zip(own.last()).map_or(0..0, |(first, last)| first.lines.start..last.lines.end);
        self.text.lines().skip(lines.start).take(lines.len())
    }

    pub(crate) fn quote(&self, statements: Range<usize>) -> Vec<String> {
        let lines = self.lines_of(statements).take(MAX_SHOWN_LINES);
        lines
            .map(|line| shorten(&line[..line.len().min(4 * MAX_SHOWN_WIDTH)].to_str_lossy(), MAX_SHOWN_WIDTH))
            .collect()
    }
}

/// A hash of the statement together with its enclosing functions and conditions.
pub(crate) fn digest_in_context(statement: &Statement) -> u64 {
    mix(statement.digest, statement.context)
}

pub(crate) fn is_distinctive(statement: &Statement) -> bool {
    statement.tokens.len() >= MIN_DISTINCTIVE_TOKENS
}
