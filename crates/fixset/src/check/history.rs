//! Evidence about the checked tree from the commit graph. None of it is proof, because code can be edited after a fix.

use bstr::ByteSlice;
use foldhash::HashSet;
use patchsleuth_check::{SourceTree, Survey, TreeHistory};
use patchsleuth_domain::{Code, Evidence, Source};
use patchsleuth_index::{Ordinal, Release};

use super::{ancestry::History, birth::unborn, revision::Revision};
use crate::{
    context::FixContext,
    fix::{Fix, Part, Series},
    origin::flaw_origin,
};

/// The maximum number of fixed releases that are compared with a tree to find the one that it was copied from.
const MAX_COMPARED: usize = 400;
const MAX_PARSED: usize = 4;

pub struct Subject<'a> {
    pub context: &'a FixContext<'a>,
    pub fix: &'a Fix,
    pub revision: &'a Revision,
    pub history: &'a History,
    pub tree: &'a dyn SourceTree,
    pub series: &'a Series,
    pub survey: &'a Survey,
}

impl Subject<'_> {
    fn required(&self) -> impl Iterator<Item = &Part> {
        self.fix.parts.iter().filter(|part| part.required)
    }

    fn held(&self, part: &Part) -> Option<Ordinal> {
        part.sure_commits().find(|&commit| self.history.holds(commit) && self.revert_of(commit).is_none())
    }

    /// Returns the commit in the checked history that reverts `commit`. A backport of the revert counts, and so does a
    /// revert of the merge that brought `commit` in.
    fn revert_of(&self, commit: Ordinal) -> Option<Ordinal> {
        let graph = self.context.graph;
        let same = graph.twins(commit).chain([commit]).chain(graph.merged_by(commit));
        let reverts = same.filter_map(|same| graph.reverted_by(same));
        reverts.flat_map(|revert| graph.twins(revert).chain([revert])).find(|&r| r > commit && self.history.holds(r))
    }

    fn describe(&self, part: &Part) -> Evidence {
        let (context, git) = (self.context, |code, text: String| Evidence::new(Source::Git, code, text));
        let own = context.commits.short(part.commit);
        let mut inherited = part.sure_commits().filter(|&commit| self.history.holds(commit));
        if let Some(commit) = self.held(part) {
            let tie = part.ports.iter().find(|port| port.commit == commit).and_then(|port| port.matched_by.first());
            let tie = tie.map(|tie| format!(", a port of {own} ({})", tie.as_str().replace('_', " ")));
            git("holds_fix", format!("its history holds {}{}", context.commits.short(commit), tie.unwrap_or_default()))
        } else if let Some((commit, revert)) = inherited.find_map(|commit| Some((commit, self.revert_of(commit)?))) {
            git(
                Code::FixReverted.as_str(),
                format!("{} was reverted by {}", context.commits.short(commit), context.commits.short(revert)),
            )
        } else {
            git("lacks_fix", format!("its history holds neither {own} nor a sure port of it"))
        }
    }

    /// Returns the releases that the advisory calls fixed and that best match the tree: for each place where the fix is
    /// not proved, the release that shares most of its lines.
    fn nearest_fixed_releases(&self) -> Vec<&Release> {
        let context = self.context;
        let is_fixed = |own: &&Release| !own.is_local_build() && context.claims.is_called_fixed(own);
        if let Some(nearest) = self.revision.nearest.as_ref().filter(is_fixed) {
            return vec![nearest];
        }
        let fixed: Vec<&Release> = context.claims.releases.all().iter().filter(is_fixed).take(MAX_COMPARED).collect();
        let (places, mut nearest) = (Vec::from_iter(self.survey.unproved()), Vec::new());
        for places in places.chunk_by(|a, b| a.0 == b.0).take(MAX_PARSED) {
            let (path, mut seen) = (places[0].0, HashSet::default());
            let mut best: Vec<Option<(usize, &Release)>> = vec![None; places.len()];
            for &release in &fixed {
                let tree = context.commits.tree(release.commit);
                let is_new = tree.entry(path).is_some_and(|entry| seen.insert(entry.id));
                let Some(text) = is_new.then(|| tree.text(path)).flatten() else { continue };
                let lines: Vec<&[u8]> = text.lines().map(<[u8]>::trim_ascii).collect();
                let pairs: HashSet<&[&[u8]]> = lines.windows(2).chain(lines.windows(1)).collect();
                for ((_, quote), best) in places.iter().zip(&mut best) {
                    let own: Vec<&[u8]> = quote.iter().map(|line| line.trim().as_bytes()).collect();
                    let lacking = own.windows(2).chain(own.windows(1)).filter(|pair| !pairs.contains(pair)).count();
                    *best = best.filter(|best| best.0 <= lacking).or(Some((lacking, release)));
                }
            }
            nearest.extend(best.into_iter().flatten().map(|(_, release)| release));
        }
        nearest.extend(fixed.iter().rfind(|release| self.history.holds(release.commit)));
        nearest.sort_by(|a, b| b.version.cmp(&a.version));
        nearest.dedup();
        nearest.truncate(MAX_PARSED);
        nearest
    }
}

impl TreeHistory for Subject<'_> {
    fn holds_fix(&self) -> bool {
        self.required().all(|part| self.held(part).is_some())
    }

    fn holds_loose_port(&self) -> bool {
        self.required().flat_map(|part| &part.ports).any(|port| !port.sure && self.history.holds(port.commit))
    }

    fn evidence(&self) -> Vec<Evidence> {
        self.required().filter(|_| self.history.is_known()).map(|part| self.describe(part)).collect()
    }

    fn predates_flaw(&self) -> Option<Evidence> {
        unborn(self.context, self.fix, self.history, &self.context.commits.tree(self.revision.commit?))
    }

    fn exposure(&self) -> Option<Evidence> {
        let (context, primary) = (self.context, self.fix.primary().commit);
        let before = context.commits.lineage(primary).earlier.contains(self.revision.commit?)
            && !self.fix.commits().any(|commit| self.history.holds(commit));
        let origin = before.then(|| flaw_origin(context, primary))?.filter(|&origin| self.history.holds(origin))?;
        let text = format!(
            "it comes after {}, which wrote the flawed lines, and before the fix",
            context.commits.short(origin)
        );
        Some(Evidence::new(Source::Git, Code::BeforeFix, text))
    }

    fn called_fixed(&self) -> Option<Vec<Evidence>> {
        if let Some(release) = self.revision.release.as_ref().filter(|release| !release.is_local_build()) {
            return self.context.claims.is_called_fixed(release).then(Vec::new);
        }
        let releases = Some(self.nearest_fixed_releases()).filter(|releases| !releases.is_empty())?;
        let later = releases.iter().map(|release| release.commit).collect();
        let tags = Vec::from_iter(releases.iter().map(|release| release.tag.as_str())).join(" or ");
        let text = format!("its code there is that of {tags}, which the advisory calls fixed");
        let survey =
            self.context.preparer.survey(&self.context.commits, &Series { later, ..self.series.clone() }, self.tree);
        survey.presence().is_ok().then(|| vec![Evidence::new(Source::Advisory, "same_as_fixed_release", text)])
    }
}
