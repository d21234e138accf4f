//! Terminal output. Every line passes through [`Page`], which escapes control characters in untrusted text.

pub mod check;
mod consultation;
pub mod copies;
pub mod explanation;
pub mod finding;
mod fix_set;
mod investigation;
pub mod repair;
pub mod scores;
pub mod suspects;
pub mod versions;

use std::io::{ErrorKind, Write};

use clap::ValueEnum;
use indicatif::{ProgressBar, ProgressStyle};
use patchsleuth_domain::{Evidence, Source, Warning, inert_json, printable};
use serde::Serialize;

use crate::failure::Failure;

/// The width to which a commit's subject is cut.
const SUBJECT_WIDTH: usize = 72;

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
}

impl Format {
    pub fn print<T: Serialize>(self, value: &T, text: impl FnOnce(&T) -> Page) -> Result<(), Failure> {
        match self {
            Self::Text => text(value).print(),
            Self::Json => print_json(value),
        }
    }
}

fn print_json(value: &impl Serialize) -> Result<(), Failure> {
    let json = serde_json::to_string_pretty(value).map_err(|error| Failure::Fault(error.to_string()))? + "\n";
    write(inert_json(&json).as_bytes())
}

pub fn write(bytes: &[u8]) -> Result<(), Failure> {
    let mut out = std::io::stdout().lock();
    outcome(out.write_all(bytes).and_then(|()| out.flush()))
}

/// A closed pipe, as when the reader is `head`, is not a failure.
fn outcome(written: std::io::Result<()>) -> Result<(), Failure> {
    match written {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Failure::Fault(format!("cannot write the result: {error}")))
        }
        _ => Ok(()),
    }
}

/// Prints one line to stderr.
pub fn note(text: impl AsRef<str>) {
    _ = writeln!(std::io::stderr(), "{}", printable(text.as_ref()));
}

#[derive(Default)]
pub struct Page(String);

impl Page {
    pub fn print(&self) -> Result<(), Failure> {
        write(self.0.as_bytes())
    }

    pub fn line(&mut self, text: impl AsRef<str>) {
        self.0 += printable(text.as_ref()).trim_end();
        self.0.push('\n');
    }

    /// Indented lines with a label before the first.
    pub fn labelled<S: AsRef<str>>(&mut self, label: &str, lines: impl IntoIterator<Item = S>) {
        for (number, line) in lines.into_iter().enumerate() {
            self.line(format!("  {:<15}{}", if number == 0 { label } else { "" }, line.as_ref()));
        }
    }

    pub fn table<const N: usize>(
        &mut self,
        indent: &str,
        heads: [&str; N],
        rows: impl IntoIterator<Item = [String; N]>,
    ) {
        let rows: Vec<_> =
            [heads.map(str::to_owned)].into_iter().chain(rows).map(|row| row.map(|cell| printable(&cell))).collect();
        let widths: [usize; N] =
            std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
        for row in &rows {
            self.line(
                row.iter().zip(widths).fold(indent.to_owned(), |line, (cell, width)| format!("{line}{cell:width$}  ")),
            );
        }
    }

    pub fn evidence(&mut self, evidence: &[Evidence]) {
        let labels = [
            (Source::User, "you say"),
            (Source::Advisory, "advisory says"),
            (Source::Git, "git shows"),
            (Source::Model, "model says"),
        ];
        for (source, label) in labels {
            self.labelled(label, evidence.iter().filter(|item| item.source == source).map(|item| &item.text));
        }
    }

    pub fn warnings(&mut self, warnings: &[Warning]) {
        for warning in warnings {
            self.line(format!("warning: {} [{}]", warning.message, warning.code));
        }
    }
}

/// Shown on stderr if that is a terminal, and cleared when dropped.
pub fn progress_bar(doing: &str, things: &str, total: u64) -> ProgressBar {
    let template = format!("{doing} {{wide_bar}} {{human_pos}}/{{human_len}} {things}, {{eta}} left");
    ProgressBar::new(total).with_style(bar_style(&template))
}

pub fn bar_style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("the template is valid")
}
