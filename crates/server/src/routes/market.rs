//! Stars, posts and prices. A subject is `tool:ID`, `collection:ID`, `agent:ID` or `idea:ID`.

use schemars::JsonSchema;
use serde::Deserialize;
use toolyard_registry::market::{Moderation, NewPost, Post, PostKind, Standing};
use toolyard_types::{Credit, Scope};

use crate::answer::{Data, Page, data};
use crate::gate::Access::{Reader, With};
use crate::request::{Cx, Nothing};
use crate::table::{Handled, Table};

pub(super) fn add_to(table: &mut Table) {
    let (publish, admin) = (With(Scope::Publish), With(Scope::Admin));
    table.add("GET /api/market/standing", Reader, "Show a subject's stars, rating and price", standing);
    table.add("PUT /api/market/star", publish, "Star a subject or vote for an idea, or take that back", star);
    table.add("PUT /api/market/price", publish, "Price a tool or an agent; 0 makes it free", set_price);
    table.add("PUT /api/market/accepted-price", With(Scope::Approve), "Agree to pay up to that for each call", accept);
    table.add("PUT /api/market/featured", admin, "Choose the tool of the week", feature);
    table.add("GET /api/market/posts", Reader, "List reviews, questions with their answers, or ideas", list);
    table.add("POST /api/market/posts", publish, "Write a review, a question, an answer or an idea", write);
    table.add("DELETE /api/market/posts/{id}", publish, "Delete a post of your own", delete);
    table.add("POST /api/market/posts/{id}/report", publish, "Report a post to the admins", report);
    table.add("PATCH /api/market/posts/{id}", admin, "Hide or show a post, or set an idea's status", moderate);
    table.add("GET /api/market/reports", admin, "List the posts that are reported or hidden", reports);
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Of {
    /// `tool:ID`, `collection:ID` or `agent:ID`.
    subject: String,
}

async fn standing(cx: Cx, Of { subject }: Of) -> Handled<Data<Standing>> {
    Ok(data(cx.standing(&cx.caller, &subject).await?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Star {
    /// `tool:ID`, `collection:ID`, `agent:ID` or `idea:ID`.
    subject: String,
    is_starred: bool,
}

async fn star(cx: Cx, Star { subject, is_starred }: Star) -> Handled<Data<()>> {
    Ok(data(cx.star(&cx.caller, &subject, is_starred).await?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Price {
    /// `tool:ID` or `agent:ID`.
    subject: String,
    price: Credit,
}

async fn set_price(cx: Cx, Price { subject, price }: Price) -> Handled<Data<()>> {
    Ok(data(cx.set_price(&cx.caller, &subject, price).await?))
}

async fn accept(cx: Cx, Price { subject, price }: Price) -> Handled<Data<()>> {
    Ok(data(cx.accept_price(&cx.caller, &subject, price).await?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Featured {
    tool_id: String,
}

async fn feature(cx: Cx, Featured { tool_id }: Featured) -> Handled<Data<()>> {
    Ok(data(cx.feature(&cx.caller, &tool_id).await?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct List {
    kind: PostKind,
    /// Ideas have none.
    subject: Option<String>,
}

async fn list(cx: Cx, List { kind, subject }: List) -> Handled<Page<Post>> {
    Ok(cx.page(cx.posts(&cx.caller, kind, subject.as_deref(), cx.ahead()).await?))
}

async fn write(cx: Cx, new: NewPost) -> Handled<Data<Post>> {
    Ok(data(cx.add_post(&cx.caller, new).await?))
}

async fn delete(cx: Cx, _: Nothing) -> Handled<Data<()>> {
    Ok(data(cx.delete_post(&cx.caller, cx.param("id")).await?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Report {
    reason: String,
}

async fn report(cx: Cx, Report { reason }: Report) -> Handled<Data<()>> {
    Ok(data(cx.report_post(&cx.caller, cx.param("id"), &reason).await?))
}

async fn moderate(cx: Cx, moderation: Moderation) -> Handled<Data<()>> {
    Ok(data(cx.moderate(&cx.caller, cx.param("id"), moderation).await?))
}

async fn reports(cx: Cx, _: Nothing) -> Handled<Page<Post>> {
    Ok(cx.page(cx.posts_to_moderate(&cx.caller, cx.ahead()).await?))
}
