//! One self-contained page of a scan. A small script sorts, filters and pages it; without scripts it is a table.

use std::fmt::Write;

use patchsleuth_domain::{Outcome, ScanRow, Verdict, shorten};

use crate::{
    TOOL, TOOL_VERSION,
    html::{STYLE, escape, words},
    link::commit_page,
};

/// More rows than this start hidden, since a browser lays out a long table slowly.
const SHOWN: usize = 1000;

pub fn page(title: &str, rows: &[ScanRow]) -> String {
    let title = escape(title);
    let mut filters = String::new();
    for (status, count) in super::tally(rows) {
        let words = words(status.as_str());
        _ = write!(
            filters,
            r#"<label class="{status}"><input type="checkbox" value="{status}" checked> {count} {words}</label>"#
        );
    }
    let heads = ["Status", "Severity", "Component", "Advisory", "Upgrade to", "Fix", "Why"];
    let heads = heads.map(|head| format!("<th><button>{head}</button></th>")).concat();
    let body: String = super::by_urgency(rows).iter().enumerate().map(|(at, row)| line(row, at >= SHOWN)).collect();
    let upgrades: String =
        super::upgrades(rows).iter().map(|one| format!("<li>{}</li>", escape(&one.to_string()))).collect();
    let upgrades = if upgrades.is_empty() {
        upgrades
    } else {
        format!("<details open><summary>Upgrades</summary><ul>{upgrades}</ul></details>")
    };
    let (style, script) = (include_str!("page.css"), include_str!("page.js"));
    format!(
        r#"<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<title>Scan of {title}</title><style>{STYLE}{style}</style>
<noscript><style>tr[hidden] {{ display: table-row; }}</style></noscript>
<h1>Scan of {title}</h1>
<p class="quiet">A row that is not checked may be affected.</p>
{upgrades}
<div id="filters">{filters}<input type="search" placeholder="Filter" aria-label="Filter"></div>
<div class="wide"><table><thead><tr>{heads}</tr></thead><tbody>
{body}</tbody></table></div>
<p><output></output> <button id="more" hidden>Show more</button></p>
<footer class="quiet">{TOOL} {TOOL_VERSION}</footer>
<script>const PAGE = {SHOWN};
{script}</script></html>
"#
    )
}

fn line(row: &ScanRow, hidden: bool) -> String {
    let text = |text: &Option<String>| escape(text.as_deref().unwrap_or_default());
    let fix = row.commit.filter(|_| row.verdict != Some(Verdict::NotFound)).map(|commit| {
        let page = row.repository.as_deref().and_then(|repository| commit_page(repository, commit));
        let hash = format!("<code>{}</code>", commit.short());
        page.map_or(hash.clone(), |page| format!(r#"<a href="{}">{hash}</a>"#, escape(&page)))
    });
    let verdict = row.verdict.map(|verdict| words(verdict.as_str()));
    let basis = match &row.check {
        _ if row.is_affected() && row.status != Outcome::Affected => Some("listed as affected".into()),
        Some(check) if row.status == check.status.into() => Some(format!("by {}", check.basis)),
        _ => None,
    };
    let repository =
        row.repository.as_ref().zip(row.repository_reason.as_ref()).map(|(name, why)| format!("{name}: {why}"));
    let cells = [
        (words(row.status.as_str()), text(&basis)),
        (text(&row.severity.map(|severity| severity.to_string())), text(&row.score.map(|score| format!("{score:.1}")))),
        (format!("{} {}", text(&row.name), text(&row.version)), text(&row.purl)),
        (text(&row.advisory), escape(&format!("{} {}", row.aliases.join(" "), shorten(&row.summary, 140)))),
        (escape(row.upgrade_to().unwrap_or_default()), String::new()),
        (fix.map(|hash| format!("{hash} {}", text(&row.subject))).unwrap_or_default(), text(&verdict)),
        (escape(&row.explanation()), text(&repository)),
    ];
    let cells = cells.map(|(main, note)| format!("<td>{main} <small>{note}</small></td>")).concat();
    let gravity = row.severity.map_or(0, |severity| severity as u8 + 1);
    format!(
        "<tr class=\"{}\" data-gravity=\"{gravity}\"{}>{cells}</tr>\n",
        row.status,
        if hidden { " hidden" } else { "" }
    )
}
