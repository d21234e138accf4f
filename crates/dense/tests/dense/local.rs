use std::path::Path;

use patchsleuth_dense::embedding::{Embedder, EmbedderSettings, Hub, Location};
use patchsleuth_domain::Advisory;

use crate::serve;

fn settings(model: &str, url: &str, cache: &Path, offline: bool) -> EmbedderSettings {
    let hub = Hub { url: url.into(), token: None, cache: cache.into(), offline };
    EmbedderSettings {
        model: model.into(),
        location: Location::Local { hub, max_tokens: 128 },
        query_prefix: None,
        commit_prefix: None,
    }
}

async fn failure(settings: EmbedderSettings) -> String {
    Embedder::open(&settings).await.err().unwrap().to_string()
}

#[tokio::test]
async fn nothing_is_fetched_offline_or_for_a_name_that_is_a_path() {
    let cache = tempfile::tempdir().unwrap();
    let (url, server) = serve(&[(404, "")]);
    assert!(failure(settings("a/b", &url, cache.path(), true)).await.contains("the network is forbidden"));
    assert!(failure(settings("a/../b", &url, cache.path(), false)).await.contains("neither a folder nor"));
    assert!(server.received().is_empty());
}

#[tokio::test]
async fn a_failed_download_leaves_nothing_and_a_whole_one_is_kept() {
    let cache = tempfile::tempdir().unwrap();
    let (url, server) = serve(&[(200, "{}"), (500, ""), (200, "{}"), (404, ""), (200, "weights")]);
    assert!(failure(settings("a/b", &url, cache.path(), false)).await.contains("cannot download"));
    assert_eq!(cache.path().read_dir().unwrap().count(), 0);
    for offline in [false, true] {
        assert!(failure(settings("a/b", &url, cache.path(), offline)).await.contains("is unusable: tokenizer.json"));
    }
    assert!(server.received().last().unwrap().head.starts_with("GET /a/b/resolve/main/onnx/model_quantized.onnx "));
}

#[tokio::test]
#[ignore = "downloads Xenova/all-MiniLM-L6-v2"]
async fn a_real_model_puts_the_fix_nearest() {
    let cache = tempfile::tempdir().unwrap();
    let settings = settings("Xenova/all-MiniLM-L6-v2", "https://huggingface.co", cache.path(), false);
    let embedder = Embedder::open(&settings).await.unwrap();
    let query =
        embedder.advisory(&Advisory::described("Attackers can read files outside the web root.")).await.unwrap();
    let texts = ["Reject directory traversal in static paths".into(), "Bump the linter\0".into(), "word ".repeat(2000)];
    let vectors = embedder.commits(&texts).await.unwrap();
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
    let cosines: Vec<f32> = vectors.iter().map(|v| dot(v, &query) / (dot(v, v) * dot(&query, &query)).sqrt()).collect();
    assert_eq!(query.len(), 384);
    assert!(cosines[0] > cosines[1].max(cosines[2]) + 0.15, "{cosines:?}");
    assert_eq!(embedder.commits(&texts[..1]).await.unwrap()[0], vectors[0]);
}
