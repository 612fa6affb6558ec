//! Reads a document into tools. It follows no reference out of the document.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::Value;
use toolyard_types::{ErrorKind, Result, Tool, text};
use url::Url;

use crate::operation::Reader;

pub const MAX_DOCUMENT_BYTES: usize = 128 * 1024 * 1024;
const MAX_OPERATIONS: usize = 20_000;
const METHODS: [&str; 7] = ["get", "put", "post", "delete", "options", "head", "patch"];

pub struct Api(Value);

pub struct Operations {
    /// Each with how its request is made.
    pub tools: Vec<(Tool, Value)>,
    /// The operations that were left out, and why.
    pub warnings: Vec<String>,
    /// For each secret that goes in a query, the parameter's name.
    pub query_keys: BTreeMap<String, String>,
}

impl Api {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let invalid = |cause: String| {
            ErrorKind::Usage.error(format!("that is not an OpenAPI document: {}", text::head(&cause, 500)))
        };
        if bytes.len() > MAX_DOCUMENT_BYTES {
            return Err(
                ErrorKind::TooLarge.error(format!("the document passed the limit of {} MiB", MAX_DOCUMENT_BYTES >> 20))
            );
        }
        let text = text::decode(bytes).ok_or_else(|| invalid("it is not UTF-8".into()))?;
        let document: Value = match text.trim_start().starts_with('{') {
            true => serde_json::from_str(&text).map_err(|fault| invalid(fault.to_string()))?,
            false => from_yaml(&text).map_err(|fault| invalid(toolyard_files::yaml_fault(&fault)))?,
        };
        if document.get("swagger").is_some() {
            return Err(ErrorKind::Usage
                .error("that is Swagger 2, and only OpenAPI 3 is read")
                .hint("convert it, with swagger2openapi for one"));
        }
        match plain(&document["openapi"]).starts_with('3') {
            true => Ok(Self(document)),
            false => Err(invalid("it has no `openapi: 3.x`".into())),
        }
    }

    pub fn title(&self) -> String {
        plain(&self.0["info"]["title"])
    }

    pub fn version(&self) -> String {
        text::head(&plain(&self.0["info"]["version"]), 100)
    }

    /// The first server. `location` is where the document came from.
    pub fn base_url(&self, location: Option<&Url>) -> Result<String> {
        let named = server_url(&self.0).unwrap_or_else(|| "/".into());
        let url = Url::options().base_url(location).parse(&named);
        url.map(String::from).map_err(|_| {
            ErrorKind::Usage
                .error("the document does not say where the API is")
                .hint("add --url https://api.example.com")
        })
    }

    /// `source` starts the names of the secrets.
    pub fn operations(&self, source: &str) -> Result<Operations> {
        let (mut found, mut names) =
            (Operations { tools: Vec::new(), warnings: Vec::new(), query_keys: BTreeMap::new() }, BTreeSet::new());
        let mut reader = Reader::new(&self.0, source);
        let unknown = reader.security.unknown_in(&self.0);
        found
            .warnings
            .extend(unknown.map(|name| format!("the security scheme {name} cannot be sent, so calls go without it")));
        for (path, item) in
            self.0["paths"].as_object().into_iter().flatten().filter(|(path, _)| !path.starts_with("x-"))
        {
            if !path.starts_with('/') {
                found.warnings.push(format!("{path}: a path must start with /"));
                continue;
            }
            let Ok(item) = reader.follow(item).inspect_err(|cause| found.warnings.push(format!("{path}: {cause}")))
            else {
                continue;
            };
            for (method, operation) in METHODS
                .iter()
                .filter_map(|method| Some((*method, item.get(method).or(item.get(method.to_uppercase()))?)))
            {
                let stem = name_of(operation["operationId"].as_str().unwrap_or(&format!("{method} {path}")));
                let name = (1..)
                    .map(|count| if count == 1 { stem.clone() } else { format!("{stem}_{count}") })
                    .find(|name| names.insert(name.clone()));
                let name = name.unwrap_or_default();
                match reader.read(&name, method, path, item, operation) {
                    Ok(tool) => found.tools.push(tool),
                    Err(cause) => found.warnings.push(format!("{name}: {cause}")),
                }
                if names.len() > MAX_OPERATIONS {
                    return Err(
                        ErrorKind::TooLarge.error(format!("the document has more than {MAX_OPERATIONS} operations"))
                    );
                }
            }
        }
        if found.tools.is_empty() {
            return Err(ErrorKind::Package
                .error("the document has no operation that can be used")
                .detail(found.warnings.join("\n")));
        }
        found.query_keys = reader.security.query_keys();
        Ok(found)
    }
}

/// A version such as `2.10` is text, and goes into the API's address as it was written.
fn from_yaml(text: &str) -> Result<Value, serde_saphyr::Error> {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Written {
        info: Option<Box<Self>>,
        version: Option<String>,
        servers: Vec<Self>,
        variables: BTreeMap<String, Self>,
        default: Option<String>,
    }
    let mut document: Value = serde_saphyr::from_str_with_options(text, toolyard_files::yaml_options(text))?;
    let mut variables = document["servers"][0]["variables"].as_object().into_iter().flatten();
    if document["info"]["version"].is_f64() || variables.any(|(_, variable)| variable["default"].is_f64()) {
        let Written { info, servers, .. } =
            serde_saphyr::from_str_with_options(text, toolyard_files::yaml_options(text))?;
        if let Some(version) = info.and_then(|info| info.version) {
            document["info"]["version"] = version.into();
        }
        for (name, variable) in servers.into_iter().take(1).flat_map(|server| server.variables) {
            document["servers"][0]["variables"][name]["default"] = variable.default.into();
        }
    }
    Ok(document)
}

/// YAML reads `1.0` as a number.
pub(crate) fn plain(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        other => other.to_string(),
    }
}

pub(crate) fn server_url(holder: &Value) -> Option<String> {
    let server = &holder["servers"][0];
    let variables = server["variables"].as_object().into_iter().flatten();
    Some(variables.fold(server["url"].as_str()?.to_owned(), |url, (name, variable)| {
        url.replace(&format!("{{{name}}}"), &plain(&variable["default"]))
    }))
}

fn name_of(id: &str) -> String {
    let words: Vec<&str> = id
        .split(|character: char| !character.is_alphanumeric() && !"_-".contains(character))
        .filter(|word| !word.is_empty())
        .collect();
    let name = words.join("_");
    if name.is_empty() { "operation".into() } else { name[..name.floor_char_boundary(180)].into() }
}

#[cfg(test)]
mod tests {
    #[test]
    fn unquoted_values_and_references_are_read_as_meant() {
        let api = super::Api::parse(include_bytes!("../../../fixtures/openapi-loose.yaml")).unwrap();
        assert_eq!([api.version(), api.base_url(None).unwrap()], ["1.10", "https://example.com/v2.10"]);
        let found = api.operations("a").unwrap();
        let tool = serde_json::to_string(&found.tools).unwrap();
        assert!(
            tool.contains(r#""enum":["007","1"]"#) && tool.contains("A_KEY") && !tool.contains(r#"["id"]"#),
            "{tool}"
        );
        assert_eq!(found.warnings.len(), 2);
    }
}
