//! Any command as a validator. It runs in the sandbox, once for each block.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};
use toolyard_program::CommandSource;
use toolyard_types::{Call, ErrorKind, Invocation, Json, Program, Result, Silent, text};

use super::workshop::Workshop;
use super::{Subject, answer};
use crate::files::Files;
use crate::record::{Issue, Severity, Verdict};

/// The block's name and path reach the command as variables, so no shell reads them as code.
const WRAPPER: &str = r#"bins=; at=$PWD; while [ -n "$at" ]; do bins=$bins$at/node_modules/.bin:; at=${at%/*}; done
export BLOCK_NAME="$1" BLOCK_PATH="$2" PATH="$bins$PATH"; exec /bin/sh -c "$3""#;
/// How a shell says that it could not run a program.
const NOT_RUN: [i64; 2] = [126, 127];
const MAX_LOCATED: usize = 200;
const KEPT_LINES: usize = 200;
const QUOTED_LINES: usize = 20;

/// `file:line:column: message`; the TypeScript compiler's `file(line,column): message`; and ESLint's, whose file is on a line above.
static LOCATED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?:\s+([0-9]+):([0-9]+)\s+error\s+(.*)|(\S.*?)[:(]([0-9]+)(?:[:,]([0-9]+))?\)?:\s*(\S.*))$")
        .expect("it is fixed, and tested")
});

pub(crate) async fn check(workshop: &Workshop<'_>, subject: Subject<'_>, line: &str, is_shared: bool) -> Verdict {
    let (setting, view) = match workshop.view().await {
        Ok(view) => (workshop.setting, view),
        Err(error) => return Verdict::failed(error),
    };
    // The sandbox shows the system's programs. One from elsewhere on the PATH must be shown too.
    let first = line.split_whitespace().next().filter(|word| !word.contains('/'));
    let own = first.and_then(|name| toolyard_program::locate(name, Invocation::default(), Path::new("/")).ok());
    let invocation = Invocation { folder: Some(view.folder.clone()), ..Invocation::default() };
    let program =
        Program { path: "/bin/sh".into(), code: own.map(|own| own.code).unwrap_or_default(), python: None, invocation };
    let source = CommandSource { npm: setting.platform.npm().clone(), name: crate::NAME.into(), program };
    let (name, path) =
        if is_shared { ("", ".".into()) } else { (subject.name, Path::new(".").join(&subject.files.path)) };
    let call = Call {
        tool: "run",
        input: &json!({"args": ["-c", WRAPPER, "sh", name, path, line]}).into(),
        caller: &setting.caller.user,
        access: &view.access,
        progress: setting.progress,
        listener: &Silent,
    };
    let report =
        |exit: toolyard_sandbox::Exit, stdout: Vec<u8>, _| Ok(Json::of(&(exit.0, String::from_utf8_lossy(&stdout))));
    let run = if is_shared {
        workshop.shared_runs.lock().entry(subject.step.label.clone()).or_default().clone()
    } else {
        Default::default()
    };
    view.verdict(run.get_or_init(|| source.call_and_report(call, report)).await.clone(), |ended, log| {
        read(&ended, log, subject.files)
    })
}

fn read(ended: &Value, log: &mut String, files: &Files) -> Result<Verdict> {
    let (status, stdout) = (ended[0].as_i64().unwrap_or(1), ended[1].as_str().unwrap_or_default());
    let answered = serde_json::from_str::<Value>(stdout)
        .ok()
        .filter(Value::is_object)
        .and_then(|answer| answer::read(&answer, files, Severity::Error).ok());
    let printed = format!("{}\n{log}", if answered.is_some() { "" } else { stdout.trim_end() });
    *log = text::tail(&printed, KEPT_LINES);
    let mut verdict = answered.unwrap_or_default();
    if NOT_RUN.contains(&status) {
        let error = ErrorKind::Tool.error("its program could not be run").detail(text::tail(log, QUOTED_LINES));
        return Err(error.hint("put it first in the command; or show its folder with: toolyard grant check --dir PATH"));
    }
    if status != 0 && !verdict.has(Severity::Error) {
        let (own, others): (Vec<_>, Vec<_>) =
            located(&printed).partition(|(file, _)| answer::in_block(file, files).is_some());
        // It may have stopped before it came to this block, which therefore fails, but needs no fix.
        verdict.is_inconclusive = own.is_empty() && !others.is_empty();
        verdict.issues.extend(
            own.into_iter()
                .take(MAX_LOCATED)
                .map(|(file, issue)| Issue { file: answer::in_block(file, files), ..issue }),
        );
    }
    if status != 0 && !verdict.has(Severity::Error) {
        let message = format!("The command ended with status {status}\n{}", text::tail(log.trim(), QUOTED_LINES));
        verdict.issues.push(Issue::error(answer::FAILED, message.trim_end()));
    }
    Ok(verdict)
}

/// Each issue, with its file as it was printed.
fn located(printed: &str) -> impl Iterator<Item = (&str, Issue)> {
    let mut heading = "";
    printed.lines().filter_map(move |line| {
        let Some(found) = LOCATED.captures(line) else {
            heading = if line.starts_with(' ') { heading } else { line };
            return None;
        };
        let part = |eslints: usize| found.get(eslints).or(found.get(eslints + 4)).map_or("", |part| part.as_str());
        let issue = Issue::error(answer::FAILED, text::head(part(3).trim(), 1000));
        Some((
            found.get(4).map_or(heading, |file| file.as_str()),
            Issue { line: part(1).parse().ok(), column: part(2).parse().ok(), ..issue },
        ))
    })
}
