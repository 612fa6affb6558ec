//! An answer that fits a type. Providers each enforce a different part of JSON Schema, so it is checked here.

use std::borrow::Cow;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;
use toolyard_schema::InputSchema;
use toolyard_types::{ErrorKind, Result};

use crate::{Budget, Chat, Message, Prompt};

const REPAIRS: usize = 2;

/// `check` is for what a schema cannot say. The model is told of each fault, and asked again.
pub async fn structured<T: DeserializeOwned + JsonSchema>(
    model: &dyn Chat,
    instructions: &str,
    input: &Value,
    budget: &Budget,
    check: impl Fn(&T) -> Result<(), String>,
) -> Result<T> {
    let schema = schemars::schema_for!(T).to_value();
    let (validator, system) =
        (InputSchema::compile(&schema)?, format!("{instructions}\n{}\n{schema}", include_str!("structured.md")));
    let mut prompt =
        Prompt { system: &system, messages: vec![Cow::Owned(Message::user(input.to_string()))], ..Prompt::default() };
    let read = |text: &str| {
        let value = json_in(text)?;
        validator.check(&value, &|_| {}).map_err(|error| error.message.replace("invalid input: ", ""))?;
        let read: T = serde_json::from_value(value).map_err(|fault| fault.to_string())?;
        check(&read).map(|()| read)
    };
    let mut fault = String::new();
    for _ in 0..=REPAIRS {
        let answer = model.chat(&prompt, budget, &|_| {}).await?.message;
        fault = match read(answer.content()) {
            Ok(read) => return Ok(read),
            Err(fault) => fault,
        };
        let repair =
            Message::user(format!("That answer cannot be used: {fault}. Give it again, corrected, as JSON alone."));
        prompt.messages.extend([Message::assistant(answer.content()), repair].map(Cow::Owned));
    }
    Err(ErrorKind::Unreachable.error(format!("the model gave no usable answer in {} tries: {fault}", REPAIRS + 1)))
}

/// The one JSON value in a reply. Models put it in a fence, or after their reasoning.
pub fn json_in(text: &str) -> Result<Value, String> {
    let text = text.rsplit("</think>").next().unwrap_or(text);
    let inner = text.find(['{', '[']).zip(text.rfind(['}', ']'])).and_then(|(start, end)| text.get(start..=end));
    serde_json::from_str(text)
        .or_else(|_| serde_json::from_str(inner.unwrap_or(text)))
        .map_err(|fault| format!("it is not JSON ({fault})"))
}
