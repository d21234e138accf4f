//! Reuses the findings of earlier scans, unless something that they depend on has changed.

use std::{fmt::Debug, sync::LazyLock};

use patchsleuth_domain::{Advisory, AgentMode, Finding, Provenance, Snapshot, Verdict, Warning};
use patchsleuth_scan::FindingKey;
use patchsleuth_serving::{Caller, sha256};
use patchsleuth_wire::{Wire, pb};
use prost::Message;
use tonic::{Code, Status};

use crate::{Gateway, find_options::FindOptions};

/// Identifies this build, since different builds can have the same version number.
static PROGRAM: LazyLock<String> = LazyLock::new(|| {
    let file = std::env::current_exe().and_then(std::fs::metadata).ok();
    format!("{} {:?}", env!("CARGO_PKG_VERSION"), file.map(|file| (file.len(), file.modified().ok())))
});

impl Gateway {
    pub(super) async fn finding_reused(
        &self,
        caller: &Caller,
        snapshot: &Snapshot,
        advisory: &Advisory,
        options: &FindOptions,
    ) -> Result<Finding, Status> {
        let decided = self.decided(caller, snapshot, advisory, options).await?;
        let has_model = self.has_model() && options.agent.mode != Some(AgentMode::Never);
        let key = FindingKey {
            repository: digest(snapshot.repository.to_string()),
            state: digest((&snapshot.generation, snapshot.gaps, &snapshot.ranker, &snapshot.embedder, &*PROGRAM)),
            question: digest((revision(advisory), options, &decided, has_model)),
        };
        let read = |bytes: Vec<u8>| Finding::decode(pb::Finding::decode(&bytes[..]).ok()?).ok();
        if let Some(finding) = self.jobs.recall(&key).await.and_then(read)
            && self.has_same_model(caller, &finding).await
        {
            return Ok(finding);
        }
        let finding = self.finding_given(caller, snapshot, advisory, options, &decided).await?;
        // An unsure finding that no model saw is not stored, because the agents may have a model by the next run.
        let went_unasked = has_model && finding.agent.is_none() && finding.verdict != Verdict::Found;
        if !went_unasked && !finding.warnings.iter().any(Warning::may_pass) {
            self.jobs.remember(&key, Wire::<pb::Finding>::encode(finding.clone()).encode_to_vec()).await;
        }
        Ok(finding)
    }

    /// Whether the language model that answered for this finding, if one did, is still the configured one. The name
    /// is not in the key, so that findings which needed no model cost no call and survive a change of model.
    async fn has_same_model(&self, caller: &Caller, finding: &Finding) -> bool {
        let Some((consultation, agent)) = finding.agent.as_ref().zip(self.agent.as_ref()) else { return true };
        match agent.client().get_model(caller.request(pb::GetModelRequest {})).await {
            Ok(reply) => reply.into_inner().name == Some(consultation.model.clone()),
            // While the agents are down, searching again would only lose the earlier pick.
            Err(status) => status.code() == Code::Unavailable,
        }
    }
}

pub(super) fn provenance(snapshot: &Snapshot, advisory: &Advisory) -> Provenance {
    Provenance {
        source: snapshot.repository.to_string(),
        index: snapshot.generation.clone(),
        model: snapshot.ranker.clone(),
        embedder: snapshot.embedder.clone(),
        advisory: revision(advisory),
    }
}

fn revision(advisory: &Advisory) -> String {
    sha256(&[&serde_json::to_vec(advisory).unwrap_or_default()])[..32].into()
}

fn digest(facts: impl Debug) -> String {
    sha256(&[format!("{facts:?}").as_bytes()])[..32].into()
}
