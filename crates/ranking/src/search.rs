//! One search from end to end: recall, features, trees, rules, verdict.

use patchsleuth_domain::{
    Advisory, Candidate, CommitId, Evidence, Explanation, Factor, Neighbour, Ranking, Relation, Source, Verdict,
};
use patchsleuth_history::Objects;
use patchsleuth_index::{Error, Generation, Ordinal};

use crate::{
    Family, Model,
    case::Case,
    dense::Leg,
    evidence,
    features::Features,
    pool::Pool,
    present,
    pull_requests::{self, Shown},
    rules::{Claims, discount},
    variants,
};

#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub advisory: &'a Advisory,
    /// Commits that the user says are the fix.
    pub confirmed: &'a [CommitId],
    /// The dense leg, nearest first. Empty without an embedder.
    pub neighbours: &'a [Neighbour],
    pub top: usize,
}

pub fn rank(generation: &Generation, objects: &mut Objects, request: Request<'_>) -> Result<Ranking, Error> {
    let search = Search::run(generation, objects, request, None)?;
    let candidates = search.candidates(objects, request.top);
    let verdict = search.order.first().map_or(Verdict::NotFound, |best| Model::built_in().verdict(best.confidence));
    let mut warnings = present::index_warnings(generation);
    warnings.extend(search.case.windows.warnings.into_iter().chain(search.claims.warnings));
    Ok(Ranking { verdict, candidates, warnings })
}

/// Why the commit, or the original of which it is a twin, won or lost.
pub fn explain(
    generation: &Generation,
    objects: &mut Objects,
    request: Request<'_>,
    commit: Ordinal,
) -> Result<Explanation, Error> {
    let search = Search::run(generation, objects, request, Some(commit))?;
    let row = search.shown.iter().position(|&shown| shown == Shown::Merge(commit)).or(search.pool.position(commit));
    let row = row.map(|row| if let Shown::Within(other) = search.shown[row] { other } else { row });
    let rank = search.order.iter().position(|placed| Some(placed.row) == row).unwrap_or_default();
    let rival = Some(usize::from(rank == 0)).filter(|&rival| rival < search.order.len());
    let contributions = |rank: usize| Model::built_in().contributions(&search.features.table, search.order[rank].row);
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
    /// Its place in [`Claims::all`], if a rule put it ahead.
    claim: Option<usize>,
}

struct Search<'a> {
    case: Case<'a>,
    claims: Claims,
    dense: Leg,
    pool: Pool,
    features: Features,
    shown: Vec<Shown>,
    order: Vec<Placed>,
}

