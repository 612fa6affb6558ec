//! The bot's connection to Discord.

mod announcing;
mod answering;
mod gateway;
mod interactions;
mod pacing;
mod readable;
mod rest;
mod splitting;

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
pub(crate) use readable::readable_channels;
pub(crate) use rest::{Discord, Outgoing};
use toolyard_app::{Console, Platform};
use toolyard_registry::Caller;
use toolyard_store::{Member, User};
use toolyard_types::{ErrorKind, Result, Scope};
use twilight_http::request::Method;

use crate::settings::Settings;

pub(crate) const TOKEN: &str = "DISCORD_BOT_TOKEN";
const SERVICE: &str = "discord";
/// To view channels, read their history, attach files, and send messages, in threads too.
const PERMISSIONS: u64 = (1 << 10) | (1 << 11) | (1 << 15) | (1 << 16) | (1 << 38);
const STANDBY: Duration = Duration::from_secs(1);

struct Bot {
    platform: Arc<Platform>,
    settings: Settings,
    discord: Discord,
    agent: String,
    team: String,
    /// Its own id as a user of Discord.
    own_id: String,
    /// Each user's, so that one message of theirs is answered at a time.
    turns: Mutex<HashMap<String, Weak<Turns>>>,
}

/// By channel, the last message that was taken up.
type Turns = tokio::sync::Mutex<HashMap<i64, i64>>;

pub(crate) async fn serve(platform: &Arc<Platform>) -> Result<()> {
    let settings = Settings::of(platform)?;
    let (Some(agent), Some(team)) = (settings.agent.clone(), settings.team(platform).await?) else {
        return std::future::pending().await;
    };
    let discord = Discord::new(&settings, platform.secret_of_home(TOKEN).await?);
    let own_id = discord.get("users/@me").await?["id"].as_str().unwrap_or_default().to_owned();
    let bot =
        Arc::new(Bot { platform: platform.clone(), settings, discord, agent, team, own_id, turns: Mutex::default() });
    // Of several servers on one database, one is connected, and the others stand by.
    loop {
        platform.alone("the connection to Discord", async { tokio::try_join!(bot.listen(), bot.announce()) }).await?;
        tokio::time::sleep(STANDBY).await;
    }
}

pub(crate) async fn doctor(platform: &Platform, console: &dyn Console) -> Result<()> {
    let settings = Settings::of(platform)?;
    let discord = Discord::new(&settings, platform.secret_of_home(TOKEN).await?);
    let application = discord.get("applications/@me").await?["id"].as_str().unwrap_or_default().to_owned();
    console.text(&format!("Invite it: https://discord.com/oauth2/authorize?client_id={application}&scope=bot+applications.commands&permissions={PERMISSIONS}"))?;
    for guild in discord.ask(Method::Get, "users/@me/guilds", None).await?.as_array().into_iter().flatten() {
        let (id, name) = (guild["id"].as_str().unwrap_or_default(), guild["name"].as_str().unwrap_or_default());
        let is_listed = settings.guilds.iter().any(|listed| listed.to_string() == id);
        console.text(&format!(
            "It is in {name}, {id}, and {}",
            if is_listed { "listens there" } else { "is deaf there until `guilds` has that id" }
        ))?;
    }
    let unset = |what: &str| {
        ErrorKind::NeedsConfig
            .error(format!("[apps.bot] in toolyard.toml has no `{what}`"))
            .hint("docs/bot.md has the steps")
    };
    let team = settings.team(platform).await?.ok_or_else(|| unset("agent"))?;
    let agent = platform.agent(&Caller::with_scopes(&team, []), settings.agent.as_deref().unwrap_or_default()).await?;
    platform.model(&team, None, agent.definition.model.as_deref()).await.map_err(|error| match error.hint.clone() {
        Some(hint) if hint.starts_with("toolyard secret set") => {
            error.hint(format!("{} --team {}", hint.split(';').next().unwrap_or_default(), agent.owner))
        }
        _ => error,
    })?;
    for user in settings.approvers.values() {
        if !platform.acting_as(user).await?.has(Scope::Admin) {
            console.remark(&format!(
                "note: {user} is no admin, and so can answer only the proposals of a team that they lead"
            ));
        }
    }
    if settings.guilds.is_empty() {
        Err(unset("guilds"))
    } else {
        console.text("It is ready. Start it with: toolyard app enable bot && toolyard serve")
    }
}

impl Bot {
    /// The Toolyard user who stands for a user of Discord.
    async fn user(&self, id: impl std::fmt::Display) -> Result<String> {
        let user = User::guest(SERVICE, id);
        match self.platform.store().user(&user.id).await? {
            Some(known) => Ok(known.id),
            None => self.platform.store().add_user(user).await.map(|user| user.id),
        }
    }

    /// That user, as a member of the team that lends the agent its model and grants.
    async fn member(&self, user: &str) -> Result<Caller> {
        let caller = Caller::with_scopes(user, [Scope::Search, Scope::Run]);
        if !self.platform.viewer(&caller).await?.owners.contains(&self.team) {
            self.platform
                .store()
                .put_member(Member { owner_id: self.team.clone(), user_id: user.into(), is_admin: false })
                .await?;
        }
        Ok(caller)
    }

    /// Whether it listens there or, for a direct message, whether that user is in a server where it does.
    async fn serves(
        &self,
        guild: Option<twilight_model::id::Id<twilight_model::id::marker::GuildMarker>>,
        user: impl std::fmt::Display,
    ) -> Result<bool> {
        if let Some(guild) = guild {
            return Ok(self.settings.guilds.contains(&guild));
        }
        for guild in &self.settings.guilds {
            if self.discord.find(&format!("guilds/{guild}/members/{user}")).await?.is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn turns_of(&self, user: &str) -> Arc<Turns> {
        let mut all = self.turns.lock();
        all.retain(|_, turns| turns.strong_count() > 0);
        all.get(user).and_then(Weak::upgrade).unwrap_or_else(|| {
            let turns = Arc::default();
            all.insert(user.into(), Arc::downgrade(&turns));
            turns
        })
    }
}

fn warn(error: &toolyard_types::Error) {
    tracing::warn!("Discord: {}", error.in_full().escape_debug());
}
