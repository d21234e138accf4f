//! A scan's find, which is made again only if something that it depends on has changed.

use std::{fmt::Debug, sync::LazyLock};

use patchsleuth_domain::{Advisory, AgentMode, Finding, Provenance, Snapshot, Verdict, Warning};
use patchsleuth_scan::FindingKey;
use patchsleuth_serving::{Caller, sha256};
use patchsleuth_wire::{Wire, pb};
use prost::Message;
use tonic::Status;

use crate::{Gateway, find::FindOptions};

/// Tells builds apart, which the version number does not.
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
        if let Some(finding) = self.jobs.recall(&key).await.and_then(read) {
            return Ok(finding);
        }
        let finding = self.finding_given(caller, snapshot, advisory, options, &decided).await?;
        // A cluster's agents may have been given a model by the next run.
        let went_unasked = has_model && finding.agent.is_none() && finding.verdict != Verdict::Found;
        if !went_unasked && !finding.warnings.iter().any(Warning::may_pass) {
            self.jobs.remember(&key, Wire::<pb::Finding>::encode(finding.clone()).encode_to_vec()).await;
        }
        Ok(finding)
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
