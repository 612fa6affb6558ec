//! `toolyard collection`.

use clap::Subcommand;
use serde_json::json;
use toolyard_registry::collections::Collection;
use toolyard_server::{Api, Pinned, no_query};
use toolyard_types::Result;

use super::ALL;
use crate::cli::Format;
use crate::output;
use crate::session::Session;

#[derive(Subcommand)]
pub enum Command {
    /// Make a collection, and print its id
    Create {
        name: String,
        #[arg(long, value_name = "TEXT")]
        description: Option<String>,
        /// Let every user see, run and fork it, with their own grants
        #[arg(long)]
        public: bool,
        /// The team that owns it; its members can use its grants
        #[arg(long, value_name = "T")]
        team: Option<String>,
    },
    /// List yours and your teams'
    List {
        /// List everyone's public ones instead
        #[arg(long)]
        public: bool,
        #[command(flatten)]
        format: Format,
    },
    /// Show its tools and their pinned versions
    Show {
        /// Its name, owner/name or id
        collection: String,
        #[command(flatten)]
        format: Format,
    },
    /// Put tools in it, pinned at their versions
    Add {
        collection: String,
        /// Tool ids, or sources for all of their tools
        #[arg(required = true)]
        tools: Vec<String>,
    },
    /// Take a tool, or all of a source's, out of it
    Remove { collection: String, tool: String },
    /// Make it public
    Share {
        collection: String,
        /// Make it private again
        #[arg(long)]
        stop: bool,
    },
    /// Copy it, without its grants, and print the copy's id
    Fork {
        collection: String,
        /// The copy's name
        #[arg(long)]
        name: Option<String>,
    },
    /// Delete it, with its grants
    Delete { collection: String },
}

pub async fn dispatch(session: &Session, command: Command) -> Result<()> {
    let at = |method: &str, collection: &str, rest: &str| {
        format!("{method} /api/collections/{}{rest}", Api::part(collection))
    };
    let made = |collection: Collection| {
        output::remark(&format!("Made {}/{}", collection.owner, collection.slug));
        output::text(&collection.id)
    };
    match command {
        Command::Create { name, description, public, team } => made(
            session
                .ask(
                    "POST /api/collections",
                    json!({"name": name, "description": description, "isPublic": public, "team": team}),
                )
                .await?,
        ),
        Command::List { public, format } => {
            let collections: Vec<Collection> = session.list("/api/collections", json!({"public": public}), ALL).await?;
            output::list(
                &collections,
                format,
                "No collections yet. Make one with `toolyard collection create NAME`.",
                |collection| {
                    let (tools, visibility) = (
                        format!("{} tools", collection.tools.len()),
                        if collection.is_public { "public" } else { "private" },
                    );
                    vec![
                        format!("{}/{}", collection.owner, collection.slug),
                        visibility.into(),
                        tools,
                        collection.description.clone().unwrap_or_default(),
                    ]
                },
            )
        }
        Command::Show { collection, format } => {
            match session.ask::<Collection>(&at("GET", &collection, ""), no_query()).await? {
                shown if format.json => output::json(&shown),
                shown => output::list(&shown.tools, format, "It has no tools yet.", |tool| {
                    vec![tool.tool_id.clone(), tool.version.clone(), tool.note.clone().unwrap_or_default()]
                }),
            }
        }
        Command::Add { collection, tools } => {
            for tool in tools {
                let (rest, request) = if tool.contains("::") {
                    ("/tools", json!({"toolId": tool}))
                } else {
                    ("/tools/from-package", json!({"npmPackageName": tool}))
                };
                let Pinned { added, skipped, .. } = session.ask(&at("POST", &collection, rest), request).await?;
                output::remark(&format!("{tool}: {added} added, {skipped} there already"));
            }
            Ok(())
        }
        Command::Remove { collection, tool } => {
            session.ask(&at("DELETE", &collection, &format!("/tools/{}", Api::part(&tool))), no_query()).await
        }
        Command::Share { collection, stop } => {
            session.ask::<Collection>(&at("PATCH", &collection, ""), json!({"isPublic": !stop})).await.map(drop)
        }
        Command::Fork { collection, name } => {
            made(session.ask(&at("POST", &collection, "/fork"), json!({"name": name})).await?)
        }
        Command::Delete { collection } => session.ask(&at("DELETE", &collection, ""), no_query()).await,
    }
}
