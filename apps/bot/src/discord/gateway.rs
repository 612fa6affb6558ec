//! Hears what happens in Discord. twilight keeps the connection, and resumes it.

use std::sync::Arc;
use std::time::Duration;

use chrono::{DateTime, Utc};
use hyper::Method;
use tokio::task::JoinSet;
use toolyard_types::{Access, Error, ErrorKind, Result};
use twilight_gateway::{ConfigBuilder, Event, EventTypeFlags, Intents, Session, Shard, ShardId, StreamExt};
use twilight_model::channel::Message;
use twilight_model::channel::message::MessageType;

use super::{Bot, warn};
use crate::memory::{self, DONE, DUE, Said};
use crate::tables::attachment;

const SESSION: &str = "the session with Discord";
const SAVE_INTERVAL: Duration = Duration::from_secs(1);
/// Discord resets the token of a bot that starts too many sessions in a day.
const SPARE_SESSIONS: u64 = 100;
const MAX_ATTACHMENT_BYTES: u64 = 10 << 20;
const INTENTS: Intents =
    Intents::GUILDS.union(Intents::GUILD_MESSAGES).union(Intents::DIRECT_MESSAGES).union(Intents::MESSAGE_CONTENT);
const HEARD: EventTypeFlags = EventTypeFlags::MESSAGE_CREATE
    .union(EventTypeFlags::MESSAGE_UPDATE)
    .union(EventTypeFlags::MESSAGE_DELETE)
    .union(EventTypeFlags::MESSAGE_DELETE_BULK)
    .union(EventTypeFlags::INTERACTION_CREATE);

/// Its id, the number of its last event that has been stored, and where to resume it.
type Saved = (String, u64, String);

fn number<T>(id: twilight_model::id::Id<T>) -> i64 {
    id.get().cast_signed()
}

impl Bot {
    pub(super) async fn listen(self: &Arc<Self>) -> Result<()> {
        let (store, gateway) = (self.platform.store(), self.discord.get("gateway/bot").await?);
        if gateway["session_start_limit"]["remaining"].as_u64().is_some_and(|remaining| remaining < SPARE_SESSIONS) {
            return Err(
                ErrorKind::TooMany.error("the bot has started nearly all of the sessions that Discord allows in a day")
            );
        }
        self.register_commands().await.unwrap_or_else(|error| warn(&error));
        let mut config = ConfigBuilder::new(self.discord.token.expose().into(), INTENTS)
            .proxy_url(gateway["url"].as_str().unwrap_or_default().into());
        // So a restart hears what it has missed.
        let mut saved: Option<Saved> = store.note(SESSION).await?.flatten();
        if let Some((id, sequence, url)) = saved.clone() {
            config = config.session(Session::new(sequence, id)).resume_url(url);
        }
        let (mut shard, mut tasks) = (Shard::with_config(ShardId::ONE, config.build()), JoinSet::new());
        for said in memory::unfinished(&self.platform).await? {
            tasks.spawn(self.clone().answer(said));
        }
        let (mut saving, mut last_close) = (tokio::time::interval(SAVE_INTERVAL), None);
        loop {
            let heard = tokio::select! {
                heard = shard.next_event(HEARD) => heard,
                Some(ended) = tasks.join_next() => {
                    ended.into_iter().filter_map(Result::err).for_each(|error| warn(&error));
                    continue;
                }
                _ = saving.tick() => {
                    let now = shard.session().zip(shard.resume_url()).map(|(session, url)| (session.id().into(), session.sequence(), url.into()));
                    if now != saved {
                        store.put_note(SESSION, &now).await?;
                        saved = now;
                    }
                    continue;
                }
            };
            match heard {
                Some(Ok(Event::GatewayClose(frame))) => last_close = frame.map(|frame| frame.code),
                Some(Ok(event)) => self.hear(event, &mut tasks).await.unwrap_or_else(|error| warn(&error)),
                Some(Err(fault)) => {
                    tracing::warn!("Discord: {}", toolyard_types::text::head(&fault.to_string(), 80).escape_debug())
                }
                // To try again would only use up the day's sessions.
                None => {
                    warn(&ended_by(last_close));
                    return std::future::pending().await;
                }
            }
        }
    }

    async fn hear(self: &Arc<Self>, event: Event, tasks: &mut JoinSet<Result<()>>) -> Result<()> {
        match event {
            Event::MessageCreate(message) => self.keep(message.message, tasks).await?,
            Event::MessageUpdate(message) => {
                memory::edit(&self.platform, number(message.id), &message.content.replace('\0', "")).await?
            }
            Event::MessageDelete(message) => memory::delete(&self.platform, [number(message.id)]).await?,
            Event::MessageDeleteBulk(messages) => {
                memory::delete(&self.platform, messages.ids.into_iter().map(number).collect::<Vec<_>>()).await?
            }
            Event::InteractionCreate(interaction) => _ = tasks.spawn(self.clone().interact(interaction.0)),
            _ => {}
        }
        Ok(())
    }

    async fn keep(self: &Arc<Self>, message: Message, tasks: &mut JoinSet<Result<()>>) -> Result<()> {
        let is_own = |user: twilight_model::id::Id<_>| user.to_string() == self.own_id;
        let is_talk = [MessageType::Regular, MessageType::Reply].contains(&message.kind);
        if !is_talk
            || !((is_own(message.author.id) && message.guild_id.is_none())
                || self.serves(message.guild_id, message.author.id).await?)
        {
            return Ok(());
        }
        let is_addressed = message.guild_id.is_none()
            || message.mentions.iter().any(|user| is_own(user.id))
            || message.referenced_message.as_ref().is_some_and(|earlier| is_own(earlier.author.id));
        let is_due =
            !message.author.bot && (is_addressed || (self.settings.classify && !message.content.trim().is_empty()));
        let text = message.content.replace('\0', "");
        let said = Said {
            id: number(message.id),
            owner_id: self.user(message.author.id).await?,
            guild: message.guild_id.map(number),
            channel: number(message.channel_id),
            author: message.author.global_name.unwrap_or(message.author.name),
            folded: text.to_lowercase(),
            text,
            is_addressed,
            state: if is_due { DUE } else { DONE }.into(),
            created_at: DateTime::from_timestamp_micros(message.timestamp.as_micros()).unwrap_or_else(Utc::now),
        };
        if !memory::keep(&self.platform, said.clone()).await? {
            return Ok(());
        }
        let (bot, files) = (self.clone(), message.attachments);
        tasks.spawn(async move {
            for (file, place) in files.into_iter().zip(0..) {
                let cdn = bot.platform.service("Discord", &Arc::new(Access::default()));
                let fetched = if file.size <= MAX_ATTACHMENT_BYTES {
                    cdn.send(Method::GET, &file.url, &[], None).await.inspect_err(warn).ok()
                } else {
                    None
                };
                let content =
                    fetched.filter(|answer| answer.status().is_success()).map(|answer| answer.into_body().into());
                memory::keep_attachment(
                    &bot.platform,
                    attachment::Model { message_id: said.id, number: place, name: file.filename, content },
                )
                .await?;
            }
            if is_due { bot.answer(said).await } else { Ok(()) }
        });
        Ok(())
    }
}

fn ended_by(code: Option<u16>) -> Error {
    let error =
        ErrorKind::NeedsConfig.error(format!("it closed the connection for good, with the code {}", code.unwrap_or(0)));
    error.hint(match code {
        Some(4014) => "turn on the Message Content intent in Discord's developer portal, and restart",
        _ => "toolyard bot doctor",
    })
}
