//! Puts a prompt in the order and form that every provider accepts.

use std::collections::HashMap;

use genai::adapter::AdapterKind;
use genai::chat::{ChatMessage, ChatRequest, ChatRole, ContentPart, MessageContent, Tool, ToolCall, ToolResponse};
use serde::Deserialize;
use serde_json::json;
use toolyard_schema::{Dialect, portable_name};
use toolyard_types::ContentHash;

use crate::{Message, Prompt};

/// Some providers refuse a message with no text.
const NOTHING: &str = "(nothing)";
/// Mistral takes nine letters or digits, and no other id.
const CALL_ID_LENGTH: usize = 9;

pub(crate) fn build(prompt: &Prompt<'_>, model: &str, protocol: AdapterKind) -> ChatRequest {
    let (mut messages, mut ids) = (Vec::<ChatMessage>::with_capacity(prompt.messages.len()), HashMap::new());
    let said = |text: &str| if text.trim().is_empty() { NOTHING.to_owned() } else { text.to_owned() };
    for (place, message) in prompt.messages.iter().enumerate() {
        match (&**message, messages.last_mut()) {
            (Message::User { content }, Some(last)) if last.role == ChatRole::User => {
                last.content = format!("{}\n\n{content}", last.content.first_text().unwrap_or_default()).into();
            }
            (Message::User { content }, last) => {
                // After a run that stopped early. Mistral lets only the model follow a tool.
                let follows_tool = last.is_some_and(|last| last.role == ChatRole::Tool);
                messages.extend(follows_tool.then(|| ChatMessage::assistant(NOTHING)));
                messages.push(ChatMessage::user(said(content)));
            }
            (Message::Assistant { content, tool_calls, model: author, thoughts }, _) => {
                let is_own = author.as_deref() == Some(model);
                let thoughts =
                    thoughts.iter().filter(|_| is_own).filter_map(|part| ContentPart::deserialize(part).ok());
                let mut parts: Vec<ContentPart> = thoughts.collect();
                parts.extend((tool_calls.is_empty() || !content.trim().is_empty()).then(|| said(content).into()));
                for call in tool_calls {
                    let neutral =
                        || ContentHash::of(format!("{place} {}", call.id)).as_str()[..CALL_ID_LENGTH].to_owned();
                    let call_id = if is_own { call.id.clone() } else { neutral() };
                    ids.insert(call.id.as_str(), call_id.clone());
                    let fn_arguments = if call.input.is_object() { call.input.clone() } else { json!({}) };
                    parts.push(
                        ToolCall { call_id, fn_name: valid(&call.name), fn_arguments, thought_signatures: None }.into(),
                    );
                }
                messages.push(ChatMessage::assistant(MessageContent::from_parts(parts)));
            }
            (Message::Tool { tool_call_id, tool_name, content, is_error }, last) => {
                let id = ids.get(tool_call_id.as_str()).unwrap_or(tool_call_id);
                let content = if *is_error { format!("Error: {content}") } else { said(content) };
                let response = ToolResponse::new(id, content).with_fn_name(valid(tool_name));
                // Anthropic and Gemini want one step's results together, and Ollama has one to a message.
                match last.filter(|last| last.role == ChatRole::Tool && protocol != AdapterKind::Ollama) {
                    Some(last) => last.content.push(response),
                    None => messages.push(response.into()),
                }
            }
        }
    }
    let dialect = if protocol == AdapterKind::Gemini { Dialect::Gemini } else { Dialect::Portable };
    let tools = prompt.tools.iter().map(|tool| {
        Tool::new(tool.name.clone()).with_description(&tool.description).with_schema(dialect.adapt(&tool.input_schema))
    });
    let mut request = ChatRequest::new(messages);
    request.system = Some(prompt.system.to_owned()).filter(|system| !system.trim().is_empty());
    request.tools = Some(tools.collect::<Vec<_>>()).filter(|tools| !tools.is_empty());
    request
}

/// A model can make up a name that its own provider will not take back.
fn valid(name: &str) -> String {
    let is_plain = (1..=64).contains(&name.len())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
    if is_plain { name.into() } else { portable_name(None, name) }
}
