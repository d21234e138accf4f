//! One `find`: update the index, rank, ask a model if that is called for, then expand the pick into its fix set.

use patchsleuth_domain::{
    Advisory, Candidate, Code, Evidence, Finding, FixSet, Ranking, Snapshot, Source, Verdict, Warning,
};
use patchsleuth_serving::Caller;
use patchsleuth_wire::{Wire, decode, pb};
use tonic::Status;

use crate::{Gateway, decisions::Decided, find_options::FindOptions};

impl Gateway {
    /// A find in a snapshot that the caller already has.
    pub(crate) async fn finding_in(
        &self,
        caller: &Caller,
        snapshot: &Snapshot,
        advisory: &Advisory,
        request: &FindOptions,
    ) -> Result<Finding, Status> {
        let decided = self.decided(caller, snapshot, advisory, request).await?;
        self.finding_given(caller, snapshot, advisory, request, &decided).await
    }

    pub(crate) async fn finding_given(
        &self,
        caller: &Caller,
        snapshot: &Snapshot,
        advisory: &Advisory,
        asked: &FindOptions,
        decided: &Decided,
    ) -> Result<Finding, Status> {
        let request = &decided.widen(asked.clone());
        let top = request.top;
        let (mut ranking, agent) = match self.consulting(caller, snapshot, request)? {
            None => (self.ranking(caller, snapshot, advisory, request, top).await?, None),
            Some(consulting) => {
                let mut ranking = match consulting.given_ranking().await? {
                    Some(given) => given,
                    None => self.ranking(caller, snapshot, advisory, request, top.max(consulting.pool_size())).await?,
                };
                decided.drop_rejected(&mut ranking);
                let consultation = consulting.revise(&mut ranking, advisory).await?;
                (ranking, consultation)
            }
        };
        decided.drop_rejected(&mut ranking);
        let Ranking { verdict, mut candidates, mut warnings } = ranking;
        // Keep the ranker's confident pick even if the model moved it below `top`, because a check needs it.
        let is_overruled = |it: &Candidate| it.evidence.iter().any(|evidence| evidence.is(Code::Overruled));
        candidates.truncate(candidates.iter().position(is_overruled).map_or(0, |at| at + 1).max(asked.top as usize));
        warnings.extend(decided.outage());
        let is_users = |pick: &&mut Candidate| pick.evidence.iter().any(|evidence| evidence.is(Code::Confirmed));
        if let Some(pick) = candidates.first_mut().filter(is_users).filter(|_| request.fixes.is_empty()) {
            pick.evidence.push(Evidence::new(Source::User, Code::Recorded, "it is on record as confirmed"));
            decided.credit(pick);
        }

        warnings.extend(advisory.withdrawn.then(|| Warning::new("advisory_withdrawn", "the advisory is withdrawn")));

        let mut fix = FixSet::default();
        let is_rejected = agent.as_ref().is_some_and(|agent| agent.rejects_all());
        if let Some(pick) = candidates.first().filter(|_| verdict != Verdict::NotFound && !is_rejected) {
            let expand = pb::ExpandRequest {
                snapshot: snapshot.clone().encode(),
                advisory: advisory.clone().encode(),
                commit: pick.commit.encode(),
                confirmed: [&request.fixes[..], &request.confirmed].concat(),
            };
            let expanded = self.retriever().expand(caller.request(expand)).await?.into_inner();
            fix = decode(expanded.fix)?;
            decided.prune(&mut fix, pick.commit);
            warnings.extend(decode::<Vec<Warning>, _>(expanded.warnings)?);
        }
        Ok(Finding {
            advisory: advisory.id.clone(),
            aliases: advisory.aliases.clone(),
            repository: snapshot.repository.to_string(),
            profile: request.profile,
            verdict,
            candidates,
            fix,
            agent,
            warnings,
        })
    }

    async fn ranking(
        &self,
        caller: &Caller,
        snapshot: &Snapshot,
        advisory: &Advisory,
        request: &FindOptions,
        top: u32,
    ) -> Result<Ranking, Status> {
        let (neighbours, dense_warnings) = match request.no_dense {
            true => Default::default(),
            false => self.neighbours(caller, snapshot, advisory, request.profile.encode()).await?,
        };
        let search = pb::SearchRequest {
            snapshot: snapshot.clone().encode(),
            advisory: advisory.clone().encode(),
            profile: request.profile.encode(),
            top,
            fixes: request.fixes.clone(),
            confirmed: request.confirmed.clone(),
            neighbours,
        };
        let mut ranking: Ranking = decode(self.retriever().search(caller.request(search)).await?.into_inner().ranking)?;
        ranking.warnings.extend(dense_warnings);
        Ok(ranking)
    }
}
