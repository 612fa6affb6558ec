//! Turns OpenAPI's schemas into JSON Schema. A reference stays a reference, into the tool's own
//! `$defs`, so a model that refers to itself stays finite.

use std::collections::HashMap;

use percent_encoding::percent_decode_str;
use serde_json::{Map, Value, json};
use toolyard_types::text;

const DROPPED: [&str; 8] =
    ["$id", "$schema", "discriminator", "example", "examples", "externalDocs", "nullable", "xml"];
const OF_SCHEMAS: [&str; 11] = [
    "additionalProperties",
    "allOf",
    "anyOf",
    "contains",
    "else",
    "if",
    "items",
    "not",
    "oneOf",
    "prefixItems",
    "then",
];
/// In some documents every model leads to every other. Past this, the farthest are left open.
const MAX_DEFINITIONS: usize = 60;

pub(crate) fn resolve<'a>(document: &'a Value, reference: &str) -> Result<&'a Value, String> {
    let pointer = reference.strip_prefix('#').map(|pointer| percent_decode_str(pointer).decode_utf8_lossy());
    let cause =
        if pointer.is_some() { "is not in the document" } else { "is outside the document, and is not fetched" };
    pointer
        .and_then(|pointer| document.pointer(&pointer))
        .ok_or_else(|| format!("unresolved: {} {cause}", text::head(reference, 200)))
}

pub(crate) struct Schemas<'a> {
    document: &'a Value,
    /// The name in `$defs` of each reference, and the other way round.
    names: HashMap<String, String>,
    references: HashMap<String, String>,
}

/// What it refers to in the document, or else itself.
pub(crate) fn target_of<'a>(document: &'a Value, value: &'a Value) -> &'a Value {
    value["$ref"].as_str().and_then(|reference| resolve(document, reference).ok()).unwrap_or(value)
}

impl<'a> Schemas<'a> {
    pub fn new(document: &'a Value) -> Self {
        Self { document, names: HashMap::new(), references: HashMap::new() }
    }

    pub fn convert(&mut self, schema: &Value) -> Value {
        let Some(members) = schema.as_object() else {
            return match schema {
                Value::Array(schemas) => schemas.iter().map(|inner| self.convert(inner)).collect(),
                Value::Bool(_) => schema.clone(),
                _ => json!({}),
            };
        };
        let (mut out, document) = (Map::new(), self.document);
        let is_read_only = |field: &Value| field["readOnly"] == true || target_of(document, field)["readOnly"] == true;
        for (keyword, value) in members {
            let (keyword, value) = match (keyword.as_str(), value) {
                ("$ref", Value::String(reference)) => ("$ref", format!("#/$defs/{}", self.name_of(reference)).into()),
                ("properties" | "patternProperties", Value::Object(fields)) => {
                    let sent = fields.iter().filter(|(_, field)| !is_read_only(field));
                    (keyword.as_str(), sent.map(|(name, field)| (name, self.convert(field))).collect())
                }
                ("required", Value::Array(names)) => {
                    let is_sent =
                        |name: &&Value| name.as_str().is_some_and(|name| !is_read_only(&schema["properties"][name]));
                    ("required", names.iter().filter(is_sent).cloned().collect())
                }
                // Documents often say `oneOf` of choices that overlap, and their servers do not mind.
                ("oneOf", _) if !members.contains_key("anyOf") => ("anyOf", self.convert(value)),
                ("exclusiveMinimum", Value::Bool(true)) if schema["minimum"].is_number() => {
                    ("exclusiveMinimum", schema["minimum"].clone())
                }
                ("exclusiveMaximum", Value::Bool(true)) if schema["maximum"].is_number() => {
                    ("exclusiveMaximum", schema["maximum"].clone())
                }
                ("exclusiveMinimum" | "exclusiveMaximum" | "required", Value::Bool(_)) => continue,
                // Such as `.inf`.
                ("minimum" | "maximum", Value::String(_)) => continue,
                ("enum", Value::Array(all)) if schema["type"] == "string" => {
                    let as_text =
                        |one: &Value| if one.is_null() { Value::Null } else { crate::document::plain(one).into() };
                    ("enum", all.iter().map(as_text).collect())
                }
                ("format", format) if format == "binary" => ("contentEncoding", "base64".into()),
                (keyword, _) if DROPPED.contains(&keyword) || keyword.starts_with("x-") => continue,
                (keyword, _) if OF_SCHEMAS.contains(&keyword) => (keyword, self.convert(value)),
                (keyword, _) => (keyword, value.clone()),
            };
            out.insert(keyword.into(), value);
        }
        match (
            schema["nullable"] == true,
            out.get("type").filter(|kind| kind.is_string() && !out.contains_key("enum")).cloned(),
        ) {
            (false, _) => out.into(),
            (true, Some(kind)) => {
                out.insert("type".into(), json!([kind, "null"]));
                out.into()
            }
            (true, None) => json!({"anyOf": [out, {"type": "null"}]}),
        }
    }

