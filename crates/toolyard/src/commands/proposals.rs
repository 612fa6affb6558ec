//! `toolyard proposal`.

use clap::Subcommand;
use serde_json::json;
use toolyard_agent::{Proposal, Stage};
use toolyard_registry::written::Faring;
use toolyard_server::{Api, no_query};
use toolyard_types::{ErrorKind, Result};

use super::ALL;
use crate::cli::Format;
use crate::output;
use crate::session::Session;

#[derive(Subcommand)]
pub enum Command {
    /// List them, the last to have changed first
    List {
        #[command(flatten)]
        format: Format,
    },
    /// Show one, as JSON
    Show { id: String },
    /// Vote for one
    Vote {
        id: String,
        /// Take the vote back
        #[arg(long)]
        undo: bool,
    },
    /// Build one whose idea is approved, or whose build has failed
    Build { id: String },
    /// Compare the versions of a source that an agent wrote
    Compare {
        source: String,
        #[command(flatten)]
        format: Format,
    },
    /// Share a source's calls between its last two versions
    Split {
        source: String,
        /// Of a hundred calls, those that the newest gets
        share: u8,
    },
}

pub async fn dispatch(session: &Session, command: Command) -> Result<()> {
    let path = |id: &str| format!("/api/proposals/{}", Api::part(id));
    match command {
        Command::List { format } => {
            let all: Vec<Proposal> = session.list("/api/proposals", no_query(), ALL).await?;
            output::list(
                &all,
                format,
                "There are no proposals. An agent that is made with --write-tools can make some.",
                |it| {
                    vec![
                        it.id.clone(),
                        it.purpose.as_str().into(),
                        it.tool_id.clone(),
                        it.stage.as_str().into(),
                        toolyard_app::ui::count(it.votes, "vote"),
                    ]
                },
            )
        }
        Command::Show { id } => {
            output::json(&session.ask::<Proposal>(&format!("GET {}", path(&id)), no_query()).await?)
        }
        Command::Vote { id, undo } => {
            let Proposal { tool_id, votes, .. } =
                session.ask(&format!("PUT {}/vote", path(&id)), json!({"isFor": !undo})).await?;
            output::remark(&format!("{tool_id} has {}", toolyard_app::ui::count(votes, "vote")));
            Ok(())
        }
        Command::Build { id } => build(session, &id).await,
        Command::Compare { source, format } => {
            print(&session.list("/api/written/versions", json!({"source": source}), ALL).await?, format)
        }
        Command::Split { source, share } => print(
            &session.ask::<Vec<_>>("PUT /api/written/split", json!({"source": source, "share": share})).await?,
            Format { json: false },
        ),
    }
}

pub(super) async fn build(session: &Session, id: &str) -> Result<()> {
    let proposal: Proposal = session.ask(&format!("POST /api/proposals/{}/build", Api::part(id)), no_query()).await?;
    let Proposal { tool_id, stage, approval_id, failure, .. } = proposal;
    output::remark(&match stage {
        Stage::Failed => {
            return Err(ErrorKind::Package
                .error(format!("{tool_id} could not be built"))
                .detail(failure.unwrap_or_default()));
        }
        Stage::Proposed => format!("The idea for {tool_id} waits for a person: toolyard approve {approval_id}"),
        Stage::Review => {
            format!("{tool_id} is built. To read its code, and put it live: toolyard approve {approval_id}")
        }
        stage => format!("{tool_id} is {}", stage.as_str().replace('_', " ")),
    });
    Ok(())
}

fn print(versions: &[Faring], format: Format) -> Result<()> {
    output::list(versions, format, "It has no versions.", |it| {
        let share = if it.is_withdrawn { "rolled back".into() } else { format!("{}%", it.share) };
        vec![
            it.version.clone(),
            share,
            format!("{} calls", it.calls),
            format!("{} failed", it.failures),
            format!("{:.1} ms", it.mean_ms),
        ]
    })
}
