//! The prefixes that an embedding model expects on queries and documents.

use crate::embedding::EmbedderSettings;

const INSTRUCTION: &str =
    "Instruct: Given the description of a software vulnerability, find the git commit that fixes it\nQuery: ";

#[derive(Debug, PartialEq)]
pub struct Prompts {
    pub advisory: String,
    pub commit: String,
}

impl Prompts {
    pub fn of(settings: &EmbedderSettings) -> Self {
        let (advisory, commit) = trained_with(&settings.model);
        Self {
            advisory: settings.query_prefix.clone().unwrap_or_else(|| advisory.into()),
            commit: settings.commit_prefix.clone().unwrap_or_else(|| commit.into()),
        }
    }
}

/// Returns the query and document prefixes that the model's family was trained with. Unknown models get none, since a
/// prefix that they were not trained with only adds noise.
fn trained_with(model: &str) -> (&'static str, &'static str) {
    let name = model.trim_end_matches('/').rsplit('/').next().unwrap_or_default().to_lowercase();
    let has = |word: &str| name.split(['-', '_', ':', '.']).any(|part| part == word);
    if has("qwen3") || has("instruct") {
        (INSTRUCTION, "")
    } else if has("e5") {
        ("query: ", "passage: ")
    } else if has("nomic") {
        ("search_query: ", "search_document: ")
    } else {
        ("", "")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_family_gets_its_own_words() {
        for (model, advisory) in [
            ("Qwen/Qwen3-Embedding-8B", INSTRUCTION),
            ("qwen3-embedding:0.6b", INSTRUCTION),
            ("intfloat/multilingual-e5-large-instruct", INSTRUCTION),
            ("/models/e5-small-v2/", "query: "),
            ("Xenova/all-MiniLM-L6-v2", ""),
        ] {
            assert_eq!(trained_with(model).0, advisory, "{model}");
        }
    }
}
