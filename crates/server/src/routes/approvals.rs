//! The approval queue.

use schemars::JsonSchema;
use serde::Deserialize;
use toolyard_registry::approvals::{Approval, State};
use toolyard_types::Scope;

use crate::answer::{Data, Page, data};
use crate::gate::Access::With;
use crate::request::{Cx, Nothing};
use crate::table::{Handled, Table};

pub(super) fn add_to(table: &mut Table) {
    table.add("GET /api/approvals", With(Scope::Approve), "List the requests for approval", list);
    table.add("GET /api/approvals/{id}", With(Scope::Run), "Show a request", show);
    table.add("POST /api/approvals/{id}/approve", With(Scope::Approve), "Approve a request, and apply it", approve);
    table.add("POST /api/approvals/{id}/reject", With(Scope::Approve), "Reject a request", reject);
    table.add("POST /api/approvals/{id}/roll-back", With(Scope::Approve), "Take back what was approved", roll_back);
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct List {
    state: Option<State>,
}

async fn list(cx: Cx, List { state }: List) -> Handled<Page<Approval>> {
    Ok(cx.page(cx.approvals(&cx.caller, state, cx.ahead()).await?))
}

async fn show(cx: Cx, _: Nothing) -> Handled<Data<Approval>> {
    Ok(data(cx.approval(&cx.caller, cx.param("id")).await?))
}

async fn decide(cx: Cx, decision: State) -> Handled<Data<Approval>> {
    Ok(data(cx.decide(&cx.caller, cx.param("id"), decision, cx.progress()).await?))
}

async fn approve(cx: Cx, _: Nothing) -> Handled<Data<Approval>> {
    decide(cx, State::Approved).await
}

async fn reject(cx: Cx, _: Nothing) -> Handled<Data<Approval>> {
    decide(cx, State::Rejected).await
}

async fn roll_back(cx: Cx, _: Nothing) -> Handled<Data<Approval>> {
    decide(cx, State::RolledBack).await
}
