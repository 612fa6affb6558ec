//! A Discord channel's topic.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use toolyard_types::Result;
use twilight_http::request::Method;

use super::{Cx, Table};
use crate::discord::{Discord, TOKEN};
use crate::settings::Settings;

pub(super) fn add_to(table: &mut Table) {
    table.add("discord", "setChannelTopic", "Sets the topic of a Discord channel.", set).asks_first().needs(&[TOKEN]);
}

/// With the token that the caller has granted, and never the bot's own.
pub(crate) fn discord_of(cx: &Cx) -> Result<Discord> {
    Ok(Discord::new(&Settings::of(cx)?, cx.secret_for(TOKEN, "discord.com")?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Topic {
    #[schemars(regex(pattern = "^[0-9]{1,19}$"))]
    channel_id: String,
    #[schemars(length(max = 1024))]
    description: String,
}

async fn set(cx: Cx, Topic { channel_id, description }: Topic) -> Result<Value> {
    let channel = discord_of(&cx)?
        .ask(Method::Patch, &format!("channels/{channel_id}"), Some(json!({"topic": description})))
        .await?;
    Ok(json!({"channelId": channel_id, "topic": channel["topic"]}))
}
