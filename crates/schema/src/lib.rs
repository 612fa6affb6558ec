//! Validates a tool's input against its JSON Schema, adapts names and schemas to model providers,
//! and compares two versions of tools.

mod defaults;
mod dialect;
mod diff;
mod names;

pub use dialect::Dialect;
pub use diff::{Change, diff, exact_diff};
pub use names::portable_name;
use serde_json::Value;
use toolyard_types::{ErrorKind, Result, text};

const MAX_FAULTS_SHOWN: usize = 5;

pub struct InputSchema {
    schema: Value,
    validator: jsonschema::Validator,
}

impl InputSchema {
    pub fn compile(schema: &Value) -> Result<Self> {
        // Tool schemas come from AI SDK packages, whose dialect is draft 7 unless they say otherwise.
        let mut options = jsonschema::options().should_validate_formats(false);
        if schema.get("$schema").is_none() && !mentions(schema, "prefixItems") {
            options = options.with_draft(jsonschema::Draft::Draft7);
        }
        let validator = options.build(schema).map_err(|fault| {
            let fault = text::head(&fault.to_string(), 300);
            ErrorKind::Package.error(format!("the tool's input schema is not valid JSON Schema: {fault}"))
        })?;
        Ok(Self { schema: schema.clone(), validator })
    }

    /// Fills in the schema's defaults, then checks the result. A fault quotes the start of the value,
    /// which `scrub` sees whole first.
    pub fn accept(&self, input: &mut Value, scrub: &dyn Fn(&mut String)) -> Result<()> {
        defaults::fill(&self.schema, input);
        self.check(input, scrub)
    }

    pub fn check(&self, input: &Value, scrub: &dyn Fn(&mut String)) -> Result<()> {
        if self.validator.is_valid(input) {
            return Ok(());
        }
        let faults: Vec<String> = (self.validator.iter_errors(input).take(MAX_FAULTS_SHOWN))
            .map(|fault| {
                let mut value = fault.instance().to_string();
                scrub(&mut value);
                let value = text::head(&value, 60);
                let message = text::head(&fault.masked_with(value).to_string(), 300);
                match fault.instance_path().as_str().strip_prefix('/') {
                    Some(path) => format!("{}: {message}", path.replace('/', ".")),
                    None => message,
                }
            })
            .collect();
        Err(ErrorKind::InvalidInput.error(format!("invalid input: {}", faults.join("; "))))
    }
}

fn mentions(schema: &Value, keyword: &str) -> bool {
    match schema {
        Value::Object(members) => members.iter().any(|(key, member)| key == keyword || mentions(member, keyword)),
        Value::Array(items) => items.iter().any(|item| mentions(item, keyword)),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn accept(schema: Value, mut input: Value) -> Result<Value> {
        InputSchema::compile(&schema)?.accept(&mut input, &|_| {}).map(|()| input)
    }

    #[test]
    fn faults_name_their_fields() {
        let schema = json!({"required": ["a"], "properties": {"b": {"items": {"type": "string"}}}});
        let error = accept(schema, json!({"b": ["x", 1]})).unwrap_err();
        assert_eq!(error.kind, ErrorKind::InvalidInput);
        assert!(error.message.contains(r#""a" is a required property"#), "{error}");
        assert!(error.message.contains(r#"b.1: 1 is not of type "string""#), "{error}");
    }

    #[test]
    fn defaults_reach_nested_objects_items_and_references() {
        let schema = json!({
            "properties": {
                "size": {"default": 3},
                "given": {"default": 3},
                "rows": {"items": {"$ref": "#/definitions/row"}},
                "style": {"default": {}, "allOf": [{"properties": {"bold": {"default": false}}}]},
            },
            "definitions": {"row": {"properties": {"wide": {"default": true}}}},
        });
        assert_eq!(
            accept(schema, json!({"given": null, "rows": [{}]})).unwrap(),
            json!({"given": null, "rows": [{"wide": true}], "size": 3, "style": {"bold": false}})
        );
    }

    #[test]
    fn a_null_default_does_not_make_good_input_bad() {
        let schema = json!({"properties": {"name": {"type": "string", "default": null}}});
        assert_eq!(accept(schema, json!({})).unwrap(), json!({}));
    }

    #[test]
    fn defaults_that_refer_to_themselves_end() {
        let schema = json!({"properties": {"a": {"default": {}, "$ref": "#"}, "b": {"default": {}, "$ref": "#"}}});
        assert_eq!(accept(schema, json!({})).unwrap()["a"]["b"]["a"].as_object().map(|_| ()), Some(()));
    }

    #[test]
    fn references_never_leave_the_schema() {
        let error = accept(json!({"$ref": "file:///etc/passwd"}), json!({})).unwrap_err();
        assert_eq!(error.kind, ErrorKind::Package);
    }
}
