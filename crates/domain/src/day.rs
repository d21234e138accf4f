//! Calendar days in UTC. Advisories give no finer time reliably.

use std::{fmt, str::FromStr};

use jiff::{Timestamp, civil::Date, tz::TimeZone};

use crate::Invalid;

/// The accepted date formats. Ambiguous text such as `01/02/2024`, which two formats read differently, is rejected.
const SPELLINGS: &[&str] = &[
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d %B %Y",
    "%d %b %Y",
    "%d-%b-%Y",
    "%B %d, %Y",
    "%b %d, %Y",
    "%d.%m.%Y",
    "%d/%m/%Y",
    "%m/%d/%Y",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Day(Date);

impl Day {
    /// Returns the day of a Unix time. Times out of range give 1970-01-01.
    pub fn containing(seconds: i64) -> Self {
        Self(Timestamp::from_second(seconds).unwrap_or_default().to_zoned_datetime(TimeZone::UTC).date())
    }

    /// The Unix time at which the day starts.
    pub fn start(self) -> i64 {
        self.0.duration_since(Date::constant(1970, 1, 1)).as_secs()
    }

    pub fn year(self) -> i16 {
        self.0.year()
    }
}

impl fmt::Display for Day {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl FromStr for Day {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let text = text.trim();
        let instant = text.parse::<Timestamp>().or_else(|_| jiff::fmt::rfc2822::parse(text).map(Timestamp::from));
        if let Ok(instant) = instant {
            return Ok(Self::containing(instant.as_second()));
        }
        let spelled = || {
            let day = without_time(text);
            let readings = SPELLINGS.iter().filter_map(|format| Date::strptime(format, day).ok());
            let mut readings = readings.filter(|date| date.year() >= 1000);
            readings.next().filter(|first| readings.all(|other| other == *first))
        };
        let date = text.parse::<Date>().ok().or_else(spelled);
        date.map(Self).ok_or_else(|| Invalid(format!("{text:?} is not a date; write it as YYYY-MM-DD")))
    }
}

/// Removes a time of day after the date. A time with a UTC offset is kept, since the offset may change the day.
fn without_time(text: &str) -> &str {
    let Some((before, after)) = text.split_once(':') else { return text };
    let day = before.trim_end_matches(|c: char| c.is_ascii_digit()).trim_end_matches([' ', ',', 'T']);
    let zone = after.trim_start_matches(|c: char| c.is_ascii_digit() || ":. ".contains(c));
    if ["", "Z", "UTC", "GMT", "AM", "PM"].contains(&zone) { day } else { text }
}

serde_as_text!(Day);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unambiguous_spellings_give_one_day() {
        for text in [
            "2024-01-29",
            "2024-01-29T23:15:00Z",
            "2024-01-29T23:15:08.563",
            "2024-01-30T01:00:00+02:00",
            "2024-01-29 10:00:00",
            "20240129",
            "2024/1/29",
            "29 January 2024",
            "Jan 29, 2024",
            "29 Jan 2024 23:15:08.563",
            "29.01.2024 23:15",
            "29/01/2024",
            "1/29/2024 11:15 PM",
            "Mon, 29 Jan 2024 10:00:00 GMT",
        ] {
            assert_eq!(text.parse::<Day>().map(|day| day.to_string()), Ok("2024-01-29".into()), "{text}");
        }
    }

    #[test]
    fn ambiguous_and_impossible_dates_are_refused() {
        for text in ["01/02/2024", "01/02/24", "2024/1/29 23:15-05:00", "2020-13-45", ""] {
            assert!(text.parse::<Day>().is_err(), "{text}");
        }
    }

    #[test]
    fn a_day_contains_its_start() {
        let day = Day::containing(1_706_570_100);
        assert_eq!(day.start(), 1_706_486_400);
        assert_eq!(Day::containing(day.start()), day);
    }
}
