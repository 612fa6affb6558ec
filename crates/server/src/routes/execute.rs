//! Running a tool.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolyard_registry::{CallRequest, Reply};
use toolyard_types::{Error, ErrorKind, Json, Scope, SourceRef};

use crate::answer::{Bare, Refusal};
use crate::gate::Access::With;
use crate::request::Cx;
use crate::table::{Handled, Table, Takes};
use crate::tpmjs::{parse_env, parse_tool_id};

pub(super) fn add_to(table: &mut Table) {
    table.add("POST /api/registry/execute", With(Scope::Run), "Run a tool", execute).takes = Takes::Call;
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Execute {
    /// `<source>[@version]::<tool>`.
    tool_id: Option<String>,
    /// The tool's input, an object.
    params: Option<Json>,
    /// Variables for this call. They go in as they are.
    env: Option<Json>,
    /// Run the version that this collection pins, with its grants.
    collection: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Executed {
    success: bool,
    tool_id: String,
    pub result: Json,
    execution_time_ms: f64,
    pub meta: Meta,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Meta {
    package: String,
    version: String,
    authenticated: bool,
    run_id: String,
    /// What stood in the tool's way, though it answered.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// Binary data in the result, which is also served as files.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    files: Vec<File>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct File {
    url: String,
    media_type: String,
}

pub(super) fn object_or_empty(params: Option<Json>) -> Result<Json, Error> {
    Some(params.unwrap_or_default())
        .filter(|params| params.as_str().starts_with('{'))
        .ok_or_else(|| ErrorKind::InvalidInput.error("`params` is a JSON object"))
}

pub(super) fn milliseconds(reply: &Reply) -> f64 {
    reply.duration.as_micros() as f64 / 1000.0
}

async fn execute(cx: Cx, Execute { tool_id, params, env, collection }: Execute) -> Handled<Bare<Executed>> {
    let tool_id = tool_id
        .filter(|id| !id.is_empty())
        .ok_or_else(|| Refusal::coded("MISSING_TOOL_ID", ErrorKind::Usage.error("`toolId` is missing")))?;
    let id = parse_tool_id(&tool_id).map_err(|error| Refusal::coded("INVALID_TOOL_ID", error))?;
    let env = parse_env(env).map_err(|error| Refusal::coded("INVALID_ENV", error))?;
    crate::request::refuse_nul(collection.as_ref().is_some_and(|collection| collection.contains('\0')))?;
    let package = match &id.source {
        SourceRef::Named { name, .. } => name.clone(),
        path => path.to_string(),
    };
    let reply = cx
        .call(
            &cx.caller,
            CallRequest { collection, env, ..CallRequest::new(id, object_or_empty(params)?) },
            cx.progress(),
        )
        .await;
    let (execution_time_ms, Reply { result, log, notes, run_id, version, files, .. }) = (milliseconds(&reply), reply);
    let result = result.map_err(|error| {
        let refusal =
            if error.kind == ErrorKind::NotFound { Refusal::coded("TOOL_NOT_FOUND", error) } else { error.into() };
        refusal
            .with("toolId", &tool_id)
            .with("executionTimeMs", execution_time_ms)
            .with("runId", &run_id)
            .with("log", log)
    })?;
    let run_id = run_id.unwrap_or_default();
    let files = files
        .into_iter()
        .enumerate()
        .map(|(number, media_type)| File { url: format!("/api/runs/{run_id}/files/{number}"), media_type })
        .collect();
    Ok(Bare(Executed {
        success: true,
        tool_id,
        result,
        execution_time_ms,
        meta: Meta { package, version, authenticated: true, run_id, notes, files },
    }))
}
