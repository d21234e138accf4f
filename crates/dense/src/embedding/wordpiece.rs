//! BERT's WordPiece tokenizer, loaded from a `tokenizer.json`. Special tokens in the input are treated as plain text.

use std::{collections::HashMap, error::Error};

use regex::Regex;
use serde::Deserialize;
use serde_json::Value;
use unicode_normalization::UnicodeNormalization;

/// ASCII symbols, Unicode punctuation and Chinese characters, each of which is a word by itself.
const ALONE: &str = r"[:punct:]\p{P}\u{3400}-\u{4dbf}\u{4e00}-\u{9fff}\u{f900}-\u{faff}\u{20000}-\u{2fa1f}";

#[derive(Deserialize)]
struct Vocabulary {
    vocab: HashMap<String, i32>,
    unk_token: String,
    continuing_subword_prefix: String,
    max_input_chars_per_word: usize,
}

pub struct WordPiece {
    vocabulary: Vocabulary,
    unknown: i32,
    start: i32,
    end: i32,
    lowercase: bool,
    strip_accents: bool,
    dropped: Regex,
    word: Regex,
}

impl WordPiece {
    pub fn from_json(json: &[u8]) -> Result<Self, Box<dyn Error + Send + Sync>> {
        let mut file: Value = serde_json::from_slice(json)?;
        if file["model"]["type"] != "WordPiece" || file["normalizer"]["type"] != "BertNormalizer" {
            return Err("only models with BERT's WordPiece tokenizer run locally; put this one behind a server".into());
        }
        let vocabulary: Vocabulary = serde_json::from_value(file["model"].take())?;
        let id =
            |name: &str| vocabulary.vocab.get(name).copied().ok_or_else(|| format!("the vocabulary has no {name}"));
        // MPNet uses `<s>` and `</s>`, and BERT uses `[CLS]` and `[SEP]`.
        let (start, end) = if id("<s>").is_ok() { ("<s>", "</s>") } else { ("[CLS]", "[SEP]") };
        let lowercase = file["normalizer"]["lowercase"] == true;
        let strip_accents = file["normalizer"]["strip_accents"].as_bool().unwrap_or(lowercase);
        let accents = if strip_accents { r"\p{Mn}" } else { "" };
        Ok(Self {
            unknown: id(&vocabulary.unk_token)?,
            start: id(start)?,
            end: id(end)?,
            lowercase,
            strip_accents,
            dropped: Regex::new(&format!(r"[\p{{Cc}}\p{{Cf}}\p{{Co}}\u{{fffd}}{accents}--\t\n\r]"))?,
            word: Regex::new(&format!(r"[{ALONE}]|[^\s{ALONE}]+"))?,
            vocabulary,
        })
    }

    /// Returns at most `limit` token ids, including the start and end tokens.
    pub fn encode(&self, text: &str, limit: usize) -> Vec<i32> {
        let text: String = if self.strip_accents { text.nfd().collect() } else { text.into() };
        let mut text = self.dropped.replace_all(&text, "").into_owned();
        if self.lowercase {
            text = text.chars().flat_map(char::to_lowercase).collect();
        }
        let pieces =
            self.word.find_iter(&text).flat_map(|word| self.pieces(word.as_str()).unwrap_or(vec![self.unknown]));
        [self.start].into_iter().chain(pieces.take(limit.saturating_sub(2))).chain([self.end]).collect()
    }

    /// Splits a word greedily into the longest known pieces. `None` if some part of it is not in the vocabulary.
    fn pieces(&self, mut word: &str) -> Option<Vec<i32>> {
        let Vocabulary { vocab, continuing_subword_prefix, max_input_chars_per_word, .. } = &self.vocabulary;
        if word.chars().count() > *max_input_chars_per_word {
            return None;
        }
        let mut ids = Vec::new();
        while !word.is_empty() {
            let prefix = if ids.is_empty() { "" } else { continuing_subword_prefix };
            let mut ends = (1..=word.len()).rev().filter(|end| word.is_char_boundary(*end));
            let (end, id) = ends.find_map(|end| Some((end, vocab.get(&format!("{prefix}{}", &word[..end]))?)))?;
            ids.push(*id);
            word = &word[end..];
        }
        Some(ids)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const PIECES: [&str; 11] = ["[UNK]", "[CLS]", "[SEP]", "over", "##flow", "##f", "cafe", "_", "[", "]", "中"];

    fn tokenizer() -> WordPiece {
        let vocab: HashMap<_, _> = PIECES.into_iter().zip(0..).collect();
        let model = json!({"type": "WordPiece", "vocab": vocab, "unk_token": "[UNK]",
                           "continuing_subword_prefix": "##", "max_input_chars_per_word": 12});
        let file = json!({"model": model, "normalizer": {"type": "BertNormalizer", "lowercase": true}});
        WordPiece::from_json(file.to_string().as_bytes()).unwrap()
    }

    #[test]
    fn words_split_as_bert_splits_them() {
        for (text, expected) in [
            ("Overflow_CAFÉ", "over ##flow _ cafe"),
            ("ov\0er\tover中中", "over over 中 中"),
            ("overx overflowflowflow", "[UNK] [UNK]"),
            ("[SEP]", "[ [UNK] ]"),
        ] {
            let pieces: Vec<_> = tokenizer().encode(text, 99).into_iter().map(|id| PIECES[id as usize]).collect();
            assert_eq!(pieces.join(" "), format!("[CLS] {expected} [SEP]"));
        }
    }

    #[test]
    fn any_text_is_framed_and_cut_to_the_limit() {
        let (tokenizer, mut random) = (tokenizer(), fastrand::Rng::with_seed(4));
        for _ in 0..300 {
            let text: String = (0..random.usize(..30)).map(|_| random.char(..'\u{5000}')).collect();
            let (whole, cut) = (tokenizer.encode(&text, 999), tokenizer.encode(&text, 5));
            assert_eq!(cut, [&whole[..(whole.len() - 1).min(4)], &[2]].concat());
        }
    }
}
