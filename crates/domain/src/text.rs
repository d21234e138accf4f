//! Turns bytes into text, and makes text from advisories and repositories safe to show.

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};

/// The text of a file, in whatever encoding it was saved, without its byte-order mark.
pub fn decode_text(bytes: &[u8]) -> Cow<'_, str> {
    // Detection is far slower than decoding, so it sees only the start of a large file.
    let start = &bytes[..bytes.len().min(1 << 20)];
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(start, start.len() == bytes.len());
    detector.guess(None, Utf8Detection::Allow).decode(bytes).0
}

/// Returns the text as one line that is safe to print: control characters and direction overrides become escapes.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\t' | '\n' | '\r' | '\u{2028}' | '\u{2029}' => shown.push(' '),
            '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => shown.extend(character.escape_unicode()),
            _ if character.is_control() => shown.extend(character.escape_unicode()),
            _ => shown.push(character),
        }
    }
    shown
}

/// Escapes the characters in JSON text that a terminal would act on. JSON itself escapes only the C0 controls.
pub fn inert_json(json: &str) -> Cow<'_, str> {
    let acts = |c| matches!(c, '\u{7f}'..='\u{9f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !json.contains(acts) {
        return json.into();
    }
    let mut escaped = String::with_capacity(json.len());
    json.chars().for_each(|c| if acts(c) { escaped += &format!("\\u{:04x}", u32::from(c)) } else { escaped.push(c) });
    escaped.into()
}

/// At most `characters` characters, ending in an ellipsis where some were cut.
pub fn shorten(text: &str, characters: usize) -> String {
    match text.chars().nth(characters) {
        None => text.to_owned(),
        Some(_) => text.chars().take(characters.saturating_sub(1)).chain(['…']).take(characters).collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_usual_encoding_gives_the_same_text() {
        let text = "A flaw in “café”";
        let marked = format!("\u{feff}{text}");
        let utf16 = Vec::from_iter(marked.encode_utf16().flat_map(u16::to_le_bytes));
        for bytes in [text.as_bytes(), marked.as_bytes(), &utf16, b"A flaw in \x93caf\xe9\x94"] {
            assert_eq!(decode_text(bytes), text);
        }
    }

    #[test]
    fn escapes_do_not_reach_the_terminal() {
        assert_eq!(printable("\x1b[31mred\x07\n\u{202e}é"), "\\u{1b}[31mred\\u{7} \\u{202e}é");
    }

    #[test]
    fn json_holds_no_raw_control_or_override() {
        assert_eq!(inert_json("[\"\u{9b}2J\u{202e}é\"]\n"), "[\"\\u009b2J\\u202eé\"]\n");
    }

    #[test]
    fn shortening_counts_characters() {
        assert_eq!([shorten("éééé", 4), shorten("ééééé", 4), shorten("é", 0)], ["éééé", "ééé…", ""]);
    }
}
