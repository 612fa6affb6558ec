//! Each agent is also a tool, so it can be called over MCP, or by another agent.

use std::sync::Arc;

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::json;
use toolyard_model::Budget;
use toolyard_registry::{BuiltIns, Caller};
use toolyard_store::StoredAgent;
use toolyard_types::{BuiltIn, Call, Error, ErrorKind, Json, Listener, Outcome, Result, Scope, Silent, Tool};

use crate::turn::Place;
use crate::{Agents, Ask, Definition, Event, Events};

pub(crate) const KIND: &str = "agent";
pub(crate) const TOOL: &str = "ask";
const MAX_DEPTH: usize = 4;

/// The call of another agent's that this one runs inside.
#[derive(Clone)]
pub(crate) struct Parent {
    /// The same if that call is made again after an approval.
    pub call: String,
    pub depth: usize,
    pub budget: Arc<Budget>,
    pub is_kept: bool,
}

tokio::task_local! {
    pub(crate) static PARENT: Parent;
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Input {
    message: Option<String>,
    conversation_id: Option<String>,
}

pub(crate) fn source_name(agent: &StoredAgent) -> String {
    format!("agent-{}", agent.uid)
}

pub(crate) fn built_in(agent: &StoredAgent) -> BuiltIn {
    BuiltIn { kind: KIND.into(), id: agent.id.clone() }
}

pub(crate) fn tool(Definition { name, description, .. }: &Definition) -> Tool {
    let input_schema = json!({
        "type": "object",
        "properties": {
            "message": {"type": "string", "description": "The whole request. The agent sees nothing else."},
            "conversationId": {"type": "string", "description": "From an earlier answer, to go on with that conversation"},
        },
        "additionalProperties": false,
    });
    let description = format!("Ask the agent {name}. {}", description.as_deref().unwrap_or_default()).trim_end().into();
    Tool { name: TOOL.into(), description, input_schema, ..Tool::default() }
}

struct AsProgress<'a>(&'a dyn Listener, parking_lot::Mutex<u64>);

impl Events for AsProgress<'_> {
    fn send(&self, event: Event) {
        if let Event::ToolCall { tool_name, .. } = event {
            let mut count = self.1.lock();
            *count += 1;
            self.0.report(*count, &format!("Calling {tool_name}"));
        }
    }
}

#[async_trait]
impl BuiltIns for Agents {
    async fn call(self: Arc<Self>, id: &str, call: Call<'_>) -> Outcome {
        Outcome { result: self.answer_as_tool(id, call).await, log: String::new(), traffic: Default::default() }
    }
}

impl Agents {
    async fn answer_as_tool(self: Arc<Self>, id: &str, call: Call<'_>) -> Result<Json> {
        let (Input { message, conversation_id }, parent) =
            (call.input.parse().unwrap_or_default(), PARENT.try_get().ok());
        if parent.as_ref().is_some_and(|parent| parent.depth >= MAX_DEPTH) {
            return Err(
                ErrorKind::Limit.error(format!("agents that call agents passed the nesting limit of {MAX_DEPTH}"))
            );
        }
        let (caller, events) =
            (Caller::with_scopes(call.caller, [Scope::Search, Scope::Run]), AsProgress(call.listener, 0.into()));
        let conversation = conversation_id.or(parent.as_ref().map(|parent| parent.call.clone()));
        let earlier = match &conversation {
            Some(named) => self.find_conversation(&caller, Some(id), named).await?,
            None => None,
        };
        let (conversation, finished) = match (earlier, message) {
            (Some(row), message) if message.is_none() || crate::conversations::is_waiting(&row) => {
                (row.id.clone(), self.go_on(&caller, row, Default::default(), parent, &events).await)
            }
            (_, message) => {
                let ask = Ask { message: message.unwrap_or_default(), conversation, ..Ask::default() };
                let turn = self.start(&caller, Some(id), ask, Place { parent, ..Place::default() }, &Silent).await?;
                (turn.conversation_id().to_owned(), turn.run(&events).await)
            }
        };
        let again = |error: Error| match error.approval.clone() {
            Some(approval) => error
                .detail(format!(
                    "Once that is answered, call this tool with only {}.",
                    json!({"conversationId": conversation})
                ))
                .hint(format!("toolyard approve {approval}")),
            None => error,
        };
        Ok(json!({"text": finished.map_err(again)?.text, "conversationId": conversation}).into())
    }
}
