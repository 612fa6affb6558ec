//! `toolyard app`, and the apps' own commands.

use clap::{ArgMatches, Subcommand};
use serde_json::json;
use toolyard_app::{App, AppStatus, Platform};
use toolyard_registry::{Home, Registry};
use toolyard_server::{Api, no_query};
use toolyard_types::{ErrorKind, Result};

use crate::cli::Format;
use crate::output;
use crate::progress::Terminal;
use crate::session::Session;

pub static ALL: &[&dyn App] = &[
    #[cfg(feature = "avatar")]
    &toolyard_avatar::Avatar,
    #[cfg(feature = "bot")]
    &toolyard_bot::Bot,
    #[cfg(feature = "check")]
    &toolyard_check::Check,
    #[cfg(feature = "dictionary")]
    &toolyard_dictionary::Dictionaries,
    #[cfg(feature = "motion")]
    &toolyard_motion::Motions,
    #[cfg(feature = "quotes")]
    &toolyard_quotes::Quotes,
    #[cfg(feature = "resume")]
    &toolyard_resume::Resume,
    #[cfg(feature = "devlog")]
    &toolyard_devlog::Devlog,
    #[cfg(feature = "weave")]
    &toolyard_weave::Weave,
    #[cfg(feature = "world")]
    &toolyard_world::WorldApp,
];

#[derive(Subcommand)]
pub enum Command {
    /// List the apps, with their tools
    List {
        #[command(flatten)]
        format: Format,
    },
    /// Have a server show an app's pages, and run its jobs
    Enable { name: String },
    /// Stop that
    Disable { name: String },
}

pub async fn dispatch(session: &Session, command: Command) -> Result<()> {
    let (name, is_enabled) = match command {
        Command::Enable { name } => (name, true),
        Command::Disable { name } => (name, false),
        Command::List { format } => {
            let apps: Vec<AppStatus> = session.list("/api/apps", no_query(), super::ALL).await?;
            return output::list(&apps, format, "This Toolyard was built with no apps.", |app| {
                vec![app.name.clone(), if app.is_enabled { "enabled" } else { "disabled" }.into(), app.summary.clone()]
            });
        }
    };
    let route = format!("PUT /api/apps/{}", Api::part(&name));
    let AppStatus { name, .. } = session.ask(&route, json!({"isEnabled": is_enabled})).await?;
    output::remark(&match is_enabled {
        true => format!("Enabled {name}. A server has its pages at /apps/{name}"),
        false => format!("Disabled {name}"),
    });
    Ok(())
}

/// An app's commands act on this machine's files, so they always use this home.
pub async fn run(app: &dyn App, arguments: &ArgMatches, terminal: &Terminal) -> Result<u8> {
    let home = Home::from_env()?;
    let npm = home.npm()?;
    if app.needs_worker(arguments) {
        npm.boot_ahead().await;
    }
    let platform = Platform::open(Registry::open(&home, npm).await?, ALL).await?;
    let outcome = tokio::select! {
        biased;
        outcome = app.command(&platform, arguments, terminal) => outcome,
        () = super::asked_to_stop() => Err(ErrorKind::Cancelled.error("it was stopped")),
    };
    let closed = platform.close().await;
    // Freeing it would only delay the exit.
    std::mem::forget(platform);
    outcome.and_then(|code| closed.map(|()| code))
}
