//! Searching and browsing the tools.

use std::cmp::Reverse;
use std::sync::Arc;

use askama::Template;
use schemars::JsonSchema;
use serde::Deserialize;
use toolyard_app::ui;
use toolyard_registry::catalogue::{Facet, Hit, Order, ToolQuery};
use toolyard_registry::records::Popularity;

use super::frame::Screen;
use crate::answer::Page;
use crate::gate::Access::Reader;
use crate::request::Cx;
use crate::table::{Handled, Table};

const CATEGORIES_SHOWN: usize = 30;

pub(super) fn add_to(table: &mut Table) {
    table.add("GET /tools", Reader, "Tools", catalogue);
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Asked {
    q: String,
    category: String,
    tag: String,
    health: String,
    sort: String,
}

#[derive(Template)]
#[template(path = "catalogue.html")]
struct Catalogue<'a> {
    cx: &'a Cx,
    asked: &'a Asked,
    total: usize,
    rows: Page<Hit>,
    categories: Vec<(String, usize)>,
    popularity: Arc<Popularity>,
    shortfall: Option<String>,
}

async fn catalogue(cx: Cx, asked: Asked) -> Handled<Screen> {
    let given = |text: &String| Some(text.clone()).filter(|text| !text.is_empty());
    let orders = [("trending", Order::Trending), ("used", Order::MostUsed), ("fastest", Order::Fastest)];
    let query = ToolQuery {
        text: given(&asked.q),
        category: given(&asked.category),
        tags: Vec::from_iter(given(&asked.tag)),
        health: Vec::from_iter(serde_json::from_value(asked.health.clone().into()).ok()),
        only_installed: !asked.health.is_empty(),
        order: orders.into_iter().find(|(name, _)| *name == asked.sort).map(|(_, order)| order),
        facet: Some(Facet::Category),
        ..ToolQuery::default()
    };
    let (found, popularity) = (cx.search(&cx.caller, query, cx.ahead()).await?, cx.popularity().await?);
    let mut categories = Vec::from_iter(found.facets);
    categories.sort_by_key(|(_, count)| Reverse(*count));
    categories.truncate(CATEGORIES_SHOWN);
    let (total, rows, shortfall) = (found.total, cx.page(found.hits), found.shortfall);
    cx.screen("Tools", Catalogue { cx: &cx, asked: &asked, total, rows, categories, popularity, shortfall }).await
}
