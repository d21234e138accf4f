//! Finds a local model's folder, and downloads a model that is named on a hub.

use std::path::{Path, PathBuf};

use patchsleuth_outbound::root_cause;
use reqwest::{Client, StatusCode};
use tokio::io::AsyncWriteExt;

use crate::embedding::{
    EmbedError, Hub, http_client,
    local::{POOLING, TOKENIZER, WEIGHTS},
};

pub async fn folder_of(model: &str, hub: &Hub) -> Result<PathBuf, EmbedError> {
    if is_folder(Path::new(model)).await {
        return Ok(model.into());
    }
    let plain = |part: &str| {
        part.starts_with(|c: char| c.is_ascii_alphanumeric())
            && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
    };
    let Some((owner, name)) = model.split_once('/').filter(|(owner, name)| plain(owner) && plain(name)) else {
        return Err(EmbedError::Settings(format!(
            "the embedder {model:?} is neither a folder nor OWNER/NAME on the hub"
        )));
    };
    let folder = hub.cache.join(format!("{owner}--{name}"));
    if is_folder(&folder).await {
        return Ok(folder);
    }
    if hub.offline {
        return Err(EmbedError::Settings(format!(
            "the embedder {model} is not downloaded, and the network is forbidden"
        )));
    }
    let failed = |error: &(dyn std::error::Error + 'static)| {
        EmbedError::Unavailable(format!("cannot download the embedder {model}: {}", root_cause(error)))
    };
    patchsleuth_outbound::prepare_tls();
    let download = Download { client: http_client(Client::builder())?, hub, model };
    match download.model_into(&folder).await {
        Ok(true) => Ok(folder),
        Ok(false) => {
            Err(EmbedError::Settings(format!("the hub has no model {model} with ONNX weights and a {TOKENIZER}")))
        }
        // Another process finished the same download first.
        Err(_) if is_folder(&folder).await => Ok(folder),
        Err(error) => Err(failed(&*error)),
    }
}

async fn is_folder(path: &Path) -> bool {
    tokio::fs::metadata(path).await.is_ok_and(|found| found.is_dir())
}

type Fetched = Result<bool, Box<dyn std::error::Error + Send + Sync>>;

struct Download<'a> {
    client: Client,
    hub: &'a Hub,
    model: &'a str,
}

impl Download<'_> {
    /// Downloads to a temporary folder and renames it, so a partial model is never visible. Returns false if the hub
    /// lacks a required file.
    async fn model_into(&self, folder: &Path) -> Fetched {
        tokio::fs::create_dir_all(&self.hub.cache).await?;
        let partial = tempfile::tempdir_in(&self.hub.cache)?;
        if !self.file_into(TOKENIZER, partial.path()).await? {
            return Ok(false);
        }
        self.file_into(POOLING, partial.path()).await?;
        for weights in WEIGHTS {
            if self.file_into(weights, partial.path()).await? {
                tokio::fs::rename(partial.path(), folder).await?;
                return Ok(true);
            }
        }
        Ok(false)
    }

    async fn file_into(&self, file: &str, folder: &Path) -> Fetched {
        let url = format!("{}/{}/resolve/main/{file}", self.hub.url.trim_end_matches('/'), self.model);
        let request = self.hub.token.iter().fold(self.client.get(url), |request, token| request.bearer_auth(token));
        let reply = request.send().await?;
        // The hub gives the same response for a private model and for one that does not exist.
        if matches!(reply.status(), StatusCode::NOT_FOUND | StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) {
            return Ok(false);
        }
        let mut reply = reply.error_for_status().map_err(reqwest::Error::without_url)?;
        let path = folder.join(file);
        tokio::fs::create_dir_all(path.parent().unwrap_or(folder)).await?;
        let mut saved = tokio::fs::File::create(path).await?;
        while let Some(chunk) = reply.chunk().await? {
            saved.write_all(&chunk).await?;
        }
        saved.flush().await?;
        saved.sync_all().await?;
        Ok(true)
    }
}
