//! Run records, their files, and the figures made from them.

use axum::http::header;
use axum::response::{IntoResponse, Response};
use schemars::JsonSchema;
use serde::Deserialize;
use toolyard_registry::records::{RunRecord, Stats, Usage, UsageQuery};
use toolyard_types::Scope;

use crate::answer::{Data, Page, data};
use crate::gate::Access::{Reader, With};
use crate::request::{Cx, Nothing};
use crate::table::{Handled, Table};

pub(super) fn add_to(table: &mut Table) {
    table.add(
        "GET /api/runs",
        With(Scope::Run),
        "List the runs of this key or, with the scope `usage`, all of yours",
        list,
    );
    table.add("GET /api/runs/{id}", With(Scope::Run), "Show a run", show);
    table.add("GET /api/runs/{id}/files/{number}", With(Scope::Run), "Get binary output, with its content type", file);
    table.add(
        "GET /api/usage",
        With(Scope::Usage),
        "Count calls and latency by tool, key, member, secret or day",
        usage,
    );
    table.add("GET /api/stats", Reader, "Count the tools, and today's calls", stats);
    table.add("GET /api/stats/snapshots", With(Scope::Admin), "List those counts for each earlier day", snapshots);
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct List {
    /// A source, a tool's id or a run's id.
    about: Option<String>,
}

async fn list(cx: Cx, List { about }: List) -> Handled<Page<RunRecord>> {
    Ok(cx.page(cx.runs(&cx.caller, about.as_deref(), cx.ahead()).await?))
}

async fn show(cx: Cx, _: Nothing) -> Handled<Data<RunRecord>> {
    Ok(data(cx.run(&cx.caller, cx.param("id")).await?))
}

/// A tool chose the content, so a browser must not run it as one of our pages.
async fn file(cx: Cx, _: Nothing) -> Handled<Response> {
    let file = cx.run_file(&cx.caller, cx.param("id"), cx.param("number").parse().unwrap_or(-1)).await?;
    let headers = [
        (header::CONTENT_TYPE, file.media_type),
        (header::CONTENT_SECURITY_POLICY, "sandbox; default-src 'none'".into()),
    ];
    Ok((headers, file.content).into_response())
}

async fn usage(cx: Cx, query: UsageQuery) -> Handled<Page<Usage>> {
    Ok(cx.page_of_all(cx.usage(&cx.caller, query).await?))
}

async fn stats(cx: Cx, _: Nothing) -> Handled<Data<Stats>> {
    Ok(data(cx.stats(&cx.caller).await?))
}

async fn snapshots(cx: Cx, _: Nothing) -> Handled<Page<Stats>> {
    Ok(cx.page(cx.snapshots(cx.ahead()).await?))
}
