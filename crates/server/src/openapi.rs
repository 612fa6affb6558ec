//! Makes the OpenAPI document from the table of routes.

use schemars::SchemaGenerator;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use crate::answer::RefusalBody;
use crate::gate::Access;
use crate::table::{Route, Table, Takes};

pub(crate) fn document(table: &Table) -> Value {
    let settings =
        SchemaSettings::draft2020_12().with(|settings| settings.definitions_path = "/components/schemas".into());
    let (mut generator, mut paths) = (settings.into_generator(), json!({}));
    for route in &table.0 {
        for path in route.paths().map(|path| path.replace("{*", "{")) {
            paths[&path][route.method.as_str().to_lowercase()] = operation(route, &path, &mut generator);
        }
    }
    json!({
        "openapi": "3.1.0",
        "info": {"title": "Toolyard", "version": env!("CARGO_PKG_VERSION")},
        "tags": table.0.chunk_by(|left, right| left.group == right.group).map(|routes| json!({"name": routes[0].group})).collect::<Value>(),
        "paths": paths,
        "components": {"schemas": generator.take_definitions(true), "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}}},
    })
}

fn operation(route: &Route, path: &str, generator: &mut SchemaGenerator) -> Value {
    let content = |schema: Value| json!({"application/json": {"schema": schema}});
    let input = (route.input_schema)(generator).to_value();
    let failure = match route.is_executor {
        true => generator.subschema_for::<toolyard_executor::wire::Failure>(),
        false => generator.subschema_for::<RefusalBody>(),
    };
    let success =
        (route.output_schema)(generator).map_or_else(|| json!({"*/*": {}}), |schema| content(schema.to_value()));
    let (access, security) = match route.access {
        Access::Anyone | Access::SigningIn => ("anyone".into(), json!([])),
        Access::Reader => ("search".into(), json!([{"key": ["search"]}])),
        Access::SignedIn => ("any key".into(), json!([{"key": []}])),
        Access::With(scope) => (scope.to_string(), json!([{"key": [scope]}])),
        Access::WithOrApproval(scope) => (format!("{scope}, or an approval"), json!([{"key": [scope]}])),
    };
    let mut operation = json!({
        "summary": route.summary,
        "tags": [route.group],
        "x-access": access,
        "security": security,
        "parameters": parameters(route, path, &input),
        "responses": {
            route.status.to_string(): {"description": "It worked", "content": success},
            "default": {"description": "It failed", "content": content(failure.to_value())},
        },
    });
    match route.takes {
        Takes::Json | Takes::Call | Takes::Document => operation["requestBody"] = json!({"content": content(input)}),
        Takes::Upload => {
            operation["requestBody"] = json!({"required": true, "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}})
        }
        Takes::Query => {}
    }
    operation
}

fn parameters(route: &Route, path: &str, input: &Value) -> Vec<Value> {
    let in_path = path.split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}'));
    let mut parameters: Vec<Value> = in_path
        .map(|name| json!({"name": name, "in": "path", "required": true, "schema": {"type": "string"}}))
        .collect();
    let mut fields = input["properties"]
        .as_object()
        .filter(|_| matches!(route.takes, Takes::Query | Takes::Upload))
        .cloned()
        .unwrap_or_else(Map::new);
    if let Some((usual, greatest)) = route.page_sizes {
        fields.insert("limit".into(), json!({"type": "integer", "minimum": 1, "default": usual, "description": format!("More than {greatest} counts as that")}));
        fields.insert("offset".into(), json!({"type": "integer", "minimum": 0}));
    }
    let is_required =
        |name: &str| input["required"].as_array().is_some_and(|names| names.iter().any(|known| known == name));
    parameters.extend(
        fields.into_iter().map(
            |(name, schema)| json!({"required": is_required(&name), "name": name, "in": "query", "schema": schema}),
        ),
    );
    parameters
}
