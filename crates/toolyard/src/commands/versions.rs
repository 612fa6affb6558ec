//! `toolyard versions`, `outdated`, `update` and `health`.

use clap::Args;
use serde_json::json;
use toolyard_registry::catalogue::{Move, VersionSummary};
use toolyard_registry::health::HealthHistory;
use toolyard_schema::Change;
use toolyard_types::{ErrorKind, Result};

use super::{ALL, grants};
use crate::cli::Format;
use crate::output;
use crate::session::Session;

#[derive(Args)]
pub struct Which {
    /// Only this source; name@version or name@range also chooses the version
    source: Option<String>,
    /// Only this collection's pins
    #[arg(long, value_name = "C")]
    collection: Option<String>,
    #[command(flatten)]
    format: Format,
}

/// Each on a line of its own, which it starts.
pub(super) fn describe_changes(changes: &[Change]) -> String {
    changes
        .iter()
        .map(|change| {
            format!("\n  {}{} {}", if change.is_breaking { "BREAKING: " } else { "" }, change.tool, change.what)
        })
        .collect()
}

pub async fn list(session: &Session, source: &str, format: Format) -> Result<()> {
    let versions: Vec<VersionSummary> =
        session.list("/api/sources/versions", json!({"source": session.source(source)?}), ALL).await?;
    if format.json {
        return output::json(&versions);
    }
    versions.iter().try_for_each(|version| {
        let marks = [
            (version.is_accepted, "  accepted"),
            (version.is_withdrawn, "  withdrawn"),
            (version.deprecated.is_some(), "  deprecated"),
        ];
        let marks: String = marks.iter().filter(|(holds, _)| *holds).map(|(_, mark)| *mark).collect();
        output::text(&format!(
            "{}  {}{marks}{}",
            version.version,
            output::time(version.added_at),
            describe_changes(&version.changes)
        ))
    })
}

pub async fn update(session: &Session, Which { source, collection, format }: Which, is_dry_run: bool) -> Result<()> {
    let source = source.as_deref().map(|source| session.source(source)).transpose()?;
    let moves: Vec<Move> = session
        .ask("POST /api/sources/update", json!({"source": source, "collection": collection, "dryRun": is_dry_run}))
        .await?;
    if format.json {
        output::json(&moves)?;
    } else if moves.is_empty() {
        output::remark("Everything is up to date.");
    }
    for Move { source, collection, from, to, changes, grants, obstacle } in moves.iter().filter(|_| !format.json) {
        let place = collection.as_ref().map(|collection| format!(" in {collection}")).unwrap_or_default();
        let mut text = format!("{source}{place}: {from} -> {to}{}", describe_changes(changes));
        match obstacle {
            Some(obstacle) => text += &format!("\n  it stays at {from}: {obstacle}"),
            None if grants.is_empty() => {}
            None => {
                text += &format!(
                    "\n  these grants carry over, and none is gained:\n{}",
                    output::indent(&grants::describe(grants), 4)
                )
            }
        }
        output::text(&text)?;
    }
    match moves.iter().filter(|found| found.obstacle.is_some() && !is_dry_run).count() {
        0 => Ok(()),
        stuck => Err(ErrorKind::Conflict.error(format!("{stuck} could not be moved"))),
    }
}

pub async fn health(session: &Session, source: Option<&str>, check: bool, format: Format) -> Result<()> {
    let which = json!({"source": source.map(|source| session.source(source)).transpose()?});
    if check {
        session.ask::<()>("POST /api/sources/health", &which).await?;
    }
    let histories: Vec<HealthHistory> = session.list("/api/sources/health", which, ALL).await?;
    if format.json {
        return output::json(&histories);
    }
    let shown = if source.is_some() { ALL } else { 1 };
    let checks: Vec<_> = histories
        .iter()
        .flat_map(|history| history.checks.iter().take(shown).map(|check| (&history.tool, check)))
        .collect();
    output::list(&checks, format, "No tools are installed.", |(tool, check)| {
        vec![
            (*tool).clone(),
            check.health.as_str().into(),
            output::time(check.checked_at),
            check.detail.clone().unwrap_or_default(),
        ]
    })
}
