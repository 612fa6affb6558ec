//! One sandboxed Node process, which answers one request at a time under the limits.

#[cfg(feature = "fuzzing")]
pub mod fuzzing;
mod link;
mod log;
pub(crate) mod protocol;

use std::collections::BTreeMap;
use std::io::ErrorKind::WouldBlock;
use std::sync::Arc;
use std::time::Duration;

pub(crate) use link::Link;
pub(crate) use log::Log;
use protocol::{Failure, FailureKind, Replies, Reply, Request};
use serde::de::DeserializeOwned;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;
use tokio::time::{Instant, sleep};
use toolyard_egress::Gateway;
use toolyard_sandbox::{Exit, Process, Sandbox, Shown, Spec, Streams, Usage};
use toolyard_types::{
    Clock, Context, Error, ErrorKind, Limit, Limits, Listener, Outcome, Result, Silent, Traffic, compiled_once, text,
};

use crate::build::Build;
use crate::cache::Hold;
use crate::machine::Machine;
use crate::{Confined, Started};

/// How often a busy worker is measured. It can fill some tens of megabytes in that time.
const WATCH_INTERVAL: Duration = Duration::from_millis(20);
/// Room in a reply for all but the tool's output.
const ENVELOPE_BYTES: u64 = 64 * 1024;

pub(crate) struct Worker {
    process: Process,
    channel: UnixStream,
    log: Log,
    link: Link,
    limits: Limits,
    /// The build that it runs, and what keeps that in the cache.
    pub loaded: Option<(Arc<Build>, Option<Hold>)>,
    /// False from the start of a request until its answer shows that the worker is sound.
    is_reusable: bool,
    /// It has used so much scratch space that the next call might fail for this one's files.
    is_cluttered: bool,
}

impl Worker {
    /// Starts a worker that has no network, and does not wait for Node to boot.
    pub async fn start_offline(machine: &Machine, limits: &Limits, paths: Vec<Shown>) -> Result<Self> {
        Self::spawn(machine, limits, machine.node_spec(limits, paths), None).await
    }

    /// Starts a worker for calls. A spare warms itself, and this waits for that.
    pub async fn start(machine: &Machine, limits: &Limits, paths: Vec<Shown>, is_spare: bool) -> Result<Self> {
        let mut spec = machine.node_spec(limits, paths);
        let link = Link::prepare(machine, &mut spec)?;
        let mut worker = Self { link, ..Self::spawn(machine, limits, spec, is_spare.then_some("spare")).await? };
        if is_spare {
            worker.exchange::<String>(&[], Clock::start(&Limits::default()), &Silent).await?;
        }
        Ok(worker)
    }

    async fn spawn(machine: &Machine, limits: &Limits, mut spec: Spec, role: Option<&str>) -> Result<Self> {
        spec.args.push(machine.runtime.join("worker.cjs").display().to_string());
        spec.args.extend(role.map(str::to_owned));
        let (process, Streams { channel, output }) = machine.sandbox.spawn(spec).await?;
        let (log, link) = (Log::new(output), Link::default());
        Ok(Self { process, channel, log, link, limits: *limits, loaded: None, is_reusable: true, is_cluttered: false })
    }

    /// Gives a worker that has run nothing its way out, and any paths that it was not started with.
    pub async fn assign(&mut self, paths: Vec<Shown>, gateway: Gateway) -> Result<()> {
        self.link.open(&mut self.process, paths, gateway).await
    }

    /// The variables that its caller has granted.
    pub fn granted_env(&self) -> BTreeMap<String, String> {
        let granted = self.link.gateway().into_iter().flat_map(Gateway::environment);
        granted.map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
    }

    pub fn gateway(&self) -> Option<&Gateway> {
        self.link.gateway()
    }

