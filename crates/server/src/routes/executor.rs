//! TPMJS's executor protocol, served.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};
use toolyard_executor::wire::{self, Description, Export, ToolRequest};
use toolyard_registry::CallRequest;
use toolyard_registry::catalogue::Listing;

use super::execute::{milliseconds, object_or_empty};
use toolyard_types::{Error, ErrorKind, Health, Json, Scope, SourceRef, ToolId};

use crate::answer::{Bare, Refusal};
use crate::gate::Access::{Anyone, With};
use crate::request::{Cx, Nothing};
use crate::table::{Handled, Table, Takes};
use crate::tpmjs::parse_env;

pub(super) fn add_to(table: &mut Table) {
    let first = table.0.len();
    table.add("GET /health", Anyone, "Executor: check that it is up", health);
    table.add("GET /info", Anyone, "Executor: say what it can do", info);
    table.add("POST /load-and-describe", With(Scope::Search), "Executor: describe a tool", describe);
    table.add("POST /list-exports", With(Scope::Search), "Executor: list a package's tools", list_exports);
    table.add("GET /cache/stats", With(Scope::Admin), "Executor: count the idle workers", cache_stats);
    table.add("POST /cache/clear", With(Scope::Admin), "Executor: stop the idle workers", cache_clear);
    let call = table.add("POST /execute-tool", With(Scope::Run), "Executor: run a tool", execute);
    (call.takes, call.takes_key_in_path) = (Takes::Call, true);
    table.0[first..].iter_mut().for_each(|route| route.is_executor = true);
}

fn source_of(request: &ToolRequest) -> Result<SourceRef, Error> {
    let (name, version) = (
        request.package_name.clone(),
        request.version.clone().filter(|version| !["", "latest"].contains(&version.as_str())),
    );
    toolyard_npm::check_name(&name)?;
    crate::request::refuse_nul(version.as_ref().is_some_and(|version| version.contains('\0')))
        .map(|()| SourceRef::Named { name, version })
}

fn tool_of(request: &ToolRequest) -> Result<&str, Error> {
    request.name.as_deref().ok_or_else(|| ErrorKind::Usage.error("`name` is missing"))
}

async fn health(_: Cx, _: Nothing) -> Handled<Bare<Value>> {
    Ok(Bare(
        json!({"status": "ok", "protocolVersion": wire::VERSION, "implementationVersion": env!("CARGO_PKG_VERSION")}),
    ))
}

async fn info(cx: Cx, _: Nothing) -> Handled<Bare<Value>> {
    let limits = &cx.settings().limits;
    Ok(Bare(json!({
        "name": "Toolyard",
        "version": env!("CARGO_PKG_VERSION"),
        "protocolVersion": wire::VERSION,
        "capabilities": {
            "isolation": "process",
            "executionModes": ["sync"],
            "maxExecutionTimeMs": limits.time.as_millis() as u64,
            "maxRequestBodyBytes": limits.input.as_u64(),
            "supportsStreaming": false,
            "supportsCallbacks": false,
            "supportsCaching": true,
        },
        "runtime": {"name": "node", "platform": std::env::consts::OS},
    })))
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Output {
    success: bool,
    output: Json,
    execution_time_ms: f64,
}

async fn execute(cx: Cx, request: ToolRequest) -> Handled<Bare<Output>> {
    let id = ToolId { source: source_of(&request)?, tool: tool_of(&request)?.to_owned() };
    let call = CallRequest { env: parse_env(request.env)?, ..CallRequest::new(id, object_or_empty(request.params)?) };
    let reply = cx.call(&cx.caller, call, cx.progress()).await;
    let execution_time_ms = milliseconds(&reply);
    let output = reply.result.map_err(|error| Refusal::from(error).with("executionTimeMs", execution_time_ms))?;
    Ok(Bare(Output { success: true, output, execution_time_ms }))
}

async fn listing(cx: &Cx, request: &ToolRequest) -> Result<Listing, Error> {
    cx.show_or_install(&cx.caller, &source_of(request)?, cx.progress()).await
}

#[derive(Serialize, JsonSchema)]
struct Described {
    success: bool,
    tool: Description,
}

async fn describe(cx: Cx, request: ToolRequest) -> Handled<Bare<Described>> {
    let (wanted, tools) = (tool_of(&request)?, listing(&cx, &request).await?.tools);
    let Some(tool) = tools.iter().map(|entry| &entry.tool).find(|tool| tool.answers_to(wanted)).cloned() else {
        let error = ErrorKind::NotFound.error(format!("{} has no tool {wanted}", request.package_name));
        return Err(Refusal::from(error)
            .with("availableExports", tools.iter().map(|entry| &entry.tool.name).collect::<Vec<_>>()));
    };
    Ok(Bare(Described {
        success: true,
        tool: Description { name: tool.name, description: tool.description, input_schema: tool.input_schema },
    }))
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Exports {
    success: bool,
    package_name: String,
    version: String,
    exports: Vec<String>,
    tools: Vec<Export>,
}

async fn list_exports(cx: Cx, request: ToolRequest) -> Handled<Bare<Exports>> {
    let Listing { package, tools, .. } = listing(&cx, &request).await?;
    let tools: Vec<Export> = tools
        .into_iter()
        .map(|entry| Export {
            name: entry.tool.name,
            is_valid_tool: entry.health != Health::Broken,
            description: Some(entry.tool.description),
        })
        .collect();
    let exports = tools.iter().map(|tool| tool.name.clone()).collect();
    Ok(Bare(Exports { success: true, package_name: package.name, version: package.version, exports, tools }))
}

/// The tools go unnamed, since they may be other users' private ones.
async fn cache_stats(cx: Cx, _: Nothing) -> Handled<Bare<Value>> {
    Ok(Bare(
        json!({"success": true, "cacheSize": cx.npm().idle_workers(), "ttlSeconds": cx.settings().pool.idle_timeout.as_secs(), "cachedTools": []}),
    ))
}

async fn cache_clear(cx: Cx, _: Nothing) -> Handled<Bare<Value>> {
    cx.npm().stop_idle_workers();
    Ok(Bare(json!({"success": true, "message": "The idle workers were stopped"})))
}
