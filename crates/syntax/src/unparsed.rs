//! Splits a file into statements where there is no grammar for it, or the parser gave up.

use std::ops::Range;

use bstr::ByteSlice;
use xxhash_rust::xxh3::xxh3_64;

use crate::code::{Code, Item, ItemKind, Statement, mix, words};

/// Makes each line a statement. Its context is the less indented lines above it.
pub fn by_lines(text: &[u8]) -> Code {
    let (mut code, mut start) = (Code::default(), 0);
    let mut around: Vec<(usize, u64)> = Vec::new();
    for (number, whole) in text.lines_with_terminator().enumerate() {
        let bytes = start..start + whole.len();
        start = bytes.end;
        let Some(indent) = whole.find_not_byteset(" \t\r\n") else { continue };
        around.truncate(around.partition_point(|outer| outer.0 < indent));
        let (digest, context) = (xxh3_64(whole.trim_ascii()), around.last().map_or(0, |outer| outer.1));
        around.push((indent, mix(context, digest)));

        let (at, first_token) = (code.statements.len(), code.tokens.len());
        let after_gap = code.statements.last().is_none_or(|last| last.lines.end < number);
        if code.items.is_empty() || after_gap && indent == 0 && opens_block(text, start) {
            code.items.push(Item { name: None, kind: ItemKind::Script, statements: at..at });
        }
        code.tokens.extend(words(text, bytes.clone()).map(|word| xxh3_64(&text[word])));
        let item = code.items.len() - 1;
        code.items[item].statements.end = at + 1;
        let word = words(text, bytes).max_by_key(Range::len).unwrap_or_default();
        let (tokens, lines) = (first_token..code.tokens.len(), number..number + 1);
        code.statements.push(Statement { digest, context, tokens, lines, word, item });
    }
    code
}

/// Whether the line at this byte offset is indented, or starts with a brace.
fn opens_block(text: &[u8], next_line: usize) -> bool {
    matches!(text.get(next_line), Some(b' ' | b'\t' | b'{'))
}
