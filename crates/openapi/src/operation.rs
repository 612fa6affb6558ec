//! One operation, as a tool and as the plan of its request.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use toolyard_types::{Tool, text};

use crate::document::{plain, server_url};
use crate::schemas::{Schemas, resolve};
use crate::security::{Credential, Security};

const MAX_HOPS: usize = 32;
const MAX_DESCRIPTION_BYTES: usize = 4000;
/// OpenAPI says to ignore the first three as parameters. The rest would let input change where a request goes or ends.
const OWN_HEADERS: [&str; 6] =
    ["accept", "authorization", "content-type", "content-length", "host", "transfer-encoding"];

#[derive(Serialize, Deserialize)]
pub(crate) struct Plan {
    pub method: String,
    pub path: String,
    /// Its own, in place of the document's.
    pub server: Option<String>,
    pub parameters: Vec<Parameter>,
    pub body: Option<Body>,
    pub accept: Option<String>,
    /// Any one of these sets will do.
    pub security: Vec<Vec<Credential>>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Parameter {
    /// In the tool's input.
    pub key: String,
    pub name: String,
    pub place: String,
    /// `json` for one that has `content`.
    pub style: String,
    pub explode: bool,
    pub keeps_slashes: bool,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Body {
    pub key: String,
    pub media_type: String,
    /// The fields that are files. An empty name means the whole body.
    pub binary: Vec<String>,
}

pub(crate) struct Reader<'a> {
    document: &'a Value,
    schemas: Schemas<'a>,
    pub security: Security,
}

impl<'a> Reader<'a> {
    pub fn new(document: &'a Value, source: &str) -> Self {
        Self { document, schemas: Schemas::new(document), security: Security::new(document, source) }
    }

