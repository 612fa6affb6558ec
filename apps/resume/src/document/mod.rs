//! A resume is kept as the JSON that it came as, so unknown fields and the order of keys last.

pub(crate) mod edit;
pub(crate) mod linkedin;
pub(crate) mod schema;

use chrono::NaiveDate;
use jsonc_parser::ast;
use serde_json::Value;
use toolyard_types::{ErrorKind, Json, Result, text};

pub(crate) const MAX_BYTES: usize = 2 << 20;

/// Reading what may be missing, or of another type, as it can be under `meta.skipValidation`.
pub(crate) trait Loose {
    fn text(&self, key: &str) -> &str;

    fn list(&self, key: &str) -> &[Value];

    fn texts(&self, key: &str) -> impl Iterator<Item = &str> {
        self.list(key).iter().filter_map(Value::as_str).map(str::trim).filter(|text| !text.is_empty())
    }
}

impl Loose for Value {
    fn text(&self, key: &str) -> &str {
        self[key].as_str().unwrap_or_default().trim()
    }

    fn list(&self, key: &str) -> &[Value] {
        self[key].as_array().map_or(&[], Vec::as_slice)
    }
}

pub(crate) fn invalid(message: impl Into<String>) -> toolyard_types::Error {
    ErrorKind::InvalidInput.error(message)
}

pub(crate) fn decode<'a>(bytes: &'a [u8], name: &str) -> Result<std::borrow::Cow<'a, str>> {
    text::decode(bytes).ok_or_else(|| invalid(format!("{name} is not UTF-8 or UTF-16 text")).hint("save it as UTF-8"))
}

/// JSON as people write it by hand, with comments and trailing commas.
pub(crate) fn parse_json(text: &str, name: &str) -> Result<Value> {
    serde_json::from_str(text).or_else(|_| {
        Json::check_nesting(text)?;
        jsonc_parser::parse_to_serde_value(text, &Default::default())
            .map_err(|fault| invalid(format!("{name} is not JSON: {}", text::head(&fault.to_string(), 200))))
    })
}

/// Only the last would be read.
fn repeated_key(value: &ast::Value<'_>) -> Option<String> {
    let mut seen = std::collections::HashSet::new();
    match value {
        ast::Value::Array(list) => list.elements.iter().find_map(repeated_key),
        ast::Value::Object(object) => {
            object.properties.iter().find_map(|member| match seen.insert(member.name.as_str()) {
                true => repeated_key(&member.value),
                false => Some(member.name.as_str().into()),
            })
        }
        _ => None,
    }
}

/// A resume or a patch.
pub(crate) fn parse(bytes: &[u8], name: &str) -> Result<Value> {
    check_size(bytes.len())?;
    let text = decode(bytes, name)?;
    let value = parse_json(&text, name)?;
    let tree = jsonc_parser::parse_to_ast(&text, &Default::default(), &Default::default());
    if let Some(key) = tree.ok().and_then(|tree| repeated_key(&tree.value?)) {
        return Err(invalid(format!("{name} has `{}` twice in one object", text::head(&key, 100))).hint("join the two"));
    }
    if value.is_object() { Ok(value) } else { Err(invalid(format!("{name} must hold one JSON object"))) }
}

pub(crate) fn check_size(bytes: usize) -> Result<()> {
    match bytes > MAX_BYTES {
        true => Err(ErrorKind::TooLarge.error(format!("a resume may have {} MiB", MAX_BYTES >> 20))),
        false => Ok(()),
    }
}

/// The first day of `YYYY`, `YYYY-MM` or `YYYY-MM-DD`.
pub(crate) fn first_day(date: &str) -> Option<NaiveDate> {
    let whole = format!("{date}{}", "-01-01".get(date.len().checked_sub(4).filter(|extra| extra % 3 == 0)?..)?);
    let day: NaiveDate = whole.parse().ok()?;
    (day.to_string() == whole && whole.starts_with(['1', '2'])).then_some(day)
}

/// Those of `parts` that are not empty.
pub(crate) fn joined<'a>(parts: impl IntoIterator<Item = &'a str>, between: &str) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(between)
}

pub(crate) fn pretty(value: &Value) -> String {
    format!("{value:#}")
}

/// What changed, as the lines of a patch.
pub(crate) fn difference(before: &Value, after: &Value) -> Vec<String> {
    let (before, after) = (pretty(before) + "\n", pretty(after) + "\n");
    let diff = similar::TextDiff::configure().timeout(std::time::Duration::from_secs(1)).diff_lines(&before, &after);
    diff.unified_diff().context_radius(4).to_string().lines().map(String::from).collect()
}