    pub async fn call(&mut self, request: &Request<'_>, listener: &dyn Listener) -> Outcome {
        let in_call = self.link.gateway().map(Gateway::begin_call);
        let result = match line_of(request) {
            Ok(line) => self.exchange(&line, Clock::start(&self.limits), listener).await,
            Err(error) => Err(error),
        };
        drop(in_call);
        let mut outcome = Outcome { result, log: self.take_log(), traffic: Traffic::default() };
        self.link.end_call(&mut outcome);
        outcome
    }

    pub async fn ask<T: DeserializeOwned>(&mut self, request: &Request<'_>, time: Duration) -> Result<T> {
        self.exchange(&line_of(request)?, Clock::start(&Limits { time, total_time: time, ..self.limits }), &Silent)
            .await
    }

    /// Has it run something that keeps the channel for itself. That waits for a line before it speaks.
    pub async fn hand_over(mut self, request: &Request<'_>, hold: Option<Hold>) -> Result<Started> {
        self.ask::<String>(request, Limits::default().time).await?;
        self.channel.write_all(b"\n").await.cannot("write to a worker")?;
        Ok((Confined::watch(self.process, self.link, self.log, self.limits, hold), self.channel))
    }

    /// What it has printed since this was last called.
    pub fn take_log(&mut self) -> String {
        self.log.take()
    }

    /// Whether it is alive, sound, and has said nothing unasked.
    pub fn is_ready(&self) -> bool {
        self.is_reusable
            && !self.is_cluttered
            && self.channel.try_read(&mut [0]).is_err_and(|error| error.kind() == WouldBlock)
    }

    /// Measures it, and fails if it has passed a limit.
    pub fn watch(&mut self) -> Result<Usage> {
        let usage = self.process.usage();
        self.is_cluttered = usage.scratch_bytes > self.limits.scratch.as_u64() / 2;
        check_usage(&usage, &self.limits).map(|()| usage)
    }

    async fn exchange<T: DeserializeOwned>(
        &mut self,
        mut unsent: &[u8],
        mut clock: Clock,
        listener: &dyn Listener,
    ) -> Result<T> {
        self.is_reusable = false;
        let mut next_watch = std::pin::pin!(sleep(WATCH_INTERVAL));
        let (mut replies, mut yields) = (Replies::new(), 0);
        loop {
            let (mut reader, mut writer) = self.channel.split();
            tokio::select! {
                biased;
                () = &mut next_watch => {
                    let watch_started = Instant::now();
                    self.watch()?;
                    if watch_started.into_std() > clock.deadline() {
                        return Err(clock.exceeded());
                    }
                    // Measuring many processes or files never takes more than a tenth of a core.
                    next_watch.as_mut().reset(Instant::now() + WATCH_INTERVAL.max(10 * watch_started.elapsed()));
                }
                sent = writer.write(unsent), if !unsent.is_empty() => match sent {
                    Ok(length) => unsent = &unsent[length..],
                    Err(_) => return Err(self.explain_death().await),
                },
                received = reader.read_buf(&mut replies.unread) => if received.unwrap_or(0) == 0 {
                    return Err(self.explain_death().await);
                },
                _ = self.log.follow() => {}
            }
            while let Some(reply) = replies.next()? {
                match reply {
                    Reply::Ok(value) => {
                        self.is_reusable = replies.is_empty();
                        return Ok(value);
                    }
                    Reply::Error(failure) => return Err(self.explain(failure)),
                    Reply::Yield(message) => {
                        yields += 1;
                        clock.progressed();
                        (&self.link.scrubbing(listener) as &dyn Listener).report(yields, &message);
                    }
                }
            }
            if replies.unread.len() as u64 > self.limits.output.as_u64().saturating_add(ENVELOPE_BYTES) {
                return Err(self.limits.exceeded(Limit::Output));
            }
        }
    }

