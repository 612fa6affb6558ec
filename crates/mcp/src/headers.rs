//! The headers in which a stateless request repeats parts of its body, for proxies to route by.

use base64::prelude::{BASE64_STANDARD, Engine};
use hyper::HeaderMap;
use serde_json::Value;
use toolyard_types::{Json, Result};

use crate::message::{FieldsExt, HEADER_MISMATCH, Message, VERSION_KEY, coded};

pub const SESSION: &str = "mcp-session-id";
pub const VERSION: &str = "mcp-protocol-version";
const MARK: &str = "x-mcp-header";

/// Names in lower case, and values that are not yet encoded.
pub type Mirrored = Vec<(String, String)>;

/// Those of any request. A message of an earlier revision has none.
pub fn of_message(message: &Message) -> Mirrored {
    let Some(version) = message.meta().read(VERSION_KEY) else { return Vec::new() };
    let name = match message.method() {
        "tools/call" | "prompts/get" => message.params.read("name"),
        "resources/read" => message.params.read("uri"),
        _ => None,
    };
    let always = [(VERSION.into(), version), ("mcp-method".into(), message.method().into())];
    always.into_iter().chain(name.map(|name| ("mcp-name".into(), name))).collect()
}

/// The parameters that a tool's schema marks for headers: each a header's name and a JSON pointer.
#[derive(Debug, Default)]
pub struct Marked(Vec<(String, String)>);

impl Marked {
    /// An error says why the marks break the rules.
    pub fn in_schema(schema: &Value) -> Result<Self, String> {
        let mut marked = Self::default();
        marked.collect(schema, Some(String::new())).map(|()| marked)
    }

    /// `pointer` is known only along a chain of `properties`.
    fn collect(&mut self, schema: &Value, pointer: Option<String>) -> Result<(), String> {
        if let Some(mark) = schema.get(MARK) {
            let name = format!("mcp-param-{}", mark.as_str().unwrap_or_default().to_ascii_lowercase());
            let is_name = !name.ends_with("param-") && hyper::header::HeaderName::try_from(&name).is_ok();
            let is_simple = |kind: &Value| ["string", "integer", "boolean", "null"].iter().any(|simple| kind == simple);
            let is_simple = schema["type"]
                .as_array()
                .map_or(is_simple(&schema["type"]) && schema["type"] != "null", |kinds| kinds.iter().all(is_simple));
            let place =
                pointer.clone().filter(|_| is_name && is_simple && self.0.iter().all(|(known, _)| *known != name));
            self.0.push((name, place.ok_or_else(|| format!("its {MARK} {mark} is not allowed"))?));
        }
        for (keyword, inner) in schema.as_object().into_iter().flatten() {
            match (keyword.as_str(), inner) {
                ("properties", Value::Object(properties)) => properties.iter().try_for_each(|(name, inner)| {
                    let name = name.replace('~', "~0").replace('/', "~1");
                    self.collect(inner, pointer.as_ref().map(|pointer| format!("{pointer}/{name}")))
                })?,
                ("const" | "default" | "enum" | "examples", _) => {}
                (_, Value::Array(choices)) => choices.iter().try_for_each(|inner| self.collect(inner, None))?,
                _ => self.collect(inner, None)?,
            }
        }
        Ok(())
    }

    pub fn of_arguments(&self, arguments: &Json) -> Mirrored {
        let arguments = if self.0.is_empty() { Value::Null } else { arguments.to_value().unwrap_or_default() };
        let header = |(name, pointer): &(String, String)| match arguments.pointer(pointer)? {
            Value::Null => None,
            Value::String(text) => Some((name.clone(), text.clone())),
            other => Some((name.clone(), other.to_string())),
        };
        self.0.iter().filter_map(header).collect()
    }
}

pub fn encode(value: &str) -> String {
    let is_plain =
        value.bytes().all(|byte| (0x20..0x7f).contains(&byte)) && value.trim() == value && wrapped(value).is_none();
    if is_plain { value.into() } else { format!("=?base64?{}?=", BASE64_STANDARD.encode(value)) }
}

fn wrapped(value: &str) -> Option<&str> {
    value.strip_prefix("=?base64?")?.strip_suffix("?=")
}

pub fn check(headers: &HeaderMap, expected: &Mirrored) -> Result<()> {
    let decoded = |name: &String| {
        let value = headers.get(name)?.to_str().ok()?.trim();
        wrapped(value).map_or(Some(value.as_bytes().to_vec()), |encoded| BASE64_STANDARD.decode(encoded).ok())
    };
    match expected.iter().find(|(name, value)| decoded(name).as_deref() != Some(value.as_bytes())) {
        Some((name, _)) => {
            Err(coded(HEADER_MISMATCH, format!("the header {name} is missing, or differs from the body"), None))
        }
        None => Ok(()),
    }
}
