//! What a turn tells its caller, as it goes and at its end.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolyard_model::{Message, ToolCall, Usage};
use toolyard_types::{Error, Silent};

#[derive(Clone, Debug)]
pub enum Event {
    Text(String),
    ToolCall {
        tool_call_id: String,
        tool_name: String,
        tool_id: Option<String>,
        input: Value,
    },
    ToolResult {
        tool_call_id: String,
        tool_name: String,
        output: Value,
        is_error: bool,
    },
    /// For an approval, with the caller staying through it.
    Waiting(Error),
}

pub trait Events: Send + Sync {
    fn send(&self, event: Event);
}

impl Events for Silent {
    fn send(&self, _: Event) {}
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CallRecord {
    /// As the model knows it.
    pub name: String,
    /// `source::tool`. An agent's own tools have none.
    pub tool_id: Option<String>,
    pub input: Value,
    pub result: Value,
    pub is_error: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Finished {
    pub conversation_id: String,
    pub message_id: String,
    /// The last message, without what was said on the way to it.
    pub text: String,
    pub tool_calls: Vec<CallRecord>,
    pub usage: Usage,
    /// It decided that the message needed no answer.
    pub was_ignored: bool,
}

#[derive(Default)]
pub(crate) struct Transcript {
    text: String,
    last_calls: Vec<ToolCall>,
    pub calls: Vec<CallRecord>,
    pub was_ignored: bool,
}

/// A result that is JSON comes back as JSON.
fn output_of(content: &str) -> Value {
    serde_json::from_str(content).ok().filter(|value: &Value| !value.is_string()).unwrap_or_else(|| content.into())
}

impl Event {
    pub(crate) fn of_call(ToolCall { id, name, input }: &ToolCall, tool_id: Option<String>) -> Self {
        Self::ToolCall { tool_call_id: id.clone(), tool_name: name.clone(), tool_id, input: input.clone() }
    }
}

impl CallRecord {
    pub(crate) fn of(
        call: &ToolCall,
        tool_id: Option<String>,
        content: &str,
        is_error: bool,
        events: &dyn Events,
    ) -> Self {
        let (name, result) = (call.name.clone(), output_of(content));
        events.send(Event::ToolResult {
            tool_call_id: call.id.clone(),
            tool_name: name.clone(),
            output: result.clone(),
            is_error,
        });
        Self { name, tool_id, input: call.input.clone(), result, is_error }
    }
}

impl Transcript {
    pub fn hear(&mut self, message: &Message) {
        message.content().clone_into(&mut self.text);
    }

    /// For a message of another process's run.
    pub fn replay(&mut self, message: Message, events: &dyn Events) {
        match message {
            Message::User { .. } => {}
            Message::Assistant { content, tool_calls, .. } => {
                if !content.is_empty() {
                    events.send(Event::Text(content.clone()));
                }
                tool_calls.iter().for_each(|call| events.send(Event::of_call(call, None)));
                (self.text, self.last_calls) = (content, tool_calls);
            }
            Message::Tool { tool_call_id: id, tool_name: name, content, is_error } => {
                let call = self.last_calls.iter().find(|call| call.id == id).cloned();
                let call = call.unwrap_or(ToolCall { id, name, input: Value::Null });
                self.calls.push(CallRecord::of(&call, None, &content, is_error, events));
            }
        }
    }

    pub fn finish(self, conversation: &str, message_id: String, usage: Usage) -> Finished {
        let Self { text, calls: tool_calls, was_ignored, .. } = self;
        Finished { conversation_id: conversation.into(), message_id, text, tool_calls, usage, was_ignored }
    }
}
