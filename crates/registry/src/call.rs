//! The call path: resolve, authorise, validate, run, bound and scrub, record.

use std::time::Instant;

use toolyard_egress::scrub_key_patterns;
use toolyard_store::{Run, RunHosts, new_id};
use toolyard_types::{
    Call, Error, ErrorKind, Json, Limit, Outcome, Progress, Result, SourceRef, ToolId, Traffic, text,
};

use crate::grants::{advise, missing_variables};
use crate::recorder::Recorder;
use crate::resolve::{Resolved, ResolvedTool};
use crate::{Caller, Registry};

const MAX_SNAGS_SHOWN: usize = 5;
/// Of the input and of the output, in a run's record.
const RECORDED_BYTES: usize = 4096;

#[derive(Debug)]
pub struct Reply {
    pub result: Result<Json>,
    /// What the tool printed.
    pub log: String,
    /// What stood in the way of a call that answered all the same. Many tools return their failures.
    pub notes: Vec<String>,
    /// The run's record. A call of a tool that cannot be found has none.
    pub run_id: Option<String>,
}

impl Registry {
    pub async fn call(&self, caller: &Caller, id: &ToolId, mut input: Json, progress: &dyn Progress) -> Reply {
        let unrecorded = |error| Reply { result: Err(error), log: String::new(), notes: Vec::new(), run_id: None };
        let source = match self.resolve(caller, &id.source, progress).await {
            Ok(source) => source,
            Err(error) => return unrecorded(error),
        };
        let tool = match source.tool(&id.tool) {
            Ok(tool) => tool,
            Err(error) => return unrecorded(error),
        };

        self.recorder.make_room().await;
        let mut record = Record::begin(&self.recorder, caller, &source, tool, &input);
        let mut outcome = match authorise(id, &source, tool).and_then(|()| self.validate(&source, tool, &mut input)) {
            Ok(()) => {
                source
                    .runner
                    .call(Call {
                        tool: &tool.tool.name,
                        input: &input,
                        caller: &caller.user,
                        access: &source.access,
                        progress,
                    })
                    .await
            }
            Err(error) => error.into(),
        };

        let notes = explain_snags(&mut outcome, &source, tool);
        source.scrubber.outcome(&mut outcome);
        let Outcome { result, mut log, traffic } = outcome;
        let result = result.map_err(Error::bounded);
        if !log.is_empty() {
            scrub_key_patterns(&mut log);
        }
        record.run.result = result.as_ref().map(|output| excerpt(output, &source)).map_err(Clone::clone);
        (record.run.log, record.run.hosts) = (log.clone(), hosts(&traffic, &source));
        Reply { result, log, notes, run_id: Some(record.run.id.clone()) }
    }

    fn validate(&self, source: &Resolved, tool: &ResolvedTool, input: &mut Json) -> Result<()> {
        if input.as_str().len() as u64 > self.settings.limits.input.as_u64() {
            return Err(self.settings.limits.exceeded(Limit::Input));
        }
        input.check_nesting()?;
        // A tool's own validator runs in its worker. It may accept more than its JSON Schema can say.
        if !tool.tool.validates_input {
            let mut value = input.to_value()?;
            tool.schema()?.accept(&mut value, &|text| source.scrubber.text(text))?;
            *input = value.into();
        }
        Ok(())
    }
}

/// A run's record. It is written on drop, so a call that is given up leaves one too.
struct Record<'a> {
    recorder: &'a Recorder,
    started: Instant,
    run: Run,
}

impl<'a> Record<'a> {
    fn begin(recorder: &'a Recorder, caller: &Caller, source: &Resolved, tool: &ResolvedTool, input: &Json) -> Self {
        let run = Run {
            id: new_id(),
            caller: caller.user.clone(),
            source: source.source.identity.name.clone(),
            version: source.version.label.clone(),
            tool: tool.tool.name.clone(),
            started_at: chrono::Utc::now(),
            input: excerpt(input, source),
            result: Err(ErrorKind::Cancelled.error("the call was stopped before the tool answered")),
            ..Run::default()
        };
        Self { recorder, started: Instant::now(), run }
    }
}

impl Drop for Record<'_> {
    fn drop(&mut self) {
        self.recorder.record(Run { duration: self.started.elapsed(), ..std::mem::take(&mut self.run) });
    }
}

fn excerpt(json: &Json, source: &Resolved) -> String {
    let json = json.as_str();
    if json.len() > RECORDED_BYTES {
        return source.scrubber.cut_text(json[..json.floor_char_boundary(RECORDED_BYTES)].into()) + "…";
    }
    let mut whole = json.to_owned();
    source.scrubber.text(&mut whole);
    whole
}

/// Runs before any of the tool's code does.
fn authorise(id: &ToolId, source: &Resolved, tool: &ResolvedTool) -> Result<()> {
    // A path that an admin types means the files as they are now, and is its own approval.
    let is_accepted = source.version.hash == source.source.accepted || matches!(id.source, SourceRef::Path(_));
    if !is_accepted && !source.access.grants.is_empty() {
        let (name, version) = (&source.source.identity.name, &source.version.label);
        let error = ErrorKind::Denied
            .error(format!("{name} holds grants, and they are for the version that you accepted, not {version}"));
        return Err(error.hint(format!("to move them to it: toolyard add {}", text::shell_word(&source.reference()))));
    }
    source.locked_secret.clone().or_else(|| missing_variables(source, &tool.tool)).map_or(Ok(()), Err)
}

/// Puts what stood in a call's way into its error, or returns that as notes if it has no error.
fn explain_snags(outcome: &mut Outcome, source: &Resolved, tool: &ResolvedTool) -> Vec<String> {
    let scrubbed = |mut text: String| {
        source.scrubber.text(&mut text);
        text
    };
    let advice = outcome.traffic.snags.iter().take(MAX_SNAGS_SHOWN).map(|snag| advise(snag, &source.grantee()));
    match &mut outcome.result {
        Ok(_) => {
            return advice
                .map(|(cause, command)| {
                    scrubbed(cause + &command.map(|command| format!("; to allow it: {command}")).unwrap_or_default())
                })
                .collect();
        }
        Err(error) if error.kind == ErrorKind::InvalidInput => {
            error.hint = Some(format!("toolyard show {}", text::shell_word(&source.tool_id(&tool.tool))));
        }
        Err(error) => {
            let (causes, commands): (Vec<String>, Vec<Option<String>>) = advice.unzip();
            let commands: Vec<String> = commands.into_iter().flatten().collect();
            // First, so that a long message from the tool cannot push them out.
            error.detail = Some(causes.into_iter().chain(error.detail.take()).collect::<Vec<_>>().join("\n"))
                .filter(|detail| !detail.is_empty());
            error.hint = Some(commands.join(" && ")).filter(|commands| !commands.is_empty()).or(error.hint.take());
        }
    }
    Vec::new()
}

fn hosts(traffic: &Traffic, source: &Resolved) -> RunHosts {
    let spell = |endpoint: &toolyard_types::Endpoint| {
        let mut text = format!("{}:{}", endpoint.host, endpoint.port);
        source.scrubber.text(&mut text);
        text
    };
    RunHosts {
        reached: traffic.reached.iter().map(spell).collect(),
        refused: traffic.refused().into_iter().map(spell).collect(),
    }
}
