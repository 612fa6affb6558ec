//! The call path: resolve, authorise, validate, run, bound and scrub, record.

use std::io;
use std::sync::Arc;
use std::time::Instant;

use serde_json::Value;
use toolyard_store::{Run, new_id};
use toolyard_types::{Access, Call, Error, ErrorKind, Limit, Outcome, Progress, Result, ToolId, text};

use crate::resolve::{Resolved, ResolvedTool};
use crate::{Caller, Registry};

/// How much of an input or output a run's record keeps.
const RECORDED_BYTES: usize = 4096;

#[derive(Debug)]
pub struct Reply {
    pub result: Result<Value>,
    /// What the tool printed.
    pub log: String,
    /// The run's record. A call of a tool that cannot be found has none.
    pub run_id: Option<String>,
}

impl Registry {
    pub async fn call(&self, caller: &Caller, id: &ToolId, mut input: Value, progress: &dyn Progress) -> Reply {
        let unrecorded = |error| Reply { result: Err(error), log: String::new(), run_id: None };
        let source = match self.resolve(caller, &id.source, progress).await {
            Ok(source) => source,
            Err(error) => return unrecorded(error),
        };
        let tool = match source.tool(&id.tool) {
            Ok(tool) => tool,
            Err(error) => return unrecorded(error),
        };

        let (run_id, started_at, started) = (new_id(), chrono::Utc::now(), Instant::now());
        let recorded_input = Excerpt::of(&input, self.settings.limits.input.as_u64());
        let Outcome { result, log } = match self.admit(&source, tool, &mut input, &recorded_input) {
            Ok(access) => {
                source
                    .runner
                    .call(Call { tool: &tool.tool.name, input: &input, caller: &caller.user, access, progress })
                    .await
            }
            Err(error) => error.into(),
        };
        let result = result.map_err(|error| with_next_step(error, &source, tool));

        let run = Run {
            id: run_id.clone(),
            caller: caller.user.clone(),
            source: source.source.identity.name.clone(),
            version: source.version.label.clone(),
            tool: tool.tool.name.clone(),
            started_at,
            duration: started.elapsed(),
            input: recorded_input.into_text(),
            result: result
                .as_ref()
                .map(|output| Excerpt::of(output, RECORDED_BYTES as u64).into_text())
                .map_err(Clone::clone),
            log: log.clone(),
        };
        self.recorder.record(run).await;
        Reply { result, log, run_id: Some(run_id) }
    }

    /// Authorises the call and validates its input, before any of the tool's code runs.
    fn admit<'a>(
        &self,
        source: &'a Resolved,
        tool: &ResolvedTool,
        input: &mut Value,
        excerpt: &Excerpt,
    ) -> Result<&'a Arc<Access>> {
        if excerpt.bytes > self.settings.limits.input.as_u64() {
            return Err(self.settings.limits.exceeded(Limit::Input));
        }
        let missing: Vec<&str> = tool.tool.required_env().collect();
        if !missing.is_empty() {
            return Err(ErrorKind::NeedsConfig.error(format!("{} needs {}", tool.tool.name, missing.join(" and "))));
        }
        // A tool's own validator runs in its worker. It may accept more than its JSON Schema can say.
        if !tool.tool.validates_input {
            tool.schema()?.accept(input)?;
        }
        Ok(&source.access)
    }
}

fn with_next_step(error: Error, source: &Resolved, tool: &ResolvedTool) -> Error {
    match error.kind {
        ErrorKind::InvalidInput => {
            error.hint(format!("toolyard show {}", text::shell_word(&source.tool_id(&tool.tool))))
        }
        _ => error,
    }
}

/// The start of a value's JSON, and how long all of it is.
struct Excerpt {
    head: Vec<u8>,
    bytes: u64,
    count_up_to: u64,
}

impl Excerpt {
    fn of(value: &Value, count_up_to: u64) -> Self {
        let mut excerpt = Self { head: Vec::new(), bytes: 0, count_up_to };
        // The only failure is our own, made to stop early.
        let _ = serde_json::to_writer(&mut excerpt, value);
        excerpt
    }

    fn into_text(self) -> String {
        let mark = if self.bytes > self.head.len() as u64 { "…" } else { "" };
        String::from_utf8_lossy(&self.head).into_owned() + mark
    }
}

impl io::Write for Excerpt {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.head.extend(&bytes[..bytes.len().min(RECORDED_BYTES - self.head.len())]);
        self.bytes += bytes.len() as u64;
        if self.bytes > self.count_up_to { Err(io::ErrorKind::StorageFull.into()) } else { Ok(bytes.len()) }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
