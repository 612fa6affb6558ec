//! The parameters in a JSON Schema, for a table of them or a form.

use serde_json::Value;

use crate::controls::{Field, field};

const MAX_REFERENCES: usize = 16;

pub struct Parameter {
    pub name: String,
    /// As a person would say it.
    pub kind: String,
    pub description: String,
    pub is_required: bool,
    pub default: Option<Value>,
    choices: Vec<Value>,
}

/// Follows references, and looks through a choice between one thing and null.
fn resolved<'a>(root: &'a Value, mut schema: &'a Value) -> &'a Value {
    for _ in 0..MAX_REFERENCES {
        let branches = ["anyOf", "oneOf", "allOf"].iter().filter_map(|keyword| schema[keyword].as_array()).flatten();
        let branches: Vec<&Value> = branches.filter(|branch| branch["type"] != "null").collect();
        let target = schema["$ref"].as_str().and_then(|path| root.pointer(path.strip_prefix('#')?));
        schema = match (target, &branches[..]) {
            (Some(target), _) => target,
            (None, [only]) if schema.get("properties").is_none() => only,
            _ => break,
        };
    }
    schema
}

fn type_of(schema: &Value) -> String {
    let types = schema["type"].as_array().map_or(std::slice::from_ref(&schema["type"]), Vec::as_slice);
    let types: Vec<&str> = types.iter().filter_map(Value::as_str).filter(|name| *name != "null").collect();
    if types.is_empty() { "any".into() } else { types.join(" or ") }
}

/// `root` is the document that references point into.
pub fn parameters(root: &Value, schema: &Value) -> Vec<Parameter> {
    let schema = resolved(root, schema);
    let parameter = |(name, outer): (&String, &Value)| {
        let inner = resolved(root, outer);
        let either = |keyword: &str| outer.get(keyword).or(inner.get(keyword));
        let choices: Vec<Value> =
            inner["enum"].as_array().into_iter().flatten().filter(|it| !it.is_null()).cloned().collect();
        Parameter {
            name: name.clone(),
            kind: match type_of(inner) {
                _ if !choices.is_empty() => choices.iter().map(Value::to_string).collect::<Vec<_>>().join(" | "),
                kind if kind == "array" => format!("array of {}", type_of(resolved(root, &inner["items"]))),
                kind => kind,
            },
            description: either("description").and_then(Value::as_str).unwrap_or_default().into(),
            is_required: schema["required"].as_array().is_some_and(|names| names.iter().any(|known| known == name)),
            default: either("default").filter(|default| !default.is_null()).cloned(),
            choices,
        }
    };
    schema["properties"].as_object().into_iter().flatten().map(parameter).collect()
}

impl Parameter {
    /// The text of a field of any kind but `area` is JSON. `input` has the values to start with.
    pub fn field(&self, input: &Value) -> Field {
        let is_text = self.choices.is_empty() && self.kind.split(" or ").any(|kind| kind == "string");
        let spell = |value: &Value| value.as_str().filter(|_| is_text).map_or_else(|| value.to_string(), str::to_owned);
        // A control's name becomes a property of its form, and a bare one could hide the form's own.
        let mut field = field(format_args!("input.{}", self.name), &self.name)
            .hint(&self.description)
            .value(input.get(&self.name).map(spell).unwrap_or_default());
        let default = self.default.as_ref().map(spell);
        if self.is_required && default.is_none() {
            field = field.required();
        }
        let choices = if self.kind == "boolean" { &[true.into(), false.into()][..] } else { &self.choices };
        if !choices.is_empty() {
            let unset = field
                .kind("json")
                .option("", default.map_or("Not set".into(), |default| format!("Default: {default}")));
            return choices.iter().fold(unset, |field, choice| {
                field.option(choice, choice.as_str().map_or(choice.to_string(), str::to_owned))
            });
        }
        match &*self.kind {
            _ if is_text => field.kind("area").placeholder(default.unwrap_or_default()),
            "number" | "integer" => field.kind("number").placeholder(default.unwrap_or_default()),
            kind => field.kind("json").placeholder(default.unwrap_or_else(|| format!("JSON: {kind}"))),
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn references_and_nullable_types_are_looked_through_and_a_loop_ends() {
        let schema = serde_json::json!({
            "required": ["pet"],
            "properties": {
                "pet": {"anyOf": [{"$ref": "#/$defs/Pet"}, {"type": "null"}]},
                "ids": {"type": ["array", "null"], "items": {"type": "integer"}},
                "loop": {"$ref": "#/properties/loop"},
            },
            "$defs": {"Pet": {"enum": ["cat", 2]}},
        });
        let found: Vec<_> =
            super::parameters(&schema, &schema).into_iter().map(|it| (it.kind, it.is_required)).collect();
        assert_eq!(found, [(r#""cat" | 2"#.into(), true), ("array of integer".into(), false), ("any".into(), false)]);
    }
}
