//! Reads and writes a book as YAML, JSON, JSON Lines or CSV.

mod sheet;

use std::borrow::Cow;
use std::collections::HashSet;
use std::io::{self, IsTerminal, Write};
use std::path::Path;

use serde::Serialize;
use serde_json::Value;
use toolyard_app::Console;
use toolyard_types::{Context, Error, ErrorKind, Result, text};

use crate::{ACCESS, Body, MODEL, Shape};

pub const MAX_BYTES: usize = 512 << 20;
const MAX_RECORD_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    #[value(alias = "yml")]
    Yaml,
    #[value(aliases = ["jsonl", "ndjson"])]
    Json,
    #[value(alias = "tsv")]
    Csv,
}

#[derive(Default)]
pub struct Document {
    /// As messages call it.
    pub name: String,
    pub meta: Body,
    pub rows: Vec<Body>,
    /// For a spreadsheet, the line that each row starts on.
    lines: Vec<u64>,
}

impl Format {
    pub fn of_name(name: &str) -> Option<Self> {
        clap::ValueEnum::from_str(name.rsplit_once('.')?.1, true).ok()
    }

    /// The one that was asked for, or else that of the file's name, or else YAML.
    pub fn chosen(asked: Option<Self>, file: Option<&Path>) -> Self {
        asked.or_else(|| Self::of_name(file?.to_str()?)).unwrap_or(Self::Yaml)
    }

    pub fn media_type(self) -> &'static str {
        ["application/yaml", "application/json", "text/csv; charset=utf-8"][self as usize]
    }
}

pub fn load(path: &Path) -> Result<Vec<u8>> {
    toolyard_files::read(path, MAX_BYTES)
}

/// Writes that file, or else prints. Only a terminal gets control characters spelt out, since they are data to a pipe.
pub fn put(text: &str, file: Option<&Path>, console: &dyn Console) -> Result<()> {
    match file {
        Some(file) => toolyard_files::replace(file, text, toolyard_files::Keep::Document),
        None if io::stdout().is_terminal() => console.text(text),
        None => match io::stdout().write_all(text.as_bytes()).and_then(|()| io::stdout().flush()) {
            Err(fault) if fault.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            written => written.cannot("print"),
        },
    }
}

