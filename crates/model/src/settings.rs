//! `[models]` in the settings.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use url::Url;

use crate::spending::Price;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ModelSettings {
    /// `TOOLYARD_MODEL` takes its place.
    pub default: Option<String>,
    /// Every user may spend the keys in this process's environment. Otherwise only admins may.
    pub share_keys: bool,
    /// How long a provider may say nothing.
    #[serde(with = "humantime_serde")]
    pub time: Duration,
    pub retries: u32,
    pub context_tokens: usize,
    pub run_tokens: u64,
    /// In US dollars, as all prices are.
    pub run_cost: f64,
    /// For each user.
    pub daily_cost: Option<f64>,
    /// A user who has spent this in a day is lent no more keys.
    pub lent_daily_cost: f64,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub prices: BTreeMap<String, Price>,
    /// Servers that speak OpenAI's protocol, by the name that goes before the colon.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub providers: BTreeMap<String, Compatible>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Compatible {
    pub url: Url,
    /// The name of the variable or stored secret that has its key.
    pub key: Option<String>,
}

impl Default for ModelSettings {
    fn default() -> Self {
        Self {
            default: None,
            share_keys: false,
            time: Duration::from_secs(5 * 60),
            retries: 3,
            context_tokens: 100_000,
            run_tokens: 2_000_000,
            run_cost: 5.0,
            daily_cost: None,
            lent_daily_cost: 20.0,
            prices: BTreeMap::new(),
            providers: BTreeMap::new(),
        }
    }
}
