//! One search from end to end: recall, scores, rules, verdict.

use patchsleuth_domain::{
    Advisory, Candidate, Code, CommitId, Evidence, Explanation, Factor, Neighbour, Ranking, Relation, Source, Verdict,
    Warning,
};
use patchsleuth_history::Objects;
use patchsleuth_index::{Error, Generation, Ordinal};

use crate::{
    Family, Model,
    context::RankingContext,
    dense::DenseRanks,
    evidence,
    pool::Pool,
    present,
    pull_requests::{self, Shown},
    rules::Claims,
    scoring::Scoring,
    variants,
};

/// The factor applied to confidences if the advisory seems to be about another product. It is not 0, because the
/// product may have been renamed.
const OTHER_PRODUCT: f64 = 0.5;
/// The factor applied to a candidate's odds if a shallow clone may lack the fix. The model was calibrated on full
/// histories, in which the fix is seldom absent. It is assumed, not learned.
const CUT_OFF: f64 = 0.25;

#[derive(Clone, Copy)]
pub struct RankRequest<'a> {
    pub advisory: &'a Advisory,
    /// Commits that the user says are the fix.
    pub confirmed: &'a [CommitId],
    /// The results of dense retrieval, nearest first. Empty without an embedder.
    pub neighbours: &'a [Neighbour],
    pub top: usize,
}

pub fn rank(generation: &Generation, objects: &mut Objects, request: RankRequest<'_>) -> Result<Ranking, Error> {
    let search = RankingRun::run(generation, objects, request, None)?;
    let candidates = search.candidates(objects, request.top);
    let verdict = search.order.first().map_or(Verdict::NotFound, |best| Model::built_in().verdict(best.confidence));
    let mut warnings = present::index_warnings(generation);
    warnings.extend(search.context.windows.warnings.into_iter().chain(search.claims.warnings).chain(search.mismatch));
    Ok(Ranking { verdict, candidates, warnings })
}

/// Explains the rank of a commit, or of its original if it is a cherry-pick.
pub fn explain(
    generation: &Generation,
    objects: &mut Objects,
    request: RankRequest<'_>,
    commit: Ordinal,
) -> Result<Explanation, Error> {
    let search = RankingRun::run(generation, objects, request, Some(commit))?;
    let row = search.shown.iter().position(|&shown| shown == Shown::Merge(commit)).or(search.pool.position(commit));
    let row = row.map(|row| if let Shown::Within(other) = search.shown[row] { other } else { row });
    let rank = search.order.iter().position(|placed| Some(placed.row) == row).unwrap_or_default();
    let rival = Some(usize::from(rank == 0)).filter(|&rival| rival < search.order.len());
    let contributions = |rank: usize| search.scoring.contributions(search.order[rank].row);
    let (own, others) = (contributions(rank), rival.map(contributions).unwrap_or_default());
    let rounded = |value: f64| (value * 100.0).round() / 100.0;
    let mut factors = Vec::from(Family::ALL.map(|family| Factor {
        family: family.label().0.into(),
        meaning: family.label().1.into(),
        candidate: rounded(own[family as usize]),
        rival: rounded(others[family as usize]),
    }));
    factors.sort_by(|a, b| (b.candidate - b.rival).abs().total_cmp(&(a.candidate - a.rival).abs()));
    let rival = rival.map(|rival| search.candidate(objects, rival));
    Ok(Explanation { candidate: search.candidate(objects, rank), rank: rank as u32 + 1, rival, factors })
}

struct Placed {
    row: usize,
    confidence: f64,
    /// The index in [`Claims::all`] of the claim that promoted this row, if any.
    claim: Option<usize>,
}

/// Returns every row with its confidence, after accepted claims have raised their commits and lowered the others.
fn overruled(claims: &Claims, pool: &Pool, shares: &[f64], confidences: Vec<f64>) -> Vec<Placed> {
    let model = Model::built_in();
    let found = confidences.iter().position(|&confidence| model.verdict(confidence) == Verdict::Found);
    let rows: Vec<Option<usize>> = claims.all.iter().map(|claim| pool.position(claim.commit)).collect();
    let rival = (0..shares.len()).filter(|&row| !rows.contains(&Some(row))).map(|row| shares[row]).fold(0.0, f64::max);
    let mut all: Vec<Placed> =
        confidences.into_iter().enumerate().map(|(row, confidence)| Placed { row, confidence, claim: None }).collect();
    for (number, (claim, row)) in claims.all.iter().zip(rows.iter().copied()).enumerate() {
        // The commits of one linked merge are accepted or rejected together.
        let together = |row| {
            claims.all.iter().zip(&rows).any(|(other, own)| *own == Some(row) && other.evidence == claim.evidence)
        };
        let share: f64 =
            (0..shares.len()).filter(|&row| rows.contains(&Some(row)) && together(row)).map(|row| shares[row]).sum();
        let supported = |&row: &usize| claim.needs.is_met(share, found.is_some_and(|found| found != row));
        if let Some(row) = row.filter(supported).filter(|&row| all[row].claim.is_none()) {
            let confidence = if claim.confirmed { 1.0 } else { model.link_confidence(share, rival) };
            all[row] = Placed { row, confidence: confidence.max(all[row].confidence), claim: Some(number) };
        }
    }
    // Scale the unclaimed candidates by the probability that the strongest claim is wrong.
    let surest = all.iter().filter(|placed| placed.claim.is_some()).map(|placed| placed.confidence).fold(0.0, f64::max);
    all.iter_mut().filter(|placed| placed.claim.is_none()).for_each(|placed| placed.confidence *= 1.0 - surest);
    all
}

