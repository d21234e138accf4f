//! `patchsleuth confirm`.

use clap::Args;
use patchsleuth_domain::{Advisory, CommitId, DecisionKind, Finding, Source, TeamDecision};
use patchsleuth_evaluation::{Label, LabelledCase, unlabelled};
use patchsleuth_wire::{Wire, decode, pb};

use crate::{
    client::Client,
    failure::Failure,
    files::confirmed::{Confirmed, repository_name},
    options::{
        advisory::{AS_IT_IS, AdvisoryArgs, Given},
        repository::RepositoryArgs,
    },
    settings::Settings,
    team::{self, SignatureArgs},
    view::Page,
};

#[derive(Args)]
#[command(mut_arg("reason", |reason| reason.requires("share")))]
pub struct Confirm {
    #[command(flatten)]
    advisory: AdvisoryArgs,
    /// The commits of the fix, as hashes, tags or branches. Backports are found automatically
    #[arg(value_name = "COMMIT", required_unless_present_any = ["fix", "forget"])]
    commits: Vec<String>,
    /// The same as the COMMIT argument
    #[arg(long, value_name = "COMMIT")]
    fix: Vec<String>,
    /// Remove the decision: for one repository with --repo, and otherwise for all
    #[arg(long, conflicts_with_all = ["commits", "fix"])]
    forget: bool,
    /// Store the decision at the gateway for your whole team, instead of in your own file
    #[arg(long)]
    share: bool,
    #[command(flatten)]
    signature: SignatureArgs,
    #[command(flatten)]
    repository: RepositoryArgs,
}

impl Confirm {
    pub async fn run(self, settings: &Settings) -> Result<(), Failure> {
        let client = Client::new(settings)?;
        let mut given = match self.advisory.gather(&client).await {
            // The decision may have been made from a file, on an id that no source has.
            Err(unknown) if self.forget => self.advisory.by_id_alone().ok_or(unknown)?,
            given => given?,
        };
        let Some(id) = &given.advisory.id.clone() else {
            return Err(Failure::BadInput("a decision is kept under the advisory's id, and this one has none".into()));
        };
        if self.share {
            return self.with_team(&client, given, id).await?.print();
        }
        let mut page = Page::default();
        if self.forget {
            let repository = self.repository.given().ok().map(|given| repository_name(&given));
            match Confirmed::replace(settings, &given.advisory, repository.as_deref(), None)? {
                (path, 0) => return Err(Failure::BadInput(format!("{} has no decision on {id}", path.display()))),
                (path, _) => page.line(format!("Dropped {id} from {}", path.display())),
            }
        } else {
            let repository = given.repository(&self.repository, &client).await?;
            let advisory = given.advisory;
            client.show_indexing(&repository, self.repository.max_staleness).await?;
            let (mut fixes, mut equivalent) = (Vec::<Label>::new(), Vec::new());
            for name in self.commits.iter().chain(&self.fix) {
                let (commit, subject, copies) = self.look_up(&client, &advisory, &repository, name).await?;
                page.line(format!("Confirmed {}  {subject}", commit.short()));
                fixes.extend(Some(commit.into()).filter(|label| !fixes.contains(label)));
                equivalent.extend(copies.into_iter().map(Label::from));
            }
            let input = unlabelled(id, &advisory, &[&fixes[..], &equivalent].concat());
            let case = LabelledCase {
                repo: repository_name(&repository),
                fixes,
                equivalent,
                source: "confirm".into(),
                ..input
            };
            let (path, _) = Confirmed::replace(settings, &advisory, Some(&case.repo), Some(&case))?;
            page.line(format!("Kept as the fix for {id} in {}", path.display()));
        }
        page.print()
    }

    /// Records the fixes for the team. As in the user's own file, they replace earlier ones for the same repository.
    async fn with_team(&self, client: &Client, mut given: Given, id: &str) -> Result<Page, Failure> {
        let mut earlier = team::list(client, id, false).await?;
        let (mut page, mut place) =
            (Page::default(), self.repository.given().ok().map(|given| repository_name(&given)));
        if !self.forget {
            let repository = given.repository(&self.repository, client).await?;
            client.show_indexing(&repository, self.repository.max_staleness).await?;
            let request = pb::RecordDecisionRequest {
                repository,
                advisory: given.advisory.encode(),
                input: AS_IT_IS,
                max_staleness_seconds: self.repository.max_staleness,
                kind: DecisionKind::Fix.encode(),
                ..Default::default()
            };
            for name in self.commits.iter().chain(&self.fix) {
                let request = pb::RecordDecisionRequest { commit: Some(name.clone()), ..request.clone() };
                let decision = self.signature.record(client, request).await?;
                page.line(team::receipt(&decision));
                earlier.retain(|old| old.id != decision.id);
                place = decision.repository.map(|named| repository_name(named.as_bytes()));
            }
        }
        let place_of = |old: &TeamDecision| old.repository.as_ref().map(|named| repository_name(named.as_bytes()));
        earlier.retain(|old| old.kind == DecisionKind::Fix && (place.is_none() || place_of(old) == place));
        if self.forget && earlier.is_empty() {
            return Err(Failure::BadInput(format!("your team has confirmed no fix for {id}")));
        }
        for old in earlier {
            page.line(team::receipt(&self.signature.withdraw(client, old.id).await?));
        }
        Ok(page)
    }

    /// Resolves a hash or ref as `find --fix` would. Returns the commit, its subject and its equivalents.
    async fn look_up(
        &self,
        client: &Client,
        advisory: &Advisory,
        repository: &[u8],
        name: &str,
    ) -> Result<(CommitId, String, Vec<CommitId>), Failure> {
        let request = pb::FindRequest {
            repository: repository.to_vec(),
            advisory: advisory.clone().encode(),
            max_staleness_seconds: self.repository.max_staleness,
            fixes: vec![name.into()],
            top: 1,
            input: AS_IT_IS,
            ..Default::default()
        };
        let finding: Finding = decode(client.gateway().find(request).await?.into_inner().finding)?;
        let pick = finding.candidates.into_iter().find(|pick| pick.evidence.iter().any(|e| e.source == Source::User));
        let pick = pick.ok_or_else(|| Failure::BadInput(format!("{name} is on no branch or tag, even as a squash")))?;
        Ok((pick.commit, pick.subject, pick.equivalents.iter().map(|copy| copy.commit).collect()))
    }
}