impl<'a> Search<'a> {
    fn run(
        generation: &'a Generation,
        objects: &mut Objects,
        request: Request<'a>,
        wanted: Option<Ordinal>,
    ) -> Result<Self, Error> {
        let case = Case::open(generation, objects, request.advisory)?;
        let claims = Claims::gather(&case, objects, request.confirmed)?;
        let dense = Leg::of(case.graph, request.neighbours);
        let wanted: Vec<_> =
            claims.all.iter().map(|claim| claim.commit).chain(wanted).chain(dense.recalled(case.graph)).collect();
        let pool = Pool::recall(&case, &wanted)?;
        let features = Features::of(&case, &pool)?;
        let model = Model::built_in();
        let mut shares = model.shares(&features.table);
        shares.iter_mut().zip(&pool.groups).for_each(|(share, group)| *share *= discount(&case, group.lead));
        dense.reweigh(&mut shares, pool.groups.iter().map(|group| group.members()));
        // A claim names its own commit.
        let shown = if claims.all.is_empty() {
            pull_requests::fold(generation, &pool, &mut shares)
        } else {
            vec![Shown::Itself; shares.len()]
        };
        let placed = |(row, confidence)| Placed { row, confidence, claim: None };
        let mut order: Vec<Placed> =
            model.confidences(&features.table, &shares).into_iter().enumerate().map(placed).collect();
        let found = order.iter().position(|placed| model.verdict(placed.confidence) == Verdict::Found);
        for (number, claim) in claims.all.iter().enumerate() {
            let supported = |&row: &usize| claim.needs.is_met(shares[row], found.is_some_and(|found| found != row));
            if let Some(row) = pool.position(claim.commit).filter(supported).filter(|&row| order[row].claim.is_none()) {
                order[row] =
                    Placed { row, confidence: claim.confidence.max(order[row].confidence), claim: Some(number) };
            }
        }
        // Beside a claim, the trees' other favourites are only as likely as the claim is wrong.
        let doubt = 1.0
            - order.iter().filter(|placed| placed.claim.is_some()).map(|placed| placed.confidence).fold(0.0, f64::max);
        order.iter_mut().filter(|placed| placed.claim.is_none()).for_each(|placed| placed.confidence *= doubt);
        order.retain(|placed| !matches!(shown[placed.row], Shown::Within(_)));
        let id = |placed: &Placed| case.graph.id(pool.groups[placed.row].lead);
        order.sort_by(|a, b| {
            b.confidence
                .total_cmp(&a.confidence)
                .then(shares[b.row].total_cmp(&shares[a.row]))
                .then_with(|| id(a).cmp(&id(b)))
        });
        Ok(Self { case, claims, dense, pool, features, shown, order })
    }

    fn candidates(&self, objects: &mut Objects, top: usize) -> Vec<Candidate> {
        let mut listed: Vec<(f64, usize, Option<Ordinal>)> = Vec::new();
        for (rank, placed) in self.order.iter().enumerate().take(top) {
            listed.push((placed.confidence, rank, None));
            if placed.claim.is_none() {
                let variants = variants::of(self.case.generation, self.pool.groups[placed.row].lead);
                let confidence = placed.confidence * variants::CHANCE / variants.len() as f64;
                listed.extend(variants.into_iter().map(|variant| (confidence, rank, Some(variant))));
            }
        }
        listed.sort_by(|a, b| b.0.total_cmp(&a.0));
        let describe = |(confidence, rank, variant): (f64, usize, Option<Ordinal>)| {
            let Some(variant) = variant else { return self.candidate(objects, rank) };
            let lead = self.case.graph.id(self.pool.groups[self.order[rank].row].lead).short();
            let text = format!("it looks like {lead} made for another branch, with a different patch");
            let evidence = vec![Evidence::new(Source::Git, "variant", text)];
            present::describe(self.case.generation, objects, &self.case.releases, variant, confidence, evidence)
        };
        listed.into_iter().take(top).map(describe).collect()
    }

    fn candidate(&self, objects: &mut Objects, rank: usize) -> Candidate {
        let Placed { row, confidence, claim } = self.order[rank];
        let group = &self.pool.groups[row];
        let mut evidence: Vec<_> = claim.map(|claim| self.claims.all[claim].evidence.clone()).into_iter().collect();
        evidence.extend(evidence::of(&self.case, &self.features, group, row));
        evidence.extend(self.dense.evidence(group.members()));
        // Likeness alone is too little to answer with another commit than the one that was named.
        let only_alike =
            |&named: &Ordinal| self.case.generation.twin_relation(group.lead, named) == Relation::SimilarChange;
        let mut commit = claim.map(|claim| self.claims.all[claim].commit).filter(only_alike).unwrap_or(group.lead);
        if let Shown::Merge(merge) = self.shown[row] {
            let likeliest = self.case.graph.id(commit).short();
            let text =
                format!("it merges several commits that may be the fix; what follows is of the likeliest, {likeliest}");
            evidence.insert(0, Evidence::new(Source::Git, "whole_pull_request", text));
            commit = merge;
        }
        present::describe(self.case.generation, objects, &self.case.releases, commit, confidence, evidence)
    }
}
