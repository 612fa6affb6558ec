//! `[apps.world]` in the settings.

use std::net::SocketAddr;
use std::time::Duration;

use serde::Deserialize;
use toolyard_agent::Agents;
use toolyard_types::Result;

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    pub listen: SocketAddr,
    /// Of a new world. With none, a random one.
    pub seed: Option<u32>,
    pub max_connections: usize,
    /// Use zlib with every client that can, whether or not it asks for that.
    pub compress: bool,
    #[serde(with = "humantime_serde")]
    pub think_every: Duration,
    /// In US dollars, for all characters and landmarks together.
    pub daily_cost: f64,
    /// The same, which also holds for a model whose price is not known.
    pub daily_tokens: u64,
    pub draw_landmarks: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            listen: ([127, 0, 0, 1], 2222).into(),
            seed: None,
            max_connections: 500,
            compress: true,
            think_every: Duration::from_secs(2 * 60 * 60),
            daily_cost: 1.0,
            daily_tokens: 2_000_000,
            draw_landmarks: false,
        }
    }
}

impl Settings {
    pub fn of(agents: &Agents) -> Result<Self> {
        agents.settings().of_app(crate::NAME)
    }
}
