//! One file of rules as it was written, so that each fault in it has a line and a column.

use std::path::Path;
use std::sync::OnceLock;

use indexmap::IndexMap;
use serde::Deserialize;
use serde::de::{DeserializeOwned, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use serde_path_to_error::Segment;
use serde_saphyr::Spanned;
use toolyard_types::{ContentHash, Error, ErrorKind, Json, Result, text};

const MAX_BYTES: usize = 32 << 20;
const LONG_BYTES: usize = 32 << 10;
const FORMAT_HINT: &str = "docs/check.md shows the format";

pub(crate) struct Document {
    /// As messages call it.
    pub name: String,
    pub value: Value,
    text: String,
    /// Keeping positions slows parsing, so it is done again once one is wanted.
    outline: OnceLock<Option<Spanned<Outline>>>,
}

/// By key or index, each with where it starts.
#[derive(Default)]
struct Outline(IndexMap<String, (serde_saphyr::Location, Outline)>);

fn parse<T: DeserializeOwned>(text: &str) -> Result<T, serde_saphyr::Error> {
    let mut options = toolyard_files::yaml_options(text);
    options.with_snippet = false;
    serde_saphyr::from_str_with_options(text, options)
}

impl Document {
    /// With `memos`, a long file's content is kept in that folder as JSON, which is read several times quicker.
    pub fn read(file: &Path, name: String, memos: Option<&Path>) -> Result<Self> {
        let invalid = |cause: &str| ErrorKind::Usage.error(format!("{name} {cause}"));
        if !file.is_file() {
            return Err(ErrorKind::NotFound.error(format!("there is no file {name}")));
        }
        let bytes = toolyard_files::read(file, MAX_BYTES)?;
        let text = text::decode(&bytes).ok_or_else(|| invalid("is not UTF-8").hint("save it as UTF-8"))?.into_owned();
        let memo = memos.filter(|_| text.len() > LONG_BYTES).map(|folder| {
            let place = ContentHash::of(std::path::absolute(file).unwrap_or_default().as_os_str().as_encoded_bytes());
            (
                folder.join(format!("rules-{}.json", place.short())),
                ContentHash::of_parts([env!("CARGO_PKG_VERSION"), &text]),
            )
        });
        if let Some((file, hash)) = &memo
            && let Ok(Ok((of, value))) =
                std::fs::read(file).map(|bytes| serde_json::from_slice::<(ContentHash, _)>(&bytes))
            && of == *hash
        {
            return Ok(Self { name, value, text, outline: OnceLock::new() });
        }
        let value = parse(&text).map_err(|fault| {
            let (cause, at) = (toolyard_files::yaml_fault(&fault), fault.location().map(|at| (at.line(), at.column())));
            let cause = cause.rsplit_once(" at line ").map_or(&*cause, |(cause, _)| cause);
            located(&name, at, cause.split(", set DuplicateKeyPolicy").next().unwrap_or(cause))
        })?;
        let document = Self { text, ..Self::of(name, value) };
        if let Some((file, hash)) = memo {
            let _ = crate::cache::write(&file, Json::of(&(hash, &document.value)).as_str());
        }
        Ok(document)
    }

    /// For rules that came from no file.
    pub fn of(name: String, mut value: Value) -> Self {
        drop_blanks(&mut value, 0);
        Self { name, value, text: String::new(), outline: OnceLock::new() }
    }

    pub fn get(&self, path: &[&str]) -> Option<&Value> {
        path.iter().try_fold(&self.value, |value, step| match value {
            Value::Array(items) => items.get(step.parse::<usize>().ok()?),
            _ => value.get(step),
        })
    }

    pub fn typed<T: DeserializeOwned>(&self, path: &[&str]) -> Result<Option<T>> {
        let Some(value) = self.get(path) else { return Ok(None) };
        if let Ok(typed) = T::deserialize(value) {
            return Ok(Some(typed));
        }
        serde_path_to_error::deserialize(value).map(Some).map_err(|fault| {
            let steps = fault.path().iter().filter_map(|step| match step {
                Segment::Seq { index } => Some(index.to_string()),
                Segment::Map { key } => Some(key.clone()),
                _ => None,
            });
            let steps: Vec<String> = steps.collect();
            let whole: Vec<&str> = path.iter().copied().chain(steps.iter().map(String::as_str)).collect();
            let cause = fault.inner().to_string().replace("sequence", "list");
            let cause = cause
                .split_once("expected struct ")
                .map_or(cause.clone(), |(start, _)| format!("{start}expected a map"));
            self.fault(&whole, &cause)
        })
    }

    pub fn fault(&self, path: &[&str], cause: &str) -> Error {
        let place = if path.is_empty() { String::new() } else { path.join(".") + ": " };
        located(&self.name, self.position(path), &format!("{place}{cause}"))
    }

    /// The line and column of as much of the path as the file has.
    pub fn position(&self, path: &[&str]) -> Option<(u64, u64)> {
        let top = self.outline.get_or_init(|| parse(&self.text).ok().filter(|_| !self.text.is_empty())).as_ref()?;
        let (mut at, mut outline) = (top.referenced, &top.value);
        for step in path {
            let Some((start, inner)) = outline.0.get(*step) else { break };
            (at, outline) = (*start, inner);
        }
        Some((at.line().max(1), at.column().max(1)))
    }
}

fn located(name: &str, at: Option<(u64, u64)>, cause: &str) -> Error {
    let at = at.map(|(line, column)| format!(":{line}:{column}")).unwrap_or_default();
    ErrorKind::Usage.error(format!("{name}{at}: {}", text::head(cause, 500))).hint(FORMAT_HINT)
}

/// A key with nothing after it is as good as absent. A block with nothing after it is still a block.
fn drop_blanks(value: &mut Value, depth: usize) {
    let Value::Object(fields) = value else {
        return value.as_array_mut().into_iter().flatten().for_each(|item| drop_blanks(item, depth + 1));
    };
    fields.retain(|key, value| {
        if depth == 0 && key == "blocks" {
            let blocks = value.as_object_mut().into_iter().flatten().filter(|(name, _)| *name != "domain_rules");
            blocks
                .filter(|(_, block)| block.is_null())
                .for_each(|(_, block)| *block = Value::Object(Default::default()));
        }
        if !["test_data", "schema", "input"].contains(&key.as_str()) || depth < 2 {
            drop_blanks(value, depth + 1);
        }
        !value.is_null()
    });
}

impl<'de> Deserialize<'de> for Outline {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

macro_rules! scalars {
    ($($method:ident: $kind:ty),*) => { $(fn $method<E>(self, _: $kind) -> Result<Self, E> { Ok(self) })* };
}

impl<'de> Visitor<'de> for Outline {
    type Value = Self;

    scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn expecting(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("any value")
    }

    fn visit_unit<E>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Self, A::Error> {
        while let Some(item) = items.next_element::<Spanned<Self>>()? {
            self.0.insert(self.0.len().to_string(), (item.referenced, item.value));
        }
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut entries: A) -> Result<Self, A::Error> {
        while let Some((key, value)) = entries.next_entry::<Spanned<String>, Self>()? {
            self.0.insert(key.value, (key.referenced, value));
        }
        Ok(self)
    }
}
