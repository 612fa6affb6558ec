//! Runs a scenario some number of times, and comes to a verdict.

use std::sync::Arc;
use std::time::Instant;

use futures_util::StreamExt;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use toolyard_model::{Caps, Message, Usage, structured};
use toolyard_registry::Caller;
use toolyard_registry::rules::Permission;
use toolyard_types::{Error, ErrorKind, Progress, Result, text};

use super::tape::Entry;
use super::{Checked, Scenario, Tape};
use crate::turn::Place;
use crate::{Agents, Ask, CallRecord, Extras, PermissionRule};

const RUNS_AT_ONCE: usize = 4;
/// TPMJS's, for a scenario that names no agent.
const STEPS: u32 = 10;
const JUDGED_RESULT_BYTES: usize = 4000;

/// Each run's traffic.
pub type Recording = Vec<Vec<Entry>>;

pub enum Mode {
    Live,
    /// With each of a collection's tools at its newest version, and not at its pin.
    Newest,
    Replay(Recording),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Pass,
    Fail,
    /// It did not get as far as a verdict.
    #[default]
    Error,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Judgement {
    pub model: Option<String>,
    pub verdict: Status,
    pub reason: String,
}

#[derive(Deserialize, JsonSchema)]
struct Ruling {
    reason: String,
    #[schemars(extend("enum" = ["pass", "fail"]))]
    verdict: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Attempt {
    pub status: Status,
    pub output: String,
    pub tool_calls: Vec<CallRecord>,
    pub assertions: Checked,
    pub evaluator: Option<Judgement>,
    pub error: Option<Error>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub name: String,
    /// It passes if more than half of its runs do.
    pub status: Status,
    /// The share of its runs that disagree with that verdict.
    pub flakiness: f64,
    pub runs: Vec<Attempt>,
    pub usage: Usage,
    pub execution_time_ms: u64,
}

impl Status {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Fail => "fail",
            Self::Error => "error",
        }
    }
}

impl Attempt {
    /// Why it did not pass.
    pub fn faults(&self) -> Vec<String> {
        let judged =
            self.evaluator.iter().filter(|it| it.verdict != Status::Pass).map(|it| format!("judge: {}", it.reason));
        self.error.iter().map(Error::in_full).chain(self.assertions.failed.iter().cloned()).chain(judged).collect()
    }
}

impl Report {
    /// The first run that agrees with the verdict.
    pub fn typical(&self) -> Option<&Attempt> {
        self.runs.iter().find(|run| run.status == self.status)
    }
}

impl Scenario {
    fn ask(&self) -> Ask {
        let allowed = |pattern: &str| PermissionRule { pattern: pattern.into(), permission: Permission::Allow };
        let extras = Extras {
            tools: self.tools.clone(),
            collections: Vec::from_iter(self.collection_id.clone()),
            model: self.model.clone(),
            system_prompt: self.system_prompt.clone(),
            search: self.search,
            rules: self.allow.iter().map(String::as_str).map(allowed).collect(),
            max_steps: self.agent.is_none().then_some(STEPS),
            ..Extras::default()
        };
        let history =
            self.history.iter().flat_map(|said| [Message::user(&said.user), Message::assistant(&said.assistant)]);
        Ask { message: self.prompt.clone(), history: history.collect(), extras: Some(extras), ..Ask::default() }
    }
}

