//! The configuration file. Its key `x-y` stands for the variable `PATCHSLEUTH_X_Y`, so every option that has a
//! variable has a key, is checked by the same parser, and yields to the environment and to flags.

use std::{
    ffi::OsString,
    io::Read,
    path::{Path, PathBuf},
};

use clap::Command;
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

/// The variables that the file sets.
pub fn variables(file: &Path, command: &Command) -> Result<Vec<(String, String)>, Failure> {
    let refuse = |cause: String| Failure::BadInput(format!("{}: {cause}", file.display()));
    let table: Table = parse_toml(&read_text(file)?).map_err(|invalid| refuse(invalid.0))?;
    let known = known_variables(command);
    let variable = |(key, value): (String, Value)| {
        let name = format!("PATCHSLEUTH_{}", key.to_ascii_uppercase().replace('-', "_"));
        if key == "config" || !known.contains(&OsString::from(&name)) {
            return Err(refuse(format!("{key:?} is not a setting")));
        }
        let value = spelled(value).filter(|value| !value.contains('\0'));
        Ok((name, value.ok_or_else(|| refuse(format!("{key:?} needs a string, a number, a boolean or a list")))?))
    };
    table.into_iter().filter(|(_, value)| value.as_array().is_none_or(|list| !list.is_empty())).map(variable).collect()
}

fn spelled(value: Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text),
        Value::Array(items) => Some(items.into_iter().map(spelled).collect::<Option<Vec<_>>>()?.join(",")),
        Value::Table(_) => None,
        scalar => Some(scalar.to_string()),
    }
}

fn known_variables(command: &Command) -> Vec<OsString> {
    let own = command.get_arguments().filter_map(|argument| Some(argument.get_env()?.to_owned()));
    own.chain(command.get_subcommands().flat_map(known_variables)).collect()
}

/// A small file of settings, keys or certificates, however an editor saved it.
pub fn read_text(file: &Path) -> Result<String, Failure> {
    let refuse = |cause: &dyn std::fmt::Display| Failure::BadInput(format!("cannot read {}: {cause}", file.display()));
    let mut bytes = Vec::new();
    let read = std::fs::File::open(file).and_then(|file| file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes));
    read.map_err(|error| refuse(&error))?;
    Ok(decode_settings(&bytes, MAX_FILE_BYTES).map_err(|invalid| refuse(&invalid))?.into_owned())
}
