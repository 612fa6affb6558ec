//! Makes a run's record.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use toolyard_egress::Scrubber;
use toolyard_egress::keys::looks_secret;
use toolyard_store::{Run, RunHosts, new_id};
use toolyard_types::{Endpoint, Error, ErrorKind, Json, Outcome, Secret, Tool};

use crate::Caller;
use crate::records::{Recorder, texts_of};
use crate::resolve::Resolved;

/// Of the input and of the output.
const RECORDED_BYTES: usize = 4096;

/// It is written on drop, so a call that is given up leaves one too.
pub(crate) struct Record<'a> {
    recorder: &'a Recorder,
    started: Instant,
    /// Values that came with the call are often keys. The caller may get them back; the record does not keep them.
    scrubber: Cow<'a, Scrubber>,
    run: Option<Run>,
}

impl<'a> Record<'a> {
    pub fn begin(
        recorder: &'a Recorder,
        caller: &Caller,
        source: &'a Resolved,
        tool: &Tool,
        input: &Json,
        env: &BTreeMap<String, Secret>,
    ) -> Self {
        let mut scrubber = Cow::Borrowed(&source.scrubber);
        env.iter()
            .filter(|(name, value)| looks_secret(name, value.expose()))
            .for_each(|(name, value)| scrubber.to_mut().add(name, value.expose()));
        let run = Run {
            id: new_id(),
            caller: caller.user.clone(),
            key_id: caller.key.clone(),
            lender_id: source.loan.as_ref().map(|loan| loan.team_id.clone()).unwrap_or_default(),
            secrets: source.access.values.keys().map(String::as_str).collect::<Vec<_>>().join(" "),
            source_id: source.source.id.clone(),
            source: source.source.identity.name.clone(),
            version: source.version.label.clone(),
            tool: tool.name.clone(),
            started_at: chrono::Utc::now(),
            input: excerpt(input, &scrubber),
            ..Run::default()
        };
        Self { recorder, started: Instant::now(), scrubber, run: Some(run) }
    }

    pub fn id(&self) -> &str {
        self.run.as_ref().map_or("", |run| &run.id)
    }

    /// Returns the run's id, and how long it took.
    pub fn end(&mut self, Outcome { result, log, traffic }: &Outcome) -> (String, Duration) {
        let spell = |endpoint: &Endpoint| format!("{}:{}", endpoint.host, endpoint.port);
        let mut run = Run {
            duration: self.started.elapsed(),
            result: result
                .as_ref()
                .map(|output| excerpt(output, &self.scrubber))
                .map_err(|error| Error { original: None, ..error.clone() }),
            log: log.clone(),
            hosts: RunHosts {
                reached: traffic.reached.iter().map(spell).collect(),
                refused: traffic.refused().into_iter().map(spell).collect(),
            },
            ..self.run.take().unwrap_or_default()
        };
        self.scrubber.text(&mut run.log);
        texts_of(&mut run).for_each(|text| self.scrubber.text(text));
        let outcome = match result.as_ref().map_err(|error| error.kind) {
            Ok(_) => "ok",
            Err(ErrorKind::Tool | ErrorKind::Package) => "failed",
            Err(ErrorKind::Limit | ErrorKind::Timeout) => "stopped",
            Err(ErrorKind::System | ErrorKind::Unreachable) => "unavailable",
            Err(_) => "refused",
        };
        metrics::histogram!("toolyard_call_seconds", "outcome" => outcome).record(run.duration);
        let ended = (run.id.clone(), run.duration);
        self.recorder.record(run);
        ended
    }
}

impl Drop for Record<'_> {
    fn drop(&mut self) {
        if let Some(run) = self.run.take() {
            let result = Err(ErrorKind::Cancelled.error("the call was stopped before the tool answered"));
            self.recorder.record(Run { duration: self.started.elapsed(), result, ..run });
        }
    }
}

fn excerpt(json: &Json, scrubber: &Scrubber) -> String {
    scrubber.start_of(json.as_str(), RECORDED_BYTES) + if json.as_str().len() > RECORDED_BYTES { "…" } else { "" }
}
