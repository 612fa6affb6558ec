//! Taking up a conversation that waited for a person, or was stopped.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use toolyard_model::Message;
use toolyard_registry::Caller;
use toolyard_registry::approvals::State;
use toolyard_store::StoredConversation;
use toolyard_types::{Error, ErrorKind, Result, Secret, Silent};

use crate::as_tool::Parent;
use crate::conversations::{ConversationState, is_waiting, message_id};
use crate::turn::{Memo, Place, Transcript};
use crate::{Agents, Events, Finished, from_json};

const POLL_INTERVAL: Duration = Duration::from_millis(200);

impl Agents {
    /// If another process has taken it up, this follows that run instead.
    pub async fn resume(
        self: &Arc<Self>,
        caller: &Caller,
        named: &str,
        env: BTreeMap<String, Secret>,
        events: &dyn Events,
    ) -> Result<Finished> {
        let row = self.stored_conversation(caller, None, named).await?;
        self.go_on(caller, row, env, None, events).await
    }

    /// Returns once all that it waits for has been answered.
    pub async fn wait_for_approvals(&self, caller: &Caller, named: &str) -> Result<()> {
        loop {
            let row = self.stored_conversation(caller, None, named).await?;
            if !is_waiting(&row) || self.obstacle(&row).await?.is_none() {
                return Ok(());
            }
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }

    /// What a waiting conversation still waits for, as the error that says so.
    pub(crate) async fn obstacle(&self, row: &StoredConversation) -> Result<Option<Error>> {
        let user = Caller::with_scopes(&row.owner_id, []);
        for id in from_json::<Memo>(&row.memo)?.waiting.into_values() {
            let approval = self.approval(&user, &id).await?;
            let (cause, command) = match (approval.state, approval.unset_secrets.first()) {
                (State::Pending, _) => {
                    (format!("a person must approve this first: {}", approval.summary), format!("approve {id}"))
                }
                (State::Approved, Some(name)) => {
                    (format!("{name} has been granted, and is not set yet"), format!("secret set {name}"))
                }
                _ => continue,
            };
            let error =
                ErrorKind::Pending.error(cause).hint(format!("toolyard {command} && toolyard agent resume {}", row.id));
            return Ok(Some(Error { approval: Some(id.into()), ..error }));
        }
        Ok(None)
    }

    pub(crate) async fn go_on(
        self: &Arc<Self>,
        caller: &Caller,
        row: StoredConversation,
        env: BTreeMap<String, Secret>,
        parent: Option<Parent>,
        events: &dyn Events,
    ) -> Result<Finished> {
        let (id, state) = (row.id.clone(), ConversationState::of(&row));
        let seen = from_json::<Memo>(&row.memo)?.paused_at;
        if state == ConversationState::Waiting
            && let Some(obstacle) = self.obstacle(&row).await?
        {
            return Err(obstacle);
        }
        if [ConversationState::Waiting, ConversationState::Stopped].contains(&state) {
            match self.take_up(caller, row, env, Place { parent, ..Place::default() }, &Silent).await {
                Ok(turn) => return turn.run(events).await,
                Err(error) if error.kind != ErrorKind::Conflict => return Err(error),
                Err(_) => tokio::time::sleep(POLL_INTERVAL).await,
            }
        }
        self.follow(caller, &id, seen, events).await
    }

    /// Tells `events` of each message from the number `seen` on, until the run ends.
    async fn follow(&self, caller: &Caller, id: &str, mut seen: i64, events: &dyn Events) -> Result<Finished> {
        let mut transcript = Transcript::default();
        loop {
            let row = self.stored_conversation(caller, None, id).await?;
            for stored in self.store().messages(id, seen..row.length).await? {
                transcript.replay(from_json::<Message>(&stored.content)?, events);
            }
            seen = row.length;
            let memo: Memo = from_json(&row.memo)?;
            match ConversationState::of(&row) {
                ConversationState::Answered => return Ok(transcript.finish(id, message_id(id, seen - 1), memo.spent)),
                ConversationState::Running => {}
                ConversationState::Waiting => self.obstacle(&row).await?.map_or(Ok(()), Err)?,
                ConversationState::Stopped => {
                    return Err(memo.failure.unwrap_or_else(|| ErrorKind::Cancelled.error("the run was stopped")));
                }
            }
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }
}
