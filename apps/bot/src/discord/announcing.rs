//! Tells a channel of requests that wait for a person, and of what becomes of the tools that it asked for.

use std::collections::HashSet;
use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};

use toolyard_agent::{Proposal, Stage};
use toolyard_registry::approvals::State;
use toolyard_registry::{Caller, Post};
use toolyard_store::Window;
use toolyard_types::{ErrorKind, Result, text};

use super::answering::PLACE;
use super::{Bot, Outgoing, warn};

const TICK: Duration = Duration::from_millis(250);
const NEWS_FOR: TimeDelta = TimeDelta::days(1);
/// Discord drops a repeat for a few minutes, so for this long a send with no known outcome is safe to make again.
const NONCE_LASTS: TimeDelta = TimeDelta::seconds(90);
const PROPOSALS: u32 = 100;
const SHOWN_BYTES: usize = 1500;
const PLAIN: u8 = 2;
const GREEN: u8 = 3;
const RED: u8 = 4;

impl Bot {
    pub(super) async fn announce(&self) -> Result<()> {
        let (team, mut seen, mut told) = (Caller::with_scopes(&self.team, []), None, HashSet::new());
        loop {
            tokio::time::sleep(TICK).await;
            let count = Some(self.platform.store().change_count().await?);
            if std::mem::replace(&mut seen, count) == count {
                continue;
            }
            for proposal in self.platform.proposals(&team, Window::first(PROPOSALS)).await?.iter().rev() {
                let channel = proposal.place.as_deref().and_then(|place| place.strip_prefix(PLACE)?.parse().ok());
                let key = format!("{} {} {}", proposal.id, proposal.stage.as_str(), proposal.approval_id);
                let Some(channel) =
                    channel.filter(|_| Utc::now() - proposal.updated_at < NEWS_FOR && !told.contains(&key))
                else {
                    continue;
                };
                match self.tell(&team, proposal, channel, &key).await {
                    Err(error) if error.kind == ErrorKind::Pending => continue,
                    outcome => outcome.unwrap_or_else(|error| warn(&error)),
                }
                told.insert(key);
            }
        }
    }

    async fn tell(
        &self,
        team: &Caller,
        Proposal { tool_id, stage, approval_id, updated_at, .. }: &Proposal,
        channel: i64,
        key: &str,
    ) -> Result<()> {
        let news = match stage {
            _ if approval_id.is_empty() => return Ok(()),
            Stage::Proposed | Stage::Review => return self.ask_approvers(team, approval_id, channel, None).await,
            Stage::Building => return Ok(()),
            Stage::Live => "is live",
            Stage::Retired => "has been retired",
            Stage::Rejected => "had its proposal rejected",
            Stage::Failed => "could not be built",
            Stage::RolledBack => "has been rolled back",
        };
        let text = &format!("`{tool_id}` {news}.");
        self.say_once(Outgoing { channel, key, text, ..Outgoing::default() }, *updated_at).await
    }

    /// Only its buttons can answer it, and only when an approver presses one.
    pub(super) async fn ask_approvers(
        &self,
        asker: &Caller,
        id: &str,
        channel: i64,
        reply_to: Option<i64>,
    ) -> Result<()> {
        let approval = self.platform.approval(asker, id).await?;
        if approval.state != State::Pending {
            return Ok(());
        }
        let whole =
            [approval.summary.clone()].into_iter().chain(approval.action.details()).collect::<Vec<_>>().join("\n");
        let shown =
            [approval.summary.clone()].into_iter().chain(approval.action.terms()).collect::<Vec<_>>().join("\n");
        let shown = text::head(&shown, SHOWN_BYTES).replace('`', "'");
        let mut buttons = vec![("Approve", format!("approve {id}"), GREEN), ("Reject", format!("reject {id}"), RED)];
        buttons.extend(approval.action.proposal().map(|proposal| ("Vote", format!("vote {proposal}"), PLAIN)));
        let file = (whole != shown).then(|| ("request.txt", whole.into_bytes()));
        let (key, text) =
            (&format!("approval {id}"), &format!("An approver must agree before I can:\n```\n{shown}\n```"));
        self.say_once(Outgoing { channel, key, text, reply_to, buttons, file }, approval.created_at).await
    }

    /// No try at it can be older than `since`.
    async fn say_once(&self, message: Outgoing<'_>, since: DateTime<Utc>) -> Result<()> {
        let what = format!("“{}” in the Discord channel {}", message.text, message.channel);
        let post = Post {
            user: &self.team,
            key: message.key,
            is_by_content: false,
            what: &what,
            account: "discord",
            limits: &[],
        };
        let find = async {
            if Utc::now() - since < NONCE_LASTS { self.discord.say(message.clone()).await.map(Some) } else { Ok(None) }
        };
        self.platform.post_once(post, find, self.discord.say(message.clone())).await.map(drop)
    }
}
