//! `toolyard check run` and `validate`: once, or at each change.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use clap::Args;
use toolyard_app::{Console, Platform};
use toolyard_registry::Caller;
use toolyard_registry::secrets::DotEnv;
use toolyard_store::OWNER_ID;
use toolyard_types::{Context, Json, Result, Scope, Secret, text};

use super::selection::Selection;
use crate::cache::write;
use crate::config::Validator;
use crate::files::stamp;
use crate::history::KEPT;
use crate::project::Project;
use crate::record::Record;
use crate::report::{sarif, text as plain};
use crate::run::{Options, Setting, USUAL_CONCURRENCY};
use crate::validators::script;

const WATCH_INTERVAL: Duration = Duration::from_millis(150);

#[derive(Args)]
pub(crate) struct Flags {
    /// The file of rules [default: blocks.yml]
    #[arg(long, value_name = "PATH")]
    config: Option<String>,
    /// Print the run's record as JSON
    #[arg(long)]
    json: bool,
    /// Print SARIF, for code review
    #[arg(long, conflicts_with = "json")]
    sarif: bool,
    /// Write the JSON, or the SARIF, to this file too
    #[arg(long, value_name = "PATH")]
    output: Option<PathBuf>,
    /// How many requests to the model run at once; sandboxes stop at 8
    #[arg(long, short, value_name = "N", default_value_t = USUAL_CONCURRENCY, value_parser = clap::value_parser!(u16).range(1..=1024))]
    concurrency: u16,
    /// Take no verdict from the cache
    #[arg(long)]
    force: bool,
    /// Neither read nor write the cache
    #[arg(long)]
    no_cache: bool,
    /// provider:name, in place of the one in the rules
    #[arg(long, value_name = "M")]
    model: Option<String>,
    /// Have the model propose a patch, and check again with it
    #[arg(long)]
    fix: bool,
    /// Check again at each change
    #[arg(long)]
    watch: bool,
    /// Let this tool, which the rules name, run with its grants
    #[arg(long, value_name = "TOOL")]
    allow: Vec<String>,
}

impl Flags {
    pub fn is_for_programs(&self) -> bool {
        self.json || self.sarif || self.output.is_some()
    }
}

pub(super) async fn run(
    platform: &Platform,
    selection: &Selection,
    flags: &Flags,
    console: &dyn Console,
) -> Result<u8> {
    let mut watched: Option<(Arc<Project>, Vec<PathBuf>)> = None;
    let look = |(project, paths): &(Arc<Project>, Vec<PathBuf>)| stamp(project, paths, |_| false);
    loop {
        let started = Instant::now();
        let mut access = platform.app_access(&Caller::owner(), crate::NAME).await?;
        let opened = selection.open(platform, &mut access, flags.config.as_deref()).await;
        let opened = opened.map(|(mut project, names)| {
            let output =
                flags.output.as_ref().and_then(|output| project.reach.resolve(&std::path::absolute(output).ok()?).ok());
            project.written.extend(output);
            (Arc::new(project), names)
        });
        if let (true, Ok((project, names))) = (flags.watch, &opened) {
            watched = Some((project.clone(), sources_of(project, names)));
        }
        let seen = watched.as_ref().map(look);
        let outcome = async {
            let (project, names) = opened?;
            let options = Options {
                concurrency: flags.concurrency.into(),
                model: flags.model.clone(),
                is_forced: flags.force,
                has_no_cache: flags.no_cache,
                fixes: flags.fix,
                allowed: flags.allow.clone(),
                variables: variables_in(&project.root, console),
                alias: None,
            };
            let caller = Caller::with_scopes(OWNER_ID, [Scope::Search, Scope::Run]);
            let setting = Setting { platform, caller, access, progress: console, options };
            let record = setting.run(project.clone(), names, started).await?;
            let code = report(&record, &project, flags, console).map(|()| u8::from(record.summary.failed > 0));
            // Freeing them would only delay the exit.
            if !flags.watch {
                std::mem::forget((record, project));
            }
            code
        };
        let outcome = outcome.await;
        let Some(watched) = &watched else { return outcome };
        outcome.err().iter().for_each(|error| console.remark(&format!("error: {}", error.in_full())));
        console.remark("Watching for changes. Ctrl-C stops.");
        // Polling takes no watch on each folder, and works on any file system.
        loop {
            let started = Instant::now();
            if Some(look(watched)) != seen {
                break;
            }
            tokio::time::sleep(WATCH_INTERVAL.max(10 * started.elapsed())).await;
        }
    }
}

