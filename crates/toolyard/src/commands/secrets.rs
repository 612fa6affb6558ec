//! `toolyard secret`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use serde_json::json;
use toolyard_files::read_bounded;
use toolyard_registry::secrets::{DotEnv, MAX_DOTENV_BYTES, SecretSummary, check_variable_name};
use toolyard_server::no_query;
use toolyard_types::{Context, ErrorKind, Result, Secret};

use super::ALL;
use crate::cli::Format;
use crate::session::Session;
use crate::{output, prompt};

#[derive(Args)]
pub struct Secrets {
    #[command(subcommand)]
    command: Command,
    /// The team's secrets, in place of your own
    #[arg(long, global = true, value_name = "T")]
    team: Option<String>,
}

#[derive(Subcommand)]
enum Command {
    /// Store a secret, whose value comes from standard input or a prompt
    Set {
        /// The variable that tools read it from, such as EXA_API_KEY
        name: String,
        // Taken only to be refused, since clap's own refusal would print it.
        #[arg(hide = true, allow_hyphen_values = true)]
        misplaced: Vec<String>,
    },
    /// List the names of the secrets, and which sources hold each
    List {
        #[command(flatten)]
        format: Format,
    },
    /// Remove a secret
    Remove {
        /// Its name
        name: String,
    },
    /// Store every value in a .env file
    Import {
        /// The file, or - for standard input
        file: PathBuf,
    },
    /// Encrypt all secrets again, under a new key
    Rotate,
}

pub async fn dispatch(session: &Session, Secrets { command, team }: Secrets) -> Result<()> {
    let team = team.as_deref();
    match command {
        Command::Set { name, misplaced } => {
            check_variable_name(&name)?;
            if !misplaced.is_empty() {
                let error = ErrorKind::Usage
                    .error("a value on the command line shows in process lists and shell history, and was not stored");
                return Err(error.hint(format!("run `toolyard secret set {name}` and paste it, or pipe it in")));
            }
            set(session, &name, team).await?;
            let place = if team.is_some() { " --collection C" } else { "" };
            output::remark(&format!(
                "Stored {name}. A tool gets it once you run: toolyard grant <source>{place} --secret {name}"
            ));
        }
        Command::List { format } => {
            let cells = |secret: &SecretSummary| {
                vec![secret.name.clone(), output::time(secret.updated_at), secret.granted_to.join(", ")]
            };
            output::list(
                &list(session, team).await?,
                format,
                "No secrets yet. Store one with `toolyard secret set NAME`.",
                cells,
            )?;
        }
        Command::Remove { name } => {
            check_variable_name(&name)?;
            session.ask::<()>(&format!("DELETE /api/user/api-keys/{name}"), json!({"team": team})).await?;
            output::remark(&format!("Removed {name}"));
        }
        Command::Import { file } => import(session, &file, team).await?,
        Command::Rotate => output::remark(&format!(
            "Secrets sealed under the new key: {}",
            session.ask::<usize>("POST /api/secrets/rotate", no_query()).await?
        )),
    }
    Ok(())
}

pub(super) async fn set(session: &Session, name: &str, team: Option<&str>) -> Result<()> {
    let value = prompt::secret(&format!("Value of {name}"))?;
    session.ask("POST /api/user/api-keys", json!({"keyName": name, "keyValue": value.expose(), "team": team})).await
}

pub(super) async fn list(session: &Session, team: Option<&str>) -> Result<Vec<SecretSummary>> {
    session.list("/api/user/api-keys", json!({"team": team}), ALL).await
}

pub(super) fn read_dotenv(file: &Path) -> Result<DotEnv> {
    let bytes = match file.to_str() {
        Some("-") => read_bounded(std::io::stdin(), MAX_DOTENV_BYTES),
        _ => std::fs::File::open(file).and_then(|file| read_bounded(file, MAX_DOTENV_BYTES)),
    };
    DotEnv::parse(&bytes.cannot(format_args!("read {}", file.display()))?)
        .map_err(|error| toolyard_types::Error { message: format!("{}: {error}", file.display()), ..error })
}

pub(super) async fn store(session: &Session, team: Option<&str>, values: &BTreeMap<String, Secret>) -> Result<()> {
    let exposed: BTreeMap<_, _> = values.iter().map(|(name, value)| (name, value.expose())).collect();
    session.ask("POST /api/user/api-keys/import", json!({"values": exposed, "team": team})).await
}

async fn import(session: &Session, file: &Path, team: Option<&str>) -> Result<()> {
    let DotEnv { values, blank } = read_dotenv(file)?;
    if !blank.is_empty() {
        output::remark(&format!("Skipped, as they are blank: {}", blank.join(", ")));
    }
    if values.is_empty() {
        return Err(ErrorKind::Usage
            .error(format!("{} sets no values", file.display()))
            .hint("write NAME=value on each line"));
    }
    let stored = list(session, team).await?;
    store(session, team, &values).await?;
    let verb = |name: &String| if stored.iter().any(|secret| secret.name == *name) { "Replaced" } else { "Stored" };
    values.keys().for_each(|name| output::remark(&format!("{} {name}", verb(name))));
    Ok(())
}
