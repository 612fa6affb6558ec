//! One function for each command: it parses, calls the API and prints.

pub mod add;
pub mod agent;
pub mod approve;
pub mod apps;
mod author;
mod catalogue;
pub mod collections;
mod doctor;
pub mod grants;
pub mod import;
mod index;
pub mod keys;
pub mod login;
pub mod logs;
mod operations;
pub mod proposals;
pub mod rules;
mod run;
pub mod scenario;
pub mod secrets;
pub mod serve;
pub mod servers;
pub mod teams;
pub mod users;
pub mod versions;

use std::sync::Arc;

use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::OnceCell;
use toolyard_types::Result;

use crate::cli::Command;
use crate::progress::Terminal;
use crate::session::{Logins, Session, remote_url};

/// For a list that is shown whole.
const ALL: usize = usize::MAX;

pub async fn dispatch(command: Command, progress: &Arc<Terminal>) -> Result<()> {
    let opened = OnceCell::new();
    let open = async || opened.get_or_try_init(|| Session::at(remote_url(), progress)).await;
    let open_for_publishing = async || Session::at(remote_url().or(Logins::read()?.current), progress).await;
    let outcome = match command {
        Command::Run { tool, input, collection } => run::run(&tool, input, collection, progress).await,
        Command::Add(options) => add::add(open().await?, options).await,
        Command::Import(options) => import::import(open().await?, options).await,
        Command::Mcp(options) => servers::mcp(options, progress).await,
        Command::Status(options) => servers::status(open().await?, options).await,
        Command::Connect(options) => servers::connect(open().await?, options).await,
        Command::Rule(command) => rules::dispatch(open().await?, command).await,
        Command::Search { words, limit, collection, format } => {
            catalogue::search(open().await?, &words.join(" "), limit, collection, format).await
        }
        Command::Index => index::index(progress).await,
        Command::ScoreSearch { folder, format } => index::score(&folder, format, progress).await,
        Command::List { source, format } => catalogue::list(open().await?, source.as_deref(), format).await,
        Command::Show { tool, format } => catalogue::show(open().await?, &tool, format).await,
        Command::Remove { source } => catalogue::remove(open().await?, &source).await,
        Command::Share { source, stop } => catalogue::share(open().await?, &source, !stop).await,
        Command::Sync => catalogue::sync(open().await?).await,
        Command::Versions { source, format } => versions::list(open().await?, &source, format).await,
        Command::Outdated(which) => versions::update(open().await?, which, true).await,
        Command::Update(which) => versions::update(open().await?, which, false).await,
        Command::Health { source, check, format } => {
            versions::health(open().await?, source.as_deref(), check, format).await
        }
        Command::Logs(options) => logs::logs(open().await?, options).await,
        Command::Usage(options) => logs::usage(open().await?, options).await,
        Command::Secret(command) => secrets::dispatch(open().await?, command).await,
        Command::Grant { source, options } => grants::grant(open().await?, source.as_deref(), options).await,
        Command::Revoke { source, options } => grants::revoke(open().await?, &source, options).await,
        Command::Approve(options) => approve::approve(open().await?, options).await,
        Command::Collection(command) => collections::dispatch(open().await?, command).await,
        Command::Agent(command) => agent::dispatch(open().await?, command).await,
        Command::Proposal(command) => proposals::dispatch(open().await?, command).await,
        Command::Scenario(command) => scenario::dispatch(open().await?, command).await,
        Command::App(command) => apps::dispatch(open().await?, command).await,
        Command::Serve(options) => serve::serve(options).await,
        Command::Backup { file, with_key } => operations::backup(&file, with_key).await,
        Command::Restore { file } => operations::restore(&file).await,
        Command::MoveToPostgres => operations::move_to_postgres().await,
        Command::Prune { to } => operations::prune(to).await,
        Command::Audit { user, limit, format } => operations::audit(open().await?, user, limit, format).await,
        Command::Nodes { format } => operations::nodes(open().await?, format).await,
        Command::Key(command) => keys::dispatch(open().await?, command).await,
        Command::User(command) => users::dispatch(open().await?, command).await,
        Command::Team(command) => teams::dispatch(open().await?, command).await,
        Command::Login(options) => login::login(options).await,
        Command::Logout => login::logout().await,
        Command::Publish { folder, team } => author::publish(&open_for_publishing().await?, &folder, team).await,
        Command::Withdraw { version } => author::withdraw(&open_for_publishing().await?, &version).await,
        Command::New { name } => author::new(&name),
        Command::Test { folder, format } => author::test(&folder, format, progress).await,
        Command::Doctor { format } => doctor::doctor(format, progress).await,
    };
    if let Some(registry) = opened.get().and_then(|session| session.registry.as_ref()) {
        return outcome.and(registry.close().await);
    }
    outcome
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