    pub fn follow(&self, mut value: &'a Value) -> Result<&'a Value, String> {
        for _ in 0..MAX_HOPS {
            match value["$ref"].as_str() {
                Some(reference) => value = resolve(self.document, reference)?,
                None => return Ok(value),
            }
        }
        Err("unresolved: its references go round in a circle".into())
    }

    pub fn read(
        &mut self,
        name: &str,
        method: &str,
        path: &str,
        item: &'a Value,
        operation: &'a Value,
    ) -> Result<(Tool, Value), String> {
        let (mut properties, mut required, mut parameters) = (Map::new(), Vec::new(), Vec::<Parameter>::new());
        // An operation's own come first, and override its path's.
        for parameter in [operation, item].into_iter().filter_map(|holder| holder["parameters"].as_array()).flatten() {
            let parameter = self.follow(parameter)?;
            let (name, place) = (plain(&parameter["name"]), plain(&parameter["in"]));
            let is_ours = place == "header" && OWN_HEADERS.contains(&name.to_lowercase().as_str());
            if is_ours
                || self.security.fills(&place, &name)
                || parameters.iter().any(|known| known.name == name && known.place == place)
            {
                continue;
            }
            let content = parameter["content"].as_object().and_then(|content| content.values().next());
            let usual = if ["query", "cookie"].contains(&place.as_str()) { "form" } else { "simple" };
            let style =
                if content.is_some() { "json" } else { parameter["style"].as_str().unwrap_or(usual) }.to_owned();
            let key = free_key(&properties, &name, &place);
            properties.insert(
                key.clone(),
                described(self.schemas.convert(&content.unwrap_or(parameter)["schema"]), parameter),
            );
            required.extend((parameter["required"] == true || place == "path").then(|| key.clone()));
            let (explode, keeps_slashes) =
                (parameter["explode"].as_bool().unwrap_or(style == "form"), parameter["x-multi-segment"] == true);
            parameters.push(Parameter { key, name, place, style, explode, keeps_slashes });
        }
        for name in path.split('{').skip(1).filter_map(|rest| Some(rest.split_once('}')?.0)) {
            if !parameters.iter().any(|known| known.name == name && known.place == "path") {
                let key = free_key(&properties, name, "path");
                properties.insert(key.clone(), json!({"type": "string"}));
                required.push(key.clone());
                parameters.push(Parameter {
                    key,
                    name: name.into(),
                    place: "path".into(),
                    style: "simple".into(),
                    explode: false,
                    keeps_slashes: false,
                });
            }
        }
        let (request_body, mut body) = (self.follow(&operation["requestBody"])?, None);
        if let Some((media_type, content)) = preferred(&request_body["content"]) {
            let (key, schema) = (free_key(&properties, "body", "request"), self.follow(&content["schema"])?);
            let is_structured =
                ["json", "x-www-form-urlencoded", "form-data"].iter().any(|kind| media_type.contains(kind));
            let is_file = |schema: &Value| schema["format"] == "binary" || schema.get("contentMediaType").is_some();
            let files = schema["properties"]
                .as_object()
                .into_iter()
                .flatten()
                .filter(|(_, field)| is_file(field) || is_file(&field["items"]));
            let (converted, binary) = match is_structured {
                true => (self.schemas.convert(&content["schema"]), files.map(|(name, _)| name.clone()).collect()),
                false if media_type.starts_with("text/") || media_type.contains("xml") => {
                    (json!({"type": "string", "contentMediaType": media_type}), Vec::new())
                }
                false => (json!({"type": "string", "contentEncoding": "base64"}), vec![String::new()]),
            };
            properties.insert(key.clone(), described(converted, request_body));
            required.extend((request_body["required"] == true).then(|| key.clone()));
            body = Some(Body { key, media_type: media_type.replace("*/*", "application/octet-stream"), binary });
        }
        let mut input_schema =
            json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false});
        self.schemas.complete(&mut input_schema)?;
        let answers =
            operation["responses"].as_object().into_iter().flatten().filter(|(status, _)| status.starts_with('2'));
        let accept =
            answers.filter_map(|(_, answer)| Some(preferred(&self.follow(answer).ok()?["content"])?.0.clone())).next();
        let security = self.security.of(operation.get("security").unwrap_or(&self.document["security"]));
        let tool = Tool {
            name: name.into(),
            description: description(method, path, operation),
            input_schema,
            env: self.security.needs(&security),
            ..Tool::default()
        };
        let server = server_url(operation)
            .or_else(|| server_url(item))
            .filter(|own| Some(own) != server_url(self.document).as_ref());
        Ok((
            tool,
            json!(Plan {
                method: method.to_uppercase(),
                path: path.into(),
                server,
                parameters,
                body,
                accept,
                security
            }),
        ))
    }
}

fn preferred(content: &Value) -> Option<(&String, &Value)> {
    let rank = |kind: &str| {
        ["application/json", "json", "urlencoded", "form-data"].iter().position(|liked| kind.contains(liked))
    };
    content.as_object()?.iter().min_by_key(|(kind, _)| rank(kind).unwrap_or(usize::MAX))
}

/// Anthropic takes only these characters in a property's name.
fn free_key(taken: &Map<String, Value>, name: &str, place: &str) -> String {
    let key: String = name
        .chars()
        .map(|it| if it.is_ascii_alphanumeric() || "_.-".contains(it) { it } else { '_' })
        .take(48)
        .collect();
    let candidates =
        [key.clone(), format!("{place}_{key}")].into_iter().chain((2..).map(|count| format!("{place}_{key}_{count}")));
    candidates.into_iter().find(|key| !key.is_empty() && !taken.contains_key(key)).unwrap_or_default()
}

fn described(mut schema: Value, holder: &Value) -> Value {
    if let Some((schema, description)) = schema.as_object_mut().zip(holder["description"].as_str()) {
        schema.insert("description".into(), description.into());
    }
    schema
}

fn description(method: &str, path: &str, operation: &Value) -> String {
    let mut parts: Vec<String> =
        ["summary", "description"].iter().map(|key| plain(&operation[key]).trim().to_owned()).collect();
    parts.dedup();
    parts.retain(|part| !part.is_empty());
    let deprecated = if operation["deprecated"] == true { ", deprecated" } else { "" };
    format!("{} ({} {path}{deprecated})", text::head(&parts.join("\n\n"), MAX_DESCRIPTION_BYTES), method.to_uppercase())
        .trim_start()
        .into()
}
