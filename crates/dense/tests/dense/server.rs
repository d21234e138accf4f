use patchsleuth_dense::embedding::{EmbedError, Embedder, EmbedderSettings, Location};
use patchsleuth_domain::Advisory;
use serde_json::json;

use crate::serve;

async fn embedder(url: &str, model: &str) -> Embedder {
    let location = Location::Server { url: url.into(), api_key: Some("k3y".into()) };
    Embedder::open(&EmbedderSettings { model: model.into(), location, query_prefix: None, commit_prefix: None })
        .await
        .unwrap()
}

#[tokio::test]
async fn vectors_come_back_in_the_order_of_their_texts_after_a_retry() {
    let reply = r#"{"data":[{"index":1,"embedding":[0,2]},{"index":0,"embedding":[1,0]}]}"#;
    let (url, server) = serve(&[(503, "loading"), (200, reply)]);
    let vectors = embedder(&url, "m").await.commits(&["a".into(), "b".into()]).await.unwrap();
    assert_eq!(vectors, [[1.0, 0.0], [0.0, 2.0]]);
    let request = &server.received()[0];
    assert!(request.head.starts_with("POST /v1/embeddings ") && request.head.contains("Bearer k3y"), "{request:?}");
    assert_eq!(request.body, json!({"model": "m", "input": ["a", "b"], "encoding_format": "float"}));
}

#[tokio::test]
async fn only_the_advisory_gets_the_instruction() {
    let (url, server) = serve(&[(200, r#"{"data":[{"embedding":[1]}]}"#); 2]);
    let qwen = embedder(&format!("{url}/v1/"), "Qwen/Qwen3-Embedding-8B").await;
    qwen.advisory(&Advisory::described("a flaw")).await.unwrap();
    qwen.commits(&["a fix".into()]).await.unwrap();
    let sent = server.received();
    let query = sent[0].body["input"][0].as_str().unwrap();
    assert!(sent[0].head.starts_with("POST /v1/embeddings "));
    assert!(query.starts_with("Instruct: ") && query.ends_with("\nQuery: a flaw"), "{query}");
    assert_eq!(sent[1].body["input"], json!(["a fix"]));
    assert_ne!(qwen.id(), embedder(&url, "another").await.id());
}

#[tokio::test]
async fn failures_are_told_apart() {
    for (status, body, expected) in [
        (400, r#"{"error":{"message":"too long"}}"#, "refused"),
        (400, r#"{"error":{"message":"too long","code":400}}"#, "refused"),
        (401, r#"{"error":{"message":"wrong key"}}"#, "settings"),
        (401, r#"{"error":{"message":"wrong key","code":401}}"#, "settings"),
        (200, "<html>", "unavailable"),
        (200, r#"{"data":[]}"#, "unavailable"),
        (200, r#"{"data":[{"index":3,"embedding":[1]}]}"#, "unavailable"),
        (200, r#"{"data":[{"embedding":[0,0]}]}"#, "unavailable"),
    ] {
        let (url, _) = serve(&[(status, body)]);
        let kind = match embedder(&url, "m").await.commits(&["a".into()]).await.unwrap_err() {
            EmbedError::Refused(_) => "refused",
            EmbedError::Settings(_) => "settings",
            EmbedError::Unavailable(_) => "unavailable",
        };
        assert_eq!(kind, expected, "{body}");
    }
}

#[tokio::test]
async fn a_text_that_is_too_long_is_cut_at_a_line_and_the_others_are_not() {
    let (refusal, vector) = ((400, r#"{"error":{"message":"too long"}}"#), (200, r#"{"data":[{"embedding":[1]}]}"#));
    let (url, server) = serve(&[refusal, vector, refusal, vector]);
    let texts = ["short".into(), format!("{}\n{}", "a".repeat(200), "b".repeat(300))];
    assert_eq!(embedder(&url, "m").await.commits(&texts).await.unwrap().len(), 2);
    let sent = server.received();
    assert_eq!([&sent[1].body["input"], &sent[3].body["input"]], [&json!(["short"]), &json!(["a".repeat(200)])]);
}

#[tokio::test]
async fn a_key_that_the_server_quotes_is_not_passed_on() {
    let (url, _) = serve(&[(401, r#"{"error":{"message":"Incorrect key: k3y"}}"#)]);
    let error = embedder(&url, "m").await.commits(&["a".into()]).await.unwrap_err().to_string();
    assert!(error.contains("Incorrect key") && !error.contains("k3y"), "{error}");
}

#[tokio::test]
async fn a_model_keeps_the_id_that_its_vectors_are_stored_under() {
    assert_eq!(embedder(&serve(&[]).0, "intfloat/e5-small-v2").await.id(), "f5dd8b3f2db4a38a");
}
