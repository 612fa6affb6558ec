//! Tools that agents propose and write, and how their versions fare.

use schemars::JsonSchema;
use serde::Deserialize;
use toolyard_agent::Proposal;
use toolyard_registry::written::Faring;
use toolyard_types::Scope;

use crate::answer::{Data, Page, data};
use crate::gate::Access::With;
use crate::request::{Cx, Nothing};
use crate::table::{Handled, Table};

pub(super) fn add_to(table: &mut Table) {
    let (search, approve) = (With(Scope::Search), With(Scope::Approve));
    table.add("GET /api/proposals", search, "List the proposals for tools", list);
    table.add("GET /api/proposals/{id}", search, "Show a proposal", show);
    table.add("PUT /api/proposals/{id}/vote", With(Scope::Publish), "Vote for a proposal, or take that back", vote);
    table.add("POST /api/proposals/{id}/build", approve, "Take a proposal's next steps now, or build it again", build);
    table.add("GET /api/written/versions", search, "Compare the versions of a source that an agent wrote", compare);
    table.add("PUT /api/written/split", approve, "Share its calls between its last two versions", split);
}

async fn list(cx: Cx, _: Nothing) -> Handled<Page<Proposal>> {
    Ok(cx.page(cx.agents().proposals(&cx.caller, cx.ahead()).await?))
}

async fn show(cx: Cx, _: Nothing) -> Handled<Data<Proposal>> {
    Ok(data(cx.agents().proposal(&cx.caller, cx.param("id")).await?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Vote {
    is_for: bool,
}

async fn vote(cx: Cx, Vote { is_for }: Vote) -> Handled<Data<Proposal>> {
    Ok(data(cx.agents().vote(&cx.caller, cx.param("id"), is_for).await?))
}

async fn build(cx: Cx, _: Nothing) -> Handled<Data<Proposal>> {
    Ok(data(cx.agents().advance_proposal(&cx.caller, cx.param("id"), cx.progress()).await?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Of {
    source: String,
}

async fn compare(cx: Cx, Of { source }: Of) -> Handled<Page<Faring>> {
    Ok(cx.page_of_all(cx.compare_versions(&cx.caller, &source.parse()?).await?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Split {
    source: String,
    /// Of a hundred calls, those that the newest version gets.
    share: u8,
}

async fn split(cx: Cx, Split { source, share }: Split) -> Handled<Data<Vec<Faring>>> {
    Ok(data(cx.split_calls(&cx.caller, &source.parse()?, share).await?))
}
