//! Tells whether a single line is a comment. It serves diffs, which are too many to parse; proofs use the parser.

use bstr::ByteSlice;
use patchsleuth_domain::Language;

/// Whether the line holds a comment and nothing else. `language` is `None` for a file of no known language.
pub fn is_comment(language: Option<Language>, line: &[u8]) -> bool {
    let line = line.trim_ascii();
    match language {
        Some(Language::Python) => line.starts_with(b"#"),
        Some(Language::Ruby) => line.starts_with(b"#") && !line.starts_with(b"#{"),
        Some(Language::Php) => line.starts_with(b"#") && !line.starts_with(b"#[") || in_the_style_of_c(line),
        Some(Language::Other(mark)) if mark != "//" => line.starts_with(mark.as_bytes()),
        Some(_) => in_the_style_of_c(line),
        None if line.starts_with(b"#") => line.get(1).is_none_or(u8::is_ascii_whitespace) && !is_directive(&line[1..]),
        None => line.starts_with(b"<!--") || in_the_style_of_c(line),
    }
}

fn is_directive(after_mark: &[u8]) -> bool {
    let word = after_mark.fields().next();
    matches!(word, Some(b"define" | b"undef" | b"include" | b"ifdef" | b"ifndef" | b"elif" | b"endif"))
}

fn in_the_style_of_c(line: &[u8]) -> bool {
    let closes_last = || line.find("*/").is_none_or(|at| at + 2 == line.len());
    match line {
        [b'/', b'/', ..] | [b'*'] => true,
        [b'/', b'*', ..] | [b'*', b'/', ..] => closes_last(),
        // `* p = 0;` writes through a pointer.
        [b'*', b' ' | b'\t', ..] => !(line.ends_with(b";") && line.contains(&b'=')) && closes_last(),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mark_starts_a_comment_only_in_its_own_languages() {
        for (path, line, expected) in [
            ("a.h", "#  define LIMIT 8", false),
            ("a.c", "# if A", false),
            ("a.c", "  * p = 0;", false),
            ("a.c", "/* first */ check();", false),
            ("a.c", " * Reads a page.", true),
            ("a.c", "/* first */", true),
            ("a.py", "#note", true),
            ("a.py", "    // 2", false),
            ("a.rb", "#{name}", false),
            ("a.php", "#[Route]", false),
            ("a.php", "# note", true),
            ("a.lua", "-- note", true),
            ("config.h.in", "#  define LIMIT 8", false),
            ("run.sh", "# note", true),
        ] {
            assert_eq!(is_comment(Language::of(path.as_bytes()), line.as_bytes()), expected, "{path}: {line}");
        }
    }
}
