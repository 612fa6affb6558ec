//! Rewrites a schema into what a model provider accepts. It may come out looser, and never
//! stricter, since input is still validated against the original.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

const COMBINATORS: [&str; 3] = ["allOf", "anyOf", "oneOf"];
const REFUSED_AT_ROOT: [&str; 7] = ["$ref", "const", "else", "enum", "if", "not", "then"];
const OF_SCHEMAS_BY_NAME: [&str; 4] = ["$defs", "definitions", "patternProperties", "properties"];
const OF_SCHEMAS: [&str; 6] = ["additionalProperties", "allOf", "anyOf", "items", "oneOf", "prefixItems"];
const KEPT_FOR_GEMINI: [&str; 11] = [
    "default",
    "description",
    "maxItems",
    "maxLength",
    "maximum",
    "minItems",
    "minLength",
    "minimum",
    "nullable",
    "pattern",
    "title",
];
/// References that fan out could otherwise make a small schema endless.
const MAX_INLINED_NODES: usize = 2000;
const MAX_DEPTH: usize = 24;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Dialect {
    Original,
    /// What both Anthropic and OpenAI accept.
    Portable,
    Gemini,
}

impl Dialect {
    pub fn for_client(name: &str) -> Self {
        let name = name.to_lowercase();
        if ["gemini", "antigravity", "vertex"].iter().any(|sign| name.contains(sign)) {
            Self::Gemini
        } else {
            Self::Portable
        }
    }

    pub fn adapt(self, schema: &Value) -> Value {
        match self {
            Self::Original => schema.clone(),
            Self::Portable => {
                let mut adapted = flat_root(schema);
                // A reference into what was flattened would lead nowhere.
                if has_dangling_reference(&adapted, &adapted) {
                    return Self::Gemini.adapt(schema);
                }
                give_arrays_items(&mut adapted);
                adapted
            }
            Self::Gemini => {
                Inliner { root: schema, path: Vec::new(), budget: MAX_INLINED_NODES }.inline(&flat_root(schema), 0)
            }
        }
    }
}

fn target<'a>(root: &'a Value, schema: &Value) -> Option<&'a Value> {
    root.pointer(schema["$ref"].as_str()?.strip_prefix('#')?)
}

/// One object with the properties of every branch. What the branches required goes in its description.
fn flat_root(schema: &Value) -> Value {
    let mut flat = schema.as_object().cloned().unwrap_or_default();
    flat.retain(|key, _| !COMBINATORS.contains(&key.as_str()) && !REFUSED_AT_ROOT.contains(&key.as_str()));
    let (mut merged, mut budget) = (Merged::default(), MAX_INLINED_NODES);
    merged.add(schema, schema, true, 0, &mut budget);
    flat.insert("type".into(), "object".into());
    flat.insert("properties".into(), merged.properties.into());
    if !merged.required.is_empty() {
        flat.insert("required".into(), merged.required.into());
    }
    if !merged.choices.is_empty() {
        let earlier = flat.get("description").and_then(Value::as_str).unwrap_or_default();
        let description = format!("{earlier} Give one of: {}.", merged.choices.join("; "));
        flat.insert("description".into(), description.trim_start().into());
    }
    flat.into()
}

#[derive(Default)]
struct Merged {
    properties: Map<String, Value>,
    required: Vec<Value>,
    choices: Vec<String>,
}

