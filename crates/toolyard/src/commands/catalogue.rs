//! `toolyard search`, `list`, `show`, `remove`, `share` and `sync`.

use chrono::{DateTime, Utc};
use serde::Serialize;
use serde_json::{Value, json};
use toolyard_registry::catalogue::{Entry, Listing};
use toolyard_registry::jobs::SyncReport;
use toolyard_server::no_query;
use toolyard_server::tpmjs::ToolView;
use toolyard_types::{Context, EnvNeed, ErrorKind, Health, Result, ToolId, text};

use super::ALL;
use crate::cli::Format;
use crate::output;
use crate::session::Session;

const NO_MATCH: &str = "Nothing matches. `toolyard sync` finds more tools on npm.";

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Row<'a> {
    id: &'a str,
    source: &'a str,
    version: &'a str,
    name: &'a str,
    description: &'a str,
    input_schema: &'a Value,
    health: Health,
    /// Only a search shows tools that are not.
    #[serde(skip_serializing_if = "Option::is_none")]
    installed: Option<bool>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Details<'a> {
    #[serde(flatten)]
    row: Row<'a>,
    health_detail: &'a Option<String>,
    checked_at: Option<DateTime<Utc>>,
    quality: f64,
    output_schema: &'a Option<Value>,
    env: &'a [EnvNeed],
    aliases: &'a [String],
}

fn row<'a>(Listing { package, .. }: &'a Listing, Entry { id, tool, health, .. }: &'a Entry) -> Row<'a> {
    let (source, version) = (&package.name, &package.version);
    Row {
        id,
        source,
        version,
        name: &tool.name,
        description: &tool.description,
        input_schema: &tool.input_schema,
        health: *health,
        installed: None,
    }
}

pub(super) fn rows(listings: &[Listing]) -> Vec<Row<'_>> {
    listings.iter().flat_map(|listing| listing.tools.iter().map(|entry| row(listing, entry))).collect()
}

fn cells(row: &Row) -> Vec<String> {
    let (version, state) =
        if row.installed == Some(false) { ("", "not installed") } else { (row.version, row.health.as_str()) };
    vec![row.id.into(), version.into(), state.into(), text::head(row.description, 70)]
}

pub async fn search(
    session: &Session,
    words: &str,
    limit: u32,
    collection: Option<String>,
    format: Format,
) -> Result<()> {
    fn row(
        ToolView { tool_id: id, name, description, input_schema, health, installed, package, .. }: &ToolView,
    ) -> Row<'_> {
        Row {
            id,
            source: &package.npm_package_name,
            version: &package.npm_version,
            name,
            description,
            input_schema,
            health: *health,
            installed: Some(*installed),
        }
    }
    let (tools, note) = session.search(json!({"q": words, "collection": collection}), limit as usize).await?;
    let fix = if session.registry.is_some() { "; to fix that: toolyard index" } else { "" };
    note.iter().for_each(|note| output::remark(&format!("note: {note}{fix}")));
    if tools.is_empty() && format.json {
        output::remark(NO_MATCH);
    }
    output::list(&tools.iter().map(row).collect::<Vec<_>>(), format, NO_MATCH, cells)
}

pub async fn list(session: &Session, source: Option<&str>, format: Format) -> Result<()> {
    let listings = match source {
        Some(source) => vec![session.ask("GET /api/sources/show", json!({"source": session.source(source)?})).await?],
        None => session.list("/api/sources", no_query(), ALL).await?,
    };
    output::list(&rows(&listings), format, "No tools are installed. Add some with `toolyard add <npm package>`.", cells)
}

pub async fn show(session: &Session, wanted: &str, format: Format) -> Result<()> {
    let (source, tool) = match session.source(wanted)?.contains("::") {
        true => wanted.parse().map(|id: ToolId| (id.source.to_string(), Some(id.tool)))?,
        false => (wanted.to_owned(), None),
    };
    let listing: Listing = session.ask("GET /api/sources/show", json!({"source": source, "tool": tool})).await?;
    let details = listing.tools.iter().map(|entry| {
        let Entry { tool, health_detail, checked_at, quality, .. } = entry;
        Details {
            row: row(&listing, entry),
            health_detail,
            checked_at: *checked_at,
            quality: *quality,
            output_schema: &tool.output_schema,
            env: &tool.env,
            aliases: &tool.aliases,
        }
    });
    let details: Vec<Details> = details.collect();
    match (format.json, &details[..]) {
        (true, [only]) if tool.is_some() => output::json(only),
        (true, all) => output::json(&all),
        (false, all) => {
            let pages = all.iter().map(|details| page(&listing, details)).collect::<Result<Vec<_>>>()?;
            output::text(&pages.join("\n\n"))?;
            listing.warnings.iter().for_each(|warning| output::remark(&format!("warning: {warning}")));
            Ok(())
        }
    }
}

fn page(listing: &Listing, Details { row, env, aliases, health_detail, .. }: &Details) -> Result<String> {
    let mut facts = vec![("version", row.version.to_owned()), ("health", row.health.as_str().to_owned())];
    facts.extend(Some(("from", listing.package.origin.clone())).filter(|(_, origin)| origin != "registry"));
    facts.extend(health_detail.iter().map(|detail| ("because", detail.clone())));
    facts.extend(listing.package.deprecated.iter().map(|message| ("deprecated", message.clone())));
    facts.extend(aliases.iter().map(|alias| ("also called", alias.clone())));
    facts.extend(
        env.iter().map(|need| {
            (if need.required { "needs" } else { "may use" }, format!("{} {}", need.name, need.description))
        }),
    );
    let facts: Vec<Vec<String>> = facts.into_iter().map(|(name, value)| vec![format!("{name}:"), value]).collect();
    let schema = serde_json::to_string_pretty(row.input_schema).cannot("print the schema")?;
    let (description, schema) = (output::indent(row.description, 2), output::indent(&schema, 2));
    Ok(format!("{}\n{description}\n\n{}\ninput:\n{schema}", row.id, output::table(&facts)))
}

pub async fn remove(session: &Session, source: &str) -> Result<()> {
    let name: String = session.ask("DELETE /api/sources", json!({"source": session.source(source)?})).await?;
    output::remark(&format!("Removed {name}"));
    Ok(())
}

pub async fn share(session: &Session, source: &str, is_public: bool) -> Result<()> {
    session.ask::<()>("PATCH /api/sources", json!({"source": session.source(source)?, "isPublic": is_public})).await?;
    output::remark(&format!("{source} is now {}", if is_public { "public" } else { "private" }));
    Ok(())
}

pub async fn sync(session: &Session) -> Result<()> {
    let wait = session.registry.is_some();
    let SyncReport { packages, added, failed } = session.ask("POST /api/sync", json!({"wait": wait})).await?;
    added.iter().try_for_each(|version| output::text(version))?;
    output::remark(&if wait {
        format!("Looked at {packages} packages, and added {}", added.len())
    } else {
        "The server has queued a sync".into()
    });
    if failed.is_empty() {
        return Ok(());
    }
    Err(ErrorKind::Package
        .error(format!("{} could not be imported", failed.len()))
        .detail(failed.join("\n"))
        .hint("the next sync tries them again"))
}
