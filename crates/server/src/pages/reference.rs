//! How Toolyard works, and the API's reference, which is made from the OpenAPI document.

use askama::Template;
use serde_json::Value;
use toolyard_app::{Html, ui};
use toolyard_types::ErrorKind;

use super::Plain;
use super::frame::Screen;
use crate::gate::Access::Anyone;
use crate::request::Cx;
use crate::routes::openapi_document;
use crate::table::{Handled, Table};

pub(super) fn add_to(table: &mut Table) {
    table.add("GET /docs", Anyone, "How it works", overview);
    table.add("GET /docs/api/{group}", Anyone, "API reference", group);
}

struct Operation {
    method: String,
    path: &'static str,
    summary: &'static str,
    access: &'static str,
    /// Each with its heading.
    tables: Vec<(&'static str, Vec<ui::Parameter>)>,
}

fn path_of(tag: &str) -> String {
    format!("/docs/api/{}", tag.to_lowercase().replace(' ', "-"))
}

fn tags() -> impl Iterator<Item = &'static str> {
    openapi_document()["tags"].as_array().into_iter().flatten().filter_map(|tag| tag["name"].as_str())
}

async fn with_sections(cx: &Cx, title: &str, body: Html) -> Handled<Screen> {
    let groups: Vec<(String, String)> = tags().map(|tag| (path_of(tag), format!("API: {tag}"))).collect();
    let all =
        [("/docs", "How it works")].into_iter().chain(groups.iter().map(|(path, tag)| (path.as_str(), tag.as_str())));
    let sections = cx.sections(&all.collect::<Vec<_>>());
    let mut frame = cx.frame(title, body).await?;
    frame.sections = sections;
    Ok(Screen::Shown(frame))
}

async fn overview(cx: Cx, _: Plain) -> Handled<Screen> {
    #[derive(Template)]
    #[template(path = "how-it-works.html")]
    struct HowItWorks<'a> {
        cx: &'a Cx,
    }
    let body = Html::of(&HowItWorks { cx: &cx });
    with_sections(&cx, "How it works", body).await
}

fn describe(method: &str, path: &'static str, operation: &'static Value) -> Operation {
    let (document, given) = (openapi_document(), operation["parameters"].as_array().into_iter().flatten());
    let query: Vec<&Value> = given.filter(|it| it["in"] == "query").collect();
    let query = serde_json::json!({
        "properties": query.iter().map(|it| (it["name"].as_str().unwrap_or_default(), it["schema"].clone())).collect::<Value>(),
        "required": query.iter().filter(|it| it["required"] == true).map(|it| it["name"].clone()).collect::<Value>(),
    });
    let json_of = |part: &'static Value| &part["content"]["application/json"]["schema"];
    let answer = json_of(operation["responses"].as_object().and_then(|all| all.values().next()).unwrap_or_default());
    let data = &answer["properties"]["data"];
    let answer = match data.get("items") {
        Some(item) => ("Each item of the answer's data", item),
        None if data.is_null() => ("Answer", answer),
        None => ("The answer's data", data),
    };
    let tables = [("Query", &query), ("Body", json_of(&operation["requestBody"])), answer];
    let tables = tables.into_iter().map(|(title, schema)| (title, ui::parameters(document, schema)));
    let text = |name: &str| operation[name].as_str().unwrap_or_default();
    let tables = tables.filter(|(_, rows)| !rows.is_empty()).collect();
    Operation { method: method.to_uppercase(), path, summary: text("summary"), access: text("x-access"), tables }
}

async fn group(cx: Cx, _: Plain) -> Handled<Screen> {
    #[derive(Template)]
    #[template(path = "api.html")]
    struct Group {
        title: &'static str,
        operations: Vec<Operation>,
    }
    let title = tags().find(|tag| path_of(tag) == path_of(cx.param("group")));
    let (title, mut operations) =
        (title.ok_or_else(|| ErrorKind::NotFound.error("the API has no such part"))?, Vec::new());
    for (path, methods) in openapi_document()["paths"].as_object().into_iter().flatten() {
        let own = methods.as_object().into_iter().flatten().filter(|(_, operation)| operation["tags"][0] == title);
        operations.extend(own.map(|(method, operation)| describe(method, path, operation)));
    }
    with_sections(&cx, title, Html::of(&Group { title, operations })).await
}