impl Merged {
    fn add(&mut self, root: &Value, schema: &Value, always_holds: bool, depth: usize, budget: &mut usize) {
        if depth > MAX_DEPTH || *budget == 0 {
            return;
        }
        *budget -= 1;
        for (name, property) in schema["properties"].as_object().into_iter().flatten() {
            let known = self.properties.entry(name).or_insert(property.clone());
            if known != property && !always_holds && root["properties"].get(name).is_none() {
                *known = json!({"anyOf": known["anyOf"].as_array().cloned().unwrap_or(vec![known.clone()]).into_iter().chain([property.clone()]).collect::<Value>()});
            }
        }
        let required = schema["required"].as_array().into_iter().flatten();
        if always_holds {
            self.required.extend(required.filter(|name| !self.required.contains(name)).cloned().collect::<Vec<_>>());
        } else {
            let names = required.filter_map(Value::as_str).collect::<Vec<_>>().join(" and ");
            self.choices.extend(Some(names).filter(|names| !names.is_empty() && !self.choices.contains(names)));
        }
        target(root, schema).into_iter().for_each(|inner| self.add(root, inner, always_holds, depth + 1, budget));
        for combinator in COMBINATORS {
            for branch in schema[combinator].as_array().into_iter().flatten() {
                self.add(root, branch, always_holds && combinator == "allOf", depth + 1, budget);
            }
        }
    }
}

fn has_dangling_reference(root: &Value, schema: &Value) -> bool {
    match schema {
        Value::Object(members) => {
            (schema["$ref"].as_str().is_some_and(|to| to.starts_with("#/")) && target(root, schema).is_none())
                || members.values().any(|inner| has_dangling_reference(root, inner))
        }
        Value::Array(items) => items.iter().any(|inner| has_dangling_reference(root, inner)),
        _ => false,
    }
}

fn give_arrays_items(schema: &mut Value) {
    let Some(members) = schema.as_object_mut() else {
        return schema.as_array_mut().into_iter().flatten().for_each(give_arrays_items);
    };
    if members.get("type").is_some_and(|kind| kinds(kind).contains(&"array")) {
        members.entry("items").or_insert(json!({}));
    }
    for (keyword, inner) in members {
        if OF_SCHEMAS_BY_NAME.contains(&keyword.as_str()) {
            inner.as_object_mut().into_iter().flat_map(Map::values_mut).for_each(give_arrays_items);
        } else if OF_SCHEMAS.contains(&keyword.as_str()) {
            give_arrays_items(inner);
        }
    }
}

fn kinds(kind: &Value) -> Vec<&str> {
    kind.as_array().map_or(Vec::from_iter(kind.as_str()), |kinds| kinds.iter().filter_map(Value::as_str).collect())
}

/// Gemini takes a part of OpenAPI 3.0's schemas: no references, one type, and enums of strings.
struct Inliner<'a> {
    root: &'a Value,
    /// The references that are being followed.
    path: Vec<String>,
    budget: usize,
}

impl Inliner<'_> {
    fn inline(&mut self, schema: &Value, depth: usize) -> Value {
        self.budget = self.budget.saturating_sub(1);
        let mut out = Map::new();
        if let Some((reference, inner)) = schema["$ref"].as_str().zip(target(self.root, schema)) {
            let is_cut = self.path.iter().any(|open| open == reference) || self.budget == 0 || depth > MAX_DEPTH;
            self.path.push(reference.into());
            let inner = if is_cut { &json!({"type": inner.get("type").unwrap_or(&json!("object"))}) } else { inner };
            merge(&mut out, self.inline(inner, depth + 1));
            self.path.pop();
        }
        schema["allOf"].as_array().into_iter().flatten().for_each(|part| merge(&mut out, self.inline(part, depth + 1)));
        let mut own: Map<_, _> =
            KEPT_FOR_GEMINI.iter().filter_map(|key| Some(((*key).into(), schema.get(key)?.clone()))).collect();
        let (all_kinds, choices) = (kinds(&schema["type"]), schema["anyOf"].as_array().or(schema["oneOf"].as_array()));
        let mut branches: Vec<Value> =
            choices.into_iter().flatten().filter(|branch| branch["type"] != "null").cloned().collect();
        if all_kinds.contains(&"null") || choices.is_some_and(|all| all.len() > branches.len()) {
            own.insert("nullable".into(), true.into());
        }
        match all_kinds.iter().filter(|kind| **kind != "null").collect::<Vec<_>>()[..] {
            [] => {}
            [kind] => _ = own.insert("type".into(), (*kind).into()),
            ref several => branches = several.iter().map(|kind| json!({"type": kind})).collect(),
        }
        let mut branches: Vec<Value> = branches.iter().map(|branch| self.inline(branch, depth + 1)).collect();
        match branches.len() {
            0 => {}
            1 => merge(&mut out, branches.remove(0)),
            _ => _ = own.insert("anyOf".into(), branches.into()),
        }
        let allowed = schema["enum"].as_array().cloned().or(schema.get("const").map(|only| vec![only.clone()]));
        if let Some(allowed) = allowed.filter(|allowed| allowed.iter().all(Value::is_string)) {
            own.extend([("type".into(), "string".into()), ("enum".into(), allowed.into())]);
        }
        if let Some(properties) = schema["properties"].as_object() {
            own.insert(
                "properties".into(),
                properties.iter().map(|(name, inner)| (name, self.inline(inner, depth + 1))).collect(),
            );
            let required: Vec<Value> = schema["required"]
                .as_array()
                .into_iter()
                .flatten()
                .filter(|name| name.as_str().is_some_and(|name| properties.contains_key(name)))
                .cloned()
                .collect();
            own.extend((!required.is_empty()).then(|| ("required".into(), required.into())));
        }
        if own.get("type").is_some_and(|kind| kind == "array") {
            let tuple =
                schema["prefixItems"].as_array().or(schema["items"].as_array()).map(|items| json!({"anyOf": items}));
            own.insert("items".into(), self.inline(tuple.as_ref().unwrap_or(&schema["items"]), depth + 1));
        }
        merge(&mut out, own.into());
        out.into()
    }
}

