//! A tool's input or output. It stays text, since a parsed tree can take forty times the memory.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt::{self, Display};

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::{ErrorKind, Result};

const MAX_NESTING: usize = 127;
/// Bounds a parsed tree at a few hundred megabytes.
const MAX_PARSED_VALUES: usize = 2_000_000;

/// An object that has been read one level deep.
pub type Fields = BTreeMap<String, Json>;

/// Valid JSON, on one line.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(transparent)]
pub struct Json(Box<RawValue>);

impl Json {
    /// What has no JSON form is `null`.
    pub fn of(value: &(impl Serialize + ?Sized)) -> Self {
        Self(serde_json::value::to_raw_value(value).unwrap_or_default())
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_str(self.as_str()).ok()
    }

    /// Anything but an object has none.
    pub fn fields(&self) -> Fields {
        self.parse().unwrap_or_default()
    }

    pub fn as_str(&self) -> &str {
        self.0.get()
    }

    /// Checks text that need not be valid yet, so that a refusal can name the limit.
    pub fn check_nesting(text: &str) -> Result<()> {
        let mut depth = 0usize;
        for byte in pieces(text).filter(|piece| !piece.starts_with('"')).flat_map(str::bytes) {
            match byte {
                b'[' | b'{' if depth == MAX_NESTING => {
                    return Err(
                        ErrorKind::Usage.error(format!("the JSON passed the nesting limit of {MAX_NESTING} levels"))
                    );
                }
                b'[' | b'{' => depth += 1,
                b']' | b'}' => depth = depth.saturating_sub(1),
                _ => {}
            }
        }
        Ok(())
    }

    pub fn to_value(&self) -> Result<Value> {
        let structure = self.pieces().filter(|piece| !piece.starts_with('"')).flat_map(str::bytes);
        if self.as_str().len() > MAX_PARSED_VALUES
            && structure.filter(|byte| b",[{".contains(byte)).count() > MAX_PARSED_VALUES
        {
            let error = ErrorKind::TooLarge.error(format!("the JSON passed the limit of {MAX_PARSED_VALUES} values"));
            return Err(error.hint("split it, or send a large table as one string"));
        }
        serde_json::from_str(self.as_str())
            .map_err(|fault| ErrorKind::Usage.error(format!("the JSON cannot be read: {fault}")))
    }

    /// Replaces each string, keys included, for which `change` returns another.
    pub fn change_strings(&mut self, change: impl Fn(&str) -> Option<String>) {
        let changed = |piece: &str| {
            let inner = piece.strip_prefix('"')?.strip_suffix('"')?;
            let decoded = inner.contains('\\').then(|| serde_json::from_str::<String>(piece).ok()).flatten();
            change(decoded.as_deref().unwrap_or(inner)).map(|text| Value::from(text).to_string())
        };
        if self.pieces().any(|piece| changed(piece).is_some()) {
            let text = self.pieces().map(|piece| changed(piece).map_or(Cow::Borrowed(piece), Cow::Owned)).collect();
            self.0 = RawValue::from_string(text).expect("strings were swapped for strings");
        }
    }

    /// Each string, keys included, with its escapes as they are.
    pub fn raw_strings(&self) -> impl Iterator<Item = &str> {
        self.pieces().filter_map(|piece| piece.strip_prefix('"')?.strip_suffix('"'))
    }

    fn pieces(&self) -> impl Iterator<Item = &str> {
        pieces(self.as_str())
    }
}

/// Each string with its quotes, and each stretch between two strings.
fn pieces(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let mut quotes = memchr::memchr_iter(b'"', rest.as_bytes());
        let is_escaped = |at: &usize| rest[..*at].bytes().rev().take_while(|byte| *byte == b'\\').count() % 2 == 1;
        let end = match quotes.next() {
            Some(0) => quotes.find(|at| !is_escaped(at))? + 1,
            next => next.unwrap_or(rest.len()),
        };
        let piece;
        (piece, rest) = rest.split_at(end);
        Some(piece).filter(|piece| !piece.is_empty())
    })
}

/// The empty object.
impl Default for Json {
    fn default() -> Self {
        Value::Object(Default::default()).into()
    }
}

impl PartialEq for Json {
    fn eq(&self, other: &Self) -> bool {
        self.as_str() == other.as_str()
    }
}

impl Eq for Json {}

impl From<Value> for Json {
    fn from(value: Value) -> Self {
        Self(serde_json::value::to_raw_value(&value).expect("a value has only strings for keys"))
    }
}

impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let raw = Box::<RawValue>::deserialize(deserializer)?;
        if memchr::memchr2(b'\n', b'\r', raw.get().as_bytes()).is_none() {
            return Ok(Self(raw));
        }
        let spaced = Self(raw);
        let tight = spaced.pieces().map(|piece| match piece.starts_with('"') {
            true => Cow::Borrowed(piece),
            false => piece.split_ascii_whitespace().collect(),
        });
        RawValue::from_string(tight.collect()).map(Self).map_err(serde::de::Error::custom)
    }
}

impl Display for Json {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.as_str())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn json(text: &str) -> Json {
        serde_json::from_str(text).unwrap()
    }

    #[test]
    fn only_strings_change_however_they_are_escaped() {
        let mut value = json("{\r\n \"12\": [12, \"\\\\\", \"\\\"\\u00312 \", 1.50] }");
        value.change_strings(|text| text.contains("12").then(|| text.replace("12", "\n")));
        assert_eq!(value.as_str(), r#"{"\n":[12,"\\","\"\n ",1.50]}"#);
    }

    #[test]
    fn limits_count_structure_and_not_text() {
        let nested = |depth| json(&("[".repeat(depth) + r#""[{\"[""# + &"]".repeat(depth)));
        Json::check_nesting(nested(127).as_str()).and_then(|()| nested(127).to_value()).unwrap();
        Json::check_nesting(nested(128).as_str()).unwrap_err();
        let commas = "0,".repeat(MAX_PARSED_VALUES);
        json(&format!("\"{commas},\"")).to_value().unwrap();
        assert_eq!(json(&format!("[{commas}0]")).to_value().unwrap_err().kind, ErrorKind::TooLarge);
    }
}
