//! Lists the known forms of a fix: the original, its backports, and the code that each release branch first released.

use patchsleuth_domain::Role;
use patchsleuth_index::{Ordinal, Release};

use super::ancestry::History;
use crate::{
    context::FixContext,
    fix::{Fix, Part, Series},
    holders::Holders,
};

const MAX_PORTS: usize = 8;
const MAX_RELEASES: usize = 4;

/// Returns the known forms of the fix. First comes the one that the checked commit contains, or else the one that the
/// user `named`, or else the original.
pub fn known_forms(
    context: &FixContext,
    fix: &Fix,
    holders: &Holders,
    history: &History,
    named: Option<Ordinal>,
) -> Vec<Series> {
    let primary = fix.primary();
    // Anyone can label a commit a backport. Unless it was released, linked or named, it must make exactly the same
    // change.
    let is_vouched = |port: Ordinal| {
        let (own, other) = (context.commits.change(primary.commit), context.commits.change(port));
        Some(port) == named
            || context.links().contains(&port)
            || context.claims.releases.first_with(port).is_some_and(|release| !release.is_local_build())
            || (context.is_maintained(port) || history.holds(port)) && own.is_same(&other)
    };
    let stands = |&port: &Ordinal| context.graph.reverted_by(port).is_none() && is_vouched(port);
    let mut leads: Vec<Ordinal> =
        [primary.commit].into_iter().chain(primary.sure_commits().skip(1).filter(stands)).collect();
    leads.sort_by_key(|&lead| (!history.holds(lead), Some(lead) != named));
    let mut forms: Vec<Series> = Vec::new();
    for lead in leads.into_iter().take(1 + MAX_PORTS) {
        let mut releases = first_releases_with(context, fix, lead, holders);
        releases.sort_by_key(|release| !history.holds(release.commit));
        for release in releases.into_iter().take(MAX_RELEASES) {
            let shipped = |part: &Part| part.sure_commits().any(|own| holders.holds(release.commit, own));
            forms.push(Series {
                release: Some((release.commit, context.claims.is_called_fixed(release))),
                ..series_for(context, fix, lead, &shipped)
            });
        }
        let whole = series_for(context, fix, lead, &|_| true);
        if forms.iter().all(|form| form.parts != whole.parts) {
            forms.push(whole);
        }
    }
    forms
}

/// Builds a series from the wanted parts. It takes each part's commit on `lead`'s branch, or else the original commit.
pub fn series_for(context: &FixContext, fix: &Fix, lead: Ordinal, wanted: &dyn Fn(&Part) -> bool) -> Series {
    let on_line = |part: &Part| {
        let mut own = part.sure_commits().filter(|&commit| context.commits.lineage(lead).contains(commit));
        if part.sure_commits().any(|own| own == lead) { lead } else { own.next().unwrap_or(part.commit) }
    };
    let parts = fix.parts_in_order().into_iter().filter(|part| wanted(part));
    let parts = parts.filter(|part| part.role != Role::Reverted || part.commit == fix.primary().commit);
    Series::of(lead, parts.map(|part| (on_line(part), part.required)).collect())
}

/// Returns the lowest and the earliest release with the fix, and the first with it on each branch that also had unfixed
/// releases. A branch that starts later only inherits the fix, and may have lost it.
fn first_releases_with<'a>(context: &'a FixContext, fix: &Fix, lead: Ordinal, holders: &Holders) -> Vec<&'a Release> {
    let has_fix = |release: &Release| {
        let holds = |part: &Part| part.sure_commits().any(|own| holders.holds(release.commit, own));
        holders.holds(release.commit, lead) && fix.parts.iter().filter(|part| part.required).all(holds)
    };
    let vouches =
        |release: &&Release| has_fix(release) && !release.is_local_build() && !context.claims.is_listed(release);
    let finals: Vec<&Release> =
        context.claims.releases.all().iter().filter(|own| !own.version.is_prerelease()).collect();
    let lowest = finals.iter().copied().find(vouches);
    let earliest = finals.iter().copied().filter(vouches).min_by_key(|own| context.graph.times()[own.commit as usize]);
    let early = context.claims.releases.all().iter().find(vouches);
    let mended = finals.windows(2).filter(|pair| pair[0].version.line() == pair[1].version.line());
    let mended = mended.filter(|pair| !holders.holds_any(pair[0].commit) && vouches(&pair[1])).map(|pair| pair[1]);
    let mut releases: Vec<&Release> = lowest.into_iter().collect();
    for release in earliest.into_iter().chain(mended).chain(early) {
        releases.extend((!releases.contains(&release)).then_some(release));
    }
    releases
}
