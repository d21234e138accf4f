//! Splits prose and code into terms. Commits and queries go through the same function.
//!
//! An identifier gives its parts and also itself, so `followSymlinks` and `follow_symlinks` both give `follow`,
//! `symlink` and `followsymlink`. A change here needs a new `CONTENT_VERSION`.

/// Larger files and longer lines are data or minified code, and give no terms.
pub(crate) const MAX_BLOB_BYTES: usize = 2 << 20;
pub(crate) const MAX_LINE_BYTES: usize = 1000;
/// Longer runs are encoded data, not names.
const MAX_IDENTIFIER: usize = 64;
/// The term for `../`, the only punctuation that advisories mention.
pub const DOT_DOT: &str = "dotdot";

/// A list of terms in one reusable buffer, each followed by a zero byte.
#[derive(Debug, Default, Clone)]
pub struct Terms {
    bytes: Vec<u8>,
    count: usize,
}

impl Terms {
    pub fn of(text: impl AsRef<[u8]>) -> Self {
        let mut terms = Self::default();
        terms.add_text(text.as_ref());
        terms
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.as_str().split_terminator('\0')
    }

    pub fn count(&self) -> usize {
        self.count
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        self.count = 0;
    }

    pub(crate) fn as_str(&self) -> &str {
        str::from_utf8(&self.bytes).unwrap_or_default()
    }

    /// Adds one term as it is.
    pub fn add_exact(&mut self, term: &str) {
        self.bytes.extend_from_slice(term.as_bytes());
        self.bytes.push(0);
        self.count += 1;
    }

    pub fn add_text(&mut self, text: &[u8]) {
        let mut at = 0;
        while let Some(&byte) = text.get(at) {
            if !IN_WORD[usize::from(byte)] {
                if byte == b'.'
                    && matches!(text[at + 1..], [b'.', b'/' | b'\\' | b'"' | b'\'', ..])
                    && (at == 0 || text[at - 1] != b'.')
                {
                    self.add_exact(DOT_DOT);
                }
                at += 1;
                continue;
            }
            let length = text[at..].iter().take_while(|&&byte| IN_WORD[usize::from(byte)]).count();
            let word = &text[at..at + length];
            if word.is_ascii() {
                self.add_identifier(word)
            } else {
                self.add_international(word)
            }
            at += length;
        }
    }

    fn add_identifier(&mut self, word: &[u8]) {
        if !(2..=MAX_IDENTIFIER).contains(&word.len()) {
            return;
        }
        if word.iter().all(u8::is_ascii_lowercase) {
            return self.add_stem(word);
        }
        if is_data(word) {
            return;
        }
        let mut parts = 0;
        for piece in word.split(|&byte| byte == b'_').filter(|piece| !piece.is_empty()) {
            let mut start = 0;
            for at in 1..=piece.len() {
                let lower_next = || piece.get(at + 1).is_some_and(u8::is_ascii_lowercase);
                if at == piece.len()
                    || (piece[at].is_ascii_uppercase() && (piece[at - 1].is_ascii_lowercase() || lower_next()))
                {
                    self.add_stem(&piece[start..at]);
                    (start, parts) = (at, parts + 1);
                }
            }
        }
        if parts > 1 {
            self.add_stem(word);
        }
    }

    fn add_international(&mut self, run: &[u8]) {
        // Normalise to NFC, because some systems write an accent as a separate character.
        let run = String::from_utf8_lossy(run);
        for word in icu_normalizer::ComposingNormalizer::new_nfc()
            .normalize(&run)
            .split(|c: char| !c.is_alphanumeric() && c != '_')
        {
            let letters: Vec<char> = word.chars().collect();
            for run in letters.chunk_by(|&a, &b| is_unspaced(a) == is_unspaced(b)) {
                // Scripts without spaces have no word boundaries, so they are indexed as character bigrams.
                for letters in run.windows(if is_unspaced(run[0]) { run.len().min(2) } else { run.len() }) {
                    self.add_word(&letters.iter().collect::<String>());
                }
            }
        }
    }

    fn add_word(&mut self, word: &str) {
        if word.is_ascii() {
            self.add_identifier(word.as_bytes());
        } else if word.len() <= MAX_IDENTIFIER {
            self.add_exact(&word.to_lowercase());
        }
    }

    fn add_stem(&mut self, word: &[u8]) {
        if word.len() < 2 {
            return;
        }
        let start = self.bytes.len();
        self.bytes.extend(word.iter().filter(|&&byte| byte != b'_').map(u8::to_ascii_lowercase));
        let length = stem(&mut self.bytes[start..]);
        self.bytes.truncate(start + length);
        self.bytes.push(0);
        self.count += 1;
    }
}

