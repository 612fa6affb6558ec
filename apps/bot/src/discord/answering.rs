//! Has the agent answer one message, as its author.

use std::sync::Arc;
use std::time::Duration;

use chrono::{TimeDelta, Utc};
use serde_json::json;
use toolyard_agent::{Ask, Extras, Finished};
use toolyard_registry::Caller;
use toolyard_types::{ErrorKind, Result, Silent};
use twilight_http::request::Method;

use super::readable::{HERE, Here};
use super::splitting::split;
use super::{Bot, Outgoing, warn};
use crate::memory::{self, DONE, Said, WAITING};

/// A message that a restart finds unanswered gets no answer after this.
const STALE_AFTER: TimeDelta = TimeDelta::minutes(10);
const APPROVAL_WAIT: TimeDelta = TimeDelta::hours(1);
/// A conversation counts as running for some seconds after its process has died.
const BUSY_TRIES: u32 = 20;
const TYPING_DELAY: Duration = Duration::from_millis(300);
const TYPING_INTERVAL: Duration = Duration::from_secs(8);
/// A longer answer goes as a file.
const MAX_PARTS: usize = 5;

pub(super) const PLACE: &str = "discord ";

impl Bot {
    pub(super) async fn answer(self: Arc<Self>, said: Said) -> Result<()> {
        let (caller, turns) = (self.member(&said.owner_id).await?, self.turns_of(&said.owner_id));
        let (mut is_waiting, name) = (said.state == WAITING, format!("{PLACE}{}", said.channel));
        let mut turn = turns.lock().await;
        turn.insert(said.channel, said.id);
        let mut outcome = match is_waiting {
            false if Utc::now() - said.created_at < STALE_AFTER => {
                self.busily(&said, self.run_turn(&caller, &said, &name)).await
            }
            _ => Ok(None),
        };
        loop {
            if let Some(id) = outcome.as_ref().err().and_then(|error| error.approval.as_deref()) {
                memory::mark(&self.platform, said.id, WAITING).await?;
                self.ask_approvers(&caller, id, said.channel, Some(said.id)).await?;
            } else if !std::mem::take(&mut is_waiting) {
                break;
            }
            drop(turn);
            let id = self.platform.conversation(&caller, Some(&self.agent), &name).await?.id;
            let patience = (said.created_at + APPROVAL_WAIT - Utc::now()).to_std().unwrap_or_default();
            let waited = tokio::time::timeout(patience, self.platform.wait_for_approvals(&caller, &id)).await;
            turn = turns.lock().await;
            // A later message of theirs has taken the conversation on.
            outcome = match waited.is_ok() && turn.get(&said.channel) == Some(&said.id) {
                true => {
                    self.busily(&said, async {
                        self.platform.resume(&caller, &id, Default::default(), &Silent).await.map(Some)
                    })
                    .await
                }
                false => Ok(None),
            };
        }
        // First, so that a crash can lose this answer but never repeat it.
        memory::mark(&self.platform, said.id, DONE).await?;
        match outcome {
            Ok(Some(Finished { was_ignored: false, text, .. })) => self.reply(&said, &text).await,
            Err(error) if error.kind == ErrorKind::TooMany && said.is_addressed => {
                self.reply(&said, &error.message).await
            }
            Err(error) if error.kind != ErrorKind::TooMany => {
                // The cause may name keys, hosts and paths, which are not for the channel.
                warn(&error);
                if said.is_addressed {
                    self.reply(&said, "I could not answer that. The server's log says why.").await
                } else {
                    Ok(())
                }
            }
            _ => Ok(()),
        }
    }

    /// Shows that the bot is typing, if `work` takes a while. Its tools know which channel they answer in.
    async fn busily<T>(&self, said: &Said, work: impl Future<Output = T>) -> T {
        let typing = async {
            tokio::time::sleep(TYPING_DELAY).await;
            while said.is_addressed
                && self.discord.ask(Method::Post, &format!("channels/{}/typing", said.channel), None).await.is_ok()
            {
                tokio::time::sleep(TYPING_INTERVAL).await;
            }
            std::future::pending().await
        };
        tokio::select! {
            done = HERE.scope(Here { channel: said.channel, guild: said.guild }, Box::pin(work)) => done,
            never = typing => never,
        }
    }

    async fn run_turn(&self, caller: &Caller, said: &Said, conversation: &str) -> Result<Option<Finished>> {
        let platform = &self.platform;
        let left = self.settings.daily_cost - platform.spent_today(&caller.user).await?.cost.unwrap_or(0.0);
        if left <= 0.0 {
            return Err(ErrorKind::TooMany.error("You have used today's allowance. It starts again at midnight UTC."));
        }
        let own_cap = platform.definition(caller, &self.agent).await?.max_cost;
        let surroundings = json!({"yourId": self.own_id, "asker": said.author, "profile": memory::profile_of(platform, &caller.user).await?, "channel": memory::context(platform, said).await?});
        let extras = Extras {
            tools: vec![format!("{}-{}", crate::NAME, memory::SOURCE)],
            system_prompt: Some(format!("{}\n{surroundings}", include_str!("../prompts/discord.md"))),
            max_cost: Some(left.min(own_cap.unwrap_or(platform.settings().models.run_cost))),
            ..Extras::default()
        };
        let message = if said.text.trim().is_empty() { "(A message with no text.)" } else { &said.text };
        for tries in 1.. {
            let (conversation, extras) = (Some(conversation.into()), Some(extras.clone()));
            let ask =
                Ask { message: message.into(), conversation, extras, may_ignore: !said.is_addressed, ..Ask::default() };
            match platform.begin(caller, Some(&self.agent), ask, &Silent).await {
                Err(error) if error.kind == ErrorKind::Conflict && tries < BUSY_TRIES => {
                    tokio::time::sleep(Duration::from_secs(1)).await
                }
                turn => return turn?.run(&Silent).await.map(Some),
            }
        }
        Ok(None)
    }

    async fn reply(&self, said: &Said, answer: &str) -> Result<()> {
        let mut parts = split(answer);
        let mut file = (parts.len() > MAX_PARTS).then(|| ("answer.md", answer.as_bytes().to_vec()));
        parts.truncate(if file.is_some() { 1 } else { MAX_PARTS });
        for (place, text) in parts.iter().enumerate() {
            let (key, reply_to) = (&format!("answer {} {place}", said.id), (place == 0).then_some(said.id));
            self.discord
                .say(Outgoing { channel: said.channel, key, text, reply_to, file: file.take(), buttons: Vec::new() })
                .await?;
        }
        Ok(())
    }
}
