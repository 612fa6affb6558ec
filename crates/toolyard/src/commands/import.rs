//! `toolyard import`.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::{Path, PathBuf};

use clap::Args;
use serde::Serialize;
use serde_json::{Value, json};
use toolyard_mcp::config::{Backup, ConfigFile, Entry, OWN_ENTRY, Plan};
use toolyard_registry::collections::{NewCollection, NewPin};
use toolyard_registry::{Added, Addition, Caller, Registry, source_name};
use toolyard_types::text::shell_word;
use toolyard_types::{ContentHash, Context, Error, ErrorKind, Grants, Result, Secret, Silent, SourceRef};

use super::add::{plan, read_file, store_keys};
use crate::cli::Format;
use crate::session::Session;
use crate::{output, prompt};

const MAX_FILE_BYTES: usize = 256 * 1024 * 1024;
/// Folders in which a client keeps a project's file.
const CLIENT_FOLDERS: [&str; 4] = [".cursor", ".gemini", ".roo", ".vscode"];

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
    for entry in &entries {
        let stem = source_name(&entry.name);
        let name = (1..)
            .map(|count| if count == 1 { stem.clone() } else { format!("{stem}-{count}") })
            .find(|name| names.insert(name.clone()));
        let mut report = Report { name: name.unwrap_or_default(), state: State::Disabled, tools: 0, problem: None };
        match plan_entry(session, &report.name, entry, &path).await {
            _ if entry.is_disabled => {}
            Ok(plan) => {
                output::remark(&format!(
                    "{} gets\n{}",
                    report.name,
                    output::indent(&super::grants::describe(&grants_of(&plan)), 2)
                ));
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
        if let Err(error) =
            bring_in(session, registry, &entries[place], &path, &options.collection, &mut reports[place]).await
        {
            reports[place].fail(error);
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
    ConfigFile::parse(&read_file(path, MAX_FILE_BYTES)?).map_err(|error| about(path, error))
}

fn project_of(entry: &Entry, file: &Path) -> PathBuf {
    let folder = file.ancestors().skip(1).find(|folder| !CLIENT_FOLDERS.iter().any(|own| folder.ends_with(own)));
    entry.project.as_ref().map(PathBuf::from).or(folder.map(Path::to_owned)).unwrap_or_default()
}

async fn plan_entry(session: &Session, name: &str, entry: &Entry, file: &Path) -> Result<Plan> {
    plan(session, name, entry.server.as_ref().map_err(Clone::clone)?, &project_of(entry, file), &|name| {
        std::env::var(name).ok()
    })
    .await
}

fn grants_of(plan: &Plan) -> Grants {
    let secrets = plan.secrets.iter().map(|(name, found)| (name.clone(), found.grant.clone())).collect();
    Grants {
        secrets,
        hosts: plan.hosts.clone(),
        folders: plan.folders.clone(),
        env: plan.settings.clone(),
        ..Grants::default()
    }
}

async fn bring_in(
    session: &Session,
    registry: &Registry,
    entry: &Entry,
    file: &Path,
    collection: &str,
    report: &mut Report,
) -> Result<()> {
    // Planned again, now that the servers before it have stored their keys.
    let (plan, owner, name) =
        (plan_entry(session, &report.name, entry, file).await?, Caller::owner(), report.name.clone());
    let addition =
        Addition { name: Some(name.clone()), base: Some(project_of(entry, file)), ..store_keys(session, plan).await? };
    let Added { listing, failure } = registry.add_launched(&owner, addition, &*session.progress).await?;
    failure.map_or(Ok(()), Err)?;
    if registry.collection(&owner, collection).await.is_err() {
        registry
            .create_collection(&owner, NewCollection { name: collection.into(), ..NewCollection::default() }, None)
            .await?;
    }
    let source = SourceRef::Named { name: name.clone(), version: None };
    // An earlier import may have pinned another version.
    let _ = registry.unpin(&owner, collection, &name, None).await;
    report.tools = listing.tools.len();
    if let Err(error) = registry
        .pin(&owner, collection, NewPin { source: source.clone(), tool: None, note: None, position: None }, &Silent)
        .await
    {
        output::remark(&format!("warning: {name} is not in the collection: {error}"));
    }
    let held = registry.grants(&owner, Some(&source), None, &Silent).await?;
    if let Some((secret, _)) =
        held.iter().flat_map(|held| &held.grants.secrets).find(|(_, grant)| grant.hosts.is_empty() && !grant.raw)
    {
        let likeliest = registry.suggest_hosts(&owner, &source, None, secret, &Silent).await?.into_iter().next();
        let host = likeliest.map_or("HOST".into(), |suggestion| shell_word(&suggestion.host.to_string()));
        let error = ErrorKind::NeedsConfig.error(format!("it starts, but {secret} needs the host that it is for"));
        return Err(error.hint(format!("toolyard grant {name} --secret {secret} --host {host}")));
    }
    report.state = State::Working;
    Ok(())
}

/// A client starts it with no shell, and with little of the user's environment.
fn own_entry() -> Result<Value> {
    let mut entry = json!({"command": std::env::current_exe().cannot("find the toolyard binary")?, "args": ["mcp"]});
    for name in ["TOOLYARD_HOME", "TOOLYARD_CACHE", "XDG_DATA_HOME", "XDG_CACHE_HOME"] {
        if let Some(folder) = crate::session::variable(name) {
            entry["env"][name] = json!(std::path::absolute(folder).cannot("find the working folder")?);
        }
    }
    Ok(entry)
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

fn backup_name(path: &Path) -> String {
    format!("import {}", ContentHash::of(path.as_os_str().as_encoded_bytes()).short())
}

/// What was replaced has keys in it, so it is kept sealed. Oldest first.
async fn backups(registry: &Registry, path: &Path) -> Result<Vec<Backup>> {
    let sealed = registry.sealed(&Caller::owner(), &backup_name(path)).await?;
    sealed.map_or(Ok(Vec::new()), |sealed| serde_json::from_str(sealed.expose()).cannot("read what was replaced"))
}

async fn rewrite(registry: &Registry, path: &Path, entries: &[&Entry], own: &Value) -> Result<()> {
    // Read again, as the client may have written to it meanwhile.
    let (mut file, mut all) = (read(path)?, backups(registry, path).await?);
    all.extend(file.replace(entries, own)?);
    let kept = Secret::new(serde_json::to_string(&all).cannot("keep what is replaced")?);
    registry.keep_sealed(&Caller::owner(), &backup_name(path), Some(kept)).await?;
    save(path, file)
}

async fn undo(registry: &Registry, path: &Path) -> Result<()> {
    let (mut file, all) = (read(path)?, backups(registry, path).await?);
    if all.is_empty() {
        return Err(ErrorKind::NotFound.error(format!("Toolyard has not changed {}", path.display())));
    }
    all.iter().rev().try_for_each(|backup| file.restore(backup)).map_err(|error| about(path, error))?;
    save(path, file)?;
    output::remark("Restored its servers; restart the client. They stay in Toolyard too.");
    registry.keep_sealed(&Caller::owner(), &backup_name(path), None).await
}

fn save(path: &Path, file: ConfigFile) -> Result<()> {
    let save = || -> std::io::Result<()> {
        let mut new = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
        new.as_file().set_permissions(path.metadata()?.permissions())?;
        new.write_all(&file.into_bytes())?;
        new.as_file().sync_all()?;
        Ok(new.persist(path).map(drop)?)
    };
    save().cannot(format_args!("write {}", path.display()))
}