fn sources_of(project: &Project, names: &[String]) -> Vec<PathBuf> {
    let config = &project.config;
    let blocks = names.iter().filter_map(|name| Some(config.blocks.get(name)?.path(name).into()));
    let reads_all = |validator: Validator| {
        validator.command.is_some() || validator.run.is_some_and(|run| script::find(project, &run).is_some())
    };
    let scripts =
        [project.top.clone(), "dist".into()].into_iter().filter(|_| config.validators().into_iter().any(reads_all));
    let paths = blocks.chain(scripts).filter_map(|path| project.reach.resolve(&project.root.join(path)).ok());
    paths.chain(project.files.clone()).collect()
}

fn variables_in(folder: &Path, console: &dyn Console) -> BTreeMap<String, Secret> {
    let file = Some(folder.join(".env")).filter(|file| file.is_file()).and_then(|file| std::fs::read(file).ok());
    let parsed = file.map(|bytes| DotEnv::parse(&bytes)).transpose();
    parsed
        .inspect_err(|error| console.notice(&format!(".env was not read: {error}")))
        .ok()
        .flatten()
        .unwrap_or_default()
        .values
}

fn report(record: &Record, project: &Project, flags: &Flags, console: &dyn Console) -> Result<()> {
    record.notes.iter().for_each(|note| console.notice(note));
    let json = Json::of(record);
    let saved = save(record, &json, project).inspect_err(|error| console.notice(&error.message));
    let shown = if flags.sarif { sarif::of(record, project).into() } else { json };
    if flags.is_for_programs() {
        console.json(&shown)?
    } else {
        console.text(&plain::of(record))?
    }
    if let Some(file) = &flags.output {
        let made = file.parent().map_or(Ok(()), std::fs::create_dir_all);
        made.and_then(|()| std::fs::write(file, shown.as_str())).cannot(format_args!("write {}", file.display()))?;
    }
    if let Ok(Some(patch)) = saved {
        let (folder, patch) =
            (text::shell_word(&project.root.to_string_lossy()), text::shell_word(&project.shown(&patch)));
        let elsewhere = if super::working_folder()? == project.root { String::new() } else { format!("-d {folder} ") };
        console.remark(&format!("No file has changed. To apply what passed: patch {elsewhere}--binary -p1 -i {patch}"));
    }
    Ok(())
}

/// Keeps the record under `.blocks`. Returns the file of the patch, if there is one.
fn save(record: &Record, json: &Json, project: &Project) -> Result<Option<PathBuf>> {
    let place = |path: &str| project.reach.resolve(&project.root.join(".blocks").join(path));
    let runs = place("runs")?;
    write(&runs.join(format!("{}.json", record.id)), json.as_str())?;
    if let Some(ignored) =
        place(".gitignore").ok().filter(|file| !file.exists() && !project.root.join(".blocks").is_symlink())
    {
        write(&ignored, "/.gitignore\n/cache.json\n/fix.patch\n/runs\n")?;
    }
    // Only files that are named as records are, in case this folder is a link to another.
    let is_record = |file: &PathBuf| file.to_str().is_some_and(|file| file.ends_with("Z.json"));
    let mut all: Vec<PathBuf> =
        runs.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).filter(is_record).collect();
    all.sort_unstable();
    all.iter().rev().skip(KEPT).for_each(|old| _ = std::fs::remove_file(old));
    let (patch, file) = (record.patch(), place(".")?.join("fix.patch"));
    // An earlier one may no longer fit.
    if !record.fixes.is_empty() {
        let _ = std::fs::remove_file(&file);
    }
    (!patch.is_empty()).then(|| write(&file, &patch).map(|()| file)).transpose()
}
