//! A conversation with an agent, for any page. `assets/chat.js` takes its turns.
//!
//! The page reads `agent` and `conversation` from its query. It shows [`Chat::thread`], and [`Chat::setting`] in an
//! element whose id is `setting`.

use std::collections::{HashMap, HashSet};

use askama::Template;
use toolyard_agent::{Agents, Conversation, Said};
use toolyard_model::{Message, ToolCall};
use toolyard_registry::Caller;
use toolyard_store::Window;
use toolyard_types::{Error, Result, text};

use crate::{Html, ui};

const MESSAGES_SHOWN: u32 = 200;
const RESULT_BYTES_SHOWN: usize = 8000;
const AGENTS_OFFERED: u32 = 50;

pub struct Chat {
    /// Its id, and its name.
    pub agent: (String, String),
    pub conversation: Option<Conversation>,
    agents: Vec<(String, String)>,
    messages: Vec<Said>,
    is_cut: bool,
    no_model: Option<Error>,
}

/// Whether it failed, and what it gave.
type Outcome = (bool, String);

impl Chat {
    pub async fn open(all: &Agents, caller: &Caller, agent: Option<String>, id: Option<String>) -> Result<Self> {
        let (mut conversation, mut messages, mut offset, mut agents) = (None, Vec::new(), 0, Vec::new());
        if let Some(id) = &id {
            let found = conversation.insert(all.conversation(caller, None, id).await?);
            offset = (found.message_count as u32).saturating_sub(MESSAGES_SHOWN);
            messages = all.messages(caller, None, id, Window { offset, limit: MESSAGES_SHOWN }).await?;
        } else {
            for is_public in [false, true] {
                let found = all.agents(caller, is_public, Window::first(AGENTS_OFFERED)).await?;
                agents.extend(
                    found.into_iter().map(|agent| (agent.id, format!("{} ({})", agent.definition.name, agent.owner))),
                );
            }
        }
        let named = conversation.as_ref().map_or(agent, |it| it.agent_id.clone());
        let (mut agent, mut model) = ((String::new(), "Any tool, found by search".to_owned()), None);
        agents.insert(0, agent.clone());
        if let Some(named) = named {
            (agent, model) = match all.agent(caller, &named).await {
                Ok(it) => ((it.id, format!("{} ({})", it.definition.name, it.owner)), it.definition.model),
                Err(_) if conversation.is_some() => ((String::new(), "Its agent is no longer shared".into()), None),
                Err(error) => return Err(error),
            };
            agents.push(agent.clone());
        }
        let mut seen = HashSet::new();
        agents.retain(|(id, _)| seen.insert(id.clone()));
        let no_model = all.models().name(model.as_deref()).err();
        Ok(Self { agent, conversation, agents, messages, is_cut: offset > 0, no_model })
    }

    /// The choice of an agent, until the first message, and a warning if it has no model.
    pub fn setting(&self) -> Html {
        #[derive(Template)]
        #[template(path = "chat-setting.html")]
        struct Setting<'a> {
            chat: &'a Chat,
        }
        Html::of(&Setting { chat: self })
    }

    /// The messages and the box to type in. `invitation` stands in for the messages until there are some.
    pub fn thread(&self, invitation: Html) -> Html {
        #[derive(Template)]
        #[template(path = "chat-thread.html")]
        struct Thread<'a> {
            chat: &'a Chat,
            invitation: Html,
        }
        Html::of(&Thread { chat: self, invitation })
    }

    fn state(&self) -> &'static str {
        self.conversation.as_ref().map_or("answered", |conversation| conversation.state.as_str())
    }

    /// Ids may repeat in a conversation, so only the results that come next count.
    fn calls_at<'a>(&self, place: &usize, calls: &'a [ToolCall]) -> Vec<(&'a ToolCall, Option<Outcome>)> {
        let results = self.messages[place + 1..].iter().map_while(|said| match &said.message {
            Message::Tool { tool_call_id, content, is_error, .. } => {
                Some((tool_call_id, (*is_error, ui::laid_out(&text::head(content, RESULT_BYTES_SHOWN)))))
            }
            _ => None,
        });
        let mut results: HashMap<_, _> = results.collect();
        calls.iter().map(|call| (call, results.remove(&call.id))).collect()
    }
}
