//! Tools as a model is given them, for a client that runs its own agent.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolyard_registry::catalogue::ToolQuery;
use toolyard_schema::{Dialect, portable_name};
use toolyard_store::Window;
use toolyard_types::{ErrorKind, Health, Scope, Tool, ToolId};

use crate::answer::{Data, data};
use crate::gate::Access::With;
use crate::request::Cx;
use crate::table::{Handled, Table};

const MAX_HITS: u32 = 100;
const MAX_IDS: usize = 1000;

pub(super) fn add_to(table: &mut Table) {
    table.add(
        "POST /api/model-tools",
        With(Scope::Search),
        "Get tools with names and schemas that providers accept",
        tools,
    );
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Wanted {
    /// Search for these words.
    query: Option<String>,
    limit: Option<u32>,
    /// Or name tools and sources. With neither, all of the collection's.
    ids: Vec<String>,
    collection: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ModelTool {
    id: String,
    name: String,
    description: String,
    input_schema: Value,
    /// Only a search gives it.
    health: Health,
    installed: bool,
}

fn shown(id: String, source: &str, tool: Tool, health: Health, installed: bool) -> ModelTool {
    let (name, input_schema) = (portable_name(Some(source), &tool.name), Dialect::Portable.adapt(&tool.input_schema));
    ModelTool { id, name, description: tool.description, input_schema, health, installed }
}

async fn tools(cx: Cx, Wanted { query, limit, ids, collection }: Wanted) -> Handled<Data<Vec<ModelTool>>> {
    if query.is_some() {
        let window = Window::first(limit.unwrap_or(5).clamp(1, MAX_HITS));
        let hits = cx
            .search(&cx.caller, ToolQuery { text: query, collection, ..ToolQuery::default() }, window)
            .await?
            .hits
            .into_iter();
        return Ok(data(
            hits.map(|hit| {
                shown(hit.entry.id, &hit.package.name, hit.entry.tool, hit.entry.health, hit.package.is_installed())
            })
            .collect(),
        ));
    }
    if ids.len() > MAX_IDS || (ids.is_empty() && collection.is_none()) {
        return Err(ErrorKind::Usage.error(format!("give a `query`, a `collection`, or 1 to {MAX_IDS} `ids`")).into());
    }
    let mut offers = Vec::new();
    if let Some(collection) = collection.as_ref().filter(|_| ids.is_empty()) {
        offers = cx.offers_of_collection(&cx.caller, collection, false).await?;
    }
    for typed in &ids {
        let (source, tool) = ToolId::or_source(typed)?;
        offers.extend(cx.offers(&cx.caller, &source, tool.as_deref(), collection.as_deref(), cx.progress()).await?);
    }
    let shown = offers.into_iter().map(|it| {
        shown(
            format!("{}::{}", it.reference, it.tool.name),
            &it.source,
            it.tool,
            Health::Unknown,
            !it.row_id.is_empty(),
        )
    });
    Ok(data(shown.collect()))
}
