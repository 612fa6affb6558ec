//! `toolyard scenario run`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use clap::Args;
use serde::{Deserialize, Serialize};
use serde_json::json;
use toolyard_agent::scenario::{self, Attempt, Recording, Report, Scenario, Status};
use toolyard_server::{Api, RunView, Tried, no_query};
use toolyard_types::{Context, Error, ErrorKind, Result, text};

use crate::cli::Format;
use crate::commands::asked_to_stop;
use crate::output;
use crate::session::Session;

const RECORDING_ENDING: &str = "recording.json";
const RECORDING_FORMAT: u32 = 1;
const MAX_RECORDING_BYTES: usize = 256 << 20;

#[derive(Args)]
pub struct Run {
    /// Files, folders, or the ids of stored ones [default: ./scenarios]
    targets: Vec<PathBuf>,
    /// All that are stored with this collection
    #[arg(long, value_name = "C", conflicts_with_all = ["record", "replay", "runs", "model", "allow"])]
    collection: Option<String>,
    /// Keep each file's model and tool traffic beside it
    #[arg(long)]
    record: bool,
    /// Play that back, with no key, no network and no tools
    #[arg(long, conflicts_with_all = ["record", "runs", "model"])]
    replay: bool,
    /// How many times each runs; the majority decides
    #[arg(long, value_name = "N")]
    runs: Option<u32>,
    /// In place of each one's own
    #[arg(long, value_name = "M")]
    model: Option<String>,
    /// Let tools that match this use their grants with no approval
    #[arg(long, value_name = "PATTERN")]
    allow: Vec<String>,
    /// Also write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    #[command(flatten)]
    format: Format,
}

#[derive(Default, Serialize, Deserialize)]
struct Recordings {
    format: u32,
    scenarios: BTreeMap<String, Recording>,
}

fn files_in(folder: &Path, found: &mut Vec<PathBuf>) -> std::io::Result<()> {
    let mut entries = std::fs::read_dir(folder)?.collect::<Result<Vec<_>, _>>()?;
    entries.sort_by_key(std::fs::DirEntry::file_name);
    for entry in entries {
        let name = entry.file_name().to_string_lossy().to_lowercase();
        if name.starts_with('.') || name.ends_with(RECORDING_ENDING) || entry.path().join("package.json").exists() {
            continue;
        } else if entry.file_type()?.is_dir() {
            files_in(&entry.path(), found)?;
        } else if [".yaml", ".yml", ".json"].iter().any(|ending| name.ends_with(ending)) {
            found.push(entry.path());
        }
    }
    Ok(())
}

pub async fn run(session: &Session, options: Run) -> Result<()> {
    let mut suites = Vec::new();
    tokio::select! {
        ran = run_all(session, &options, &mut suites) => ran?,
        () = asked_to_stop() => return Err(ErrorKind::Cancelled.error("the run was stopped")),
    }
    if let Some(file) = &options.junit {
        write(file, &scenario::junit(&suites))?;
    }
    let reports: Vec<&Report> = suites.iter().flat_map(|(_, reports)| reports).collect();
    if options.format.json {
        output::json(&reports)?;
    }
    match reports.iter().filter(|report| report.status != Status::Pass).count() {
        _ if reports.is_empty() => {
            Err(ErrorKind::Usage.error("there is no scenario there").hint("docs/scenarios.md shows how to write one"))
        }
        0 => {
            output::remark(&format!("{0} of {0} passed", reports.len()));
            Ok(())
        }
        failed => Err(ErrorKind::Tool.error(format!("{failed} of {} did not pass", reports.len()))),
    }
}

async fn run_all(session: &Session, options: &Run, suites: &mut Vec<(String, Vec<Report>)>) -> Result<()> {
    let (mut files, mut ids, usual) = (Vec::new(), Vec::new(), [PathBuf::from("scenarios")]);
    for target in if options.targets.is_empty() && options.collection.is_none() { &usual[..] } else { &options.targets }
    {
        match target.to_str().filter(|typed| typed.len() == 36 && !typed.contains(['.', '/']) && !target.exists()) {
            Some(_) if options.record || options.replay || options.runs.is_some() || options.model.is_some() => {
                return Err(ErrorKind::Usage.error("--record, --replay, --runs and --model are for files"));
            }
            Some(id) => ids.push(id.to_owned()),
            None if target.is_dir() => {
                files_in(target, &mut files).cannot(format_args!("read {}", target.display()))?
            }
            None => files.push(target.clone()),
        }
    }
    if let Some(collection) = &options.collection {
        ids.extend(super::stored(session, Some(collection)).await?.into_iter().rev().map(|record| record.id));
    }
    // All are read first, so that a mistake in the last costs no tokens.
    let read: Vec<Vec<Scenario>> = files.iter().map(|file| super::read(file)).collect::<Result<_>>()?;
    for (file, scenarios) in files.iter().zip(read) {
        suites.push((file.display().to_string(), run_file(session, options, file, scenarios).await?));
    }
    let mut reports = Vec::new();
    for id in ids {
        let run: RunView = session.ask(&format!("POST /api/scenarios/{}/run", Api::part(&id)), no_query()).await?;
        print(reports.push_mut(run.report), options.format)?;
    }
    suites.extend((!reports.is_empty()).then(|| (options.collection.clone().unwrap_or("stored".into()), reports)));
    Ok(())
}

