//! The `toolyard` command.

mod cli;
mod commands;
mod output;
mod progress;
mod prompt;
mod session;
mod telemetry;

use std::process::ExitCode;

use clap::FromArgMatches;
use toolyard_types::Context;

fn main() -> ExitCode {
    toolyard_sandbox::become_launcher_if_asked();
    let matches = cli::grammar().get_matches();
    let (name, arguments) = matches.subcommand().expect("the grammar needs a command");
    let progress = std::sync::Arc::new(progress::Terminal::default());
    let mut runtime = match name {
        "serve" | "mcp" => tokio::runtime::Builder::new_multi_thread(),
        _ => tokio::runtime::Builder::new_current_thread(),
    };
    let runtime = runtime.enable_all().build().cannot("start");
    let outcome = runtime.and_then(|runtime| {
        let _telemetry = telemetry::start(name == "serve")?;
        output::remark_in_log(name == "serve" && telemetry::logs_json());
        let outcome = match commands::apps::ALL.iter().find(|app| app.name() == name) {
            Some(app) => runtime.block_on(commands::apps::run(*app, arguments, &progress)),
            None => {
                let cli::Cli { command } = cli::Cli::from_arg_matches(&matches).unwrap_or_else(|fault| fault.exit());
                runtime.block_on(commands::dispatch(command, &progress)).map(|()| 0)
            }
        };
        // Workers end when this process does, and all records are written.
        std::mem::forget(runtime);
        outcome
    });
    progress::clear_spinner();
    match outcome {
        Ok(code) => code.into(),
        Err(error) => {
            output::error(&error);
            error.kind.exit_code().into()
        }
    }
}
