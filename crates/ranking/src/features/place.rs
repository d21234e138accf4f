//! Features of a candidate's position among the releases and in time.

use patchsleuth_domain::EventKind;

use super::{Family, Table, UNKNOWN, flag, most, share};
use crate::{
    context::RankingContext,
    pool::{Group, Pool},
    timeline::DAY,
    windows::Window,
};

/// A history that ends within so many days of the disclosure may not have a fix yet.
const RECENT_DAYS: f32 = 7.0;

/// Returns when the change reached a branch. Of its equivalent commits and their merges, it takes the time that best
/// fits the advisory.
pub fn landing_time(context: &RankingContext, group: &Group) -> i64 {
    let times = group.twins.iter().map(|&twin| context.timeline.time(context.graph.merged_by(twin).unwrap_or(twin)));
    times
        .reduce(|best, time| if context.timeliness(time) > context.timeliness(best) { time } else { best })
        .unwrap_or_default()
}

fn days(from: i64, to: i64) -> f32 {
    (to - from) as f32 / DAY
}

pub fn add_windows(table: &mut Table, context: &RankingContext, pool: &Pool, times: &[i64]) {
    let (windows, groups, releases) = (&context.windows, &pool.groups, context.releases.all());
    let release_time = |at: usize| context.timeline.time(releases[at].commit);
    let held: Vec<u16> =
        groups.iter().map(|group| group.twins.iter().fold(0, |bits, &twin| bits | windows.holding(twin))).collect();
    let trust = |window: &&Window| (!window.tagged, window.basis, window.size);
    let own: Vec<Option<&Window>> = held.iter().map(|&bits| windows.select(bits).min_by_key(trust)).collect();
    let best = windows.all.iter().min_by_key(trust);
    let kind = |window: &Window| window.basis as u8 as f32 + if window.tagged { 0.0 } else { 4.0 };
    let known = |value: Option<f32>| value.unwrap_or(UNKNOWN);
    let published = context.advisory.published.map(|day| day.start());
    let mut add = |name: &str, value: &dyn Fn(usize) -> f32| table.add(Family::Window, name, value);

    add("in_window", &|row| known(best.map(|_| flag(held[row] != 0))));
    add("window_missed", &|row| flag(best.is_some_and(|best| best.tagged) && held[row] == 0));
    add("window_narrowness", &|row| own[row].map_or(0.0, |window| 100.0 / (window.size as f32 + 1.0)));
    add("window_share", &|row| known(best.map(|_| held[row].count_ones() as f32 / windows.all.len() as f32)));
    add("windows_held", &|row| held[row].count_ones() as f32);
    add("window_size", &|row| known(windows.select(held[row]).map(|window| window.size as f32).reduce(f32::min)));
    add("window_kind", &|row| known(own[row].map(kind)));
    add("window_is_open", &|row| known(own[row].or(best).map(|window| flag(window.end.is_none()))));
    add("best_window_kind", &|_| known(best.map(kind)));
    add("best_window_size", &|_| known(best.map(|window| window.size as f32)));
    let ends: Vec<Option<i64>> = own.iter().map(|window| Some(release_time(window.or(best)?.end?))).collect();
    add("days_to_window_end", &|row| known(ends[row].map(|end| days(times[row], end))));
    // The linear model cannot treat negative and positive values differently, so lateness is a separate feature.
    add("months_after_window", &|row| ends[row].map_or(0.0, |end| days(end, times[row]).max(0.0) / 30.0));
    add("commits_to_window_end", &|row| known(ends[row].map(|end| context.timeline.commits_between(times[row], end))));
    add("window_end_to_published", &|row| known(ends[row].zip(published).map(|(end, published)| days(end, published))));
    add("before_all_windows", &|row| {
        let preceded = groups[row].twins.iter().fold(0, |bits, &twin| bits | windows.preceded(twin));
        known(best.map(|_| share(preceded.count_ones() as f32, windows.all.len() as f32)))
    });

    let firsts: Vec<Vec<usize>> = groups
        .iter()
        .map(|group| group.twins.iter().filter_map(|&twin| context.releases.first_position(twin)).collect())
        .collect();
    add("released", &|row| known((!releases.is_empty()).then(|| flag(!firsts[row].is_empty()))));
    let on_main_line = |row: usize| groups[row].twins.iter().any(|&twin| context.graph.on_main_line(twin));
    add("stranded", &|row| flag(!releases.is_empty() && firsts[row].is_empty() && !on_main_line(row)));
    add("releases_from_window", &|row| {
        let ends = windows.all.iter().map(|window| window.end.unwrap_or(releases.len()) as i64);
        let first = || {
            firsts[row].iter().map(|&first| first as i64).chain(firsts[row].is_empty().then_some(releases.len() as i64))
        };
        known(
            ends.flat_map(|end| first().map(move |first| first - end))
                .min_by_key(|offset| offset.abs())
                .map(|offset| offset as f32),
        )
    });
    let introduced = context
        .advisory
        .versions(EventKind::Introduced)
        .into_iter()
        .map(|text| context.releases.version(text))
        .min()
        .flatten();
    let introduced = introduced.and_then(|version| context.releases.position(&version).ok());
    add("before_introduced", &|row| {
        known(introduced.map(|start| flag(firsts[row].iter().any(|&first| first <= start))))
    });

    let mut dated: Vec<i64> = releases
        .iter()
        .filter(|release| !release.version.is_prerelease())
        .map(|release| context.timeline.plausible_time(release.commit))
        .collect();
    dated.sort_unstable();
    let first_times: Vec<Option<i64>> =
        firsts.iter().map(|first| first.iter().map(|&at| release_time(at)).min()).collect();
    add("days_to_release", &|row| known(first_times[row].map(|release| days(times[row], release))));
    add("release_to_published", &|row| {
        known(first_times[row].zip(published).map(|(release, published)| days(release, published)))
    });
    add("releases_to_published", &|row| {
        let until = |time: i64| dated.partition_point(|&release| release <= time) as f32;
        known(
            first_times[row]
                .zip(published)
                .map(|(release, published)| until(published + 2 * DAY as i64) - until(release)),
        )
    });
}