async fn run_file(session: &Session, options: &Run, file: &Path, scenarios: Vec<Scenario>) -> Result<Vec<Report>> {
    let (beside, mut reports) = (file.with_extension(RECORDING_ENDING), Vec::new());
    let again = |error: Error| {
        error.hint(format!("toolyard scenario run {} --record", text::shell_word(&file.to_string_lossy())))
    };
    let mut recordings = Recordings { format: RECORDING_FORMAT, ..Recordings::default() };
    if options.replay {
        let bytes = toolyard_files::read(&beside, MAX_RECORDING_BYTES).map_err(again)?;
        recordings = serde_json::from_str(&text::decode(&bytes).unwrap_or_default())
            .cannot(format_args!("read {}", beside.display()))
            .map_err(again)?;
    }
    for mut scenario in scenarios {
        let (name, folder) = (scenario.title(), file.parent().unwrap_or(file));
        (scenario.runs, scenario.model) = (options.runs.or(scenario.runs), options.model.clone().or(scenario.model));
        // A file may be a stranger's, and cannot approve itself.
        let is_self_approving = !std::mem::replace(&mut scenario.allow, options.allow.clone()).is_empty();
        let recording = recordings.scenarios.remove(&name);
        let tried = async {
            if is_self_approving {
                return Err(ErrorKind::Usage
                    .error("a file cannot have `allow`")
                    .hint("take it out, and pass --allow PATTERN"));
            }
            if options.replay && recording.is_none() {
                return Err(again(ErrorKind::NotFound.error("it has no recording")));
            }
            if !options.replay {
                scenario.tools.iter().try_for_each(|tool| session.source(tool).map(drop))?;
            }
            scenario.tools = scenario.tools.iter().map(|tool| session.anchored(tool, folder)).collect::<Result<_>>()?;
            session.ask::<Tried>("POST /api/scenarios/try", json!({"scenario": scenario, "recording": recording})).await
        };
        let report = match tried.await {
            Ok(Tried { report, recording }) => {
                recordings.scenarios.insert(name, recording);
                report
            }
            // One that cannot start is an error in the results, and the others still run.
            Err(error) => {
                let runs = vec![Attempt { error: Some(error), ..Attempt::default() }];
                Report {
                    name,
                    status: Status::Error,
                    flakiness: 0.0,
                    runs,
                    usage: Default::default(),
                    execution_time_ms: 0,
                }
            }
        };
        print(reports.push_mut(report), options.format)?;
    }
    match (options.record, reports.iter().any(|report| report.status == Status::Error)) {
        (true, true) => {
            output::remark(&format!("note: {} was not written, as a scenario came to no verdict", beside.display()))
        }
        (true, false) => write(&beside, &format!("{:#}\n", json!(recordings)))?,
        _ => {}
    }
    Ok(reports)
}

fn write(file: &Path, text: &str) -> Result<()> {
    file.parent()
        .map_or(Ok(()), std::fs::create_dir_all)
        .and_then(|()| std::fs::write(file, text))
        .cannot(format_args!("write {}", file.display()))
}

fn print(report: &Report, format: Format) -> Result<()> {
    if format.json {
        return Ok(());
    }
    let passes = report.runs.iter().filter(|run| run.status == Status::Pass).count();
    let tally = (report.runs.len() > 1)
        .then(|| format!(" ({passes} of {} runs passed; flakiness {:.2})", report.runs.len(), report.flakiness));
    let mut lines = vec![format!("{:5} {}{}", report.status.as_str(), report.name, tally.unwrap_or_default())];
    for run in report.typical().filter(|run| run.status != Status::Pass).into_iter() {
        let calls = run.tool_calls.iter().map(|call| {
            let failure = if call.is_error { format!(", which failed: {}", call.result) } else { String::new() };
            text::head(
                &format!("it called {} with {}{failure}", call.tool_id.as_ref().unwrap_or(&call.name), call.input),
                400,
            )
        });
        let answer = (!run.output.is_empty()).then(|| format!("it answered: {}", text::head(&run.output, 400)));
        lines.extend(run.faults().into_iter().chain(calls).chain(answer).map(|line| output::indent(&line, 6)));
    }
    output::text(&lines.join("\n"))
}
