//! What goes to a model and comes back. This is also the stored form of a conversation.

use std::borrow::Cow;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Usage;

/// Prose has four, and JSON or Chinese fewer. Guessing low keeps a prompt inside its context.
const BYTES_PER_TOKEN: usize = 3;
const TOKENS_AROUND_EACH: usize = 8;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "role", rename_all = "lowercase", rename_all_fields = "camelCase")]
pub enum Message {
    User {
        content: String,
    },
    Assistant {
        content: String,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        tool_calls: Vec<ToolCall>,
        /// The one that wrote it, as `provider:name`.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        model: Option<String>,
        /// Signed reasoning, which that model must be given back.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        thoughts: Vec<Value>,
    },
    Tool {
        tool_call_id: String,
        tool_name: String,
        content: String,
        #[serde(default)]
        is_error: bool,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// A string, if the model wrote something that is not JSON.
    pub input: Value,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    pub input_schema: Value,
}

#[derive(Default, Serialize)]
pub struct Prompt<'a> {
    pub system: &'a str,
    pub messages: Vec<Cow<'a, Message>>,
    pub tools: Vec<&'a ToolSpec>,
    pub temperature: Option<f64>,
}

/// A whole reply: one that was cut off is an error instead.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Answer {
    pub message: Message,
    pub usage: Usage,
}

impl Message {
    pub fn user(content: impl Into<String>) -> Self {
        Self::User { content: content.into() }
    }

    pub fn assistant(content: impl Into<String>) -> Self {
        Self::Assistant { content: content.into(), tool_calls: Vec::new(), model: None, thoughts: Vec::new() }
    }

    pub fn content(&self) -> &str {
        let (Self::User { content } | Self::Assistant { content, .. } | Self::Tool { content, .. }) = self;
        content
    }

    pub fn tool_calls(&self) -> &[ToolCall] {
        if let Self::Assistant { tool_calls, .. } = self { tool_calls } else { &[] }
    }

    pub fn is_from_user(&self) -> bool {
        matches!(self, Self::User { .. })
    }

    /// An estimate, on the high side.
    pub fn tokens(&self) -> usize {
        let calls: usize = self.tool_calls().iter().map(|call| call.name.len() + length_of(&call.input)).sum();
        (self.content().len() + calls) / BYTES_PER_TOKEN + TOKENS_AROUND_EACH * (1 + self.tool_calls().len())
    }

    /// How much text that estimate allows a message of so many tokens.
    pub fn bytes_in(tokens: usize) -> usize {
        tokens.saturating_sub(TOKENS_AROUND_EACH).saturating_mul(BYTES_PER_TOKEN)
    }
}

impl Prompt<'_> {
    /// An estimate, on the high side.
    pub fn tokens(&self) -> usize {
        let tools =
            self.tools.iter().map(|tool| tool.name.len() + tool.description.len() + length_of(&tool.input_schema));
        (self.system.len() + tools.sum::<usize>()) / BYTES_PER_TOKEN
            + self.messages.iter().map(|message| message.tokens()).sum::<usize>()
    }
}

/// Roughly that of its JSON.
fn length_of(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len() + 3,
        Value::Array(items) => items.iter().map(length_of).sum::<usize>() + 2,
        Value::Object(members) => {
            members.iter().map(|(name, member)| name.len() + 3 + length_of(member)).sum::<usize>() + 2
        }
        _ => 8,
    }
}
