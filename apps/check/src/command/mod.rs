//! `toolyard check`. Its flags and exit codes are Blocks's.

mod running;
mod selection;
mod store;

use std::io::Write;
use std::path::PathBuf;

use clap::{ArgMatches, FromArgMatches, Subcommand};
use serde_json::json;
use toolyard_app::{Console, Platform};
use toolyard_types::{Context, Error, ErrorKind, Result};

use self::running::Flags;
use self::selection::Selection;
use crate::project::CONFIG_NAMES;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Write a blocks.yml to start from
    Init {
        /// Write over one that is there
        #[arg(long, short)]
        force: bool,
    },
    /// Check blocks
    Run {
        #[arg(value_name = "BLOCK")]
        names: Vec<String>,
        /// Check every block
        #[arg(long)]
        all: bool,
        #[command(flatten)]
        flags: Flags,
    },
    /// Check what is in a folder, by the nearest blocks.yml
    Validate {
        folder: PathBuf,
        #[command(flatten)]
        flags: Flags,
    },
    /// Share rules through a database
    #[command(subcommand)]
    Store(store::Command),
}

pub(crate) async fn dispatch(platform: &Platform, arguments: &ArgMatches, console: &dyn Console) -> Result<u8> {
    let (outcome, is_for_programs) = match Command::from_arg_matches(arguments).cannot("read the arguments")? {
        Command::Init { force } => (init(force, console).map(|()| 0), false),
        Command::Store(command) => (store::dispatch(command, console).await.map(|()| 0), false),
        Command::Run { names, all, flags } => {
            let selection = if all { Selection::All } else { Selection::Named(names) };
            (running::run(platform, &selection, &flags, console).await, flags.is_for_programs())
        }
        Command::Validate { folder, flags } => {
            (running::run(platform, &Selection::Within(folder), &flags, console).await, flags.is_for_programs())
        }
    };
    match outcome {
        Err(error) if is_for_programs => {
            console.remark(&json!({"error": error.message, "hint": error.hint}).to_string());
            Ok(1)
        }
        // Blocks ends with 1 for all of these.
        outcome => outcome.map_err(|error| Error { kind: ErrorKind::Tool, ..error }),
    }
}

fn init(force: bool, console: &dyn Console) -> Result<()> {
    let name = CONFIG_NAMES[0];
    let file = std::fs::File::options().write(true).create(true).truncate(true).create_new(!force).open(name);
    if file.as_ref().is_err_and(|fault| fault.kind() == std::io::ErrorKind::AlreadyExists) {
        return Err(ErrorKind::Conflict
            .error(format!("{name} is already there"))
            .hint("to write over it: toolyard check init --force"));
    }
    file.and_then(|mut file| file.write_all(include_bytes!("starter.yml"))).cannot(format_args!("write {name}"))?;
    console.remark(&format!("Wrote {name}. Put your own rules and blocks in it, and run: toolyard check run --all"));
    Ok(())
}

fn working_folder() -> Result<PathBuf> {
    std::env::current_dir().and_then(|folder| folder.canonicalize()).cannot("find the working folder")
}
