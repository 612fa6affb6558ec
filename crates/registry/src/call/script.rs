//! Runs a caller's script, which has no network and no files, and can only make the caller's own calls.

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use serde::Deserialize;
use tokio::sync::mpsc;
use toolyard_mcp::message::{ENVELOPE_BYTES, FieldsExt};
use toolyard_mcp::{LineReader, write_lines};
use toolyard_npm::Confined;
use toolyard_types::{Clock, ErrorKind, Fields, Json, Limit, Listener, Outcome, Result, Scope, Silent};

use super::CallRequest;
use crate::{Caller, Registry};

const MAX_CODE_BYTES: usize = 256 * 1024;
const MAX_CALLS: u64 = 1000;
const MAX_PARALLEL_CALLS: usize = 16;

#[derive(Deserialize)]
struct Line {
    id: Option<u64>,
    tool: Option<String>,
    input: Option<Json>,
    ok: Option<Json>,
    error: Option<String>,
}

/// Passes on all but progress, which each call would count from the start.
struct Steps<'a>(&'a dyn Listener);

#[async_trait::async_trait]
impl Listener for Steps<'_> {
    fn notify(&self, method: &str, params: Fields) {
        if method != toolyard_types::PROGRESS {
            self.0.notify(method, params);
        }
    }

    async fn ask(&self, questions: Fields) -> Result<Fields> {
        self.0.ask(questions).await
    }

    fn wishes(&self) -> toolyard_types::Wishes {
        self.0.wishes()
    }
}

impl Registry {
    pub async fn run_script(&self, caller: &Caller, code: &str, listener: &dyn Listener) -> Outcome {
        if code.len() > MAX_CODE_BYTES {
            return ErrorKind::TooLarge
                .error(format!("the script passed the limit of {} KiB", MAX_CODE_BYTES / 1024))
                .into();
        }
        let _turn = self.npm.turn_for(&caller.user, "a script").await;
        match async { caller.need(Scope::Run).and(self.npm.start_script(code, &Silent).await) }.await {
            Ok((confined, channel)) => confined.outcome(self.converse(caller, &confined, channel, listener).await),
            Err(error) => error.into(),
        }
    }

    async fn converse(
        &self,
        caller: &Caller,
        confined: &Confined,
        channel: tokio::net::UnixStream,
        listener: &dyn Listener,
    ) -> Result<Json> {
        let (limits, (reader, writer), (answers, queue)) =
            (&self.settings.limits, channel.into_split(), mpsc::channel(MAX_PARALLEL_CALLS));
        tokio::spawn(write_lines(queue, writer));
        let _in_call = confined.gateway().map(toolyard_egress::Gateway::begin_call);
        let mut lines =
            LineReader::new(reader, limits.output.max(limits.input).as_u64().saturating_add(ENVELOPE_BYTES));
        let (steps, mut calls, mut clock, mut count) =
            (Steps(listener), FuturesUnordered::new(), Clock::start(limits), 0);
        loop {
            // Each call has limits of its own.
            let deadline = if calls.is_empty() { clock.deadline() } else { clock.total_end() };
            tokio::select! {
                line = lines.next(), if calls.len() < MAX_PARALLEL_CALLS => {
                    let line = line.map_err(|_| limits.exceeded(Limit::Output))?.and_then(|line| serde_json::from_slice(line).ok());
                    let Some(Line { id, tool, input, ok, error }) = line else {
                        confined.kill().await;
                        return confined.ended().await.and(Err(ErrorKind::Tool.error("the script ended before it returned")));
                    };
                    let Some(tool) = tool else {
                        return error.map_or(Ok(ok.unwrap_or(Json::of(&()))), |error| Err(ErrorKind::Tool.error(error).bounded()));
                    };
                    count += 1;
                    if count > MAX_CALLS {
                        return Err(ErrorKind::Limit.error(format!("the script passed the limit of {MAX_CALLS} calls")));
                    }
                    listener.report(count, &tool);
                    let (steps, answers) = (&steps, &answers);
                    calls.push(async move {
                        let mut answer = Fields::from([("id".into(), Json::of(&id))]);
                        let call = async { self.call_with(caller, CallRequest::new(tool.parse()?, input.unwrap_or_default()), &Silent, steps).await.plain() };
                        match call.await {
                            Ok(output) => answer.put("ok", &output),
                            Err(error) => answer.put("error", &error.in_full()),
                        }
                        let _ = answers.send(answer).await;
                    });
                }
                Some(()) = calls.next() => clock.progressed(),
                () = tokio::time::sleep_until(deadline.into()) => return Err(clock.exceeded()),
            }
        }
    }
}
