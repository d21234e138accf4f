//! Distinguishes changes of behaviour from changes of layout or spelling.

use bstr::{BString, ByteSlice};
use patchsleuth_domain::PathKind;
use patchsleuth_syntax::Language;

use super::diff::{Diff, Edit};

/// In shorter words, a difference of one letter too often changes the meaning.
const MIN_RESPELT_WORD: usize = 5;

impl Diff {
    /// Whether it edits code, but only its white space or the spelling of words in messages.
    pub fn is_superficial(&self) -> bool {
        let is_other = |path: &BString| matches!(PathKind::of(path), PathKind::Config | PathKind::Vendored);
        let edits_code = self.source_edits().any(|edit| !edit.added.is_empty());
        // Where indentation may be syntax, a change of white space is not assumed to be harmless.
        let is_harmless = |language: Option<Language>, edit: &Edit| {
            let free_form = !matches!(language, None | Some(Language::Python | Language::Other(_)));
            let comment_only = edit.added.is_empty() && edit.removed.is_empty();
            comment_only || respells(edit) || free_form && laid_out(&edit.removed) == laid_out(&edit.added)
        };
        self.whole
            && edits_code
            && !self.paths.iter().any(is_other)
            && self
                .files_of(PathKind::Source)
                .all(|file| file.edits.iter().all(|edit| is_harmless(file.language, edit)))
    }
}

/// Splits a line into words and single punctuation marks, dropping white space.
pub fn tokens(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    line.chunk_by(|&a, &b| in_word(a) && in_word(b)).filter(|token| !token[0].is_ascii_whitespace())
}

pub fn in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte >= 0x80
}

/// Splits lines into tokens, but keeps quoted text intact, because white space matters there.
fn laid_out(lines: &[BString]) -> Vec<&[u8]> {
    let mut all = Vec::new();
    for line in lines {
        let quoted = line.find_byteset("\"'`/").zip(line.rfind_byteset("\"'`/")).map_or(0..0, |(from, to)| from..to);
        all.extend(tokens(&line[..quoted.start]));
        all.extend((!quoted.is_empty()).then(|| &line[quoted.clone()]));
        all.extend(tokens(&line[quoted.end..]));
    }
    all
}

/// Whether the edit only fixes typos: each line differs from the old one in one word of a quoted sentence.
fn respells(edit: &Edit) -> bool {
    edit.removed.len() == edit.added.len()
        && edit.removed.iter().zip(&edit.added).all(|(old, new)| {
            let start = old.iter().zip(new.iter()).take_while(|(a, b)| a == b).count();
            let end = old[start..].iter().rev().zip(new[start..].iter().rev()).take_while(|(a, b)| a == b).count();
            let slips = [&old[start..old.len() - end], &new[start..new.len() - end]];
            let letters = |side: &mut dyn Iterator<Item = &u8>| side.take_while(|c| c.is_ascii_lowercase()).count();
            let (before, after) =
                (letters(&mut new[..start].iter().rev()), letters(&mut new[new.len() - end..].iter()));
            let quoted = ['"', '\''].iter().find_map(|&quote| {
                let opened = new[..start].iter().filter(|&&byte| char::from(byte) == quote).count() % 2 == 1;
                opened.then(|| new[..start].rsplit(|&byte| char::from(byte) == quote).next()).flatten()
            });
            old != new
                && slips.iter().all(|slip| slip.len() <= 2 && slip.iter().all(u8::is_ascii_lowercase))
                && before > 0
                && before + after >= MIN_RESPELT_WORD
                && quoted.is_some_and(|text| text.fields().count() >= 3 && text[..text.len() - before].ends_with(b" "))
        })
}

#[cfg(test)]
mod tests {
    use super::{super::diff::File, *};

    fn is_superficial(path: &str, old: &str, new: &str) -> bool {
        let (file, whole) = File::of(path.into(), old.as_bytes(), new.as_bytes().to_vec().into());
        Diff { files: vec![file], whole, ..Diff::default() }.is_superficial()
    }

    #[test]
    fn layout_and_spelling_change_nothing() {
        for (path, old, new, expected) in [
            ("a.c", "if (a) {\nb(c,d);\n}\n", "if (a)\n{\n  b(c, d);\n}\n", true),
            ("a.py", "fail('name is not permited')\n", "fail('name is not permitted')\n", true),
            ("a.py", "if a:\n  b()\nc()\n", "if a:\n  b()\n  c()\n", false),
            ("a.c", "strspn(a, \"\\t\");\n", "strspn(a, \" \\t\");\n", false),
            ("a.js", "a = /[;]/\n", "a = /[; ]/\n", false),
            ("a.c", "a();\nb();\n", "b();\na();\n", false),
            ("a.py", "deny('javascrit')\n", "deny('javascript')\n", false),
            ("a.py", "check(a, b, permited)\n", "check(a, b, permitted)\n", false),
        ] {
            assert_eq!(is_superficial(path, old, new), expected, "{new}");
        }
    }

    #[test]
    fn a_new_call_is_never_superficial() {
        let mut random = fastrand::Rng::with_seed(5);
        let pieces = ["a", "words", " ", " ", "\"", "'", "\n", "é", "(", "e"];
        for _ in 0..3000 {
            let mut text = || (0..random.usize(..14)).map(|_| pieces[random.usize(..pieces.len())]).collect::<String>();
            let (old, new) = (text(), text());
            assert!(!is_superficial("a.c", &old, &format!("{new}\ncheck(size);\n")), "{old:?} {new:?}");
            is_superficial("a.c", &old, &new);
        }
    }
}
