//! Buttons and slash commands. Discord says who used one, and only that person sees the answer.

use std::sync::Arc;

use serde_json::json;
use toolyard_registry::approvals::State;
use toolyard_types::{ErrorKind, Result, Silent, text};
use twilight_http::request::Method;
use twilight_model::application::interaction::{Interaction, InteractionData};

use super::Bot;
use crate::memory;

const DEFERRED_ANSWER: u8 = 5;
const EPHEMERAL: u8 = 1 << 6;

impl Bot {
    pub(super) async fn register_commands(&self) -> Result<()> {
        let application = self.discord.get("applications/@me").await?["id"].as_str().unwrap_or_default().to_owned();
        // One by one, since setting the whole list would remove the application's other commands.
        for (name, description) in [
            ("profile", "See what this bot keeps about you"),
            ("forget", "Erase your profile, messages and conversations"),
        ] {
            let command = json!({"type": 1, "name": name, "description": description});
            self.discord.ask(Method::Post, &format!("applications/{application}/commands"), Some(command)).await?;
        }
        Ok(())
    }

    pub(super) async fn interact(self: Arc<Self>, interaction: Interaction) -> Result<()> {
        let (Interaction { id, token, application_id, .. }, Some(author)) = (&interaction, interaction.author_id())
        else {
            return Ok(());
        };
        let wish = match &interaction.data {
            Some(InteractionData::ApplicationCommand(command)) => (command.name.as_str(), ""),
            Some(InteractionData::MessageComponent(button)) => button.custom_id.split_once(' ').unwrap_or_default(),
            _ => return Ok(()),
        };
        // Discord waits three seconds for a first answer.
        let deferred = json!({"type": DEFERRED_ANSWER, "data": {"flags": EPHEMERAL}});
        self.discord.ask(Method::Post, &format!("interactions/{id}/{token}/callback"), Some(deferred)).await?;
        let answer = Box::pin(self.grant(wish, &author.to_string(), interaction.guild_id))
            .await
            .unwrap_or_else(|error| format!("That did not work: {error}."));
        let message = json!({"content": text::head(&answer, 1900), "allowed_mentions": {"parse": []}});
        self.discord
            .ask(Method::Patch, &format!("webhooks/{application_id}/{token}/messages/@original"), Some(message))
            .await
            .map(drop)
    }

    async fn grant(
        &self,
        wish: (&str, &str),
        author: &str,
        guild: Option<twilight_model::id::Id<twilight_model::id::marker::GuildMarker>>,
    ) -> Result<String> {
        let (platform, user) = (&self.platform, toolyard_store::User::guest(super::SERVICE, author).id);
        match wish {
            ("profile", _) => {
                let (profile, count) =
                    (memory::profile_of(platform, &user).await?, memory::count_messages(platform, &user).await?);
                Ok(format!(
                    "I keep {} of yours, and this profile. /forget erases them.\n```json\n{profile:#}\n```",
                    toolyard_app::ui::count(count, "message")
                ))
            }
            ("forget", _) => memory::erase(platform, &user)
                .await
                .map(|()| "Your profile, messages, files and conversations are erased.".into()),
            ("vote", proposal) if self.serves(guild, author).await? => {
                let voted = platform.vote(&self.member(&self.user(author).await?).await?, proposal, true).await?;
                Ok(format!("It has {}.", toolyard_app::ui::count(voted.votes, "vote")))
            }
            (verb @ ("approve" | "reject"), id) if let Some(name) = self.settings.approvers.get(author) => {
                let decision = if verb == "approve" { State::Approved } else { State::Rejected };
                let approval = platform.decide(&platform.acting_as(name).await?, id, decision, &Silent).await?;
                Ok(format!("You have {} the request to {}.", decision.as_str(), approval.summary))
            }
            _ => Err(ErrorKind::Denied.error("only an approver may do that")),
        }
    }
}
