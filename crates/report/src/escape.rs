//! The escaper that `askama.toml` applies to every value in an HTML template.

use std::fmt;

use patchsleuth_domain::printable;

/// Escapes HTML, and also spells out the control characters and direction overrides that could disguise text.
/// The result is one line, safe inside an element or a quoted attribute.
#[derive(Clone, Copy)]
pub struct PrintableHtml;

impl askama::filters::Escaper for PrintableHtml {
    fn write_escaped_str<W: fmt::Write>(&self, page: W, text: &str) -> fmt::Result {
        askama::filters::Html.write_escaped_str(page, &printable(text))
    }
}
