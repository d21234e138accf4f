//! The file of fixes that the user confirmed. Each line is a labelled case, in the format that `eval` reads.

use std::{
    fs::{self, File},
    io::{ErrorKind, Read, Write},
    path::PathBuf,
};

use patchsleuth_domain::{Advisory, CommitId, RepoSource};
use patchsleuth_evaluation::{LabelledCase, MAX_FILE, ReadError, line_of, read_cases};
use patchsleuth_wire::pb;
use serde_json::Value;

use crate::{failure::Failure, settings::Settings};

pub struct Confirmed {
    cases: Vec<LabelledCase>,
    /// Each case as the file has it, with any fields that the user added.
    records: Vec<Value>,
}

impl Confirmed {
    /// A file that the user named must exist.
    pub fn read(settings: &Settings) -> Result<Self, Failure> {
        Self::load(Self::path(settings)?, settings.confirmed.is_some())
    }

    fn path(settings: &Settings) -> Result<PathBuf, Failure> {
        settings.confirmed.clone().map_or_else(|| Ok(settings.home()?.join("confirmed.jsonl")), Ok)
    }

    fn load(path: PathBuf, must_exist: bool) -> Result<Self, Failure> {
        let refuse = |cause: &dyn std::fmt::Display| {
            Failure::BadInput(format!("cannot read the confirmed fixes in {}: {cause}", path.display()))
        };
        let mut bytes = Vec::new();
        match File::open(&path).and_then(|file| file.take(MAX_FILE as u64 + 1).read_to_end(&mut bytes)) {
            Err(error) if must_exist || error.kind() != ErrorKind::NotFound => return Err(refuse(&error)),
            _ => {}
        }
        let cases = match read_cases(&bytes) {
            Err(ReadError::Empty) => return Ok(Self { cases: Vec::new(), records: Vec::new() }),
            cases => cases.map_err(|error| refuse(&error))?,
        };
        let text = patchsleuth_formats::decode(&bytes, MAX_FILE).map_err(|error| refuse(&error))?;
        let values = serde_json::Deserializer::from_str(&text).into_iter::<Value>();
        let values: Vec<Value> = values.collect::<Result<_, _>>().map_err(|error| refuse(&error))?;
        let records: Vec<Value> = values
            .into_iter()
            .flat_map(|value| if let Value::Array(records) = value { records } else { vec![value] })
            .collect();
        if let Some(label) =
            cases.iter().flat_map(|case| &case.fixes).find(|fix| fix.as_str().parse::<CommitId>().is_err())
        {
            return Err(refuse(&format!("{} is not a full commit hash", label.as_str())));
        }
        Ok(Self { cases, records })
    }

    /// Returns the fixes confirmed for this repository, or else for any, since a hash is the same in every clone and
    /// fork.
    pub fn fixes(&self, advisory: &Advisory, repository: &[u8]) -> Vec<String> {
        let cases: Vec<&LabelledCase> = self.cases.iter().filter(|case| is_about(case, advisory)).collect();
        let name = (!cases.is_empty()).then(|| repository_name(repository));
        let here = |case: &LabelledCase| Some(&case.repo) == name.as_ref();
        let any_here = cases.iter().any(|case| here(case));
        let chosen = cases.into_iter().filter(|case| !any_here || here(case));
        chosen.flat_map(|case| &case.fixes).map(|label| label.as_str().to_owned()).collect()
    }

    /// Returns every confirmed commit under each id of its advisory. A scan does not know in advance which it will
    /// need.
    pub fn all(&self) -> Vec<pb::ConfirmedFix> {
        let mut all = Vec::new();
        for case in &self.cases {
            for id in [&case.id].into_iter().chain(&case.aliases) {
                all.extend(
                    case.fixes.iter().map(|fix| pb::ConfirmedFix { advisory: id.clone(), commit: fix.as_str().into() }),
                );
            }
        }
        all
    }

    /// Drops the decisions on the advisory (in one repository, if it is given), and keeps `new` instead. Returns the
    /// file's path and how many were dropped.
    pub fn replace(
        settings: &Settings,
        advisory: &Advisory,
        repository: Option<&str>,
        new: Option<&LabelledCase>,
    ) -> Result<(PathBuf, usize), Failure> {
        let given = Self::path(settings)?;
        let path = fs::canonicalize(&given).unwrap_or_else(|_| given.clone());
        let refuse = |error: std::io::Error| Failure::BadInput(format!("cannot write {}: {error}", given.display()));
        let path = std::path::absolute(path).map_err(refuse)?;
        let folder = path.parent().unwrap_or(&path);
        // The folder is locked instead of the file, because the file is replaced by a rename.
        let lock = fs::create_dir_all(folder).and_then(|()| File::open(folder)).map_err(refuse)?;
        lock.lock().map_err(refuse)?;

        let old = Self::load(path.clone(), false)?;
        let stays = |case: &LabelledCase| !is_about(case, advisory) || repository.is_some_and(|name| case.repo != name);
        let kept = old.cases.iter().zip(old.records).filter(|(case, _)| stays(case));
        let kept: Vec<String> = kept.map(|(_, record)| format!("{record}\n")).collect();
        let dropped = old.cases.len() - kept.len();
        let text: String = kept.into_iter().chain(new.map(line_of)).collect();
        let draft = path.with_added_extension("new");
        let write = || {
            let mut file = File::create(&draft)?;
            fs::metadata(&path).map_or(Ok(()), |old| file.set_permissions(old.permissions()))?;
            file.write_all(text.as_bytes())?;
            file.sync_all()?;
            fs::rename(&draft, &path)
        };
        write().map_err(refuse)?;
        Ok((given, dropped))
    }
}

fn is_about(case: &LabelledCase, advisory: &Advisory) -> bool {
    [&case.id].into_iter().chain(&case.aliases).any(|own| advisory.ids().any(|id| id.eq_ignore_ascii_case(own)))
}

/// Returns the URL without its credentials, or the absolute path.
pub fn repository_name(repository: &[u8]) -> String {
    match RepoSource::parse(repository) {
        Ok(RepoSource::Path(path)) => fs::canonicalize(&path).unwrap_or(path).display().to_string(),
        Ok(url) => url.to_string(),
        Err(_) => String::new(),
    }
}
