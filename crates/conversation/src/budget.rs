//! The limits of a conversation, and the record of its token use and cost.

use std::{ops::AddAssign, str::FromStr, time::Duration};

use patchsleuth_domain::ModelUsage;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Budget {
    pub turns: u32,
    /// Input and output tokens, summed over all turns. A turn that is expected to exceed the limit is not started.
    pub tokens: u64,
    /// Includes retries, tool calls, and waiting under the server's concurrency limit.
    pub time: Duration,
    /// The model's context window, in tokens.
    pub context: u64,
}

impl Default for Budget {
    fn default() -> Self {
        Self { turns: 15, tokens: 500_000, time: Duration::from_secs(600), context: 32_768 }
    }
}

impl Budget {
    /// The tokens of the context window that are reserved for the reply, including the model's hidden reasoning.
    pub(crate) fn reply_tokens(&self) -> u64 {
        (self.context / 8).clamp(256, 8192)
    }

    /// The tokens of the context window that a request may use.
    pub(crate) fn request_tokens(&self) -> u64 {
        self.context.saturating_sub(self.reply_tokens())
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    pub input_tokens: u64,
    /// The part of the input that the server had cached.
    pub cached_tokens: u64,
    pub output_tokens: u64,
    /// `None` unless prices were given or the server reports a cost.
    pub cost: Option<f64>,
    /// Whether some counts were estimated from the length of the text, because the server did not report them.
    pub estimated: bool,
}

impl Usage {
    pub fn tokens(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }

    /// Converts to the form in which results report usage.
    pub fn over(self, turns: u32) -> ModelUsage {
        let Self { input_tokens, cached_tokens, output_tokens, cost, estimated } = self;
        ModelUsage { turns, input_tokens, cached_tokens, output_tokens, estimated, cost }
    }
}

impl From<ModelUsage> for Usage {
    fn from(ModelUsage { input_tokens, cached_tokens, output_tokens, estimated, cost, .. }: ModelUsage) -> Self {
        Self { input_tokens, cached_tokens, output_tokens, cost, estimated }
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, more: Self) {
        self.input_tokens = self.input_tokens.saturating_add(more.input_tokens);
        self.cached_tokens = self.cached_tokens.saturating_add(more.cached_tokens);
        self.output_tokens = self.output_tokens.saturating_add(more.output_tokens);
        self.cost = self.cost.into_iter().chain(more.cost).reduce(|a, b| a + b);
        self.estimated = self.estimated || more.estimated;
    }
}

/// The price of a million tokens, in any currency.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Prices {
    pub input: f64,
    pub cached: f64,
    pub output: f64,
}

impl FromStr for Prices {
    type Err = &'static str;

    /// `INPUT,OUTPUT[,CACHED]`. Cached input costs as much as other input unless it has a price.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let price = |part: &str| part.trim().parse().ok().filter(|price: &f64| price.is_finite() && *price >= 0.0);
        match text.split(',').map(price).collect::<Option<Vec<_>>>().as_deref() {
            Some(&[input, output]) => Ok(Self { input, cached: input, output }),
            Some(&[input, output, cached]) => Ok(Self { input, cached, output }),
            _ => Err("give two or three prices, as in 2.5,10,1.25"),
        }
    }
}

impl Prices {
    pub(crate) fn cost(&self, usage: &Usage) -> f64 {
        let fresh = usage.input_tokens.saturating_sub(usage.cached_tokens);
        (fresh as f64 * self.input
            + usage.cached_tokens as f64 * self.cached
            + usage.output_tokens as f64 * self.output)
            / 1e6
    }
}

/// Used to estimate token counts. It is lower than for prose, because code and hashes split into short tokens.
pub const BYTES_PER_TOKEN: u64 = 3;
