//! `[apps.bot]` in the settings.

use std::collections::BTreeMap;

use serde::Deserialize;
use toolyard_app::Platform;
use toolyard_types::{ErrorKind, Result};
use twilight_model::id::Id;
use twilight_model::id::marker::GuildMarker;
use url::Url;

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    /// As `team/name`. With none, the bot does not connect.
    pub agent: Option<String>,
    /// The Discord servers in which it listens. Only their members get an answer to a direct message.
    pub guilds: Vec<Id<GuildMarker>>,
    /// Toolyard users, by their ids in Discord.
    pub approvers: BTreeMap<String, String>,
    /// For each Discord user, in US dollars.
    pub daily_cost: f64,
    /// A classifier reads the messages that are not addressed to it.
    pub classify: bool,
    /// A proxy in the place of Discord's API.
    pub api: Option<Url>,
}

impl Default for Settings {
    fn default() -> Self {
        Self { agent: None, guilds: Vec::new(), approvers: BTreeMap::new(), daily_cost: 0.5, classify: true, api: None }
    }
}

impl Settings {
    pub fn of(platform: &Platform) -> Result<Self> {
        platform.settings().of_app(crate::NAME)
    }

    /// The id of the team that owns the agent. Its members are the bot's users.
    pub async fn team(&self, platform: &Platform) -> Result<Option<String>> {
        let Some(agent) = &self.agent else { return Ok(None) };
        let team = platform
            .store()
            .user_called(agent.split('/').next().unwrap_or_default())
            .await?
            .filter(|team| team.is_team && agent.contains('/'));
        let error = || {
            ErrorKind::NeedsConfig
                .error(format!("the bot's agent, {agent}, is not a team's"))
                .hint("write TEAM/NAME; docs/bot.md has the steps")
        };
        team.map(|team| Some(team.id)).ok_or_else(error)
    }
}
