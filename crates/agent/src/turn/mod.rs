//! One turn: from a user's message to the agent's answer, through any number of tool calls.

mod calls;
mod context;
mod events;
mod opening;
mod own_tools;
mod request;
mod routing;
mod thread;
mod toolbox;

use std::collections::BTreeMap;
use std::sync::Arc;

pub(crate) use events::Transcript;
pub use events::{CallRecord, Event, Events, Finished};
pub(crate) use request::Place;
pub use request::{Ask, Extras};
use serde_json::json;
pub(crate) use thread::Memo;
use thread::Thread;
use toolbox::Toolbox;
use toolyard_model::{Budget, Chat, Message, Prompt, Usage};
use toolyard_registry::Caller;
use toolyard_registry::market::Hold;
use toolyard_types::{ErrorKind, Result, Secret, text};

use crate::conversations::{ConversationState, message_id};
use crate::decisions::{Kind, Outcome};
use crate::{Agents, Definition};

/// Of the user's message, in each decision's context.
const LOGGED_BYTES: usize = 500;
/// Where a prompt was too long for its model all the same, each try has half the room of the last.
const MAX_SHRINKS: u32 = 3;

pub struct Turn {
    agents: Arc<Agents>,
    /// As they asked. Only the tools that they named are called with all of their scopes.
    caller: Caller,
    definition: Definition,
    /// Its instructions, with those for its own tools.
    system: String,
    model: Arc<dyn Chat>,
    router: Option<Arc<dyn Chat>>,
    budget: Arc<Budget>,
    context_tokens: usize,
    thread: Thread,
    toolbox: Toolbox,
    env: BTreeMap<String, Secret>,
    place: Place,
    transcript: Transcript,
    /// The price of another's agent.
    hold: Option<Hold>,
}

impl Turn {
    pub fn conversation_id(&self) -> &str {
        &self.thread.row.id
    }

    /// Dropping this cancels the model's request and any tool calls. What was done so far is kept.
    pub async fn run(self, events: &dyn Events) -> Result<Finished> {
        self.run_and_recount(events).await.0
    }

    /// Also returns the calls and usage of a run that failed.
    pub async fn run_and_recount(mut self, events: &dyn Events) -> (Result<Finished>, Vec<CallRecord>, Usage) {
        let mut ended = Box::pin(self.steps(events)).await;
        if let Some(hold) = self.hold.take().filter(|_| ended.is_ok() && !self.transcript.was_ignored) {
            ended = Box::pin(hold.charge(self.conversation_id())).await;
        }
        let state = match &ended {
            Ok(()) => ConversationState::Answered,
            Err(error) if error.kind == ErrorKind::Pending && !self.thread.memo.waiting.is_empty() => {
                ConversationState::Waiting
            }
            Err(error) => {
                self.log(Kind::Respond, format!("It stopped: {error}"), json!({}), Outcome::Failure);
                ConversationState::Stopped
            }
        };
        (self.thread.memo.spent, self.thread.memo.failure) = (self.budget.spent(), ended.clone().err());
        self.thread.save(state);
        let kept = self.thread.flush(&self.agents.journal).await;
        let (id, calls) = (self.conversation_id().to_owned(), self.transcript.calls.clone());
        let finished = std::mem::take(&mut self.transcript).finish(
            &id,
            message_id(&id, self.thread.row.length - 1),
            self.budget.spent(),
        );
        let ended = match ended {
            Err(error) if state == ConversationState::Waiting => {
                Err(self.agents.obstacle(&self.thread.row).await.ok().flatten().unwrap_or(error))
            }
            ended => ended,
        };
        (kept.and(ended).map(|()| finished), calls, self.budget.spent())
    }

    async fn steps(&mut self, events: &dyn Events) -> Result<()> {
        if self.thread.memo.steps == 0 && !self.route().await? {
            self.transcript.was_ignored = true;
            return Ok(());
        }
        loop {
            self.answer_calls(events).await?;
            self.thread.check()?;
            if self.thread.memo.steps >= self.definition.max_steps {
                return Err(self.past_limit(format!("{} steps", self.definition.max_steps), "maxSteps"));
            }
            let message = self.ask_model(events).await?;
            self.thread.memo.steps += 1;
            self.thread.memo.spent = self.budget.spent();
            self.transcript.hear(&message);
            let is_last = message.tool_calls().is_empty();
            if is_last {
                let reason = format!("It answered after {} tool calls.", self.thread.memo.calls);
                self.log(
                    Kind::Respond,
                    reason,
                    json!({"answer": text::head(message.content(), LOGGED_BYTES)}),
                    Outcome::Success,
                );
            }
            self.thread.push(message);
            if is_last {
                return Ok(());
            }
            self.thread.save(ConversationState::Running);
        }
    }

    async fn ask_model(&mut self, events: &dyn Events) -> Result<Message> {
        let mut shrinks = 0;
        loop {
            let tools = self.toolbox.specs(&self.thread.memo)?;
            let mut prompt =
                Prompt { system: &self.system, tools, temperature: self.definition.temperature, messages: Vec::new() };
            let room = self.context_tokens.saturating_sub(prompt.tokens());
            prompt.messages = context::fit(&self.thread.messages, room, self.definition.max_messages_in_context)?;
            match self.model.chat(&prompt, &self.budget, &|text| events.send(Event::Text(text.into()))).await {
                Err(error)
                    if error.kind == ErrorKind::TooLarge && shrinks < MAX_SHRINKS && prompt.messages.len() > 1 =>
                {
                    let used: usize = prompt.messages.iter().map(|message| message.tokens()).sum();
                    (self.context_tokens, shrinks) = (prompt.tokens() - used / 2, shrinks + 1);
                }
                answer => return answer.map(|answer| answer.message),
            }
        }
    }

    fn past_limit(&self, limit: String, setting: &str) -> toolyard_types::Error {
        let error = ErrorKind::Limit.error(format!("the agent reached its limit of {limit} with no answer"));
        error.hint(format!("raise its `{setting}`, or let it go on: toolyard agent resume {}", self.conversation_id()))
    }

    fn log(&self, kind: Kind, reasoning: String, mut context: serde_json::Value, outcome: Outcome) {
        if self.thread.is_kept() {
            context["message"] = text::head(self.thread.request(), LOGGED_BYTES).into();
            let row = &self.thread.row;
            self.agents.journal.log(crate::decisions::entry(
                [&row.owner_id, &row.agent_id, &row.id],
                kind.as_str(),
                &reasoning,
                &context,
                outcome,
            ));
        }
    }
}
