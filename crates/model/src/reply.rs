//! From the end of a stream to a whole message, or to the reason why it is not one.

use std::collections::BTreeSet;

use genai::chat::{ContentPart, StopReason, StreamEnd};
use serde_json::json;
use toolyard_types::{ContentHash, ErrorKind, text};

use crate::failure::{Failure, cause_in};
use crate::frames::Frames;
use crate::{Message, ToolCall};

/// What some servers call an ordinary end.
const OTHER_GOOD_ENDS: [&str; 3] = ["end", "eos", "eos_token"];

pub(crate) fn broken_off(model: &str) -> Failure {
    Failure::passing(format!("the reply of {model} was cut off before its end"))
}

/// `frames` are those of Chat Completions. After a tool's result, a model may have nothing to add.
pub(crate) fn message_of(
    model: &str,
    end: StreamEnd,
    frames: Option<Frames>,
    may_be_empty: bool,
) -> Result<Message, Failure> {
    let unusable = |cause: String| Err(Failure::lasting(ErrorKind::Unreachable.error(cause)));
    let mut frames = frames.unwrap_or_default();
    let cut_off = format!("the reply of {model} was cut off");
    match &end.captured_stop_reason {
        _ if let Some(failure) = &frames.failure => {
            return Err(Failure::passing(format!("{model} failed: {}", cause_in(failure))));
        }
        _ if !frames.refusal.is_empty() => {
            return unusable(format!("{model} refused: {}", text::head(&frames.refusal, 1000)));
        }
        Some(StopReason::MaxTokens(_)) => return unusable(format!("{cut_off} at its limit of tokens")),
        Some(StopReason::ContentFilter(reason)) => return unusable(format!("{cut_off} by a filter ({reason})")),
        Some(StopReason::Other(reason)) if !OTHER_GOOD_ENDS.contains(&reason.as_str()) => {
            return unusable(format!("{cut_off} ({})", text::head(reason, 100)));
        }
        None => return Err(broken_off(model)),
        Some(_) => {}
    }
    let (mut content, mut tool_calls, mut thoughts) = (String::new(), frames.calls().collect::<Vec<_>>(), Vec::new());
    for part in end.captured_content.into_iter().flatten() {
        match part {
            ContentPart::Text(text) => content += &text,
            ContentPart::ToolCall(call) => {
                tool_calls.push(ToolCall { id: call.call_id, name: call.fn_name, input: call.fn_arguments })
            }
            thought => thoughts.push(json!(thought)),
        }
    }
    let mut ids = BTreeSet::new();
    for (place, call) in tool_calls.iter_mut().enumerate() {
        if call.id.is_empty() || !ids.insert(call.id.clone()) {
            call.id = ContentHash::of(format!("{}{place}", call.id)).as_str()[..9].into();
        }
        if call.input.is_null() || call.input.as_str().is_some_and(|text| text.trim().is_empty()) {
            call.input = json!({});
        }
    }
    let lacks_its_call = matches!(end.captured_stop_reason, Some(StopReason::ToolCall(_)));
    if tool_calls.is_empty() && (lacks_its_call || (content.trim().is_empty() && !may_be_empty)) {
        return Err(Failure::passing(format!(
            "{model} gave a reply with no {}",
            if lacks_its_call { "call, though it said that it had one" } else { "text" }
        )));
    }
    Ok(Message::Assistant { content, tool_calls, model: Some(model.into()), thoughts })
}
