//! `toolyard team`.

use clap::Subcommand;
use serde_json::json;
use toolyard_registry::accounts::{Quota, Team};
use toolyard_server::{Api, no_query};
use toolyard_store::Period;
use toolyard_types::Result;

use super::ALL;
use crate::cli::Format;
use crate::output;
use crate::session::Session;

#[derive(Subcommand)]
pub enum Command {
    /// Make a team, with you as its admin
    Create { team: String },
    /// List your teams
    List {
        #[command(flatten)]
        format: Format,
    },
    /// Show its members and quotas
    Show {
        team: String,
        #[command(flatten)]
        format: Format,
    },
    /// Add a member, or change their role
    Add {
        team: String,
        /// Their name or email address
        user: String,
        /// They may change its secrets, collections, quotas and members
        #[arg(long)]
        admin: bool,
    },
    /// Remove a member
    Remove { team: String, user: String },
    /// Limit the calls that borrow its grants
    Quota {
        team: String,
        calls: u32,
        /// In UTC
        #[arg(long, default_value = "day", value_parser = ["day", "month"])]
        per: String,
        /// Only this member's, or '*' to count each member apart
        #[arg(long, value_name = "NAME")]
        member: Option<String>,
        /// Only of this tool or source
        #[arg(long, value_name = "ID")]
        tool: Option<String>,
        /// Only those that use this secret
        #[arg(long, value_name = "NAME")]
        secret: Option<String>,
    },
    /// Remove a quota
    RemoveQuota { team: String, id: String },
    /// Delete it, with its secrets, packages and collections
    Delete { team: String },
}

pub async fn dispatch(session: &Session, command: Command) -> Result<()> {
    let at = |method: &str, parts: &[&str]| {
        format!("{method} /api/teams/{}", parts.iter().map(|part| Api::part(part)).collect::<Vec<_>>().join("/"))
    };
    match command {
        Command::Create { team } => show(&session.ask("POST /api/teams", json!({"name": team})).await?),
        Command::List { format } => output::list(
            &session.list("/api/teams", no_query(), ALL).await?,
            format,
            "You are in no team.",
            |team: &Team| vec![team.name.clone(), format!("{} members", team.members.len())],
        ),
        Command::Show { team, format } => session
            .ask(&at("GET", &[&team]), no_query())
            .await
            .and_then(|team| if format.json { output::json(&team) } else { show(&team) }),
        Command::Add { team, user, admin } => {
            show(&session.ask(&at("PUT", &[&team, "members", &user]), json!({"isAdmin": admin})).await?)
        }
        Command::Remove { team, user } => session.ask(&at("DELETE", &[&team, "members", &user]), no_query()).await,
        Command::Quota { team, calls, per, member, tool, secret } => show(
            &session
                .ask(
                    &at("POST", &[&team, "quotas"]),
                    json!({"calls": calls, "per": per, "member": member, "tool": tool, "secret": secret}),
                )
                .await?,
        ),
        Command::RemoveQuota { team, id } => session.ask(&at("DELETE", &[&team, "quotas", &id]), no_query()).await,
        Command::Delete { team } => session.ask(&at("DELETE", &[&team]), no_query()).await,
    }
}

fn show(team: &Team) -> Result<()> {
    let members = team
        .members
        .iter()
        .map(|member| vec![if member.is_admin { "admin" } else { "member" }.into(), member.name.clone()]);
    let quotas = team.quotas.iter().map(|Quota { id, rule, used }| {
        let member =
            rule.member.as_ref().map(|member| if member == "*" { "each member".into() } else { member.clone() });
        let counted: String = [("for", &member), ("of", &rule.tool), ("with", &rule.secret)]
            .iter()
            .filter_map(|(word, what)| Some(format!(" {word} {}", what.as_ref()?)))
            .collect();
        vec![
            "quota".into(),
            format!(
                "{used} of {} calls a {}{counted} ({id})",
                rule.calls,
                if rule.per == Period::Day { "day" } else { "month" }
            ),
        ]
    });
    output::text(&format!(
        "{}\n{}",
        team.name,
        output::indent(&output::table(&members.chain(quotas).collect::<Vec<_>>()), 2)
    ))
}
