//! The configuration file. Its key `x-y` stands for the variable `PATCHSLEUTH_X_Y`, so every option that has a
//! variable has a key, is checked by the same parser, and yields to the environment and to flags.

use std::{
    collections::HashMap,
    ffi::OsString,
    io::Read,
    path::{Path, PathBuf},
};

use clap::{Arg, ArgAction, Command};
use patchsleuth_formats::{decode_settings, parse_toml};
use toml::{Table, Value};

use crate::failure::Failure;

const MAX_FILE_BYTES: usize = 1 << 20;

/// Looks ahead of the real parser, which needs the file's values first.
pub fn named_file() -> Option<PathBuf> {
    let mut arguments = std::env::args_os().skip(1).take_while(|argument| argument != "--");
    while let Some(argument) = arguments.next() {
        match argument.to_str().and_then(|argument| argument.strip_prefix("--config")) {
            Some("") => return arguments.next().map(PathBuf::from),
            Some(rest) if rest.starts_with('=') => return Some(rest[1..].into()),
            _ => {}
        }
    }
    std::env::var_os("PATCHSLEUTH_CONFIG").filter(|file| !file.is_empty()).map(PathBuf::from)
}

/// What the file sets, by the name of the variable.
#[derive(Default)]
pub struct Configured {
    pub variables: Vec<(String, String)>,
    /// A variable holds one value, so these become the defaults of their options instead.
    lists: HashMap<OsString, Vec<String>>,
}

impl Configured {
    pub fn read(file: &Path, command: &Command) -> Result<Self, Failure> {
        let refuse = |cause: String| Failure::BadInput(format!("{}: {cause}", file.display()));
        let table: Table = parse_toml(&read_text(file)?).map_err(|invalid| refuse(invalid.0))?;
        let mut configured = Self::default();
        for (key, value) in table {
            let name = format!("PATCHSLEUTH_{}", key.to_ascii_uppercase().replace('-', "_"));
            let option = option_of(&name, command).filter(|_| key != "config");
            let option = option.ok_or_else(|| refuse(format!("{key:?} is not a setting")))?;
            let items = if let Value::Array(items) = value { items } else { vec![value] };
            let items: Option<Vec<String>> = items.into_iter().map(spelled).collect();
            match items.ok_or_else(|| refuse(format!("{key:?} needs a string, a number, a boolean or a list")))? {
                mut items if items.len() < 2 => configured.variables.extend(items.pop().map(|only| (name, only))),
                items if matches!(option.get_action(), ArgAction::Append) => {
                    configured.lists.insert(name.into(), items);
                }
                _ => return Err(refuse(format!("{key:?} takes one value, not a list"))),
            }
        }
        Ok(configured)
    }

    pub fn with_lists(&self, command: Command) -> Command {
        let filled = |option: Arg| match option.get_env().and_then(|name| self.lists.get(name)) {
            // clap borrows its defaults for the life of the process.
            Some(items) => {
                option.default_values(items.iter().map(|item| &*item.clone().leak())).hide_default_value(true)
            }
            None => option,
        };
        command.mut_args(filled).mut_subcommands(|inner| self.with_lists(inner))
    }
}

fn spelled(value: Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text).filter(|text| !text.contains('\0')),
        Value::Array(_) | Value::Table(_) => None,
        scalar => Some(scalar.to_string()),
    }
}

fn option_of<'a>(variable: &str, command: &'a Command) -> Option<&'a Arg> {
    let own = command.get_arguments().find(|option| option.get_env().is_some_and(|name| name == variable));
    own.or_else(|| command.get_subcommands().find_map(|inner| option_of(variable, inner)))
}

/// A small file of settings, keys or certificates, however an editor saved it.
pub fn read_text(file: &Path) -> Result<String, Failure> {
    let refuse = |cause: &dyn std::fmt::Display| Failure::BadInput(format!("cannot read {}: {cause}", file.display()));
    let mut bytes = Vec::new();
    let read = std::fs::File::open(file).and_then(|file| file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes));
    read.map_err(|error| refuse(&error))?;
    Ok(decode_settings(&bytes, MAX_FILE_BYTES).map_err(|invalid| refuse(&invalid))?.into_owned())
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn each_item_of_a_list_stays_one_value() {
        let (file, command) = (tempfile::NamedTempFile::new().unwrap(), crate::Cli::command);
        let values = |flags: &[&str]| {
            let command = Configured::read(file.path(), &command()).unwrap().with_lists(command());
            let matches = command.get_matches_from([&["patchsleuth", "serve"], flags].concat());
            Vec::from_iter(matches.get_raw("sandbox_env").unwrap().map(|value| value.to_owned()))
        };
        std::fs::write(&file, "sandbox-env = ['A=1,2', 'B=3']").unwrap();
        assert_eq!(values(&[]), ["A=1,2", "B=3"]);
        assert_eq!(values(&["--sandbox-env", "C=4"]), ["C=4"]);
        std::fs::write(&file, "listen = ['a:1', 'b:2']").unwrap();
        assert!(Configured::read(file.path(), &command()).is_err());
    }
}