struct RankingRun<'a> {
    context: RankingContext<'a>,
    claims: Claims,
    mismatch: Option<Warning>,
    dense: DenseRanks,
    pool: Pool,
    scoring: Scoring,
    shown: Vec<Shown>,
    order: Vec<Placed>,
}

impl<'a> RankingRun<'a> {
    fn run(
        generation: &'a Generation,
        objects: &mut Objects,
        request: RankRequest<'a>,
        wanted: Option<Ordinal>,
    ) -> Result<Self, Error> {
        let context = RankingContext::open(generation, objects, request.advisory)?;
        let claims = Claims::gather(&context, objects, request.confirmed)?;
        let dense = DenseRanks::of(context.graph, request.neighbours);
        let wanted: Vec<_> =
            claims.all.iter().map(|claim| claim.commit).chain(wanted).chain(dense.recalled(context.graph)).collect();
        let pool = Pool::recall(&context, &wanted)?;
        let model = Model::built_in();
        // Where the user has named the fix, no diff can change the pick, so none is read.
        let shortlist = if claims.all.iter().any(|claim| claim.confirmed) { 0 } else { model.shortlist };
        let scoring = Scoring::of(&context, objects, &pool, shortlist)?;
        let mut shares = scoring.shares();
        dense.reweigh(&mut shares, pool.groups.iter().map(|group| group.members()));
        // A claim names a specific commit, so pull requests are not folded into their merges if there is one.
        let shown = if claims.all.is_empty() {
            pull_requests::fold(generation, &pool, &mut shares)
        } else {
            vec![Shown::Itself; shares.len()]
        };
        let confidences = model.confidences(&scoring.features.table, &shares);
        let mut order = overruled(&claims, &pool, &shares, confidences);
        let vouched_for = order.iter().any(|placed| placed.claim.is_some()) || context.trail.notes().next().is_some();
        let knows_named_code =
            scoring.features.names.known != 0 || context.query.names.is_empty() && !context.files.is_empty();
        let mismatch = context.product.mismatch(knows_named_code).filter(|_| !vouched_for);
        if mismatch.is_some() {
            order.iter_mut().for_each(|placed| placed.confidence *= OTHER_PRODUCT);
        }
        if context.may_lack_fix() {
            for placed in order.iter_mut().filter(|placed| placed.claim.is_none()) {
                placed.confidence *= CUT_OFF / (1.0 - (1.0 - CUT_OFF) * placed.confidence);
            }
        }
        order.retain(|placed| !matches!(shown[placed.row], Shown::Within(_)));
        let id = |placed: &Placed| context.graph.id(pool.groups[placed.row].lead);
        order.sort_by(|a, b| {
            b.confidence
                .total_cmp(&a.confidence)
                .then(shares[b.row].total_cmp(&shares[a.row]))
                .then_with(|| id(a).cmp(&id(b)))
        });
        Ok(Self { context, claims, mismatch, dense, pool, scoring, shown, order })
    }

    fn candidates(&self, objects: &mut Objects, top: usize) -> Vec<Candidate> {
        let mut listed: Vec<(f64, usize, Option<Ordinal>)> = Vec::new();
        for (rank, placed) in self.order.iter().enumerate().take(top) {
            listed.push((placed.confidence, rank, None));
            if placed.claim.is_none() {
                let variants = variants::of(self.context.generation, self.pool.groups[placed.row].lead);
                let confidence = placed.confidence * variants::CHANCE / variants.len() as f64;
                listed.extend(variants.into_iter().map(|variant| (confidence, rank, Some(variant))));
            }
        }
        listed.sort_by(|a, b| b.0.total_cmp(&a.0));
        let describe = |(confidence, rank, variant): (f64, usize, Option<Ordinal>)| {
            let Some(variant) = variant else { return self.candidate(objects, rank) };
            let lead = self.context.graph.id(self.pool.groups[self.order[rank].row].lead).short();
            let text = format!("it looks like {lead} made for another branch, with a different patch");
            let evidence = vec![Evidence::new(Source::Git, Code::Variant, text)];
            present::describe(self.context.generation, objects, &self.context.releases, variant, confidence, evidence)
        };
        listed.into_iter().take(top).map(describe).collect()
    }

    fn candidate(&self, objects: &mut Objects, rank: usize) -> Candidate {
        let Placed { row, confidence, claim } = self.order[rank];
        let group = &self.pool.groups[row];
        let mut evidence: Vec<_> = claim.map(|claim| self.claims.all[claim].evidence.clone()).into_iter().collect();
        evidence.extend(evidence::of(&self.context, &self.scoring, group, row));
        evidence.extend(self.dense.evidence(group.members()));
        // A claimed commit is replaced only by its original, and only if more than similarity connects the two.
        let stays = |&named: &Ordinal| {
            present::original(self.context.generation, named) == named
                || self.context.generation.twin_relation(group.lead, named) == Relation::SimilarChange
        };
        let mut commit = claim.map(|claim| self.claims.all[claim].commit).filter(stays).unwrap_or(group.lead);
        if let Shown::Merge(merge) = self.shown[row] {
            let likeliest = self.context.graph.id(commit).short();
            let text =
                format!("it merges several commits that may be the fix; what follows is of the likeliest, {likeliest}");
            evidence.insert(0, Evidence::new(Source::Git, "whole_pull_request", text));
            commit = merge;
        }
        present::describe(self.context.generation, objects, &self.context.releases, commit, confidence, evidence)
    }
}
