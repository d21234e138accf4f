//! Validates a decision and computes its id.

use patchsleuth_domain::{DecisionKind, Invalid, TeamDecision};
use patchsleuth_formats::purl::Purl;

const MAX_BYTES: usize = 8 << 10;

/// Returns the decision with its id set, or the reason why it is invalid.
pub fn checked(decision: TeamDecision) -> Result<TeamDecision, Invalid> {
    let TeamDecision { advisory, kind, commit, repository, product, within, made, .. } = &decision;
    let purl = product.as_deref().map(Purl::parse).transpose()?;
    within.as_deref().map(Purl::parse).transpose()?;
    let content = serde_json::json!([advisory, kind, commit, repository, product, within, made.author, made.time]);
    let id = format!("{:016x}", xxhash_rust::xxh3::xxh3_64(content.to_string().as_bytes()));
    let is_on_product = *kind == DecisionKind::NotAffected;
    let cause = match purl {
        _ if advisory.trim().is_empty() => "a decision is kept under the advisory's id, and this one has none",
        _ if !is_on_product && (commit.is_none() || product.is_some() || within.is_some()) => {
            "a decision on the fix needs a commit, and takes no product"
        }
        _ if is_on_product && (product.is_none() || commit.is_some()) => {
            "a decision that a product is not affected needs its purl, and takes no commit"
        }
        Some(purl) if purl.parts().version().is_none() => {
            "the product's purl needs a version, or it would clear every version"
        }
        Some(_) if made.reason.trim().is_empty() => "say why the product is not affected",
        _ if serde_json::json!([decision.aliases, content, made]).to_string().len() > MAX_BYTES
            || decision.withdrawn.as_ref().is_some_and(|by| by.author.len() + by.reason.len() > MAX_BYTES) =>
        {
            "the decision is over the limit of 8 KiB"
        }
        _ => return Ok(TeamDecision { id, ..decision }),
    };
    Err(Invalid(cause.into()))
}
