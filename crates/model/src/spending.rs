//! Tokens, their price, and the caps on both.

use std::collections::BTreeMap;
use std::ops::AddAssign;
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolyard_types::{ErrorKind, Result};

static LIST_PRICES: LazyLock<BTreeMap<String, Price>> =
    LazyLock::new(|| toml::from_str(include_str!("prices.toml")).expect("the file is fixed, and tested"));

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Usage {
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub total_tokens: u64,
    /// In US dollars, of those tokens whose price is known.
    pub cost: Option<f64>,
}

/// For a million tokens.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    pub input: f64,
    pub cached: Option<f64>,
    pub output: f64,
}

#[derive(Clone, Copy, Default)]
pub struct Caps {
    pub tokens: Option<u64>,
    pub cost: Option<f64>,
}

type Ledger = Box<dyn Fn(&str, Usage) + Send + Sync>;

/// What a run may spend. No request starts once that is used up, so the last one may pass it.
pub struct Budget {
    what: &'static str,
    hint: &'static str,
    caps: Caps,
    spent: Mutex<Usage>,
    whole: Option<Arc<Self>>,
    ledger: Option<Ledger>,
}

impl AddAssign for Usage {
    fn add_assign(&mut self, more: Self) {
        self.input_tokens += more.input_tokens;
        self.output_tokens += more.output_tokens;
        self.total_tokens += more.total_tokens;
        self.cost = self.cost.into_iter().chain(more.cost).reduce(|cost, more| cost + more);
    }
}

impl Usage {
    /// `cached` is a part of `input`.
    pub fn priced(input: u64, cached: u64, output: u64, price: Option<Price>) -> Self {
        let cost = price.map(|price| {
            let inputs =
                input.saturating_sub(cached) as f64 * price.input + cached as f64 * price.cached.unwrap_or(price.input);
            (inputs + output as f64 * price.output) / 1e6
        });
        Self { input_tokens: input, output_tokens: output, total_tokens: input + output, cost }
    }
}

impl Price {
    /// A dated snapshot costs what its model does.
    pub fn of(model: &str, own: &BTreeMap<String, Self>) -> Option<Self> {
        let is_date =
            |end: &str| end.starts_with("20") && end.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-');
        let undated =
            model.match_indices('-').find(|(at, _)| is_date(&model[at + 1..])).map_or(model, |(at, _)| &model[..at]);
        [model, undated].iter().find_map(|name| own.get(*name).or_else(|| LIST_PRICES.get(*name))).copied()
    }
}

impl Budget {
    /// One user's, for today. `ledger` hears of each request's model and usage.
    pub fn daily(cost: Option<f64>, spent: Usage, ledger: impl Fn(&str, Usage) + Send + Sync + 'static) -> Arc<Self> {
        let (what, hint) = ("today's use of models", "wait until midnight UTC, or raise `daily_cost` under [models]");
        let caps = Caps { tokens: None, cost };
        Arc::new(Self { what, hint, caps, spent: spent.into(), whole: None, ledger: Some(Box::new(ledger)) })
    }

    /// What a run spends counts against this one too.
    pub fn for_run(self: &Arc<Self>, caps: Caps, spent: Usage) -> Arc<Self> {
        let (what, hint) = ("the run", "raise the agent's own cap, or `run_cost` and `run_tokens` under [models]");
        Arc::new(Self { what, hint, caps, spent: spent.into(), whole: Some(self.clone()), ledger: None })
    }

    pub fn spent(&self) -> Usage {
        *self.spent.lock()
    }

    /// With what has been recorded, by other processes too.
    pub fn catch_up(&self, recorded: Usage) {
        let mut spent = self.spent.lock();
        if recorded.cost > spent.cost {
            *spent = recorded;
        }
    }

    pub fn check(&self) -> Result<()> {
        let (spent, caps) = (self.spent(), self.caps);
        let cap = match (
            caps.tokens.filter(|cap| spent.total_tokens >= *cap),
            caps.cost.filter(|cap| spent.cost >= Some(*cap)),
        ) {
            (_, Some(cost)) => format!("${cost}"),
            (Some(tokens), _) => format!("{tokens} tokens"),
            _ => return self.whole.as_ref().map_or(Ok(()), |whole| whole.check()),
        };
        Err(ErrorKind::Limit.error(format!("{} reached its spending cap of {cap}", self.what)).hint(self.hint))
    }

    pub fn charge(&self, model: &str, usage: Usage) {
        *self.spent.lock() += usage;
        self.ledger.iter().for_each(|ledger| ledger(model, usage));
        self.whole.iter().for_each(|whole| whole.charge(model, usage));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_snapshot_has_its_models_price_and_another_model_has_none() {
        let price = |model| Price::of(model, &BTreeMap::new());
        assert_eq!(Usage::priced(3_000_000, 1_000_000, 1_000_000, price("openai:gpt-4o-2024-08-06")).cost, Some(16.25));
        assert_eq!(price("anthropic:claude-haiku-4-5-20251001").unwrap().output, 5.0);
        assert!(price("openai:gpt-5-pro").is_none());
    }
}
