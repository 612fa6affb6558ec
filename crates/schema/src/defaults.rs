//! Applies a schema's `default` values, which JSON Schema itself treats as notes.

use serde_json::Value;

/// How many references may be followed without a step into the input.
const MAX_HOPS: u8 = 8;
/// How deep defaults may nest inside defaults. A recursive schema would go on for ever.
const MAX_INVENTED_DEPTH: u8 = 3;

pub(crate) fn fill(root: &Value, input: &mut Value) {
    Filler { root }.visit(root, input, 0, 0);
}

struct Filler<'a> {
    root: &'a Value,
}

impl Filler<'_> {
    fn visit(&self, schema: &Value, value: &mut Value, hops: u8, invented_depth: u8) {
        if !value.is_object() && !value.is_array() {
            return;
        }
        if hops < MAX_HOPS {
            let parts = schema["allOf"].as_array().into_iter().flatten();
            for part in self.target(schema).into_iter().chain(parts) {
                self.visit(part, value, hops + 1, invented_depth);
            }
        }
        match value {
            Value::Object(members) => {
                for (name, property) in schema["properties"].as_object().into_iter().flatten() {
                    if let Some(member) = members.get_mut(name) {
                        self.visit(property, member, 0, invented_depth);
                    } else if let Some(mut member) =
                        self.default(property).filter(|_| invented_depth < MAX_INVENTED_DEPTH)
                    {
                        self.visit(property, &mut member, 0, invented_depth + 1);
                        members.insert(name.clone(), member);
                    }
                }
            }
            Value::Array(items) if schema["items"].is_object() => {
                for item in items {
                    self.visit(&schema["items"], item, 0, invented_depth);
                }
            }
            _ => {}
        }
    }

    fn target(&self, schema: &Value) -> Option<&Value> {
        self.root.pointer(schema["$ref"].as_str()?.strip_prefix('#')?)
    }

    /// Authors write `default: null` to mean that there is none.
    fn default(&self, schema: &Value) -> Option<Value> {
        let default = schema.get("default").or_else(|| self.target(schema)?.get("default"))?;
        (!default.is_null()).then(|| default.clone())
    }
}
