//! Chat with an agent.

use std::collections::HashMap;

use askama::Template;
use schemars::JsonSchema;
use serde::Deserialize;
use toolyard_agent::{Conversation, Said};
use toolyard_app::ui;
use toolyard_model::{Message, ToolCall};
use toolyard_store::Window;
use toolyard_types::{Error, Scope, text};

use super::frame::Screen;
use crate::answer::Page;
use crate::gate::Access::With;
use crate::request::Cx;
use crate::table::{Handled, Table};

const MESSAGES_SHOWN: u32 = 200;
const RESULT_BYTES_SHOWN: usize = 8000;
const AGENTS_OFFERED: u32 = 50;

pub(super) fn add_to(table: &mut Table) {
    table.add("GET /playground", With(Scope::Run), "Playground", playground);
    table.add("GET /dashboard/conversations", With(Scope::Usage), "Conversations", conversations);
}

#[derive(Deserialize, JsonSchema)]
struct Asked {
    agent: Option<String>,
    conversation: Option<String>,
}

#[derive(Template)]
#[template(path = "playground.html")]
struct Playground<'a> {
    agents: Vec<(String, String)>,
    /// Its id, and its name.
    agent: (String, String),
    conversation: Option<Conversation>,
    messages: &'a [Said],
    is_cut: bool,
    no_model: Option<Error>,
}

/// Whether it failed, and what it gave.
type Outcome = (bool, String);

impl Playground<'_> {
    fn state(&self) -> &'static str {
        self.conversation.as_ref().map_or("answered", |conversation| conversation.state.as_str())
    }

    /// Ids may repeat in a conversation, so only the results that come next count.
    fn calls_at<'a>(&self, place: &usize, calls: &'a [ToolCall]) -> Vec<(&'a ToolCall, Option<Outcome>)> {
        let results = self.messages[place + 1..].iter().map_while(|said| match &said.message {
            Message::Tool { tool_call_id, content, is_error, .. } => {
                Some((tool_call_id, (*is_error, super::activity::laid_out(&text::head(content, RESULT_BYTES_SHOWN)))))
            }
            _ => None,
        });
        let mut results: HashMap<_, _> = results.collect();
        calls.iter().map(|call| (call, results.remove(&call.id))).collect()
    }
}

async fn playground(cx: Cx, asked: Asked) -> Handled<Screen> {
    let (mut conversation, mut messages, mut offset, mut agents) = (None, Vec::new(), 0, Vec::new());
    if let Some(id) = &asked.conversation {
        let found = conversation.insert(cx.agents().conversation(&cx.caller, None, id).await?);
        offset = (found.message_count as u32).saturating_sub(MESSAGES_SHOWN);
        messages = cx.agents().messages(&cx.caller, None, id, Window { offset, limit: MESSAGES_SHOWN }).await?;
    } else {
        for is_public in [false, true] {
            let found = cx.agents().agents(&cx.caller, is_public, Window::first(AGENTS_OFFERED)).await?;
            agents.extend(
                found.into_iter().map(|agent| (agent.id, format!("{} ({})", agent.definition.name, agent.owner))),
            );
        }
    }
    let (mut agent, mut model) = ((String::new(), "Any tool, found by search".to_owned()), None);
    agents.insert(0, agent.clone());
    if let Some(named) = conversation.as_ref().map_or(asked.agent, |it| it.agent_id.clone()) {
        (agent, model) = match cx.agents().agent(&cx.caller, &named).await {
            Ok(found) => ((found.id, format!("{} ({})", found.definition.name, found.owner)), found.definition.model),
            Err(_) if conversation.is_some() => ((String::new(), "Its agent is no longer shared".into()), None),
            Err(error) => return Err(error.into()),
        };
        agents.push(agent.clone());
    }
    let mut seen = std::collections::HashSet::new();
    agents.retain(|(id, _)| seen.insert(id.clone()));
    let no_model = cx.models().name(model.as_deref()).err();
    cx.screen(
        "Playground",
        Playground { agents, agent, conversation, messages: &messages, is_cut: offset > 0, no_model },
    )
    .await
}

async fn conversations(cx: Cx, asked: Asked) -> Handled<Screen> {
    #[derive(Template)]
    #[template(path = "conversations.html")]
    struct Conversations<'a> {
        cx: &'a Cx,
        rows: Page<Conversation>,
    }
    let rows = cx.page(cx.agents().conversations(&cx.caller, asked.agent.as_deref(), cx.ahead()).await?);
    cx.screen("Conversations", Conversations { cx: &cx, rows }).await
}
