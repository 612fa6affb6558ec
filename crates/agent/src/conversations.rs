//! Reading and deleting conversations. Each is its user's alone, whoever owns the agent.

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolyard_model::Message;
use toolyard_registry::Caller;
use toolyard_store::{StoredConversation, Window};
use toolyard_types::{ContentHash, ErrorKind, Result, text};

use crate::journal::SILENCE;
use crate::turn::Memo;
use crate::{Agents, from_json};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ConversationState {
    Answered,
    Running,
    /// For an approval.
    Waiting,
    /// It failed, or was cancelled. It can be resumed.
    Stopped,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Conversation {
    pub id: String,
    pub agent_id: Option<String>,
    /// What it was started under.
    pub name: Option<String>,
    /// The start of its first message.
    pub title: String,
    pub state: ConversationState,
    /// The ids of those that it waits for.
    pub approvals: Vec<String>,
    pub message_count: i64,
    pub created_at: DateTime<Utc>,
    pub updated_at: DateTime<Utc>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Said {
    pub id: String,
    #[serde(flatten)]
    pub message: Message,
    pub created_at: DateTime<Utc>,
}

impl ConversationState {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Answered => "answered",
            Self::Running => "running",
            Self::Waiting => "waiting",
            Self::Stopped => "stopped",
        }
    }

    pub(crate) fn of(row: &StoredConversation) -> Self {
        match [Self::Answered, Self::Running, Self::Waiting].into_iter().find(|state| state.as_str() == row.state) {
            Some(Self::Running) if row.updated_at + SILENCE < Utc::now() => Self::Stopped,
            state => state.unwrap_or(Self::Stopped),
        }
    }
}

pub(crate) fn is_waiting(row: &StoredConversation) -> bool {
    ConversationState::of(row) == ConversationState::Waiting
}

pub(crate) fn message_id(conversation: &str, number: i64) -> String {
    format!("{conversation}-{number}")
}

/// A client may choose a conversation's name, and two users may choose the same.
pub(crate) fn id_for(user: &str, agent: Option<&str>, name: &str) -> String {
    ContentHash::of_parts([user, agent.unwrap_or_default(), name]).as_str()[..16].into()
}

fn describe(row: StoredConversation) -> Result<Conversation> {
    let (state, memo) = (ConversationState::of(&row), from_json::<Memo>(&row.memo)?);
    Ok(Conversation {
        approvals: memo.waiting.into_values().filter(|_| state == ConversationState::Waiting).collect(),
        id: row.id,
        agent_id: Some(row.agent_id).filter(|id| !id.is_empty()),
        name: row.name,
        title: row.title,
        state,
        message_count: row.length,
        created_at: row.created_at,
        updated_at: row.updated_at,
    })
}

impl Agents {
    /// By its id, or by the name that it was started under. `agent` is an id.
    pub(crate) async fn find_conversation(
        &self,
        caller: &Caller,
        agent: Option<&str>,
        named: &str,
    ) -> Result<Option<StoredConversation>> {
        if self.journal.is_behind(named) {
            self.journal.flush().await;
        }
        let mut rows = self.store().conversations_called(&caller.user, named).await?;
        rows.retain(|row| agent.is_none_or(|agent| agent == row.agent_id));
        if rows.len() > 1 {
            let error = ErrorKind::Conflict.error("several agents have a conversation of that name");
            return Err(error.hint("name the agent, or take its id from: toolyard agent history"));
        }
        Ok(rows.pop())
    }

    pub(crate) async fn stored_conversation(
        &self,
        caller: &Caller,
        agent: Option<&str>,
        named: &str,
    ) -> Result<StoredConversation> {
        self.find_conversation(caller, self.id_of(caller, agent).await?.as_deref(), named).await?.ok_or_else(|| {
            ErrorKind::NotFound
                .error(format!("you have no conversation {}", text::head(named, 200)))
                .hint("toolyard agent history")
        })
    }

    pub async fn conversations(
        &self,
        caller: &Caller,
        agent: Option<&str>,
        window: Window,
    ) -> Result<Vec<Conversation>> {
        let agent = self.id_of(caller, agent).await?;
        self.journal.flush().await;
        self.store().conversations(&caller.user, agent.as_deref(), window).await?.into_iter().map(describe).collect()
    }

    pub async fn conversation(&self, caller: &Caller, agent: Option<&str>, named: &str) -> Result<Conversation> {
        describe(self.stored_conversation(caller, agent, named).await?)
    }

    /// Oldest first.
    pub async fn messages(
        &self,
        caller: &Caller,
        agent: Option<&str>,
        named: &str,
        window: Window,
    ) -> Result<Vec<Said>> {
        let (id, first) = (self.stored_conversation(caller, agent, named).await?.id, i64::from(window.offset));
        let mut said = Vec::new();
        for row in self.store().messages(&id, first..first + i64::from(window.limit)).await? {
            let mut message = from_json(&row.content)?;
            if let Message::Assistant { thoughts, .. } = &mut message {
                thoughts.clear();
            }
            said.push(Said { id: message_id(&id, row.number), message, created_at: row.created_at });
        }
        Ok(said)
    }

    /// A run that is still going in it stops at its next step.
    pub async fn delete_conversation(&self, caller: &Caller, agent: Option<&str>, named: &str) -> Result<()> {
        self.store().remove_conversation(&self.stored_conversation(caller, agent, named).await?.id).await
    }
}
