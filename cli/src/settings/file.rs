//! The settings file. Its key `x-y` sets the same option as the variable `PATCHSLEUTH_X_Y`.
//!
//! The environment is layered over the file, and the result becomes the options' defaults. So flags override both, and
//! every value goes through its option's own parser.

use std::{
    collections::BTreeMap,
    ffi::OsString,
    path::{Path, PathBuf},
};

use clap::{Arg, ArgAction, ArgMatches, Command, parser::ValueSource};
use figment::{Figment, providers::Serialized};
use patchsleuth_assembly::read_settings_file;
use patchsleuth_formats::parse_toml;
use toml::{Table, Value};

use crate::failure::Failure;

/// The values of each option, by the name of its variable.
type Layer = BTreeMap<String, Vec<OsString>>;

/// Returns the file that `--config` or its variable names. An empty variable names none.
pub fn named_in(matches: &ArgMatches) -> Option<PathBuf> {
    let is_flag = matches.value_source("config") == Some(ValueSource::CommandLine);
    matches.get_one::<OsString>("config").filter(|file| is_flag || !file.is_empty()).map(PathBuf::from)
}

/// Returns the parser with the values of the file and the environment as its defaults.
pub fn apply(file: &Path, parser: Command) -> Result<Command, Failure> {
    let options = options_by_variable(&parser);
    let environment = options.keys().filter_map(|name| Some((name.clone(), vec![std::env::var_os(name)?])));
    let merged: Layer = Figment::from(Serialized::defaults(read(file, &options)?))
        .merge(Serialized::defaults(Layer::from_iter(environment)))
        .extract()
        .map_err(|error| Failure::Fault(format!("cannot merge the settings: {error}")))?;
    // clap borrows its defaults for the life of the process.
    Ok(with_defaults(parser, Box::leak(Box::new(merged))))
}

fn read(file: &Path, options: &BTreeMap<String, &Arg>) -> Result<Layer, Failure> {
    let refuse = |cause: String| Failure::BadInput(format!("{}: {cause}", file.display()));
    let table: Table = parse_toml(&read_settings_file(file)?).map_err(|invalid| refuse(invalid.0))?;
    let mut layer = Layer::new();
    for (key, value) in table {
        let name = format!("PATCHSLEUTH_{}", key.to_ascii_uppercase().replace('-', "_"));
        let option = options.get(&name).filter(|_| key != "config");
        let option = option.ok_or_else(|| refuse(format!("{key:?} is not a setting")))?;
        let items = if let Value::Array(items) = value { items } else { vec![value] };
        let items: Option<Vec<OsString>> = items.into_iter().map(as_argument).collect();
        let items = items.ok_or_else(|| refuse(format!("{key:?} needs a string, a number, a boolean or a list")))?;
        if items.len() > 1 && !matches!(option.get_action(), ArgAction::Append) {
            return Err(refuse(format!("{key:?} takes one value, not a list")));
        }
        if !items.is_empty() {
            layer.insert(name, items);
        }
    }
    Ok(layer)
}

fn as_argument(value: Value) -> Option<OsString> {
    match value {
        Value::String(text) => (!text.contains('\0')).then(|| text.into()),
        Value::Array(_) | Value::Table(_) => None,
        scalar => Some(scalar.to_string().into()),
    }
}

fn options_by_variable(command: &Command) -> BTreeMap<String, &Arg> {
    let own = command.get_arguments().filter_map(|option| Some((option.get_env()?.to_str()?.to_owned(), option)));
    own.chain(command.get_subcommands().flat_map(options_by_variable)).collect()
}

fn with_defaults(command: Command, merged: &'static Layer) -> Command {
    let fill = |option: Arg| match option.get_env().and_then(|name| merged.get(name.to_str()?)) {
        Some(values) => option.env(None).default_values(values.iter().map(OsString::as_os_str)),
        None => option,
    };
    command.mut_args(fill).mut_subcommands(|inner| with_defaults(inner, merged))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_item_of_a_list_stays_one_value() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let values = |before: &[&str], after: &[&str]| {
            let parser = apply(file.path(), crate::Cli::parser()).unwrap();
            let matches = parser.get_matches_from([&["patchsleuth"], before, &["serve"], after].concat());
            Vec::from_iter(matches.get_raw("sandbox_env").unwrap().map(|value| value.to_owned()))
        };
        std::fs::write(&file, "sandbox-env = ['A=1,2', 'B=3']").unwrap();
        assert_eq!(values(&[], &[]), ["A=1,2", "B=3"]);
        assert_eq!(values(&[], &["--sandbox-env", "C=4"]), ["C=4"]);
        assert_eq!(values(&["--sandbox-env", "C=4"], &[]), ["C=4"]);
        std::fs::write(&file, "listen = ['a:1', 'b:2']").unwrap();
        assert!(apply(file.path(), crate::Cli::parser()).is_err());
    }
}
