//! Finding tools, in TPMJS's shapes.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolyard_npm::{check_field, is_rich};
use toolyard_registry::catalogue::{Hit, ToolQuery};
use toolyard_types::{ErrorKind, Health};

use crate::answer::{Bare, Data, Page, Pagination, Refusal, data};
use crate::gate::Access::Reader;
use crate::request::{Cx, Nothing};
use crate::table::{Handled, Table};
use crate::tpmjs::{
    OFFICIAL_TAG, PackageView, SearchAnswer, SearchFilters, SearchResults, ToolView, TpmjsHealth, parse_tool_id,
};

pub(super) fn add_to(table: &mut Table) {
    table.add("GET /api/tools/search", Reader, "Search the tools", search).takes_key_in_path = true;
    table.add("GET /api/tools", Reader, "List the installed tools", list);
    table.add("GET /api/tools/trending", Reader, "List the tools that were used most in the last week", trending);
    table.add("GET /api/tools/{*name}", Reader, "Show a package, or with `/export` one of its tools", show);
    table.add("POST /api/tools/validate", Reader, "Check the `tpmjs` field of a package.json", validate);
}

fn view(Hit { package, entry }: Hit) -> ToolView {
    ToolView::of(&package, entry)
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Search {
    q: Option<String>,
    /// Another name for `q`.
    query: Option<String>,
    /// A JSON array of strings, whose words count too.
    messages: Option<String>,
    category: Option<String>,
    tag: Option<String>,
    health: Option<Health>,
    collection: Option<String>,
    /// Separated by commas.
    exclude_ids: Option<String>,
}

async fn search(cx: Cx, asked: Search) -> Handled<SearchAnswer> {
    let query = asked.q.or(asked.query).unwrap_or_default();
    let messages: Vec<String> = serde_json::from_str(asked.messages.as_deref().unwrap_or("[]"))
        .map_err(|_| ErrorKind::Usage.error("`messages` is a JSON array of strings"))?;
    let excluded =
        asked.exclude_ids.iter().flat_map(|ids| ids.split(',')).filter_map(|id| parse_tool_id(id.trim()).ok());
    let wanted = ToolQuery {
        text: Some([&query].into_iter().chain(&messages).map(String::as_str).collect::<Vec<_>>().join("\n")),
        category: asked.category.clone().filter(|category| !category.is_empty()),
        tags: asked.tag.into_iter().filter(|tag| !tag.is_empty()).collect(),
        health: asked.health.into_iter().collect(),
        collection: asked.collection,
        excluding: excluded.map(|id| id.to_string()).collect(),
        ..ToolQuery::default()
    };
    let (found, window) = (cx.search(&cx.caller, wanted, cx.window).await?, cx.window);
    let has_more = found.total > window.end();
    Ok(SearchAnswer {
        success: true,
        note: found.shortfall,
        hint: (found.total == 0).then(|| "`toolyard sync` finds more tools on npm".into()),
        query,
        filters: SearchFilters { category: asked.category },
        pagination: Pagination { limit: window.limit, offset: window.offset, count: found.hits.len(), has_more },
        results: SearchResults {
            total: found.total,
            returned: found.hits.len(),
            tools: found.hits.into_iter().map(view).collect(),
        },
    })
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct List {
    q: Option<String>,
    category: Option<String>,
    official: Option<bool>,
    broken: Option<bool>,
    health: Option<Health>,
    import_health: Option<TpmjsHealth>,
    execution_health: Option<TpmjsHealth>,
}

async fn list(cx: Cx, asked: List) -> Handled<Page<ToolView>> {
    let mut health = vec![Health::Working, Health::NeedsConfig, Health::Broken, Health::Unknown];
    health.retain(|&health| {
        asked.health.is_none_or(|wanted| wanted == health)
            && asked.broken.is_none_or(|wanted| wanted == (health == Health::Broken))
            && asked.import_health.is_none_or(|wanted| wanted == TpmjsHealth::of_import(health))
            && asked.execution_health.is_none_or(|wanted| wanted == TpmjsHealth::of_execution(health))
    });
    if health.is_empty() {
        return Ok(cx.page(Vec::new()));
    }
    let tag_if = |is_official: bool| (asked.official == Some(is_official)).then(|| OFFICIAL_TAG.to_owned());
    let (tags, without_tag) = (tag_if(true).into_iter().collect(), tag_if(false));
    let wanted = ToolQuery {
        text: asked.q,
        category: asked.category,
        health,
        tags,
        without_tag,
        only_installed: true,
        ..ToolQuery::default()
    };
    Ok(cx.page(cx.search(&cx.caller, wanted, cx.ahead()).await?.hits.into_iter().map(view).collect()))
}

async fn trending(cx: Cx, _: Nothing) -> Handled<Page<ToolView>> {
    let hits = cx.trending(&cx.caller, cx.ahead()).await?;
    Ok(cx.page(hits.into_iter().map(|(hit, calls)| ToolView { calls: Some(calls), ..view(hit) }).collect()))
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
enum Shown {
    Tool(Box<ToolView>),
    Package { package: Box<PackageView>, tools: Vec<ToolView> },
}

async fn show(cx: Cx, _: Nothing) -> Handled<Data<Shown>> {
    let path = cx.param("name").replacen("::", "/", 1);
    let end = path.match_indices('/').nth(usize::from(path.starts_with('@'))).map(|(end, _)| end);
    let (source, tool) = end.map_or((path.as_str(), None), |end| (&path[..end], Some(&path[end + 1..])));
    let listing = cx.show(&cx.caller, &source.parse()?, tool, cx.progress()).await?;
    let mut env: Vec<_> = listing.tools.iter().flat_map(|entry| entry.tool.env.clone()).collect();
    env.sort_by(|left, right| left.name.cmp(&right.name));
    env.dedup_by(|left, right| left.name == right.name);
    let mut tools: Vec<ToolView> =
        listing.tools.into_iter().map(|entry| ToolView::of(&listing.package, entry)).collect();
    Ok(data(match tools.pop_if(|_| tool.is_some()) {
        Some(tool) => Shown::Tool(Box::new(tool)),
        None => Shown::Package { package: Box::new(PackageView::of(&listing.package, env)), tools },
    }))
}

#[derive(Serialize, JsonSchema)]
struct Valid {
    success: bool,
    valid: bool,
    tier: &'static str,
    data: Value,
}

async fn validate(_: Cx, field: serde_json::Map<String, Value>) -> Handled<Bare<Valid>> {
    let field = Value::Object(field);
    let faults = check_field(&field);
    if let Some(first) = faults.first() {
        let error = ErrorKind::Usage.error(format!("{} {}", first.path, first.message));
        return Err(Refusal::from(error).with("valid", false).with("errors", &faults));
    }
    Ok(Bare(Valid { success: true, valid: true, tier: if is_rich(&field) { "rich" } else { "minimal" }, data: field }))
}
