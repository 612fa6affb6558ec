//! Reads what genai passes over in a stream of Chat Completions. Servers that copy that protocol number
//! their tool calls in many ways, and a call that is put together wrongly would still run.

use serde::Deserialize;
use serde_json::Value;

use crate::ToolCall;

/// A frame with none of these has only text.
const SIGNS: [&str; 4] = ["\"tool_calls\"", "\"refusal\"", "\"prompt_tokens\"", "\"error\""];

#[derive(Default)]
pub(crate) struct Frames {
    calls: Vec<Pieces>,
    pub refusal: String,
    pub failure: Option<String>,
    pub usage: Option<genai::chat::Usage>,
}

#[derive(Default)]
struct Pieces {
    index: Option<u64>,
    id: String,
    name: String,
    arguments: String,
}

impl Frames {
    pub fn read(&mut self, data: &str) {
        if !SIGNS.iter().any(|sign| data.contains(sign)) {
            return;
        }
        let frame: Value = serde_json::from_str(data).unwrap_or_default();
        let delta = &frame["choices"][0]["delta"];
        self.refusal += delta["refusal"].as_str().unwrap_or_default();
        delta["tool_calls"].as_array().into_iter().flatten().for_each(|piece| self.add(piece));
        if frame["object"] == "error" {
            self.failure = Some(data.into());
        }
        if let Some(usage) = frame.get("usage").and_then(|usage| genai::chat::Usage::deserialize(usage).ok()) {
            self.usage = Some(usage);
        }
    }

    fn add(&mut self, piece: &Value) {
        let (index, function) = (piece["index"].as_u64(), &piece["function"]);
        let [id, name] = [&piece["id"], &function["name"]].map(|text| text.as_str().unwrap_or_default());
        let goes_on = |call: &Pieces| {
            let is_another = !name.is_empty() && serde_json::from_str::<Value>(&call.arguments).is_ok();
            (id.is_empty() || call.id.is_empty() || call.id == id) && !is_another
        };
        let latest = self.calls.iter().rposition(|call| index.is_none() || call.index == index);
        let call = match latest.filter(|place| goes_on(&self.calls[*place])) {
            Some(place) => &mut self.calls[place],
            None => self.calls.push_mut(Pieces { index, ..Pieces::default() }),
        };
        for (known, given) in [(&mut call.id, id), (&mut call.name, name)] {
            if known.is_empty() {
                given.clone_into(known);
            }
        }
        match &function["arguments"] {
            Value::String(text) => call.arguments += text,
            Value::Null => {}
            whole => call.arguments = whole.to_string(),
        }
    }

    pub fn calls(&mut self) -> impl Iterator<Item = ToolCall> {
        self.calls.drain(..).map(|Pieces { id, name, arguments, .. }| ToolCall {
            id,
            name,
            input: serde_json::from_str(&arguments).unwrap_or(arguments.into()),
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn calls_come_out_whole_however_they_are_numbered() {
        let piece = |index: Value, id: Value, name: Value, arguments: Value| json!({"index": index, "id": id, "function": {"name": name, "arguments": arguments}});
        let start = |index: Value, id: &str| piece(index, id.into(), "tool".into(), "{\"a\":".into());
        let end = |index: Value, text: &str| piece(index, json!(null), json!(null), text.into());
        let whole = |id: &str, number: u8| piece(0.into(), id.into(), "tool".into(), json!({"a": number}));
        for pieces in [
            vec![start(1.into(), "x"), start(2.into(), "y"), end(2.into(), "2}"), end(1.into(), "1}")],
            vec![start(json!(null), "x"), end(json!(null), "1}"), start(json!(null), "y"), end(json!(null), "2}")],
            vec![whole("x", 1), whole("y", 2)],
            vec![whole("", 1), whole("", 2)],
        ] {
            let mut frames = Frames::default();
            pieces
                .iter()
                .for_each(|piece| frames.read(&json!({"choices": [{"delta": {"tool_calls": [piece]}}]}).to_string()));
            assert_eq!(
                frames.calls().map(|call| call.input).collect::<Vec<_>>(),
                [json!({"a": 1}), json!({"a": 2})],
                "{pieces:?}"
            );
        }
    }
}
