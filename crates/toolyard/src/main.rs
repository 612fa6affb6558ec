//! The `toolyard` command.

mod cli;
mod commands;
mod output;
mod progress;
mod prompt;
mod session;

use std::process::ExitCode;

use clap::Parser;
use toolyard_types::Context;

fn main() -> ExitCode {
    toolyard_sandbox::become_launcher_if_asked();
    let command = cli::Cli::parse().command;
    let level = std::env::var("TOOLYARD_LOG").ok().and_then(|level| level.parse().ok()).unwrap_or(tracing::Level::WARN);
    output::log_to_stderr(level);
    let progress = std::sync::Arc::new(progress::Terminal::default());
    let mut runtime = match command {
        cli::Command::Serve { .. } | cli::Command::Mcp(_) => tokio::runtime::Builder::new_multi_thread(),
        _ => tokio::runtime::Builder::new_current_thread(),
    };
    let runtime = runtime.enable_all().build().cannot("start");
    let outcome = runtime.and_then(|runtime| {
        let outcome = runtime.block_on(commands::dispatch(command, &progress));
        // Workers end when this process does, and all records are written.
        std::mem::forget(runtime);
        outcome
    });
    progress::clear_spinner();
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            output::error(&error);
            error.kind.exit_code().into()
        }
    }
}