    fn name_of(&mut self, reference: &str) -> &str {
        self.names.entry(reference.into()).or_insert_with(|| {
            let last = reference
                .rsplit('/')
                .next()
                .unwrap_or_default()
                .replace(|it: char| !it.is_ascii_alphanumeric() && it != '-', "_");
            let name =
                if self.references.contains_key(&last) { format!("{last}.{}", self.references.len()) } else { last };
            self.references.insert(name.clone(), reference.into());
            name
        })
    }

    /// Gives a tool's schema all that it refers to, nearest first.
    pub fn complete(&mut self, schema: &mut Value) -> Result<(), String> {
        let (mut wanted, mut definitions) = (Vec::new(), Map::new());
        note_references(schema, &mut wanted);
        while let Some(name) = wanted.get(definitions.len()).cloned() {
            let original = self.references.get(&name).map(|reference| resolve(self.document, reference)).transpose()?;
            let definition = original
                .filter(|_| definitions.len() < MAX_DEFINITIONS)
                .map_or(json!({}), |original| self.convert(original));
            note_references(&definition, &mut wanted);
            definitions.insert(name, definition);
        }
        for name in &wanted {
            cut_circle(&mut definitions, name, &mut Vec::new(), &mut Vec::new());
        }
        if !definitions.is_empty() {
            schema["$defs"] = definitions.into();
        }
        Ok(())
    }
}

fn referred_to(schema: &Value) -> Option<&str> {
    schema["$ref"].as_str()?.strip_prefix("#/$defs/")
}

fn note_references(schema: &Value, names: &mut Vec<String>) {
    names.extend(referred_to(schema).filter(|name| names.iter().all(|known| known != name)).map(str::to_owned));
    match schema {
        Value::Object(members) => members.values().for_each(|inner| note_references(inner, names)),
        Value::Array(items) => items.iter().for_each(|inner| note_references(inner, names)),
        _ => {}
    }
}

/// A model that is itself through `allOf` alone would be checked for ever, against the same value.
fn cut_circle(definitions: &mut Map<String, Value>, name: &str, path: &mut Vec<String>, done: &mut Vec<String>) {
    fn visit(schema: &mut Value, path: &[String], next: &mut Vec<String>) {
        match referred_to(schema).map(str::to_owned) {
            Some(name) if path.contains(&name) => {
                _ = schema.as_object_mut().map(|members| members.shift_remove("$ref"))
            }
            name => next.extend(name),
        }
        for keyword in ["allOf", "anyOf", "oneOf"] {
            schema
                .get_mut(keyword)
                .and_then(Value::as_array_mut)
                .into_iter()
                .flatten()
                .for_each(|inner| visit(inner, path, next));
        }
    }
    let Some(definition) = definitions.get_mut(name).filter(|_| done.iter().all(|known| known != name)) else { return };
    let mut next = Vec::new();
    path.push(name.into());
    visit(definition, path, &mut next);
    next.iter().for_each(|name| cut_circle(definitions, name, path, done));
    done.extend(path.pop());
}
