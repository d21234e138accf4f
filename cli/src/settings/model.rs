//! Which language model to use, if any. Nothing is sent anywhere until the user has named one.

use std::num::NonZeroUsize;

use clap::Args;
use patchsleuth_conversation::{ApiKey, ExtraFields, InvalidSetting, Prices, ServerSettings};

use crate::failure::Failure;

const OPENAI_URL: &str = "https://api.openai.com/v1";

#[derive(Args, Clone)]
#[command(next_help_heading = "Language model options")]
pub struct ModelArgs {
    /// The name of the language model at its server [or: OPENAI_MODEL]
    #[arg(long, env = "PATCHSLEUTH_MODEL", value_name = "NAME")]
    model: Option<String>,
    /// The model's OpenAI-compatible server. Set its key in PATCHSLEUTH_MODEL_KEY or OPENAI_API_KEY [or:
    /// OPENAI_BASE_URL]
    #[arg(long, env = "PATCHSLEUTH_MODEL_URL", hide_env_values = true, value_name = "URL")]
    model_url: Option<String>,
    /// The size of the model's context window
    #[arg(long, env = "PATCHSLEUTH_MODEL_CONTEXT", value_name = "TOKENS", default_value_t = 32_768,
          value_parser = clap::value_parser!(u64).range(1024..=100_000_000))]
    pub model_context: u64,
    /// The maximum number of concurrent requests to the model's server
    #[arg(long, env = "PATCHSLEUTH_MODEL_CONCURRENCY", value_name = "N", default_value = "4")]
    model_concurrency: NonZeroUsize,
    /// The price of a million tokens, so that results can show a cost
    #[arg(long, env = "PATCHSLEUTH_MODEL_PRICES", value_name = "INPUT,OUTPUT[,CACHED]")]
    model_prices: Option<Prices>,
    /// Extra fields for each request, such as '{"reasoning_effort": "low"}'. A null removes a field
    #[arg(long, env = "PATCHSLEUTH_MODEL_EXTRA", hide_env_values = true, value_name = "JSON")]
    model_extra: Option<ExtraFields>,
}

impl ModelArgs {
    pub fn is_named(&self) -> bool {
        self.model.as_ref().is_some_and(|model| !model.is_empty())
    }

    pub fn server(&self) -> Result<Option<ServerSettings>, Failure> {
        self.server_in(|name| std::env::var(name).ok())
    }

    fn server_in(&self, environment: impl Fn(&str) -> Option<String>) -> Result<Option<ServerSettings>, Failure> {
        let first = |flag: &Option<String>, variables: &[&str]| {
            let values = flag.clone().into_iter().chain(variables.iter().filter_map(|name| environment(name)));
            values.map(|value| value.trim().to_owned()).find(|value| !value.is_empty())
        };
        let key = first(&None, &["PATCHSLEUTH_MODEL_KEY", "OPENAI_API_KEY"]);
        // Only OpenAI's own variable implies OpenAI's server: a key meant for another must not go there.
        let openai = key.is_some() && first(&None, &["PATCHSLEUTH_MODEL_KEY"]).is_none();
        let url = first(&self.model_url, &["OPENAI_BASE_URL", "OPENAI_API_BASE"]);
        let (model, url) = match (first(&self.model, &["OPENAI_MODEL"]), url.or(openai.then(|| OPENAI_URL.into()))) {
            (Some(model), Some(url)) => (model, url),
            (None, _) if first(&self.model_url, &[]).is_some() => {
                return Err(Failure::BadInput("--model-url needs the model's name too: give --model NAME".into()));
            }
            (Some(_), None) if self.is_named() => {
                return Err(Failure::BadInput(
                    "--model needs a server: give --model-url URL, or OPENAI_API_KEY".into(),
                ));
            }
            _ => return Ok(None),
        };
        let refuse = |invalid: InvalidSetting| Failure::BadInput(invalid.to_string());
        let mut server = ServerSettings::new(&model, &url).map_err(refuse)?;
        server.key = key.as_deref().map(ApiKey::new).transpose().map_err(refuse)?;
        (server.concurrency, server.prices) = (self.model_concurrency, self.model_prices);
        server.extra = self.model_extra.clone().unwrap_or_default();
        Ok(Some(server))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_server_is_used_only_once_a_model_is_named() {
        let (key, own_key) = (("OPENAI_API_KEY", "k"), ("PATCHSLEUTH_MODEL_KEY", "k"));
        let (url, name) = (("OPENAI_BASE_URL", "http://localhost:1"), ("OPENAI_MODEL", "m"));
        // The last column says whether the server is on this machine.
        for (model, variables, expected) in [
            (None, &[key, url][..], Ok(None)),
            (None, &[name], Ok(None)),
            (None, &[name, key, url], Ok(Some(true))),
            (Some("m"), &[key], Ok(Some(false))),
            (Some("m"), &[own_key], Err(())),
            (Some("m"), &[], Err(())),
        ] {
            let settings = ModelArgs {
                model: model.map(Into::into),
                model_url: None,
                model_context: 1024,
                model_concurrency: NonZeroUsize::MIN,
                model_prices: None,
                model_extra: None,
            };
            let server = settings.server_in(|name| Some(variables.iter().find(|set| set.0 == name)?.1.into()));
            assert_eq!(server.map(|server| server.map(|server| server.is_on_this_machine())).map_err(drop), expected);
        }
    }
}
