//! Blanks out the paragraphs of a file that hold no line of interest, since parsing them is most of the work.

use bstr::ByteSlice;

/// A line that starts with one of these continues the construct above it.
const CONTINUING: &[&str] = &[
    "}", ")", "]", "{", "*", "end", "else", "elif", "elsif", "except", "finally", "catch", "rescue", "ensure", "when",
];
const PAIRS: [[&str; 2]; 4] = [["{", "}"], ["/*", "*/"], ["#if", "#endif"], ["<?", "?>"]];
const QUOTES: [&str; 3] = ["\"\"\"", "'''", "`"];
/// Limits the search for paragraphs, which nest, to this many passes over the file.
const MAX_PASSES: usize = 12;
/// How many possible ends of a paragraph are tried. A blank line in a comment, or before a label, looks like one.
const MAX_TRIES: usize = 6;

/// Returns the text with unwanted paragraphs blanked out. Line numbers stay the same, and everything that encloses the
/// `wanted` lines (sorted, from 0) is kept. A paragraph runs from one blank line to a later one at the same
/// indentation, and is removed only if it closes every bracket, comment and quote that it opens.
pub fn excerpt(text: &[u8], wanted: &[u32]) -> Vec<u8> {
    let lines: Vec<&[u8]> = text.lines_with_terminator().collect();
    let indents: Vec<Option<usize>> = lines.iter().map(|line| line.find_not_byteset(" \t\r\n")).collect();
    let opens = |at: usize| {
        let goes_on = |start: &&str| lines[at].trim_ascii_start().starts_with(start.as_bytes());
        at > 0 && indents[at - 1].is_none() && indents[at].is_some() && !CONTINUING.iter().any(goes_on)
    };
    let unclosed = unclosed_before(text, &lines);
    let (mut kept, mut at, mut effort) = (Vec::new(), 0, MAX_PASSES * lines.len());
    while at < lines.len() {
        let mut end = None;
        if effort > 0 && opens(at) {
            let next_wanted = wanted.get(wanted.partition_point(|&line| (line as usize) < at));
            let limit = next_wanted.map_or(lines.len(), |&line| lines.len().min(line as usize + 1));
            let inside = (at + 1..limit).take_while(|&to| indents[to].is_none() || indents[to] >= indents[at]);
            let siblings = inside
                .inspect(|_| effort = effort.saturating_sub(1))
                .filter(|&to| indents[to] == indents[at] && opens(to));
            end = siblings.take(MAX_TRIES).find(|&to| unclosed[to] == unclosed[at]);
        }
        match end {
            Some(end) => {
                kept.resize(kept.len() + end - at, b'\n');
                at = end;
            }
            None => {
                kept.extend_from_slice(lines[at]);
                at += 1;
            }
        }
    }
    kept
}

/// For the start of each line, how many of each of `PAIRS` are open, and a bit for each of `QUOTES` that is open.
fn unclosed_before(text: &[u8], lines: &[&[u8]]) -> Vec<([i32; PAIRS.len()], u8)> {
    let next_start = |end: &mut usize, line: &&[u8]| {
        *end += line.len();
        Some(*end)
    };
    let ends: Vec<usize> = lines.iter().scan(0, next_start).collect();
    let lines_after = |mark| text.find_iter(mark).map(|at| ends.partition_point(|&end| end <= at) + 1);
    let mut open = vec![([0; PAIRS.len()], 0); lines.len() + 1];
    for (pair, [opening, closing]) in PAIRS.iter().enumerate() {
        lines_after(opening).for_each(|line| open[line].0[pair] += 1);
        lines_after(closing).for_each(|line| open[line].0[pair] -= 1);
    }
    for (quote, mark) in QUOTES.iter().enumerate() {
        lines_after(mark).for_each(|line| open[line].1 ^= 1 << quote);
    }
    for line in 1..open.len() {
        let ((pairs, quotes), own) = (open[line - 1], open[line]);
        open[line] = (std::array::from_fn(|pair| pairs[pair] + own.0[pair]), quotes ^ own.1);
    }
    open
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::outline::{enclosing, functions};

    #[test]
    fn every_line_keeps_its_function_and_the_rest_goes() {
        for (path, head, member, tail) in [
            ("a.py", "class A:\n\n", "    @x\n    def fN(self):\n        '''a\n\n        b'''\n\n        g()\n\n", ""),
            ("A.java", "class A {\n\n", "  void fN() {\n    a();\n\n    b();\n\n  }\n\n", "}\n"),
            ("a.rb", "class A\n\n", "  def fN\n    a\n\n  rescue\n    b\n\n  end\n\n", "end\n"),
            ("a.c", "int x;\n\n", "/* a\n\nb */\nint fN()\n{\n#if A\n\n  a();\n\n#endif\n\nout:\n  b();\n}\n\n", ""),
        ] {
            let members: String = (0..9).map(|number| member.replace('N', &number.to_string())).collect();
            let text = [head, &members, tail].concat();
            let name = |text: &[u8], line| Some(enclosing(&functions(path.as_bytes(), text)?, line)?.name.clone());
            for line in (0..).zip(text.lines()).filter(|line| !line.1.is_empty()).map(|line| line.0) {
                let short = excerpt(text.as_bytes(), &[line]);
                assert_eq!(name(&short, line), name(text.as_bytes(), line), "{path}:{line}");
                assert!(3 * short.len() < 2 * text.len(), "{path}:{line}");
            }
        }
    }
}
