//! An advisory in plain text, such as a mail or a ticket.

use patchsleuth_domain::{Advisory, mention};

use super::{named, reference};

pub(super) fn read(text: &str) -> Advisory {
    let details = text.replace("\r\n", "\n").replace('\r', "\n").trim().to_owned();
    let words = details.split(|mark: char| mark.is_whitespace() || "<>\"()[]".contains(mark));
    let links = words.filter(|word| word.starts_with("https://") || word.starts_with("http://"));
    let references = links.map(|url| reference("WEB", url.trim_end_matches(['.', ',', ';', ':']))).collect();
    let id = details.lines().take(20).enumerate().find_map(|(at, line)| own_id(line, at == 0));
    Advisory { references, details, ..named(id) }
}

/// Returns an id that starts the text or follows a label. An id inside a sentence may belong to another flaw, as in "an
/// incomplete fix for".
fn own_id(line: &str, first: bool) -> Option<String> {
    let labelled = line.split_once(':').filter(|(label, _)| {
        ["id", "cve", "cve id", "cve-id", "advisory", "subject", "title"]
            .contains(&label.trim().to_lowercase().as_str())
    });
    let rest = labelled.map(|(_, rest)| rest).or(first.then_some(line))?;
    let word = rest.split_whitespace().find(|word| !word.starts_with('#') && *word != "[oss-security]")?;
    mention::advisories_in(word.as_bytes()).into_iter().next().filter(|_| !word.contains("://"))
}
