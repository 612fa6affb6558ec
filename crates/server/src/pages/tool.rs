//! The page of a tool or of its package, and its preview card.

use askama::Template;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use toolyard_app::{Card, Html, ui};
use toolyard_registry::catalogue::{Detail, Entry, Package};
use toolyard_registry::records::Usage;
use toolyard_types::{ContentHash, Scope, text};

use super::Plain;
use super::community::Community;
use super::frame::Screen;
use crate::answer::Page;
use crate::gate::Access::Reader;
use crate::request::Cx;
use crate::table::{Handled, Table};

pub(super) fn add_to(table: &mut Table) {
    table.add("GET /tools/{*id}", Reader, "A tool", page);
    table.add("GET /cards/{*id}", Reader, "Its preview card", card);
}

async fn detail(cx: &Cx) -> Handled<Detail> {
    let (source, tool) =
        cx.param("id").split_once("::").map_or((cx.param("id"), None), |(source, tool)| (source, Some(tool)));
    Ok(cx.detail(&cx.caller, source, tool).await?)
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Asked {
    tab: String,
    /// JSON, to fill the form in with.
    input: String,
}

#[derive(Template)]
#[template(path = "tool.html")]
struct ToolPage<'a> {
    cx: &'a Cx,
    tab: &'a str,
    detail: &'a Detail,
    package: &'a Package,
    entry: &'a Entry,
    parameters: Vec<ui::Parameter>,
    input: Value,
    community: Option<Community>,
    collections: Vec<(String, String)>,
    card: &'a str,
}

#[derive(Template)]
#[template(path = "package.html")]
struct PackagePage<'a> {
    cx: &'a Cx,
    detail: &'a Detail,
    package: &'a Package,
    rows: Page<&'a Entry>,
}

async fn page(cx: Cx, Asked { tab, input }: Asked) -> Handled<Screen> {
    let (detail, id) = (detail(&cx).await?, cx.param("id"));
    let (package, card) = (&detail.listing.package, ui::tool_path(id).replacen("/tools", "/cards", 1));
    let (body, description) = match detail.listing.tools.first().filter(|_| id.contains("::")) {
        Some(entry) => {
            let (mut community, mut collections, schema) = (None, Vec::new(), &entry.tool.input_schema);
            if package.is_installed() {
                community = Some(Community::of(&cx, format!("tool:{}", entry.id), &tab).await?);
                collections = super::collections::choices(&cx).await?;
            }
            let (parameters, input) =
                (ui::parameters(schema, schema), serde_json::from_str(&input).unwrap_or_default());
            let page = ToolPage {
                cx: &cx,
                tab: &tab,
                detail: &detail,
                package,
                entry,
                parameters,
                input,
                community,
                collections,
                card: &card,
            };
            (Html::of(&page), entry.tool.description.clone())
        }
        None => {
            let rows = cx.page_of_all(detail.listing.tools.iter().collect());
            (
                Html::of(&PackagePage { cx: &cx, detail: &detail, package, rows }),
                ui::or_blank(&package.about.description),
            )
        }
    };
    let mut frame = cx.frame(id, body).await?;
    frame.preview = Some((text::head(&description, 300), cx.url(&card)));
    Ok(Screen::Shown(frame))
}

impl ToolPage<'_> {
    /// A form has no place for the rest of what a link gives, so such an input is shown whole.
    fn whole_input(&self) -> String {
        let mut given = self.input.as_object().into_iter().flatten();
        let fits = given.all(|(name, value)| {
            self.parameters.iter().any(|it| {
                it.name == *name && (it.kind != "string" || value.as_str().is_some_and(|text| !text.is_empty()))
            })
        });
        if fits { String::new() } else { ui::json(&self.input) }
    }

    fn snippets(&self) -> [(&'static str, String); 4] {
        let sample = |it: &ui::Parameter| match it.kind.split(' ').next().unwrap_or_default() {
            "string" => json!("…"),
            "number" | "integer" => json!(1),
            "boolean" => json!(true),
            "array" => json!([]),
            choice => serde_json::from_str(choice).unwrap_or(json!({})),
        };
        let required = self.parameters.iter().filter(|it| it.is_required && it.default.is_none());
        let (id, url) = (&self.entry.id, self.cx.url(""));
        let input = Value::Object(required.map(|it| (it.name.clone(), sample(it))).collect());
        let body = text::shell_word(&json!({"toolId": id, "params": input}).to_string());
        let endpoint = format!("{url}/mcp/sources/{}", ui::segment(&self.package.name));
        let (url_text, id_text, name_text) = (json!(url), json!(id), json!(self.entry.tool.name));
        [
            ("Command line", format!("toolyard run {} {}", text::shell_word(id), text::shell_word(&input.to_string()))),
            (
                "curl",
                format!(
                    "curl {url}/api/registry/execute \\\n  -H \"Authorization: Bearer $TOOLYARD_KEY\" \\\n  --json {body}"
                ),
            ),
            ("MCP clients", client_config(&self.package.name, &endpoint)),
            (
                "AI SDK",
                format!(
                    "// npm install {url}/sdk/toolyard.tgz\nimport {{ Toolyard }} from \"toolyard\";\n\nconst yard = new Toolyard({{ url: {url_text} }});\nconst tools = {{ {name_text}: await yard.loadTool({id_text}) }};"
                ),
            ),
        ]
    }

    fn has_usage(&self) -> bool {
        self.detail.days.iter().any(|day| day.calls > 0)
    }

    fn may_install(&self) -> bool {
        self.cx.caller.has(Scope::Install)
    }
}

/// The client signs in through OAuth, so the entry holds no key.
pub(super) fn client_config(name: &str, url: &str) -> String {
    ui::json(json!({"mcpServers": {name.rsplit('/').next().unwrap_or(name): {"type": "http", "url": url}}}))
}

pub(super) fn charts(days: &[Usage]) -> [Html; 2] {
    let bars = |heights: fn(&Usage) -> (f64, f64)| {
        days.iter()
            .map(|day| ui::Bar { label: day.name.clone(), value: heights(day).0, part: heights(day).1 })
            .collect()
    };
    [
        ui::chart(
            "Calls a day",
            ["all", "failed"],
            "bad",
            bars(|day| (day.calls as f64, day.failures as f64)),
            ui::number,
        ),
        ui::chart("Latency", ["95th percentile", "median"], "", bars(|day| (day.p95_ms, day.p50_ms)), ui::duration),
    ]
}

async fn card(cx: Cx, _: Plain) -> Handled<Response> {
    let listing = detail(&cx).await?.listing;
    let (package, tool) = (&listing.package, listing.tools.first().filter(|_| cx.param("id").contains("::")));
    let description = tool.map_or(ui::or_blank(&package.about.description), |entry| entry.tool.description.clone());
    let card = Card {
        above: &format!("{} {}", package.name, package.version),
        title: tool.map_or(&package.name, |entry| &entry.tool.name),
        description: &description,
        below: "Toolyard",
    };
    Ok(([(header::CONTENT_TYPE, "image/png")], card.png()?).into_response())
}

fn short(hash: &ContentHash) -> String {
    hash.as_str().chars().take(12).collect()
}
