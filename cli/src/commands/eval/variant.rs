//! Parses a `--variant` of `eval run`.

use clap::{Args, Command, FromArgMatches, parser::ValueSource};

use crate::{failure::Failure, options::search::FindOptions};

/// The shared options, overridden by those that `words` gives.
pub fn options(shared: &FindOptions, words: &str) -> Result<FindOptions, Failure> {
    let refuse = |error| match Failure::of_arguments(error) {
        Failure::BadInput(cause) => Failure::BadInput(format!("in the variant {words:?}: {cause}")),
        other => other,
    };
    let parser = FindOptions::augment_args_for_update(Command::new("variant").no_binary_name(true));
    let mut matches = parser.try_get_matches_from(words.split_whitespace()).map_err(refuse)?;
    // clap would let a default of the variant override a shared option.
    let unspoken = matches.ids().filter(|id| matches.value_source(id.as_str()) != Some(ValueSource::CommandLine));
    for id in unspoken.cloned().collect::<Vec<_>>() {
        matches.try_clear_id(id.as_str()).map_err(|error| Failure::Fault(error.to_string()))?;
    }
    let mut options = shared.clone();
    options.update_from_arg_matches(&matches).map_err(refuse)?;
    Ok(options)
}

#[cfg(test)]
mod tests {
    use patchsleuth_domain::Profile;

    use super::*;

    #[test]
    fn a_variant_overrides_only_what_it_names() {
        let given = FindOptions::augment_args(Command::new("find")).get_matches_from(["find", "--top", "7"]);
        let varied = options(&FindOptions::from_arg_matches(&given).unwrap(), " --profile  paper").unwrap();
        assert_eq!((varied.top, varied.profile), (7, Profile::Paper));
    }
}
