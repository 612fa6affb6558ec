//! `toolyard add`, `list`, `show` and `remove`.

use serde::Serialize;
use serde_json::Value;
use toolyard_registry::{Entry, Listing};
use toolyard_types::{Context, EnvNeed, Health, Result, SourceRef, ToolId, text};

use super::Session;
use crate::cli::Format;
use crate::output;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Row<'a> {
    id: &'a str,
    source: &'a str,
    version: &'a str,
    name: &'a str,
    description: &'a str,
    input_schema: &'a Value,
    health: Health,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Details<'a> {
    #[serde(flatten)]
    row: Row<'a>,
    output_schema: &'a Option<Value>,
    env: &'a [EnvNeed],
    aliases: &'a [String],
}

fn row<'a>(listing: &'a Listing, Entry { id, tool, health }: &'a Entry) -> Row<'a> {
    let (source, version) = (&listing.name, &listing.version);
    Row {
        id,
        source,
        version,
        name: &tool.name,
        description: &tool.description,
        input_schema: &tool.input_schema,
        health: *health,
    }
}

fn rows(listings: &[Listing]) -> Vec<Row<'_>> {
    listings.iter().flat_map(|listing| listing.entries.iter().map(|entry| row(listing, entry))).collect()
}

pub async fn add(session: &Session<'_>, sources: &[String], format: Format) -> Result<()> {
    let sources = sources.iter().map(|source| source.parse()).collect::<Result<Vec<SourceRef>>>()?;
    let mut listings = Vec::new();
    for source in &sources {
        let listing = session.registry.add(&session.caller, source, session.progress).await?;
        session.progress.clear();
        output::remark(&format!("Added {}@{}", listing.name, listing.version));
        if listing.holds_grants {
            output::remark(&format!(
                "It keeps its grants, and gains none. See them with: toolyard grant {}",
                listing.name
            ));
        }
        listing.warnings.iter().for_each(|warning| output::remark(&format!("warning: {warning}")));
        if !format.json {
            listing.entries.iter().try_for_each(|entry| output::text(&entry.id))?;
        }
        listings.push(listing);
    }
    if format.json { output::json(&rows(&listings)) } else { Ok(()) }
}

pub async fn list(session: &Session<'_>, source: Option<&str>, format: Format) -> Result<()> {
    let listings = match source {
        Some(source) => vec![session.registry.show(&session.caller, &source.parse()?, None, session.progress).await?],
        None => session.registry.list(&session.caller).await?,
    };
    session.progress.clear();
    let rows = rows(&listings);
    if format.json {
        return output::json(&rows);
    }
    if rows.is_empty() {
        output::remark("No tools are installed. Add some with `toolyard add <npm package>`.");
        return Ok(());
    }
    let cells = |row: &Row| {
        vec![row.id.into(), row.version.into(), row.health.as_str().into(), text::head(row.description, 70)]
    };
    output::text(&output::table(&rows.iter().map(cells).collect::<Vec<_>>()))
}

pub async fn show(session: &Session<'_>, wanted: &str, format: Format) -> Result<()> {
    let (source, tool) = match wanted.contains("::") {
        true => wanted.parse().map(|id: ToolId| (id.source, Some(id.tool)))?,
        false => (wanted.parse()?, None),
    };
    let listing = session.registry.show(&session.caller, &source, tool.as_deref(), session.progress).await?;
    session.progress.clear();
    let details = listing.entries.iter().map(|entry| {
        let tool = &entry.tool;
        Details {
            row: row(&listing, entry),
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

fn page(listing: &Listing, Details { row, env, aliases, .. }: &Details) -> Result<String> {
    let mut facts = vec![("version", row.version.to_owned()), ("health", row.health.as_str().to_owned())];
    facts.extend(listing.path.iter().map(|path| ("from", path.clone())));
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

pub async fn remove(session: &Session<'_>, source: &str) -> Result<()> {
    let name = session.registry.remove(&session.caller, &source.parse()?).await?;
    output::remark(&format!("Removed {name}"));
    Ok(())
}