    fn explain(&mut self, failure: Failure) -> Error {
        let kind = match failure.kind {
            FailureKind::Input => ErrorKind::InvalidInput,
            FailureKind::Load => ErrorKind::Package,
            FailureKind::OutputSize => return self.limits.exceeded(Limit::Output),
            FailureKind::Tool => ErrorKind::Tool,
        };
        let (stack, message) = (failure.stack.unwrap_or_default(), failure.message);
        if kind != ErrorKind::InvalidInput {
            // The kernel enforces some limits by refusing, which the tool reports in its own words.
            let limit_error =
                self.watch().err().or_else(|| refusal_in(&message).map(|limit| self.limits.exceeded(limit)));
            if let Some(error) = limit_error {
                return error.detail(format!("{message}\n{stack}"));
            }
        }
        self.is_reusable = !failure.fatal && kind != ErrorKind::Package;
        kind.error(message).detail(stack)
    }

    #[compiled_once]
    async fn explain_death(&mut self) -> Error {
        let exit = tokio::select! {
            exit = self.process.wait() => exit,
            () = sleep(Duration::from_secs(2)) => return ErrorKind::Tool.error("the tool closed its worker's channel"),
        };
        let (exit, last_words) = match exit {
            Ok(exit) => (exit, self.log.peek_tail()),
            Err(error) => return error,
        };
        let is_out_of_memory = ["heap out of memory", "process out of memory", "std::bad_alloc"]
            .iter()
            .any(|sign| last_words.contains(sign));
        match is_out_of_memory.then_some(Limit::Memory).or_else(|| refusal_in(&last_words)) {
            Some(limit) => self.limits.exceeded(limit),
            None => ErrorKind::Tool.error(format!("the tool's process ended with {exit} before it answered")),
        }
    }
}

fn line_of(request: &Request<'_>) -> Result<Vec<u8>> {
    let mut line = serde_json::to_vec(request).cannot("write to a worker")?;
    line.push(b'\n');
    Ok(line)
}

pub(crate) fn check_usage(usage: &Usage, limits: &Limits) -> Result<()> {
    let passed = [
        (usage.memory_bytes > limits.memory.as_u64(), Limit::Memory),
        (usage.threads > limits.processes, Limit::Processes),
        (usage.scratch_bytes >= limits.scratch.as_u64(), Limit::Scratch),
    ];
    passed.into_iter().find(|(is_passed, _)| *is_passed).map_or(Ok(()), |(_, limit)| Err(limits.exceeded(limit)))
}

/// The limit behind a refusal by the kernel, in the words of Node or a shell.
fn refusal_in(message: &str) -> Option<Limit> {
    const SIGNS: &[(&str, Limit)] = &[
        ("ENOSPC: no space left", Limit::Scratch),
        ("EFBIG: file too large", Limit::Scratch),
        ("Array buffer allocation failed", Limit::Memory),
        ("Cannot fork", Limit::Processes),
        ("fork: Resource temporarily unavailable", Limit::Processes),
    ];
    let is_refused_fork = message.contains("spawn") && message.contains("EAGAIN");
    SIGNS
        .iter()
        .find(|(sign, _)| message.contains(sign))
        .map(|(_, limit)| *limit)
        .or(is_refused_fork.then_some(Limit::Processes))
}

/// Runs a program that takes no requests, and returns how it ended and what it printed.
pub(crate) async fn run_to_end(
    sandbox: &Sandbox,
    spec: Spec,
    time: Duration,
    mut on_output: impl FnMut(&[u8]),
) -> Result<(Exit, String)> {
    let program = spec.program.file_name().unwrap_or_default().display().to_string();
    let (mut process, streams) = sandbox.spawn(spec).await?;
    let log = Log::new(streams.output);
    let mut deadline = std::pin::pin!(sleep(time));
    loop {
        tokio::select! {
            exit = process.wait() => return Ok((exit?, log.take())),
            output = log.follow() => on_output(&output),
            () = &mut deadline => {
                let message = format!("{program} did not finish in {}", humantime::format_duration(time));
                return Err(ErrorKind::System.error(message).detail(text::tail(&log.take(), 10)));
            }
        }
    }
}