/// Published dictionaries have U+0092 where Windows had an apostrophe. YAML forbids it, and nobody meant it.
fn mend_controls(text: Cow<'_, str>) -> Cow<'_, str> {
    let is_stray = |letter: char| matches!(letter, '\u{80}'..='\u{9f}') && letter != '\u{85}';
    let meant = |letter: char| encoding_rs::WINDOWS_1252.decode(&[letter as u8]).0.chars().next().unwrap_or(letter);
    match text.contains(is_stray) {
        true => text.chars().map(|letter| if is_stray(letter) { meant(letter) } else { letter }).collect(),
        false => text,
    }
}

fn yaml_in(text: &str) -> Result<Value, serde_saphyr::Error> {
    let mut options = toolyard_files::yaml_options(text);
    options.with_snippet = false;
    serde_saphyr::from_str_with_options(text, options)
}

impl Document {
    /// The rows are as the file has them. [`Self::tidy`] comes next.
    pub fn read(name: &str, bytes: &[u8], shape: &Shape) -> Result<Self> {
        let mut document = Self { name: name.into(), ..Self::default() };
        let text = text::decode(bytes).map(mend_controls);
        let text = text.ok_or_else(|| document.fault("is not UTF-8").hint("save it as UTF-8, or as CSV UTF-8"))?;
        let first = text.split(['\n', '\r']).map(str::trim).find(|line| !line.is_empty() && !line.starts_with('#'));
        let first = first.ok_or_else(|| document.fault("is empty"))?;
        let format = Format::of_name(name).unwrap_or(match first {
            _ if first.starts_with(['{', '[']) => Format::Json,
            _ if first.starts_with('-') || first.split_once(':').is_some_and(|(key, _)| !key.contains([',', ' '])) => {
                Format::Yaml
            }
            _ => Format::Csv,
        });
        let values = match format {
            Format::Csv => return sheet::read(document, &text, shape),
            Format::Yaml => vec![
                yaml_in(&text)
                    .map_err(|fault| document.fault(format!("is not YAML: {}", toolyard_files::yaml_fault(&fault))))?,
            ],
            Format::Json => {
                let values = serde_json::Deserializer::from_str(&text).into_iter().collect::<Result<_, _>>();
                values.map_err(|fault| document.fault(format!("is not JSON: {fault}")))?
            }
        };
        values.into_iter().try_for_each(|value| document.take(value, shape))?;
        Ok(document)
    }

    /// A list of records, one record, or an object with that list and `meta`.
    fn take(&mut self, value: Value, shape: &Shape) -> Result<()> {
        let is_record = |body: &Body| {
            let is_main = |name: &str| shape.field_called(name).is_some_and(|field| field.name == shape.main());
            body.iter().any(|(name, value)| is_main(name) && !value.is_array())
        };
        let is_list = |value: &Value| value.as_array().is_some_and(|items| items.iter().any(Value::is_object));
        let items = match value {
            Value::Array(items) => items,
            Value::Object(mut whole)
                if !is_record(&whole) || whole.contains_key("meta") && whole.values().any(is_list) =>
            {
                let lists = || whole.iter().filter(|(_, value)| value.is_array());
                let has_records =
                    |list: &Value| list.as_array().into_iter().flatten().filter_map(Value::as_object).any(is_record);
                let of_records: Vec<_> = lists().filter(|(_, value)| has_records(value)).collect();
                if let [(one, _), (other, _), ..] = of_records[..] {
                    let error = self.fault(format!("has two lists of records, `{one}` and `{other}`"));
                    return Err(error.hint("join them, or move the one that is only about the file under `meta`"));
                }
                let list =
                    of_records.into_iter().chain(lists().filter(|(_, value)| is_list(value))).chain(lists()).next();
                let Some(Value::Array(items)) =
                    list.map(|(name, _)| name.clone()).and_then(|it| whole.shift_remove(&it))
                else {
                    self.rows.push(whole);
                    return Ok(());
                };
                match whole.shift_remove("meta") {
                    Some(Value::Object(meta)) => self.meta.extend(meta),
                    other => self.meta.extend(other.filter(|it| !it.is_null()).map(|it| ("meta".to_owned(), it))),
                }
                for (name, value) in whole {
                    self.meta.entry(name).or_insert(value);
                }
                items
            }
            one => vec![one],
        };
        for item in items {
            match item {
                Value::Object(body) => self.rows.push(body),
                Value::Null => {}
                _ => return Err(self.fault(format!("has an item {} that is not a set of fields", self.rows.len() + 1))),
            }
        }
        Ok(())
    }

    /// Checks every row. A row gets the usual names if it has another for its main field, for a restriction, or for a
    /// field that the file never calls by its usual one.
    pub fn tidy(mut self, shape: &Shape) -> Result<Self> {
        let names: HashSet<&String> = self.rows.iter().flat_map(Body::keys).collect();
        let is_odd_name = |name: &&&String| {
            [ACCESS, MODEL].iter().any(|own| *name != own && name.trim().eq_ignore_ascii_case(own))
                || shape.field_called(name).is_some_and(|field| !names.contains(&field.name.to_owned()))
        };
        let odd_names: Vec<String> = names.iter().filter(is_odd_name).map(|name| (*name).clone()).collect();
        let is_odd =
            |row: &&mut Body| !row.contains_key(shape.main()) || odd_names.iter().any(|it| row.contains_key(it));
        for row in self.rows.iter_mut().filter(is_odd) {
            rename_fields(row, shape);
        }
        let is_too_large = |row: &Body| weight(row.values()) > MAX_RECORD_BYTES;
        let Some(place) = self.rows.iter().position(|row| shape.check(row).is_err() || is_too_large(row)) else {
            return Ok(self);
        };
        let at = self.lines.get(place).map_or_else(|| format!("item {}", place + 1), |line| format!("line {line}"));
        Err(match is_too_large(&self.rows[place]) {
            true => self.fault(format!("passed the limit of {} MiB for one record, at {at}", MAX_RECORD_BYTES >> 20)),
            false => self
                .fault(format!("has no `{}` at {at}", shape.main()))
                .hint("fill it in or take it out, and import again; nothing was imported"),
        })
    }

    fn fault(&self, cause: impl std::fmt::Display) -> Error {
        ErrorKind::Usage.error(format!("{} {cause}", self.name)).bounded()
    }
}

fn weight<'a>(values: impl Iterator<Item = &'a Value>) -> usize {
    let of_one = |value: &Value| match value {
        Value::String(text) => text.len(),
        Value::Array(items) => weight(items.iter()),
        Value::Object(fields) => weight(fields.values()),
        _ => 1,
    };
    values.map(of_one).sum()
}

pub fn rename_fields(row: &mut Body, shape: &Shape) {
    let given = std::mem::take(row);
    for (name, value) in &given {
        let is_free = |field: &&crate::Field| !row.contains_key(field.name) && !given.contains_key(field.name);
        match shape.field_called(name).filter(is_free) {
            Some(field) if let Some(cell) = value.as_str().filter(|_| field.is_list()) => {
                row.insert(field.name.into(), field.kind.read(cell).unwrap_or_else(|| Value::Array(Vec::new())))
            }
            Some(field) => row.insert(field.name.into(), value.clone()),
            None => row.insert(name.clone(), value.clone()),
        };
    }
}

/// `list` is the name that the rows go under.
pub fn write(format: Format, shape: &Shape, meta: &Body, list: &str, rows: &[Body]) -> Result<String> {
    struct Whole<'a>(&'a Body, &'a str, &'a [Body]);
    impl Serialize for Whole<'_> {
        fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            use serde::ser::SerializeMap;
            let mut map = serializer.serialize_map(Some(2))?;
            map.serialize_entry("meta", self.0)?;
            map.serialize_entry(self.1, self.2)?;
            map.end()
        }
    }
    match format {
        Format::Yaml => serde_saphyr::to_string(&Whole(meta, list, rows)).cannot("write YAML"),
        Format::Json => serde_json::to_string_pretty(&Whole(meta, list, rows)).cannot("write JSON"),
        Format::Csv => sheet::write(shape, meta, rows).cannot("write CSV"),
    }
}
