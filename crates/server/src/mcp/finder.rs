//! The four tools of `/mcp`, through which a model finds and runs all others.

use serde::Deserialize;
use serde_json::{Value, json};
use toolyard_registry::CallRequest;
use toolyard_registry::catalogue::{Hit, Shelf, ToolQuery};
use toolyard_schema::Dialect;
use toolyard_store::Window;
use toolyard_types::{ErrorKind, Health, Json, Listener, Outcome, Result, Scope, Silent, text};

use super::content;
use super::endpoint::{Endpoint, Manner, no_such_tool};
use crate::tpmjs::parse_tool_id;

const NAMED_SOURCES: usize = 40;
const USUAL_HITS: u32 = 5;
const MAX_HITS: u32 = 50;

pub(super) fn tools(shelf: &Shelf) -> Vec<Value> {
    let mut installed = shelf.sources.iter().take(NAMED_SOURCES).cloned().collect::<Vec<_>>().join(", ");
    installed.extend(shelf.sources.len().checked_sub(NAMED_SOURCES + 1).map(|more| format!(" and {} more", more + 1)));
    let mut tools: Vec<Value> =
        serde_json::from_str(include_str!("fixed-tools.json")).expect("the file is fixed, and tested");
    if let (false, Value::String(description)) = (installed.is_empty(), &mut tools[0]["description"]) {
        *description += &format!(" Installed: {installed}.");
    }
    tools
}

/// Models also write an object as a string, and a number as one.
pub(super) fn arguments<T: serde::de::DeserializeOwned>(input: &Json) -> Result<T> {
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(input.as_str())).map_err(|fault| {
        let cause = fault.to_string();
        ErrorKind::InvalidInput
            .error(format!("invalid input: {}", text::head(cause.split(" at line ").next().unwrap_or_default(), 300)))
    })
}

pub(super) fn object(input: Option<Json>) -> Result<Json> {
    let input = input.unwrap_or_default();
    let input = input.parse::<String>().and_then(|text| serde_json::from_str(&text).ok()).unwrap_or(input);
    Some(input)
        .filter(|input| input.as_str().starts_with('{'))
        .ok_or_else(|| ErrorKind::InvalidInput.error("invalid input: a tool's input is a JSON object"))
}

#[derive(Deserialize)]
struct Search {
    query: String,
    limit: Option<u32>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Execute {
    #[serde(alias = "toolId", alias = "tool")]
    id: String,
    #[serde(alias = "arguments", alias = "params")]
    input: Option<Json>,
}

#[derive(Deserialize)]
struct Read {
    handle: String,
    page: usize,
}

#[derive(Deserialize)]
struct Script {
    code: String,
}

impl Endpoint {
    pub(super) async fn call_fixed(
        &self,
        name: &str,
        input: &Json,
        dialect: Dialect,
        listener: &dyn Listener,
    ) -> Result<Json> {
        let result = match (self.manner == Manner::Own, name) {
            (true, "search") => self.search(input, dialect).await,
            (true, "execute") => self.execute(input, listener).await,
            (true, "run_script") => self.run_script(input, listener).await,
            (true, "read_result") => {
                return self.read_result(input).await.or_else(|error| Ok(content::of_error(&error, "")));
            }
            (false, "search_tools" | "execute_tool") => {
                return self
                    .call_as_tpmjs(name, input, dialect, listener)
                    .await
                    .or_else(|error| Ok(content::of_error(&error, "")));
            }
            _ => return Err(no_such_tool(name).hint("find tools with `search`, and run them with `execute`")),
        };
        match result {
            // The client acts on these two itself: it lacks a capability, or must open a URL.
            Err(error) if matches!(toolyard_mcp::message::code_of(&error), Some(-32021 | -32042)) => Err(error),
            result => self.paged(result.unwrap_or_else(|error| content::of_error(&error, ""))).await,
        }
    }

    pub(super) async fn find(&self, query: ToolQuery, limit: u32) -> Result<Vec<Hit>> {
        self.caller.need(Scope::Search)?;
        Ok(self.registry.search(&self.caller, query, Window::first(limit.clamp(1, MAX_HITS))).await?.hits)
    }

    async fn search(&self, input: &Json, dialect: Dialect) -> Result<Json> {
        let Search { query, limit } = arguments(input)?;
        let hits =
            self.find(ToolQuery { text: Some(query), ..ToolQuery::default() }, limit.unwrap_or(USUAL_HITS)).await?;
        let described = |Hit { package, entry }: &Hit| {
            let mut hit = json!({"id": entry.id, "description": entry.tool.description, "inputSchema": dialect.adapt(&entry.tool.input_schema)});
            hit["inputSchema"].as_object_mut().and_then(|schema| schema.shift_remove("$schema"));
            if !package.is_installed() {
                hit["note"] = "Not installed. Executing it asks the user to approve that.".into();
            } else if [Health::Broken, Health::NeedsConfig].contains(&entry.health) {
                hit["note"] =
                    format!("{}: {}", entry.health.as_str(), entry.health_detail.as_deref().unwrap_or_default()).into();
            }
            hit
        };
        Ok(content::of_output(json!({"tools": hits.iter().map(described).collect::<Vec<_>>()}).into(), false, false))
    }

    async fn execute(&self, input: &Json, listener: &dyn Listener) -> Result<Json> {
        let Execute { id, input } = arguments(input)?;
        let reply = self
            .registry
            .call_with(&self.caller, CallRequest::new(parse_tool_id(&id)?, object(input)?), &Silent, listener)
            .await;
        match &reply.result {
            Err(error) if toolyard_mcp::message::code_of(error).is_some() => reply.result,
            _ => Ok(content::of_reply(reply, false)),
        }
    }

    async fn run_script(&self, input: &Json, listener: &dyn Listener) -> Result<Json> {
        let Outcome { result, log, .. } =
            self.registry.run_script(&self.caller, &arguments::<Script>(input)?.code, listener).await;
        let printed = (!log.is_empty()).then(|| format!("the script printed:\n{log}"));
        Ok(match result {
            Ok(output) => content::with_notes(content::of_output(output, true, false), printed.as_slice()),
            Err(error) => content::of_error(&error, &log),
        })
    }

    async fn read_result(&self, input: &Json) -> Result<Json> {
        let Read { handle, page } = arguments(input)?;
        Ok(content::of_blocks(&content::of_page(&self.registry.page(&self.caller, &handle, page).await?)))
    }
}
