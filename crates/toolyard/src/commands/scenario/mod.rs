//! `toolyard scenario`.

mod run;

use std::path::{Path, PathBuf};

use clap::Subcommand;
use serde_json::json;
use toolyard_agent::scenario::{self, MAX_FILE_BYTES, Scenario, ScenarioRecord};
use toolyard_server::{Api, no_query};
use toolyard_types::{Error, Result};

use super::ALL;
use crate::cli::Format;
use crate::output;
use crate::session::Session;

#[derive(Subcommand)]
pub enum Command {
    /// Run scenarios, and exit with 1 unless all pass
    Run(run::Run),
    /// Print a conversation as a scenario, in YAML
    Save { conversation: String },
    /// Have a model draft scenarios for a collection, store them, and print them in YAML
    Draft {
        collection: String,
        #[arg(long, short = 'n', default_value_t = 3, value_name = "N")]
        count: u32,
    },
    /// Store a file's scenarios with a collection, and print their ids
    Add {
        file: PathBuf,
        /// For those that name none
        #[arg(long, value_name = "C")]
        collection: Option<String>,
    },
    /// List the stored ones, with their scores
    List {
        collection: Option<String>,
        #[command(flatten)]
        format: Format,
    },
    /// Delete a stored one
    Delete { id: String },
}

fn read(file: &Path) -> Result<Vec<Scenario>> {
    scenario::read(&toolyard_files::read(file, MAX_FILE_BYTES)?)
        .map_err(|error| Error { message: format!("cannot use {}: {error}", file.display()), ..error })
}

async fn stored(session: &Session, collection: Option<&str>) -> Result<Vec<ScenarioRecord>> {
    session.list("/api/scenarios", json!({"collectionId": collection}), ALL).await
}

pub async fn dispatch(session: &Session, command: Command) -> Result<()> {
    match command {
        Command::Run(options) => run::run(session, options).await,
        Command::Save { conversation } => {
            let saved = session
                .ask(&format!("GET /api/conversations/{}/scenario", Api::part(&conversation)), no_query())
                .await?;
            output::text(scenario::write(&[saved])?.trim_end())
        }
        Command::Draft { collection, count } => {
            let route = format!("POST /api/collections/{}/scenarios/generate", Api::part(&collection));
            let drafts: Vec<ScenarioRecord> = session.ask(&route, json!({"count": count})).await?;
            output::remark(&format!(
                "Stored {} of {count}, leaving out any that were much like another.",
                drafts.len()
            ));
            output::text(
                scenario::write(&drafts.into_iter().map(|draft| draft.definition).collect::<Vec<_>>())?.trim_end(),
            )
        }
        Command::Add { file, collection } => {
            for scenario in read(&file)? {
                let scenario = Scenario { collection_id: scenario.collection_id.or(collection.clone()), ..scenario };
                output::text(&session.ask::<ScenarioRecord>("POST /api/scenarios", scenario).await?.id)?;
            }
            Ok(())
        }
        Command::List { collection, format } => {
            let empty = "No scenario is stored. Draft some with: toolyard scenario draft COLLECTION";
            output::list(&stored(session, collection.as_deref()).await?, format, empty, |it| {
                let last = it.last_run_status.map_or("not run", |status| status.as_str());
                vec![it.id.clone(), last.into(), format!("score {:.2}", it.quality_score), it.name.clone()]
            })
        }
        Command::Delete { id } => session
            .ask(&format!("DELETE /api/scenarios/{}", Api::part(&id)), no_query())
            .await
            .map(|()| output::remark("Deleted")),
    }
}
