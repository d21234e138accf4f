//! One self-contained page for a reviewer. It has no scripts and loads nothing.

mod diff;
mod release_lines;
mod versions;

use patchsleuth_domain::{
    Advisory, Check, CommitId, CommitView, Evidence, Finding, Source, Verdict, Versions, printable, shorten,
};

use crate::{TOOL, TOOL_VERSION, link::commit_page};

pub(crate) const STYLE: &str = include_str!("style.css");
const RUNNERS_UP: usize = 9;
const MAX_DESCRIPTION: usize = 4000;

pub struct Review<'a> {
    pub advisory: &'a Advisory,
    pub finding: &'a Finding,
    pub check: Option<&'a Check>,
    pub versions: Option<&'a Versions>,
    /// The commits whose diffs are shown.
    pub commits: &'a [CommitView],
}

/// One line of text, safe inside an element or a quoted attribute.
pub(crate) fn escape(text: &str) -> String {
    let text = printable(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    text.replace('"', "&quot;").replace('\'', "&#39;")
}

pub fn page(review: &Review) -> String {
    let Review { advisory, finding, .. } = review;
    let title = escape(finding.advisory.as_deref().unwrap_or("Described flaw"));
    let names: Vec<&str> = finding.aliases.iter().chain([&finding.repository]).map(String::as_str).collect();
    let warnings = finding.warnings.iter().chain(review.check.iter().flat_map(|check| &check.warnings));
    let mut warnings: Vec<_> =
        warnings.map(|w| format!("{} <code>{}</code>", escape(&w.message), escape(&w.code))).collect();
    let mut seen = std::collections::HashSet::new();
    warnings.retain(|warning| seen.insert(warning.clone()));
    let description: Vec<String> = shorten(&advisory.text(), MAX_DESCRIPTION).lines().map(escape).collect();
    let body = [
        review.check.map(check).unwrap_or_default(),
        verdict(finding),
        section("Warnings", list("warnings", warnings)),
        section("Every release", review.versions.map(versions::drawing).unwrap_or_default()),
        section("Release lines", release_lines::drawing(&finding.fix)),
        section("Commits of the fix", members(finding)),
        section("What it changes", functions(finding)),
        section("Diff", review.commits.iter().map(diff::commit).collect()),
        section("Runners-up", runners_up(finding)),
        section("The advisory's words", format!("<blockquote>{}</blockquote>", description.join("\n"))),
    ];
    format!(
        "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
         <title>{title}</title>\n<style>\n{STYLE}</style>\n</head>\n<body>\n\
         <header><h1>{title}</h1><p>{}</p><p class=\"quiet\">{}</p></header>\n<main>\n{}</main>\n\
         <footer class=\"quiet\">{TOOL} {TOOL_VERSION}</footer>\n</body>\n</html>\n",
        escape(&shorten(&advisory.summary, 300)),
        escape(&names.join(" · ")),
        body.concat(),
    )
}

fn section(title: &str, content: String) -> String {
    if content.is_empty() { content } else { format!("<section><h2>{title}</h2>\n{content}</section>\n") }
}

fn list(class: &str, items: impl IntoIterator<Item = String>) -> String {
    let items: String = items.into_iter().map(|item| format!("<li>{item}</li>\n")).collect();
    if items.is_empty() { items } else { format!("<ul class=\"{class}\">\n{items}</ul>\n") }
}

fn table<const N: usize>(headings: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let rows: String = rows.map(|cells| format!("<tr><td>{}</td></tr>\n", cells.join("</td><td>"))).collect();
    if rows.is_empty() {
        return rows;
    }
    format!("<div class=\"wide\"><table><tr><th>{}</th></tr>\n{rows}</table></div>\n", headings.join("</th><th>"))
}

fn hash(finding: &Finding, commit: CommitId) -> String {
    let code = format!("<code title=\"{commit}\">{}</code>", commit.short());
    let link = |page: String| format!("<a rel=\"noreferrer\" href=\"{}\">{code}</a>", escape(&page));
    commit_page(&finding.repository, commit).map_or(code.clone(), link)
}

/// A stable name such as `not_found`, for reading.
pub(crate) fn words(name: &str) -> String {
    name.replace('_', " ")
}

fn evidence(items: &[Evidence]) -> String {
    let speakers = [
        (Source::User, "you say"),
        (Source::Advisory, "the advisory says"),
        (Source::Git, "git shows"),
        (Source::Model, "a model says"),
    ];
    let said = speakers.into_iter().filter_map(|(source, label)| {
        let texts: Vec<String> =
            items.iter().filter(|item| item.source == source).map(|item| escape(&item.text)).collect();
        (!texts.is_empty()).then(|| format!("<span class=\"quiet\">{label}</span><span>{}</span>", texts.join("<br>")))
    });
    list("evidence", said)
}

fn banner(state: &str, headline: &str, details: &str) -> String {
    format!("<section class=\"banner {state}\"><h2><b>{}</b> {headline}</h2>\n{details}</section>\n", words(state))
}

fn check(check: &Check) -> String {
    let upgrade = check.upgrade_to.as_ref().map(|release| format!("<p>Upgrade to {}.</p>", escape(release)));
    let (at, likely) = (escape(&check.at), words(check.likely.as_str()));
    let headline = format!("{at} <span class=\"quiet\">basis: {}, likely {likely}</span>", check.basis);
    let doubts = list("warnings", check.doubts.iter().map(|doubt| escape(&doubt.message)));
    banner(check.status.as_str(), &headline, &(evidence(&check.evidence) + &doubts + &upgrade.unwrap_or_default()))
}

fn verdict(finding: &Finding) -> String {
    let Some(pick) = finding.candidates.first().filter(|_| finding.verdict != Verdict::NotFound) else {
        return banner(Verdict::NotFound.as_str(), "No commit looks like the fix.", "");
    };
    let facts =
        format!("<p class=\"quiet\">{} · {} · confidence {:.2}</p>", escape(&pick.author), pick.date, pick.confidence);
    let headline = format!("{} {}", hash(finding, pick.commit), escape(&pick.subject));
    banner(finding.verdict.as_str(), &headline, &(facts + &evidence(&pick.evidence)))
}

fn members(finding: &Finding) -> String {
    let rows = finding.fix.members.iter().map(|member| {
        let relations: Vec<String> = member.matched_by.iter().map(|relation| words(relation.as_str())).collect();
        let matched = if relations.is_empty() { "original".into() } else { relations.join(", ") };
        let release = escape(member.first_release.as_deref().unwrap_or("unreleased"));
        [hash(finding, member.commit), words(member.role.as_str()), escape(&member.subject), matched, release]
    });
    table(["Commit", "Role", "Subject", "Matched by", "First release"], rows)
}

fn functions(finding: &Finding) -> String {
    let named =
        finding.fix.functions.iter().map(|f| format!("<code>{}</code> in {}", escape(&f.name), escape(&f.path)));
    let origin = finding.fix.introduced_by.as_ref().map(|origin| {
        let release =
            origin.first_release.as_ref().map(|tag| format!(", first in {}", escape(tag))).unwrap_or_default();
        format!(
            "<p>Introduced by (an estimate): {} {}{release}</p>",
            hash(finding, origin.commit),
            escape(&origin.subject)
        )
    });
    list("functions", named) + &origin.unwrap_or_default()
}

fn runners_up(finding: &Finding) -> String {
    let others = finding.candidates.iter().skip(usize::from(finding.verdict != Verdict::NotFound)).take(RUNNERS_UP);
    let rows = others.map(|other| {
        let about = escape(&other.subject) + &evidence(&other.evidence);
        [hash(finding, other.commit), format!("{:.3}", other.confidence), format!("<time>{}</time>", other.date), about]
    });
    table(["Commit", "Confidence", "Date", "Subject and evidence"], rows)
}