fn merge(into: &mut Map<String, Value>, from: Value) {
    let Value::Object(from) = from else { return };
    for (key, value) in from {
        match (key.as_str(), into.get_mut(&key), value) {
            ("properties", Some(Value::Object(known)), Value::Object(more)) => known.extend(more),
            ("required", Some(Value::Array(known)), Value::Array(more)) => {
                known.extend(more.into_iter().filter(|name| !known.contains(name)).collect::<Vec<_>>())
            }
            (_, _, value) => _ = into.insert(key, value),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_root_has_no_combinator_and_is_no_stricter() {
        let schema = json!({"oneOf": [
            {"properties": {"kind": {"const": "a"}, "list": {"type": "array"}}, "required": ["kind", "list"]},
            {"$ref": "#/$defs/b"},
        ], "$defs": {"b": {"properties": {"kind": {"const": "b"}}, "required": ["kind"]}}});
        let adapted = Dialect::Portable.adapt(&schema);
        assert_eq!(
            adapted["properties"],
            json!({"kind": {"anyOf": [{"const": "a"}, {"const": "b"}]}, "list": {"type": "array", "items": {}}})
        );
        assert_eq!(adapted["description"], "Give one of: kind and list; kind.");
        assert!(adapted.get("oneOf").or(adapted.get("required")).is_none());
    }

    #[test]
    fn gemini_gets_finite_schemas_with_no_references() {
        let schema = json!({"properties": {"tree": {"$ref": "#/$defs/node"}, "size": {"type": ["integer", "null"], "exclusiveMinimum": 0}},
            "$defs": {"node": {"type": "object", "additionalProperties": false, "properties": {"children": {"type": "array", "items": {"$ref": "#/$defs/node"}}}}}});
        let tree =
            json!({"type": "object", "properties": {"children": {"type": "array", "items": {"type": "object"}}}});
        assert_eq!(
            Dialect::Gemini.adapt(&schema),
            json!({"type": "object", "properties": {"tree": tree, "size": {"nullable": true, "type": "integer"}}})
        );
        let doubling: Map<_, _> = (0..60)
            .map(|level| {
                let next = json!({"$ref": format!("#/$defs/{}", level + 1)});
                (level.to_string(), json!({"properties": {"a": next, "b": next}}))
            })
            .collect();
        assert!(Dialect::Gemini.adapt(&json!({"$ref": "#/$defs/0", "$defs": doubling})).to_string().len() < 100_000);
    }
}
