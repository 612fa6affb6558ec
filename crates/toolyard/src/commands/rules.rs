//! `toolyard rule`.

use clap::{Args, Subcommand};
use serde_json::json;
use toolyard_registry::rules::Rule;
use toolyard_server::no_query;
use toolyard_types::Result;

use crate::cli::Format;
use crate::output;
use crate::session::Session;

#[derive(Subcommand)]
pub enum Command {
    /// Let tools run, as an exception to a wider rule
    Allow(Target),
    /// Have each call wait for a person
    Ask(Target),
    /// Refuse every call, and hide the tools
    Deny(Target),
    /// Remove a rule
    Remove(Target),
    /// List the rules that hold for you
    List {
        #[command(flatten)]
        format: Format,
    },
}

#[derive(Args)]
pub struct Target {
    /// source::tool, in which * stands for any text; a source alone means all of its tools
    pattern: String,
    /// For that team's sources and collections
    #[arg(long, value_name = "T")]
    team: Option<String>,
    /// For every user, as the rules of the home's owner are
    #[arg(long, conflicts_with = "team")]
    everyone: bool,
}

pub async fn dispatch(session: &Session, command: Command) -> Result<()> {
    let (permission, Target { pattern, team, everyone }) = match command {
        Command::Allow(target) => (Some("allow"), target),
        Command::Ask(target) => (Some("ask"), target),
        Command::Deny(target) => (Some("deny"), target),
        Command::Remove(target) => (None, target),
        Command::List { format } => {
            let rules: Vec<Rule> = session.list("/api/rules", no_query(), super::ALL).await?;
            return output::list(&rules, format, "There are no rules, so every tool is allowed.", |rule| {
                vec![format!("{:?}", rule.permission).to_lowercase(), rule.pattern.clone(), rule.owner.clone()]
            });
        }
    };
    let pattern: String = session
        .ask(
            "PUT /api/rules",
            json!({"pattern": pattern, "permission": permission, "team": team, "everyone": everyone}),
        )
        .await?;
    output::remark(&format!("{} {pattern}", permission.unwrap_or("Removed the rule for")));
    // A misspelt rule would guard nothing.
    let (source, tool) = pattern.split_once("::").unwrap_or_default();
    let shown = json!({"source": source, "tool": Some(tool).filter(|tool| !tool.contains(['*', '/']))});
    if permission.is_some()
        && !source.contains('*')
        && let Err(error) = session.ask::<serde_json::Value>("GET /api/sources/show", shown).await
    {
        output::remark(&format!("warning: it matches nothing yet: {}", error.in_full()));
    }
    Ok(())
}