impl Agents {
    /// An error means that it is not valid, or that what it needs is not set up.
    pub async fn run_scenario(
        self: &Arc<Self>,
        caller: &Caller,
        scenario: &Scenario,
        mode: Mode,
        progress: &dyn Progress,
    ) -> Result<(Report, Recording)> {
        scenario.check()?;
        let (started, tries_newest) = (Instant::now(), matches!(mode, Mode::Newest));
        let tapes: Vec<Arc<Tape>> = match mode {
            Mode::Replay(recording) if recording.is_empty() => {
                return Err(ErrorKind::Usage.error("the recording has no runs"));
            }
            Mode::Replay(recording) => recording.into_iter().map(|entries| Tape::new(Some(entries))).collect(),
            _ => (0..scenario.runs.unwrap_or(1)).map(|_| Tape::new(None)).collect(),
        };
        let places = tapes.iter().map(|tape| Place { parent: None, tape: Some(tape.clone()), tries_newest });
        let attempts: Vec<_> = places.map(|place| self.attempt(caller, scenario, place, progress)).collect();
        let (mut runs, mut usage) = (Vec::new(), Usage::default());
        for attempt in futures_util::stream::iter(attempts).buffered(RUNS_AT_ONCE).collect::<Vec<_>>().await {
            let (attempt, spent) = attempt?;
            runs.push(attempt);
            usage += spent;
        }
        self.journal.flush().await;
        let count = |status| runs.iter().filter(|run| run.status == status).count();
        let (passes, others) = (count(Status::Pass), runs.len() - count(Status::Pass));
        let status = match passes > others {
            true => Status::Pass,
            false if count(Status::Error) > count(Status::Fail) => Status::Error,
            false => Status::Fail,
        };
        let (flakiness, execution_time_ms) =
            (passes.min(others) as f64 / runs.len() as f64, started.elapsed().as_millis() as u64);
        Ok((
            Report { name: scenario.title(), status, flakiness, runs, usage, execution_time_ms },
            tapes.iter().map(|tape| tape.take()).collect(),
        ))
    }

    async fn attempt(
        self: &Arc<Self>,
        caller: &Caller,
        scenario: &Scenario,
        place: Place,
        progress: &dyn Progress,
    ) -> Result<(Attempt, Usage)> {
        let turn = self.start(caller, scenario.agent.as_deref(), scenario.ask(), place.clone(), progress).await?;
        let (ended, tool_calls, spent) = turn.run_and_recount(&toolyard_types::Silent).await;
        let finished = match ended {
            Ok(finished) => finished,
            // An agent that goes round in circles has failed. A model that is down has said nothing of it.
            Err(error) => {
                let status = if error.kind == ErrorKind::Limit { Status::Fail } else { Status::Error };
                let error = Error { hint: error.hint.clone().filter(|hint| !hint.contains("agent resume")), ..error };
                return Ok((Attempt { status, tool_calls, error: Some(error), ..Attempt::default() }, spent));
            }
        };
        let assertions = scenario.assertions.check(scenario.expected_schema.as_ref(), &finished.text, &tool_calls)?;
        let (mut attempt, mut usage) =
            (Attempt { output: finished.text, tool_calls, assertions, ..Attempt::default() }, finished.usage);
        if scenario.is_judged() {
            match self.judge(caller, scenario, &attempt, &place, &mut usage).await {
                Ok(judgement) => attempt.evaluator = Some(judgement),
                Err(error) => attempt.error = Some(error),
            }
        }
        attempt.status = match &attempt.error {
            Some(_) if attempt.assertions.failed.is_empty() => Status::Error,
            _ if attempt.faults().is_empty() => Status::Pass,
            _ => Status::Fail,
        };
        Ok((attempt, usage))
    }

    async fn judge(
        &self,
        caller: &Caller,
        scenario: &Scenario,
        attempt: &Attempt,
        place: &Place,
        usage: &mut Usage,
    ) -> Result<Judgement> {
        let evaluator = scenario.evaluator.clone().unwrap_or_default();
        let own = match &scenario.agent {
            Some(agent) => self.defined(caller, agent).await.ok().and_then(|agent| agent.definition.model.clone()),
            None => None,
        };
        let name = evaluator.model.or(scenario.model.clone()).or(own);
        let shown = |call: &CallRecord| {
            let result = text::head(&call.result.to_string(), JUDGED_RESULT_BYTES);
            json!({"tool": call.name, "input": call.input, "result": result, "isError": call.is_error})
        };
        let calls: Vec<_> = attempt.tool_calls.iter().map(shown).collect();
        let input = json!({"earlier": scenario.history, "request": scenario.prompt, "criteria": evaluator.prompt, "calls": calls, "answer": attempt.output});
        let model = self.chat(caller, None, name.as_deref(), false, place).await?;
        let budget = self.daily_budget(&caller.user).await?.for_run(Caps::default(), Usage::default());
        let ruling =
            structured(&*model, include_str!("../prompts/judge.md"), &input, &budget, |_: &Ruling| Ok(())).await;
        *usage += budget.spent();
        let Ruling { reason, verdict } = ruling?;
        let model = self.models().name(name.as_deref()).ok().map(|name| name.to_string());
        Ok(Judgement { model, verdict: if verdict == "pass" { Status::Pass } else { Status::Fail }, reason })
    }
}
