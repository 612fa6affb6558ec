//! The decision log, and what models have cost.

use axum::body::Body;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use chrono::{Days, NaiveDate, Utc};
use schemars::JsonSchema;
use serde::Deserialize;
use toolyard_agent::{Decision, DecisionQuery, Rating, Spending};
use toolyard_store::Window;
use toolyard_types::{Json, Result, Scope};

use crate::answer::{Data, Page, data};
use crate::gate::Access::With;
use crate::request::Cx;
use crate::table::{Handled, Table};

const EXPORTED_AT_ONCE: Window = Window { offset: 0, limit: 500 };

pub(super) fn add_to(table: &mut Table) {
    table.add("GET /api/decisions", With(Scope::Usage), "List what agents have decided for you, newest first", list);
    table.add("GET /api/decisions/export", With(Scope::Usage), "All of those, as JSON Lines", export);
    table.add("PUT /api/decisions/{id}/rating", With(Scope::Approve), "Rate a decision", rate);
    table.add("GET /api/model-usage", With(Scope::Usage), "Count tokens and cost, by day, user and model", spending);
}

async fn list(cx: Cx, query: DecisionQuery) -> Handled<Page<Decision>> {
    Ok(cx.page(cx.agents().decisions(&cx.caller, &query, cx.ahead()).await?))
}

async fn export(cx: Cx, query: DecisionQuery) -> Handled<Response> {
    cx.agents().decisions(&cx.caller, &query, Window::first(1)).await?;
    let next = async |(cx, mut query): (Cx, DecisionQuery)| {
        let page = cx.agents().decisions(&cx.caller, &query, EXPORTED_AT_ONCE).await?;
        query.before = page.last().map(|last| last.id.clone());
        let lines: String = page.iter().map(|decision| format!("{}\n", Json::of(decision))).collect();
        Result::<_>::Ok((!page.is_empty()).then_some((lines, (cx, query))))
    };
    let body = Body::from_stream(futures_util::stream::try_unfold((cx, query), next));
    Ok(([(header::CONTENT_TYPE, "application/jsonl")], body).into_response())
}

async fn rate(cx: Cx, rating: Rating) -> Handled<Data<Decision>> {
    Ok(data(cx.agents().rate(&cx.caller, cx.param("id"), rating).await?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Period {
    /// Today and those before it. With none, 30.
    days: Option<u16>,
}

async fn spending(cx: Cx, Period { days }: Period) -> Handled<Page<Spending>> {
    let since: NaiveDate = Utc::now().date_naive() - Days::new(days.unwrap_or(30).saturating_sub(1).into());
    Ok(cx.page(cx.agents().spending(&cx.caller, since, cx.ahead()).await?))
}
