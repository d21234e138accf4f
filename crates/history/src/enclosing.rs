//! Finds the line that opens the function around a change, from indentation alone.
//!
//! Git's default takes the last unindented line, which in Java, Ruby, PHP or Python is the class, not the method.

use bstr::ByteSlice;

const MAX_LINES_BACK: usize = 400;
const MAX_HEADER: usize = 120;

/// Returns the header of the function that contains the line starting at `offset`.
pub fn enclosing_header(text: &[u8], offset: usize) -> Option<&[u8]> {
    let first = text[offset..].lines().take(5).find(|line| !line.trim_ascii().is_empty())?;
    let mut depth = if first.starts_with(b"#") { usize::MAX } else { indent(first) };
    let mut end = offset.checked_sub(1)?;
    for _ in 0..MAX_LINES_BACK {
        let start = memchr::memrchr(b'\n', &text[..end]).map_or(0, |newline| newline + 1);
        let line = &text[start..end];
        if depth == 0 || line.starts_with(b"}") {
            return None;
        }
        let line_depth = indent(line);
        if line_depth < depth {
            let code = line.trim_ascii();
            let word = code.split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_').next().unwrap_or_default();
            let code = &code[..code.len().min(MAX_HEADER)];
            match word {
                b"" => {}
                b"if" | b"else" | b"elif" | b"elsif" | b"elseif" | b"unless" | b"for" | b"foreach" | b"while"
                | b"do" | b"switch" | b"case" | b"when" | b"match" | b"try" | b"catch" | b"except" | b"with"
                | b"return" | b"synchronized" | b"raise" | b"throw" => depth = line_depth.max(1),
                b"def" | b"class" | b"module" | b"sub" | b"struct" | b"type" | b"impl" => return Some(code),
                _ if opens_function(code) => return Some(code),
                _ => {}
            }
        }
        end = start.checked_sub(1)?;
    }
    None
}

fn opens_function(code: &[u8]) -> bool {
    let Some((before, after)) = code.split_once_str("(") else { return code.contains_str("class ") };
    let call = before.contains(&b'=') || before.contains(&b'.');
    !code.ends_with(b";") && (!call || before.contains_str("function") || after.ends_with(b"=> {"))
}

fn indent(line: &[u8]) -> usize {
    line.iter()
        .map_while(|byte| [(b' ', 1), (b'\t', 4)].iter().find(|space| space.0 == *byte).map(|space| space.1))
        .sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_innermost_function() {
        for (text, header) in [
            ("int f(int a)\n{\n\tif (a) {\nout:\n\t\tHERE;\n", Some("int f(int a)")),
            ("class A {\n  void a() {\n  }\n  void b(int x) {\n    for (;;) {\n      HERE;\n", Some("void b(int x) {")),
            ("class A\n  def call env\n    x = go(1,\n      HERE)\n", Some("def call env")),
            ("int f()\n{\n}\nHERE\n", None),
        ] {
            let offset = text[..text.find("HERE").unwrap()].rfind('\n').unwrap() + 1;
            assert_eq!(enclosing_header(text.as_bytes(), offset), header.map(str::as_bytes), "{text}");
        }
    }
}
