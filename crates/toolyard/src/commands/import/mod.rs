//! `toolyard import`.

mod entry;
mod rewrite;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use clap::Args;
use entry::{Importer, grants_of};
use rewrite::{own_entry, rewrite, undo};
use serde::Serialize;
use serde_json::{Value, json};
use toolyard_mcp::config::{ConfigFile, Entry, OWN_ENTRY};
use toolyard_types::text::shell_word;
use toolyard_types::{Context, Error, ErrorKind, Result};

use crate::cli::Format;
use crate::session::Session;
use crate::{output, prompt};

const MAX_FILE_BYTES: usize = 256 * 1024 * 1024;

#[derive(Args)]
pub struct Import {
    /// Claude Desktop's, Claude Code's, Cursor's or VS Code's
    file: PathBuf,
    /// Replace the servers in it that now work here with Toolyard's one entry
    #[arg(long)]
    write: bool,
    /// Put back what --write replaced
    #[arg(long, conflicts_with_all = ["write", "dry_run"])]
    undo: bool,
    /// Show what would be stored and granted, and change nothing
    #[arg(long, conflicts_with = "write")]
    dry_run: bool,
    /// The collection that gets their tools
    #[arg(long, value_name = "C", default_value = "imported")]
    collection: String,
    #[command(flatten)]
    format: Format,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum State {
    Working,
    NeedsSomething,
    CannotBeSandboxed,
    Disabled,
    Planned,
}

#[derive(Serialize)]
struct Report {
    name: String,
    state: State,
    tools: usize,
    problem: Option<Error>,
}

pub async fn import(session: &Session, options: Import) -> Result<()> {
    let registry = session
        .registry
        .as_ref()
        .ok_or_else(|| ErrorKind::Usage.error("import works on this machine's own home").hint("unset TOOLYARD_URL"))?;
    let path = options.file.canonicalize().cannot(format_args!("open {}", options.file.display()))?;
    if options.undo {
        return undo(registry, &path).await;
    }
    let entries = read(&path)?.entries().map_err(|error| about(&path, error))?;
    let (mut reports, mut names, mut accepted) = (Vec::new(), BTreeSet::new(), Vec::new());
    let importer = Importer { session, registry, file: &path };
    for entry in &entries {
        let name = importer.choose_name(entry, &mut names).await?;
        let mut report = Report { name, state: State::Disabled, tools: 0, problem: None };
        match importer.plan(&report.name, entry).await {
            _ if entry.is_disabled => {}
            Ok(plan) => {
                output::remark(&format!(
                    "{} gets\n{}",
                    report.name,
                    output::indent(&super::grants::describe(&grants_of(&plan)), 2)
                ));
                for folder in plan.withheld.iter().map(|folder| folder.display().to_string()) {
                    let command =
                        format!("toolyard grant {} --dir {}", report.name, toolyard_types::text::shell_word(&folder));
                    output::remark(&format!(
                        "warning: {folder} holds all your files or other programs' keys, so it is not granted; to do that: {command}"
                    ));
                }
                report.state = State::Planned;
                accepted.push(reports.len());
            }
            Err(error) => report.fail(error),
        }
        reports.push(report);
    }
    let is_declined = || {
        Ok(prompt::can_ask()
            && prompt::ask("Store these keys, and grant all that? [Y/n] ")?.to_lowercase().starts_with('n'))
    };
    if options.dry_run || (!accepted.is_empty() && is_declined()?) {
        return print(&reports, None, options.format);
    }
    for place in accepted {
        let report = &mut reports[place];
        match importer.bring_in(&report.name, &entries[place], &options.collection).await {
            Ok(tools) => (report.state, report.tools) = (State::Working, tools),
            Err(error) => report.fail(error),
        }
    }
    let own = own_entry()?;
    print(&reports, Some(&own), options.format)?;
    let working: Vec<&Entry> = entries
        .iter()
        .zip(&reports)
        .filter(|(_, report)| report.state == State::Working)
        .map(|(entry, _)| entry)
        .collect();
    if working.iter().any(|entry| entry.project.is_some()) {
        output::remark("note: through that entry, each project reaches the other projects' servers too");
    }
    let typed = shell_word(&options.file.to_string_lossy());
    match (options.write, working.len()) {
        (_, 0) => output::remark("No server there works here yet, so the file needs no change."),
        (false, count) => output::remark(&format!(
            "To put that entry in the place of the {count} that work: toolyard import {typed} --write"
        )),
        (true, count) => {
            rewrite(registry, &path, &working, &own).await?;
            output::remark(&format!(
                "Replaced {count} in the file; restart the client. To go back: toolyard import {typed} --undo"
            ));
        }
    }
    Ok(())
}

impl Report {
    fn fail(&mut self, error: Error) {
        let is_unsandboxable = error.kind == ErrorKind::Denied && self.state != State::Planned;
        (self.state, self.problem) =
            (if is_unsandboxable { State::CannotBeSandboxed } else { State::NeedsSomething }, Some(error));
    }
}

fn about(path: &Path, error: Error) -> Error {
    Error { message: format!("cannot use {}: {error}", path.display()), ..error }
}

fn read(path: &Path) -> Result<ConfigFile> {
    ConfigFile::parse(&toolyard_files::read(path, MAX_FILE_BYTES)?).map_err(|error| about(path, error))
}

fn print(reports: &[Report], own: Option<&Value>, format: Format) -> Result<()> {
    if format.json {
        return output::json(&json!({"servers": reports, "entry": own}));
    }
    for Report { name, state, tools, problem } in reports {
        output::remark(&match (state, problem) {
            (State::Working, _) => format!("{name}: working, with {tools} tools"),
            (State::CannotBeSandboxed, Some(error)) => {
                format!("{name}: cannot be sandboxed, and stays as it was: {error}")
            }
            (_, Some(error)) => {
                format!("{name}: needs something: {}", output::indent(&error.in_full(), 2).trim_start())
            }
            (State::Disabled, _) => format!("{name}: is turned off, and stays as it was"),
            _ => format!("{name}: was not started"),
        });
    }
    own.map_or(Ok(()), |own| output::text(&format!("{:#}", json!({OWN_ENTRY: own}))))
}
