//! One function for each command: it parses, calls the registry and prints.

mod author;
mod catalogue;
mod doctor;
mod grants;
mod logs;
mod run;
mod secrets;

use tokio::signal::unix::{SignalKind, signal};
use toolyard_registry::{Caller, Home, Registry};
use toolyard_types::Result;

use crate::cli::Command;
use crate::progress::Terminal;

/// What most commands work with.
struct Session<'a> {
    registry: Registry,
    caller: Caller,
    progress: &'a Terminal,
}

pub async fn dispatch(command: Command, progress: &Terminal) -> Result<()> {
    let open = async || {
        let home = Home::from_env()?;
        Result::Ok(Session { registry: Registry::open(&home, home.npm()?).await?, caller: Caller::owner(), progress })
    };
    match command {
        Command::Run { tool, input } => run::run(&tool, input, progress).await,
        Command::Add { sources, format } => catalogue::add(&open().await?, &sources, format).await,
        Command::List { source, format } => catalogue::list(&open().await?, source.as_deref(), format).await,
        Command::Show { tool, format } => catalogue::show(&open().await?, &tool, format).await,
        Command::Remove { source } => catalogue::remove(&open().await?, &source).await,
        Command::Logs { about, limit, format } => logs::logs(&open().await?, about.as_deref(), limit, format).await,
        Command::Secret(command) => secrets::dispatch(&open().await?, command).await,
        Command::Grant { source, options, format } => {
            grants::grant(&open().await?, source.as_deref(), options, format).await
        }
        Command::Revoke { source, options, format } => grants::revoke(&open().await?, &source, options, format).await,
        Command::New { name } => author::new(&name),
        Command::Test { folder, format } => author::test(&open().await?, &folder, format).await,
        Command::Doctor { format } => doctor::doctor(format, progress).await,
    }
}

/// Waits for Ctrl-C or SIGTERM.
async fn asked_to_stop() {
    let (Ok(mut interrupt), Ok(mut terminate)) = (signal(SignalKind::interrupt()), signal(SignalKind::terminate()))
    else {
        return std::future::pending().await;
    };
    tokio::select! {
        _ = interrupt.recv() => {}
        _ = terminate.recv() => {}
    }
}
