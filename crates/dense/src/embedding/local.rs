//! Runs a BERT-style ONNX encoder on this CPU.

use std::{
    error::Error,
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use rten::{Model, Value};
use xxhash_rust::xxh3::xxh3_64;

use crate::embedding::{EmbedError, wordpiece::WordPiece};

pub const TOKENIZER: &str = "tokenizer.json";
/// The sentence-transformers file that says how token vectors are pooled. Without it, they are averaged.
pub const POOLING: &str = "1_Pooling/config.json";
/// In order of preference: 8-bit weights run about twice as fast.
pub const WEIGHTS: [&str; 4] = ["onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx"];

type Fallible<T> = Result<T, Box<dyn Error + Send + Sync>>;

pub struct LocalModel {
    folder: PathBuf,
    encoder: Arc<Encoder>,
}

impl LocalModel {
    pub async fn load(folder: PathBuf, max_tokens: usize) -> Result<Self, EmbedError> {
        let source = folder.clone();
        let encoder = blocking(&folder, move || Encoder::load(&source, max_tokens)).await?;
        Ok(Self { folder, encoder: Arc::new(encoder) })
    }

    /// A hash of the model's files and settings. It leaves out the path, so stored vectors stay valid if the folder
    /// moves.
    pub fn fingerprint(&self) -> &str {
        &self.encoder.fingerprint
    }

    /// Embeds one text at a time. An 8-bit model quantises a batch as a whole, so batching would make each vector
    /// depend on the other texts.
    pub async fn embed(&self, texts: Vec<String>) -> Result<Vec<Vec<f32>>, EmbedError> {
        let mut vectors = Vec::new();
        for text in texts {
            let encoder = self.encoder.clone();
            vectors.push(blocking(&self.folder, move || encoder.embed(&text)).await?);
        }
        Ok(vectors)
    }
}

async fn blocking<T: Send + 'static>(
    folder: &Path,
    work: impl FnOnce() -> Fallible<T> + Send + 'static,
) -> Result<T, EmbedError> {
    let done = tokio::task::spawn_blocking(work).await.unwrap_or_else(|error| Err(error.into()));
    done.map_err(|error| EmbedError::Settings(format!("the embedder in {} is unusable: {error}", folder.display())))
}

struct Encoder {
    model: Model,
    tokenizer: WordPiece,
    max_tokens: usize,
    first_token_pools: bool,
    fingerprint: String,
}

impl Encoder {
    fn load(folder: &Path, max_tokens: usize) -> Fallible<Self> {
        let weights = WEIGHTS.iter().map(|file| folder.join(file)).find(|path| path.is_file());
        let weights = fs::read(weights.ok_or("it has no model.onnx or onnx/model.onnx")?)?;
        let vocabulary = fs::read(folder.join(TOKENIZER)).map_err(|error| format!("{TOKENIZER}: {error}"))?;
        let tokenizer = WordPiece::from_json(&vocabulary).map_err(|error| format!("{TOKENIZER}: {error}"))?;
        let first_token_pools = match fs::read(folder.join(POOLING)) {
            Ok(pooling) => serde_json::from_slice::<serde_json::Value>(&pooling)?["pooling_mode_cls_token"] == true,
            Err(_) => false,
        };
        let fingerprint =
            format!("{:x} {:x} {max_tokens} {first_token_pools}", xxh3_64(&weights), xxh3_64(&vocabulary));
        Ok(Self { model: Model::load(weights)?, tokenizer, max_tokens, first_token_pools, fingerprint })
    }

    fn embed(&self, text: &str) -> Fallible<Vec<f32>> {
        let ids = self.tokenizer.encode(text, self.max_tokens);
        let count = ids.len();
        let mut inputs = Vec::new();
        for (name, values) in
            [("input_ids", ids), ("attention_mask", vec![1; count]), ("token_type_ids", vec![0; count])]
        {
            if let Some(node) = self.model.find_node(name) {
                inputs.push((node, Value::from_shape([1, count], values)?.into()));
            }
        }
        let output = *self.model.output_ids().first().ok_or("it has no output")?;
        let [states] = self.model.run_n(inputs, [output], None)?;
        let ([_, _, width], states) = states.into_shape_vec::<f32, 3>()?;
        // Only a vector's direction is used, so the sum serves as the mean.
        let pooled = if self.first_token_pools { 1 } else { count };
        Ok((0..width).map(|column| states.iter().skip(column).step_by(width).take(pooled).sum()).collect())
    }
}
