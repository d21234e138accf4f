//! Reads hints from the URLs of an advisory's references: when the flaw was first discussed, and which release they
//! point to.

use patchsleuth_domain::Day;

const MONTHS: [&str; 12] = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];

/// Returns the date in a URL such as `/2016/07/12/`, `/2013-04/` or `/2017/Jan/21`. Without a day, it takes the 15th.
pub(super) fn date_in(url: &str) -> Option<Day> {
    let lower = url.to_ascii_lowercase();
    lower.match_indices('/').find_map(|(at, _)| {
        let mut parts = lower[at + 1..].split(['/', '-']);
        let year = parts.next()?.parse().ok().filter(|year: &u16| (1995..2100).contains(year))?;
        let month = parts.next()?;
        let named = MONTHS.iter().position(|name| month.starts_with(name));
        // In mailing list archives, the number after a month's name is that of a message, not a day.
        let day = parts.next().filter(|_| named.is_none()).and_then(|day| day.parse().ok()).filter(|&day| day < 32);
        let month = named.map(|at| at + 1).or_else(|| month.parse().ok())?;
        format!("{year}-{month:02}-{:02}", day.unwrap_or(15u8)).parse().ok()
    })
}

/// Returns the version or tag at the end of the URL of a release or of its notes.
pub fn release_in(url: &str) -> Option<&str> {
    let path = url.split(['#', '?']).next()?.trim_end_matches(['/', ',', '.']);
    let last = path.rsplit('/').next()?;
    let name = [".html", ".md", ".rst", ".txt"].iter().find_map(|end| last.strip_suffix(end)).unwrap_or(last);
    (path.to_ascii_lowercase().contains("release") && name.contains(|c: char| c.is_ascii_digit())).then_some(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dates_are_read_from_paths_and_not_from_ids() {
        for (path, date) in [
            ("lists/2016/07/12/4", Some("2016-07-12")),
            ("2011/8/16/news", Some("2011-08-16")),
            ("announce/2013-April/102056.html", Some("2013-04-15")),
            ("disclosure/2017/Jan/29", Some("2017-01-15")),
            ("vuln/CVE-2020-1234", None),
            ("issues/2019", None),
            ("advisory/2020-1234", None),
        ] {
            assert_eq!(date_in(&format!("https://a.invalid/{path}")).map(|day| day.to_string()).as_deref(), date);
        }
    }

    #[test]
    fn releases_are_read_from_tags_and_notes() {
        assert_eq!(release_in("https://a.invalid/o/n/releases/tag/v2.62.0"), Some("v2.62.0"));
        assert_eq!(release_in("https://a.invalid/releasenotes/6.2.2.html#security"), Some("6.2.2"));
        assert_eq!(release_in("https://a.invalid/o/n/issues/12"), None);
    }
}
