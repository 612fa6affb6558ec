//! One's own collections, and the page of any.

use askama::Template;
use schemars::JsonSchema;
use serde::Deserialize;
use toolyard_app::ui;
use toolyard_registry::catalogue::{Hit, ToolQuery};
use toolyard_registry::collections::Collection;
use toolyard_store::Window;
use toolyard_types::Scope;

use super::Plain;
use super::community::Community;
use super::frame::Screen;
use crate::answer::Page;
use crate::gate::Access::{Reader, With};
use crate::request::Cx;
use crate::table::{Handled, Table};

const SUGGESTED: u32 = 6;

pub(super) fn add_to(table: &mut Table) {
    table.add("GET /dashboard/collections", With(Scope::Collections), "Collections", list);
    table.add("GET /collections/{owner}/{slug}", Reader, "A collection", show);
}

/// The id and name of each that the user may change.
pub(super) async fn choices(cx: &Cx) -> Handled<Vec<(String, String)>> {
    let viewer = cx.viewer(&cx.caller).await?;
    let all = cx.store().listed_collections(Some(&viewer.managed), Window::first(1000)).await?;
    let is_reached = |id: &String| cx.caller.terms.collection.as_ref().is_none_or(|only| only == id);
    Ok(all.into_iter().map(|collection| (collection.id, collection.name)).filter(|(id, _)| is_reached(id)).collect())
}

async fn list(cx: Cx, _: Plain) -> Handled<Screen> {
    #[derive(Template)]
    #[template(path = "collections.html")]
    struct Collections<'a> {
        cx: &'a Cx,
        rows: Page<Collection>,
    }
    let rows = cx.page(cx.collections(&cx.caller, false, cx.ahead()).await?);
    cx.screen("Collections", Collections { cx: &cx, rows }).await
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Asked {
    tab: String,
    /// A search for tools to add.
    q: String,
}

async fn show(cx: Cx, Asked { tab, q }: Asked) -> Handled<Screen> {
    #[derive(Template)]
    #[template(path = "collection.html")]
    struct Shown<'a> {
        cx: &'a Cx,
        tab: &'a str,
        q: &'a str,
        collection: &'a Collection,
        community: Community,
        address: String,
        found: Vec<Hit>,
    }
    let collection = cx.collection(&cx.caller, &format!("{}/{}", cx.param("owner"), cx.param("slug"))).await?;
    let (community, mut found) = (Community::of(&cx, format!("collection:{}", collection.id), &tab).await?, Vec::new());
    if community.standing.is_managed && tab.is_empty() {
        let excluding = collection.tools.iter().map(|pinned| pinned.tool_id.clone()).collect();
        let query = ToolQuery { text: Some(q.clone()), excluding, ..ToolQuery::default() };
        found = cx.search(&cx.caller, query, Window::first(SUGGESTED)).await?.hits;
    }
    let address = cx.url(&format!("/mcp/collections/{}/{}", collection.owner, ui::segment(&collection.slug)));
    cx.screen(&collection.name, Shown { cx: &cx, tab: &tab, q: &q, collection: &collection, community, address, found })
        .await
}
