//! Finds the name that a line of code defines, in most languages. A parser would be more accurate, but far too slow for
//! every file of a tree. A change here needs a new `CONTENT_VERSION`.

use bstr::ByteSlice;

fn in_name(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || *byte == b'_'
}

fn names(text: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    text.split(|byte| !in_name(byte)).filter(|name| !name.is_empty())
}

pub fn defined_name(line: &[u8]) -> Option<&[u8]> {
    let code = line.trim_ascii();
    if !code.first().is_some_and(in_name) && !code.starts_with(b"#define") {
        return None;
    }
    let (head, rest) = code.split_at(code.find_byteset("(={\"'").unwrap_or(code.len()));
    let mut words = names(head);
    let (first, last) = (words.next()?, words.next_back());
    let keyword = |word: &[u8]| {
        matches!(word, b"def" | b"fn" | b"func" | b"function" | b"sub" | b"class" | b"interface" | b"trait")
            || matches!(word, b"module" | b"type" | b"define")
    };
    if matches!(
        first,
        b"if" | b"for" | b"while" | b"switch" | b"return" | b"else" | b"elif" | b"new" | b"throw" | b"catch"
    ) {
        return None;
    }
    match (first, last) {
        // A Go method, whose name follows its receiver.
        (b"func", None) => return names(rest.split_once_str(")")?.1).next(),
        (_, Some(b"function")) if head.contains(&b':') => return Some(first),
        (b"module", _) if head.starts_with(b"module.") => {}
        _ if names(head).take(4).any(keyword) => {
            return names(head).skip_while(|word| !keyword(word)).skip(1).find(|word| *word != b"self");
        }
        _ => {}
    }
    let defines = match rest.first()? {
        b'=' => rest[1..].trim_ascii().starts_with(b"function") || rest.ends_with(b"=> {"),
        b'(' => {
            let declared = last.is_some() || code.ends_with(b"{") || !line[0].is_ascii_whitespace();
            declared && !head.contains(&b'.') && !head.contains_str("->") && !code.ends_with(b";")
        }
        _ => false,
    };
    defines.then_some(last.unwrap_or(first))
}

#[cfg(test)]
mod tests {
    #[test]
    fn usual_definitions_and_what_looks_like_them() {
        for (line, name) in [
            ("static Image *ReadTGAImage(const ImageInfo *info,", Some("ReadTGAImage")),
            ("cdf_read_sat(const cdf_info_t *info)", Some("cdf_read_sat")),
            ("void LibRaw::parse_exif(int base)", Some("parse_exif")),
            ("func (p *parser) addText(text string) {", Some("addText")),
            ("    def self.escape_path(text)", Some("escape_path")),
            ("  public final class Lookup extends Base {", Some("Lookup")),
            ("  private String resolve(String name) {", Some("resolve")),
            ("export const merge = async (a, b) => {", Some("merge")),
            ("  extend: function(a) {", Some("extend")),
            ("    if (ready(x)) {", None),
            ("    read_page(root, name);", None),
            ("    size = measure(name)", None),
            ("// function of the page", None),
        ] {
            assert_eq!(super::defined_name(line.as_bytes()), name.map(str::as_bytes), "{line}");
        }
    }
}
