//! Reads and writes files of cases and of outcomes: JSON Lines, or one JSON array.

use std::collections::HashSet;

use patchsleuth_domain::shorten;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{CaseOutcome, LabelledCase, RepairCase};

/// The largest file of cases or outcomes, in bytes.
pub const MAX_FILE: usize = 256 << 20;

const FORMAT_VERSION: u32 = 1;

/// A record with its format version, which hand-written files may omit.
#[derive(Serialize, Deserialize)]
#[serde(expecting = "a JSON object")]
struct Versioned<T> {
    #[serde(default)]
    format_version: u32,
    #[serde(flatten)]
    record: T,
}

/// Serialises a record as one JSON line, including the line break.
pub fn line_of(record: &impl Serialize) -> String {
    let line = serde_json::to_string(&Versioned { format_version: FORMAT_VERSION, record });
    line.expect("records are structs with text keys") + "\n"
}

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("it is over the limit of {} MiB", MAX_FILE >> 20)]
    TooLarge,
    #[error("{}", shorten(&.0.to_string(), 300))]
    Json(#[from] serde_json::Error),
    #[error("it is in format {0}, which needs a newer patchsleuth")]
    Newer(u32),
    #[error("it holds no cases")]
    Empty,
    #[error("case {0:?} lists no fixes")]
    Unlabelled(String),
    #[error("case {0:?} is listed twice for one repository")]
    Repeated(String),
}

pub fn read_cases(bytes: &[u8]) -> Result<Vec<LabelledCase>, ReadError> {
    let cases = records(bytes, |case: &LabelledCase| (&case.id, &case.repo))?;
    match cases.iter().find(|case| case.fixes.is_empty()) {
        Some(case) => Err(ReadError::Unlabelled(case.id.clone())),
        None => Ok(cases),
    }
}

pub fn read_outcomes(bytes: &[u8]) -> Result<Vec<CaseOutcome>, ReadError> {
    records(bytes, |outcome: &CaseOutcome| (&outcome.id, &outcome.repo))
}

pub fn read_repair_cases(bytes: &[u8]) -> Result<Vec<RepairCase>, ReadError> {
    records(bytes, |case: &RepairCase| (&case.id, &case.repo))
}

fn records<T: DeserializeOwned>(bytes: &[u8], key: fn(&T) -> (&str, &str)) -> Result<Vec<T>, ReadError> {
    if bytes.len() > MAX_FILE {
        return Err(ReadError::TooLarge);
    }
    let text = patchsleuth_domain::decode_text(bytes);
    let lines: Vec<Versioned<T>> = match text.trim_start().starts_with('[') {
        true => serde_json::from_str(&text)?,
        false => serde_json::Deserializer::from_str(&text).into_iter().collect::<Result<_, _>>()?,
    };
    if let Some(line) = lines.iter().find(|line| line.format_version > FORMAT_VERSION) {
        return Err(ReadError::Newer(line.format_version));
    }
    let records: Vec<T> = lines.into_iter().map(|line| line.record).collect();
    let mut seen = HashSet::new();
    if let Some((id, _)) = records.iter().map(key).find(|key| !seen.insert(*key)) {
        return Err(ReadError::Repeated(id.to_owned()));
    }
    if records.is_empty() { Err(ReadError::Empty) } else { Ok(records) }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LINE: &str = r#"{"id":"X-1","repo":"a/é","package":null,"published":"","fixed":["1.2"],"fixes":["ABCDEF0"]}"#;

    #[test]
    fn a_file_reads_the_same_however_it_was_saved() {
        let clean = read_cases(LINE.as_bytes()).unwrap();
        assert_eq!(clean[0].fixes[0].as_str(), "abcdef0");
        let utf16 = format!("\u{feff}{LINE}\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let written = serde_json::to_vec_pretty(&clean).unwrap();
        for bytes in [format!("\u{feff}\r\n{LINE}\r\n\r\n").into_bytes(), utf16, written, line_of(&clean[0]).into()] {
            assert_eq!(read_cases(&bytes).unwrap(), clean);
        }
    }

    #[test]
    fn files_of_the_first_format_are_read_whole() {
        let cases = include_str!("../tests/samples/cases-v1.jsonl");
        assert_eq!(read_cases(cases.as_bytes()).unwrap().iter().map(line_of).collect::<String>(), cases);
        let run = include_str!("../tests/samples/run-v1.jsonl");
        assert_eq!(read_outcomes(run.as_bytes()).unwrap().iter().map(line_of).collect::<String>(), run);
        let [repair] = &read_repair_cases(include_bytes!("../tests/samples/repairs-v1.jsonl")).unwrap()[..] else {
            panic!()
        };
        assert_eq!((&*repair.hidden_files["check.sh"], repair.test.as_deref()), ("false", Some("make check")));
        assert_eq!(repair.fixes, ["4f68e96"]);
    }

    #[test]
    fn errors_name_their_cause() {
        for (text, cause) in [
            (format!("{LINE}\n{}", LINE.replace("ABCDEF0", "main")), "\"main\" is not a commit hash"),
            (format!("{LINE}\n{{\"id\":\"X-2\"}}"), "missing field `repo` at line 2"),
            (format!("{LINE}\n{LINE}"), "listed twice"),
            (LINE.replace("\"ABCDEF0\"", ""), "lists no fixes"),
            (LINE.replace('{', r#"{"format_version":2,"#), "needs a newer"),
            (" ".into(), "no cases"),
        ] {
            let error = read_cases(text.as_bytes()).unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }

    #[test]
    fn whatever_a_damaged_file_yields_reads_back() {
        let mut random = fastrand::Rng::with_seed(5);
        let mut accepted = 0;
        for _ in 0..3000 {
            let mut bytes = LINE.as_bytes().to_vec();
            bytes[random.usize(..LINE.len())] = random.u8(..);
            if let Ok(cases) = read_cases(&bytes) {
                assert!(cases[0].advisory().validate().is_ok());
                assert_eq!(read_cases(&serde_json::to_vec(&cases).unwrap()).unwrap(), cases);
                accepted += 1;
            }
        }
        assert!(accepted > 100);
    }
}
