//! Blocks's custom validators. Each runs in a sandboxed Node, which stays for the next block.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf};
use toolyard_egress::Gateway;
use toolyard_mcp::LineReader;
use toolyard_npm::{Confined, Executable, Surroundings};
use toolyard_types::{Clock, ErrorKind, Invocation, Json, Limit, Limits, Result};

use super::workshop::{View, Workshop};
use super::{Subject, answer};
use crate::project::Project;
use crate::record::{Severity, Verdict};

/// `js/runner.mjs` has the protocol.
const MARK: u8 = 0x1e;
/// The sandbox's pipes outlive Node, so its end must be said.
const WRAPPER: &str = r#"node --no-warnings --eval "$1"; printf '\n\036{"error": "it ended with status %d before it answered", "hasEnded": true}\n' $?"#;

pub(super) struct Runner {
    confined: Confined,
    reader: LineReader<OwnedReadHalf>,
    writer: OwnedWriteHalf,
}

/// The module that `run` means, in the order that Blocks tries them.
pub(crate) fn find(project: &Project, run: &str) -> Option<PathBuf> {
    let run = run.trim_start_matches("./").trim_end_matches('/');
    let built = ["/blocks-validator.js", "/index.js", ".js"].map(|ending| format!("dist/{run}{ending}"));
    let endings =
        ["/blocks-validator.js", "/blocks-validator.ts", "/index.js", "/index.ts", ".js", ".ts", ".mjs", ".cjs", ""];
    let all = built.into_iter().chain(endings.map(|ending| format!("{run}{ending}"))).map(PathBuf::from);
    all.into_iter().find(|file| project.reach.resolve(&project.root.join(file)).is_ok_and(|file| file.is_file()))
}

pub(crate) async fn check(workshop: &Workshop<'_>, subject: Subject<'_>, file: &Path) -> Verdict {
    let run = async {
        let (view, label) = (workshop.view().await?, &subject.step.label);
        let idle = workshop.idle.lock().get_mut(label).and_then(Vec::pop);
        let mut runner = match idle {
            Some(runner) => runner,
            None => Runner::start(workshop, view, file).await?,
        };
        let block = json!({
            "blockName": subject.name,
            "blockPath": view.folder.join(&subject.files.path),
            "concurrency": workshop.setting.options.concurrency,
        });
        let result = runner.ask(&block, workshop.setting.platform.npm().limits()).await;
        let outcome = runner.confined.outcome(result);
        if outcome.result.as_ref().is_ok_and(|reply| !reply.fields().contains_key("hasEnded")) {
            workshop.idle.lock().entry(label.clone()).or_default().push(runner);
        }
        Ok(view.verdict(outcome, |reply, _| match reply["error"].as_str() {
            Some(message) => Err(ErrorKind::Tool.error(message)),
            None => answer::read(&reply["result"], subject.files, Severity::Warning),
        }))
    };
    run.await.unwrap_or_else(Verdict::failed)
}

impl Runner {
    async fn start(workshop: &Workshop<'_>, view: &View, file: &Path) -> Result<Self> {
        let (npm, progress) = (workshop.setting.platform.npm(), workshop.setting.progress);
        let executable = Executable {
            path: Path::new("/bin/sh"),
            shown: Vec::new(),
            search_path: vec![view.folder.join("node_modules/.bin")],
            invocation: &Invocation { folder: Some(view.folder.clone()), ..Invocation::default() },
            more_args: ["-c", WRAPPER, "sh", include_str!("../../js/runner.mjs")].map(String::from).into(),
        };
        let around = Surroundings { name: crate::NAME, access: &view.access, data: None, progress };
        let (confined, channel) = npm.start_program(executable, around).await?;
        let (reader, writer) = channel.into_split();
        let mut runner = Self { confined, reader: LineReader::new(reader, npm.limits().output.as_u64()), writer };
        runner.send(&json!({"file": file, "config": workshop.project.for_scripts()})).await;
        Ok(runner)
    }

    /// If it has ended, the next read says so.
    async fn send(&mut self, message: &Value) {
        let _ = self.writer.write_all(format!("{message}\n").as_bytes()).await;
    }

    async fn ask(&mut self, block: &Value, limits: &Limits) -> Result<Json> {
        self.send(block).await;
        let (_in_call, mut clock) = (self.confined.gateway().map(Gateway::begin_call), Clock::start(limits));
        loop {
            let line = tokio::time::timeout_at(clock.deadline().into(), self.reader.next()).await;
            match line.map_err(|_| clock.exceeded())?.map_err(|_| limits.exceeded(Limit::Output))? {
                Some([MARK, answer @ ..]) if let Ok(answer) = serde_json::from_slice(answer) => return Ok(answer),
                Some(printed) => {
                    self.confined.note(&[printed.trim_ascii_end(), b"\n"].concat());
                    clock.progressed();
                }
                None => {
                    return Err(ErrorKind::Tool
                        .error(format!("it ended with {} before it answered", self.confined.ended().await?)));
                }
            }
        }
    }
}