pub fn add_times(table: &mut Table, context: &RankingContext, pool: &Pool, times: &[i64]) {
    let (published, reserved) =
        (context.advisory.published.map(|day| day.start()), context.advisory.reserved.map(|day| day.start()));
    let facts = |row: usize| context.generation.facts(pool.groups[row].lead);
    let mut add = |name: &str, value: &dyn Fn(usize) -> f32| table.add(Family::Time, name, value);
    add("days_to_published", &|row| published.map_or(UNKNOWN, |date| days(times[row], date)));
    add("days_from_published", &|row| published.map_or(UNKNOWN, |date| days(times[row], date).abs()));
    add("commits_to_published", &|row| {
        published.map_or(UNKNOWN, |date| context.timeline.commits_between(times[row], date))
    });
    add("days_to_reserved", &|row| reserved.map_or(UNKNOWN, |date| days(times[row], date)));
    add("commits_to_reserved", &|row| {
        reserved.map_or(UNKNOWN, |date| context.timeline.commits_between(times[row], date))
    });
    let discussed = context.query.first_discussed.map(|day| day.start());
    add("days_to_first_reference", &|row| discussed.map_or(UNKNOWN, |date| days(times[row], date)));
    let stated = context.query.stated_day.map(|day| day.start());
    add("days_to_stated_date", &|row| stated.map_or(UNKNOWN, |date| days(times[row], date)));
    add("days_from_stated_date", &|row| stated.map_or(UNKNOWN, |date| days(times[row], date).abs()));
    let earliest = [published, reserved, discussed].into_iter().flatten().min();
    add("days_to_earliest_date", &|row| earliest.map_or(UNKNOWN, |date| days(times[row], date)));
    add("days_to_id_year", &|row| context.id_time.map_or(UNKNOWN, |date| days(times[row], date)));
    add("years_from_id", &|row| {
        context.id_time.map_or(0.0, |date| (days(times[row], date).abs() / 365.0 - 0.5).max(0.0))
    });
    add("weeks_after_published", &|row| published.map_or(0.0, |date| (days(date, times[row]) / 7.0 - 0.3).max(0.0)));
    let to_any = |row: usize| {
        [published, reserved, discussed, stated]
            .into_iter()
            .flatten()
            .map(|date| days(times[row], date).abs())
            .reduce(f32::min)
    };
    add("days_from_nearest_date", &|row| to_any(row).unwrap_or(UNKNOWN));
    add("timeliness", &|row| context.timeliness(times[row]));
    add("prior", &|row| most(pool.groups[row].twins.iter().map(|&twin| context.prior(twin, times[row]))));
    // Only the calibration uses this feature. The ranker would learn from it that a history which continues always
    // contains the fix.
    let is_released = context.windows.all.iter().any(|window| window.tagged && window.end.is_some());
    let last = context.graph.branches().iter().map(|branch| context.timeline.time(branch.commit)).max();
    let is_recent = published.zip(last).is_some_and(|(published, last)| days(published, last) < RECENT_DAYS);
    add("may_be_unfixed", &|_| flag(is_recent && !is_released));
    let year_to_published = context.id_time.zip(published).map(|(middle, published)| days(middle, published));
    add("id_year_to_published", &|_| year_to_published.unwrap_or(UNKNOWN));
    add("reserved_to_published", &|_| reserved.zip(published).map_or(UNKNOWN, |(from, to)| days(from, to)));
    // A fix under embargo is written well before it is pushed.
    add("days_held_back", &|row| days(facts(row).authored.into(), facts(row).committed.into()));
}
