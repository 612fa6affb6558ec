//! `toolyard logs`.

use chrono::{DateTime, Local, Utc};
use serde::Serialize;
use toolyard_store::{Run, RunHosts};
use toolyard_types::{Error, Result};

use super::Session;
use crate::cli::Format;
use crate::output;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Row<'a> {
    id: &'a str,
    tool: String,
    started_at: DateTime<Utc>,
    duration_ms: f64,
    status: &'a str,
    input: &'a str,
    output: Option<&'a str>,
    error: Option<&'a Error>,
    log: &'a str,
    hosts: &'a RunHosts,
}

fn row(run: &Run) -> Row<'_> {
    Row {
        id: &run.id,
        tool: format!("{}@{}::{}", run.source, run.version, run.tool),
        started_at: run.started_at,
        duration_ms: run.duration.as_micros() as f64 / 1000.0,
        status: if run.result.is_ok() { "ok" } else { "failed" },
        input: &run.input,
        output: run.result.as_deref().ok(),
        error: run.result.as_ref().err(),
        log: &run.log,
        hosts: &run.hosts,
    }
}

pub async fn logs(session: &Session<'_>, about: Option<&str>, limit: u32, format: Format) -> Result<()> {
    let runs = session.registry.runs(&session.caller, about, limit).await?;
    let rows: Vec<Row> = runs.iter().map(row).collect();
    if format.json {
        return output::json(&rows);
    }
    if rows.is_empty() {
        output::remark(&about.map_or("No runs yet.".into(), |about| format!("No runs of {about}.")));
    }
    for row in rows {
        let time = row.started_at.with_timezone(&Local).format("%Y-%m-%d %H:%M:%S");
        let mut parts = vec![format!("{time}  {}  {}  {:.1} ms  {}", row.tool, row.status, row.duration_ms, row.id)];
        if about == Some(row.id) {
            parts.push(format!("  input: {}", row.input));
            parts.extend(row.output.map(|output| format!("  output: {output}")));
        }
        for (verb, hosts) in [("reached", &row.hosts.reached), ("refused", &row.hosts.refused)] {
            parts.extend((!hosts.is_empty()).then(|| format!("  {verb}: {}", hosts.join(", "))));
        }
        parts.extend(row.error.map(|error| output::indent(&output::error_text(error), 2)));
        parts.extend(row.log.lines().map(|line| format!("  | {line}")));
        output::text(&parts.join("\n"))?;
    }
    Ok(())
}
