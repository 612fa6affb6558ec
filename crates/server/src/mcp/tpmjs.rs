//! TPMJS's two registry tools, and its names for a collection's tools.

use serde::Deserialize;
use serde_json::{Value, json};
use toolyard_registry::CallRequest;
use toolyard_registry::catalogue::{Hit, Shelf, Shelved, ToolQuery};
use toolyard_schema::Dialect;
use toolyard_types::{ErrorKind, Json, Listener, Result, Silent};

use super::content;
use super::endpoint::{Endpoint, Manner};
use super::finder::{arguments, object};
use crate::tpmjs::{TpmjsHealth, parse_env, parse_tool_id};

pub(super) fn tools(manner: Manner) -> Vec<Value> {
    let (text, object) = (json!({"type": "string"}), json!({"type": "object"}));
    let mut search = json!({"query": text, "limit": {"type": "integer"}});
    let mut execute = json!({"packageName": text, "toolName": text, "arguments": object});
    if manner == Manner::Tpmjs {
        (search["category"], execute["env"]) = (text, object);
    }
    let tool = |name: &str, description: &str, properties: Value, required: &[&str]| json!({"name": name, "description": description, "inputSchema": {"type": "object", "properties": properties, "required": required}});
    vec![
        tool("search_tools", "Find tools by what they do, with their input schemas.", search, &["query"]),
        tool("execute_tool", "Run a tool that search_tools found.", execute, &["packageName", "toolName"]),
    ]
}

/// By either generation of TPMJS's names, if only one tool has that.
pub(super) fn find<'a>(shelf: &'a Shelf, name: &str) -> Option<&'a Shelved> {
    let is_called = |Shelved { source, tool, .. }: &&Shelved| {
        let package = source.trim_start_matches('@').replace('/', "-");
        let short = package.strip_prefix("tpmjs-tools-").or(package.strip_prefix("tpmjs-")).unwrap_or(&package);
        name.rsplit_once("--").is_some_and(|(start, end)| {
            let is_cut = name.len() == 64 && short.starts_with(start);
            (start == package || start == short || is_cut)
                && (tool.answers_to(end) || tool.answers_to(&format!("{end}Tool")))
        })
    };
    let mut found = shelf.tools.iter().filter(is_called);
    found.next().filter(|_| found.next().is_none())
}

#[derive(Deserialize)]
struct Search {
    query: String,
    category: Option<String>,
    limit: Option<u32>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Execute {
    package_name: String,
    tool_name: String,
    arguments: Option<Json>,
    env: Option<Json>,
}

impl Endpoint {
    pub(super) async fn call_as_tpmjs(
        &self,
        name: &str,
        input: &Json,
        dialect: Dialect,
        listener: &dyn Listener,
    ) -> Result<Json> {
        if name == "execute_tool" {
            let Execute { package_name, tool_name, arguments, env } = arguments(input)?;
            if env.is_some() && self.manner == Manner::Connected {
                return Err(ErrorKind::InvalidInput.error("invalid input: this address takes no `env`"));
            }
            let request = CallRequest {
                caution: toolyard_registry::Caution::Never,
                env: parse_env(env)?,
                ..CallRequest::new(parse_tool_id(&format!("{package_name}::{tool_name}"))?, object(arguments)?)
            };
            return Ok(content::of_reply(
                self.registry.call_with(&self.caller, request, &Silent, listener).await,
                true,
            ));
        }
        let Search { query, category, limit } = arguments(input)?;
        let hits = self
            .find(ToolQuery { text: Some(query.clone()), category, ..ToolQuery::default() }, limit.unwrap_or(10))
            .await?;
        let described = |Hit { package, entry }: &Hit| {
            json!({
                "packageName": package.name,
                "toolName": entry.tool.name,
                "description": entry.tool.description,
                "category": package.about.category,
                "inputSchema": dialect.adapt(&entry.tool.input_schema),
                "version": package.version,
                "qualityScore": entry.quality,
                "importHealth": TpmjsHealth::of_import(entry.health),
                "executionHealth": TpmjsHealth::of_execution(entry.health),
                "env": entry.tool.env,
            })
        };
        let found =
            json!({"query": query, "count": hits.len(), "tools": hits.iter().map(described).collect::<Vec<_>>()});
        Ok(content::of_output(found.into(), false, true))
    }
}