/// Returns the term for a whole identifier, as opposed to its parts.
pub fn whole(identifier: &str) -> Option<String> {
    Terms::of(identifier).iter().last().map(str::to_owned)
}

/// Whether the letter is of a script that puts no space beside a Latin word: Thai, Japanese, Chinese or Korean.
pub fn is_unspaced(letter: char) -> bool {
    matches!(letter, '\u{e00}'..='\u{e7f}' | '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}')
}

const IN_WORD: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0;
    while byte < 256 {
        table[byte] = (byte as u8).is_ascii_alphanumeric() || byte as u8 == b'_' || byte >= 0x80;
        byte += 1;
    }
    table
};

/// Whether the word is a hash, base64 or a number literal, which would bloat the dictionary. Numbers that may be
/// tickets are kept.
fn is_data(word: &[u8]) -> bool {
    let digits = word.iter().filter(|byte| byte.is_ascii_digit()).count();
    if digits == word.len() {
        return !(3..=7).contains(&digits);
    }
    word.starts_with(b"0x")
        || (digits >= 4 && !word.contains(&b'_') && (word.len() >= 16 || word.iter().all(u8::is_ascii_hexdigit)))
}

/// Cuts common English endings in place and returns the new length. A full stemmer would cost more than the rest
/// of the tokenizer, on text that is mostly code.
fn stem(word: &mut [u8]) -> usize {
    let mut length = word.len();
    if length < 4 {
        return length;
    }
    if word[length - 1] == b's' && !matches!(word[length - 2], b's' | b'u' | b'i') {
        length -= 1;
    }
    length -= match word[..length] {
        [_, _, _, .., b'i', b'z', b'a', b't', b'i', b'o', b'n'] => 5,
        [_, _, _, .., b't' | b's', b'i', b'o', b'n'] => 3,
        [_, _, .., a, b, b'i', b'n', b'g'] => 3 + usize::from(a == b && !b"lsfz".contains(&a)),
        [_, _, .., a, b, b'e', b'd'] => 2 + usize::from(a == b && !b"lsfz".contains(&a)),
        [_, _, b'x' | b'd', b'e', b'd'] => 2,
        [_, _, b'x' | b'd', b'i', b'n', b'g'] => 3,
        [_, _, _, _, .., b'e', b'r'] | [_, _, _, _, _, .., b'a', b'l'] | [_, _, _, _, _, .., b'l', b'y'] => 2,
        _ => 0,
    };
    match word[..length] {
        [_, _, _, .., b'e'] => length -= 1,
        [_, _, _, .., b'y'] => word[length - 1] = b'i',
        _ => {}
    }
    length
}

#[cfg(test)]
mod tests {
    use super::*;

    fn terms(text: &str) -> String {
        Terms::of(text).iter().collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn identifiers_are_split_and_kept_whole() {
        assert_eq!(terms("follow_symlinks"), "follow symlink followsymlink");
        assert_eq!(terms("followSymlinks"), terms("follow_symlinks"));
        assert_eq!(terms("XMLHttp utf8(x, 0xff, 4225, '../') Größe"), "xml http xmlhttp utf8 4225 dotdot größe");
        assert_eq!(terms("Gro\u{308}ße"), "größe");
    }

    #[test]
    fn words_are_split_out_of_unspaced_text() {
        assert_eq!(terms("修复readPage的XSS漏洞。路径穿越"), "修复 read pag readpag 的 xss 漏洞 路径 径穿 穿越");
    }

    #[test]
    fn forms_of_a_word_meet() {
        for forms in [
            "sanitize sanitizes sanitized sanitizing sanitization sanitizer",
            "validate validation validated",
            "entry entries",
            "traverse traversal",
            "strip stripped stripping",
            "fix fixes fixed fixing",
            "access accesses accessed",
        ] {
            let terms = Terms::of(forms);
            assert!(terms.iter().all(|term| Some(term) == terms.iter().next()), "{terms:?}");
        }
    }

    #[test]
    fn any_bytes_give_the_terms_that_were_counted() {
        let mut random = fastrand::Rng::with_seed(8);
        for _ in 0..5000 {
            let text: Vec<u8> =
                (0..random.usize(..60)).map(|_| b"aB_9 ./\0\xc3\xa9\xffsed"[random.usize(..14)]).collect();
            let terms = Terms::of(&text);
            assert_eq!(terms.iter().filter(|term| !term.is_empty()).count(), terms.count());
        }
    }
}
