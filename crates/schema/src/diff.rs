//! What changed between two versions of a source's tools, and which changes can break a caller.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolyard_types::{Tool, text};

/// Keywords that never decide whether a value is valid.
const NOTES: &[&str] =
    &["$comment", "$defs", "$id", "$schema", "definitions", "deprecated", "description", "examples", "title"];
/// Bounds the work on schemas that refer to themselves.
const MAX_NODES: usize = 20_000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Change {
    pub tool: String,
    pub what: String,
    /// A call that worked may now fail, or mean something else.
    pub is_breaking: bool,
}

pub fn diff(old: &[Tool], new: &[Tool]) -> Vec<Change> {
    let mut changes = Vec::new();
    for before in old {
        let mut note =
            |what: String, is_breaking| changes.push(Change { tool: before.name.clone(), what, is_breaking });
        let Some(after) = new.iter().find(|tool| tool.answers_to(&before.name)) else {
            note("was removed".into(), true);
            continue;
        };
        if before.description != after.description {
            note(format!("has a new description: {}", text::head(&after.description, 500)), false);
        }
        after
            .required_env()
            .filter(|name| before.required_env().all(|known| known != *name))
            .for_each(|name| note(format!("now needs {name}"), true));
        let outputs = before.output_schema.as_ref().zip(after.output_schema.as_ref());
        for (side, (old, new)) in [("input", (&before.input_schema, &after.input_schema))]
            .into_iter()
            .chain(outputs.map(|both| ("output", both)))
        {
            Comparison { roots: (old, new), is_input: side == "input", seen: BTreeSet::new(), note: &mut note }
                .compare(side, old, new);
        }
    }
    let added = new.iter().filter(|tool| old.iter().all(|known| !tool.answers_to(&known.name)));
    changes.extend(added.map(|tool| Change { tool: tool.name.clone(), what: "is new".into(), is_breaking: false }));
    changes
}

/// Every difference, in full. Text anywhere in a definition reaches a model, so none is passed over.
pub fn exact_diff(old: &[Tool], new: &[Tool]) -> Vec<Change> {
    fn walk(path: &str, old: &Value, new: &Value, note: &mut dyn FnMut(String)) {
        match (old, new) {
            _ if old == new => {}
            (Value::Object(before), Value::Object(after)) => {
                for key in before.keys().chain(after.keys().filter(|key| !before.contains_key(*key))) {
                    let path = if path.is_empty() { key.clone() } else { format!("{path}.{key}") };
                    match (before.get(key), after.get(key)) {
                        (Some(old), Some(new)) => walk(&path, old, new, note),
                        (None, new) => note(format!("{path} is new: {}", new.unwrap_or_default())),
                        (_, None) => note(format!("{path} was removed")),
                    }
                }
            }
            _ => note(format!("{path} was {old}, and is {new}")),
        }
    }
    let by_name = |tools: &[Tool]| {
        tools.iter().map(|tool| (tool.name.clone(), serde_json::json!(tool))).collect::<BTreeMap<_, _>>()
    };
    let (old, new, mut changes) = (by_name(old), by_name(new), Vec::new());
    for name in old.keys().chain(new.keys().filter(|name| !old.contains_key(*name))) {
        let mut note = |what| changes.push(Change { tool: name.clone(), what, is_breaking: !new.contains_key(name) });
        match (old.get(name), new.get(name)) {
            (Some(old), Some(new)) => walk("", old, new, &mut note),
            (None, new) => note(format!("is new: {}", new.unwrap_or_default())),
            (_, None) => note("was removed".into()),
        }
    }
    changes
}

struct Comparison<'a> {
    roots: (&'a Value, &'a Value),
    is_input: bool,
    seen: BTreeSet<(usize, usize)>,
    note: &'a mut dyn FnMut(String, bool),
}

impl<'a> Comparison<'a> {
    /// Taking less breaks those who send, and giving more breaks those who read.
    fn shifted(&mut self, what: String, narrows: bool, widens: bool) {
        (self.note)(what, if self.is_input { narrows } else { widens });
    }

    fn compare(&mut self, path: &str, old: &'a Value, new: &'a Value) {
        let (old, new) = (followed(self.roots.0, old), followed(self.roots.1, new));
        if self.seen.len() > MAX_NODES
            || !self.seen.insert((std::ptr::from_ref(old).addr(), std::ptr::from_ref(new).addr()))
        {
            return;
        }
        self.compare_fields(path, old, new);
        let keywords: BTreeSet<&String> =
            [old, new].into_iter().filter_map(Value::as_object).flat_map(|schema| schema.keys()).collect();
        for keyword in keywords.into_iter().map(String::as_str).filter(|keyword| !NOTES.contains(keyword)) {
            let (before, after) = (&old[keyword], &new[keyword]);
            let (narrows, widens) = match keyword {
                "properties" | "required" => continue,
                "items" | "additionalProperties" if before.is_object() && after.is_object() => {
                    self.compare(&format!("{path}[]"), before, after);
                    continue;
                }
                _ if bare(before) == bare(after) => continue,
                "default" => (!before.is_null(), false),
                "additionalProperties" => (after != true && !after.is_null(), false),
                _ if before.is_null() || after.is_null() => (before.is_null(), after.is_null()),
                "type" | "enum" | "anyOf" | "oneOf" => (!covers(after, before), !covers(before, after)),
                _ if before.is_number() && after.is_number() && keyword != "const" && keyword != "multipleOf" => {
                    let narrows = (after.as_f64() > before.as_f64()) == keyword.to_lowercase().contains("min");
                    (narrows, !narrows)
                }
                _ => (true, true),
            };
            let show =
                |value: &Value| if value.is_null() { "none".into() } else { text::head(&bare(value).to_string(), 120) };
            self.shifted(format!("{path}: {keyword} went from {} to {}", show(before), show(after)), narrows, widens);
        }
    }

