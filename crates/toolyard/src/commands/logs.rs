//! `toolyard logs` and `usage`.

use clap::Args;
use serde_json::json;
use toolyard_registry::records::{self, RunRecord};
use toolyard_types::Result;

use super::ALL;
use crate::cli::Format;
use crate::output;
use crate::session::Session;

#[derive(Args)]
pub struct Logs {
    /// A source, a tool's id or a run's id
    about: Option<String>,
    /// How many runs to show
    #[arg(long, short = 'n', default_value_t = 20, value_name = "N")]
    limit: usize,
    #[command(flatten)]
    format: Format,
}

#[derive(Args)]
pub struct Usage {
    #[arg(long, default_value = "tool", value_parser = ["tool", "key", "member", "secret", "day"])]
    by: String,
    /// How many days, today included
    #[arg(long, default_value_t = 30, value_name = "N")]
    days: u16,
    /// Count the calls that borrowed this team's grants
    #[arg(long, value_name = "T")]
    team: Option<String>,
    #[command(flatten)]
    format: Format,
}

pub async fn logs(session: &Session, Logs { about, limit, format }: Logs) -> Result<()> {
    let runs: Vec<RunRecord> = session.list("/api/runs", json!({"about": about}), limit).await?;
    if format.json {
        return output::json(&runs);
    }
    if runs.is_empty() {
        output::remark(&about.as_ref().map_or("No runs yet.".into(), |about| format!("No runs of {about}.")));
    }
    for run in runs {
        let mut parts = vec![format!(
            "{}  {}  {}  {:.1} ms  {}",
            output::time(run.started_at),
            run.tool,
            run.status,
            run.duration_ms,
            run.id
        )];
        if about.as_ref() == Some(&run.id) {
            parts.push(format!("  input: {}", run.input));
            parts.extend(run.output.map(|output| format!("  output: {output}")));
        }
        for (verb, hosts) in [("reached", &run.hosts.reached), ("refused", &run.hosts.refused)] {
            parts.extend((!hosts.is_empty()).then(|| format!("  {verb}: {}", hosts.join(", "))));
        }
        parts.extend(run.error.map(|error| output::indent(&output::error_text(&error), 2)));
        parts.extend(run.log.lines().map(|line| format!("  | {line}")));
        output::text(&parts.join("\n"))?;
    }
    Ok(())
}

pub async fn usage(session: &Session, Usage { by, days, team, format }: Usage) -> Result<()> {
    let rows: Vec<records::Usage> =
        session.list("/api/usage", json!({"by": by, "days": days, "team": team}), ALL).await?;
    output::list(&rows, format, "No calls in that time.", |row| {
        vec![
            row.name.clone(),
            format!("{} calls", row.calls),
            format!("{} failed", row.failures),
            format!("median {:.1} ms", row.p50_ms),
            format!("p95 {:.1} ms", row.p95_ms),
        ]
    })
}
