//! The server itself.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolyard_registry::audit::AuditEntry;
use toolyard_registry::jobs::{JobSummary, SyncReport};
use toolyard_types::Scope;

use crate::answer::{Bare, Data, Page, data};
use crate::gate::Access::{Anyone, With};
use crate::request::{Cx, Nothing};
use crate::table::{Handled, Table};

pub(super) fn add_to(table: &mut Table) {
    table.add("GET /api/health", Anyone, "Check that the server and its database answer", health);
    table.add("GET /api/openapi.json", Anyone, "This document", openapi);
    table.add("GET /api/jobs", With(Scope::Admin), "List background jobs", jobs);
    table.add("GET /api/nodes", With(Scope::Admin), "List the nodes that are up", nodes);
    table.add("GET /api/audit", With(Scope::Admin), "Read the audit trail, newest first", audit);
    table.add("POST /api/sync", With(Scope::Admin), "Find tool packages on npm", sync);
}

#[derive(Serialize, JsonSchema)]
struct Status {
    status: &'static str,
    version: &'static str,
}

async fn health(cx: Cx, _: Nothing) -> Handled<Bare<Status>> {
    cx.store().change_count().await?;
    Ok(Bare(Status { status: "ok", version: env!("CARGO_PKG_VERSION") }))
}

pub(crate) fn openapi_document() -> &'static Value {
    static DOCUMENT: std::sync::OnceLock<Value> = std::sync::OnceLock::new();
    DOCUMENT.get_or_init(|| crate::openapi::document(&super::table()))
}

async fn openapi(_: Cx, _: Nothing) -> Handled<Bare<&'static Value>> {
    Ok(Bare(openapi_document()))
}

async fn jobs(cx: Cx, _: Nothing) -> Handled<Page<JobSummary>> {
    Ok(cx.page(cx.jobs(cx.ahead()).await?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Sync {
    /// Answer when it is done, with a report. Otherwise it is queued.
    #[serde(default)]
    wait: bool,
}

async fn sync(cx: Cx, Sync { wait }: Sync) -> Handled<Data<SyncReport>> {
    Ok(data(cx.sync(wait, cx.progress()).await?))
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct NodeView {
    pub id: String,
    /// Where the other nodes reach it.
    pub address: String,
}

async fn nodes(cx: Cx, _: Nothing) -> Handled<Page<NodeView>> {
    let nodes = cx.store().live_nodes().await?.into_iter().map(|node| NodeView { id: node.id, address: node.address });
    Ok(cx.page_of_all(nodes.collect()))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Whose {
    /// A name.
    user: Option<String>,
}

async fn audit(cx: Cx, Whose { user }: Whose) -> Handled<Page<AuditEntry>> {
    Ok(cx.page(cx.audit_trail(user.as_deref(), cx.ahead()).await?))
}