    fn compare_fields(&mut self, path: &str, old: &'a Value, new: &'a Value) {
        let requires = |schema: &Value, name: &str| {
            schema["required"].as_array().is_some_and(|names| names.iter().any(|known| known == name))
        };
        let names = [old, new].into_iter().flat_map(|schema| {
            let required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
            schema["properties"]
                .as_object()
                .into_iter()
                .flat_map(|fields| fields.keys().map(String::as_str))
                .chain(required)
        });
        for name in names.collect::<BTreeSet<_>>() {
            let (field, was_required) = (format!("{path}.{name}"), requires(old, name));
            let is_required =
                requires(new, name) && (!self.is_input || new["properties"][name].get("default").is_none());
            match (old["properties"].get(name), new["properties"].get(name)) {
                (Some(_), None) => (self.note)(format!("{field} was removed"), true),
                (None, Some(_)) => self.shifted(
                    format!("{field} is new{}", if is_required { ", and required" } else { "" }),
                    is_required,
                    false,
                ),
                (before, after) => {
                    if was_required != requires(new, name) {
                        self.shifted(
                            format!("{field} is now {}", if was_required { "optional" } else { "required" }),
                            is_required,
                            was_required,
                        );
                    }
                    before.zip(after).into_iter().for_each(|(before, after)| self.compare(&field, before, after));
                }
            }
        }
    }
}

fn followed<'a>(root: &'a Value, schema: &'a Value) -> &'a Value {
    schema["$ref"].as_str().and_then(|target| root.pointer(target.strip_prefix('#')?)).unwrap_or(schema)
}

/// Without its descriptions and titles.
fn bare(schema: &Value) -> Value {
    match schema {
        Value::Array(items) => items.iter().map(bare).collect(),
        Value::Object(members) => {
            let kept = members.iter().filter(|(key, member)| !(member.is_string() && NOTES.contains(&key.as_str())));
            kept.map(|(key, member)| (key.clone(), bare(member))).collect()
        }
        other => other.clone(),
    }
}

/// Whether each choice of `narrow` is one of `wide`.
fn covers(wide: &Value, narrow: &Value) -> bool {
    let choices = |value: &Value| bare(value).as_array().cloned().unwrap_or_else(|| vec![value.clone()]);
    let wide = choices(wide);
    choices(narrow)
        .iter()
        .all(|choice| wide.contains(choice) || (choice == "integer" && wide.contains(&"number".into())))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn breaks(old: Value, new: Value) -> Option<bool> {
        let tool =
            |schema| serde_json::from_value(json!({"name": "t", "description": "", "inputSchema": schema})).unwrap();
        diff(&[tool(old)], &[tool(new)]).iter().map(|change| change.is_breaking).max()
    }

    #[test]
    fn taking_less_breaks_and_taking_more_does_not() {
        for (wide, narrow) in [
            (json!({"type": "number"}), json!({"type": "integer"})),
            (json!({"enum": [1, 2]}), json!({"enum": [1]})),
            (json!({"maxLength": 9}), json!({"maxLength": 5})),
            (json!({"minimum": 1}), json!({"minimum": 2})),
            (json!({}), json!({"pattern": "a"})),
            (json!({"properties": {"a": {}}}), json!({"properties": {"a": {}}, "required": ["a"]})),
            (json!({"properties": {"a": {}, "b": {}}}), json!({"properties": {"a": {}}})),
            (
                json!({"anyOf": [{"type": "string"}, {"type": "null"}]}),
                json!({"anyOf": [{"type": "string", "title": "x"}]}),
            ),
        ] {
            let nested = |inner: &Value| json!({"properties": {"rows": {"items": {"$ref": "#/$defs/row"}}}, "$defs": {"row": inner}});
            assert_eq!(
                [breaks(nested(&wide), nested(&narrow)), breaks(narrow.clone(), wide)],
                [Some(true), Some(false)],
                "{narrow}"
            );
        }
    }

    #[test]
    fn wording_is_no_change_and_a_cycle_ends() {
        let schema = |words| json!({"description": words, "properties": {"next": {"$ref": "#"}}});
        assert_eq!(breaks(schema("a"), schema("b")), None);
        assert_eq!(breaks(json!({}), json!({"properties": {"a": {}}, "required": ["a"]})), Some(true));
        assert_eq!(breaks(json!({"default": 1}), json!({"default": 2})), Some(true));
    }
}
