//! A server never runs twice over one data folder, so other processes send their tasks to the one
//! that runs it. Each task has a connection of its own, and closing that cancels it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::UnixStream;
use tokio::sync::{Mutex, mpsc};
use toolyard_types::{
    Access, ContentHash, Error, ErrorKind, Fields, Json, Listener, Original, Outcome, Result, Silent, Traffic, Wishes,
    compiled_once,
};

use super::McpSource;
use super::offer::ToolList;
use super::running::{Done, Running, Task};
use super::slot::Claim;
use crate::{LineReader, write_lines};

const QUEUE_LENGTH: usize = 4096;
const PULSE_INTERVAL: Duration = Duration::from_secs(1);
/// After this, the holder is taken to be suspended, as by Ctrl-Z.
const MAX_SILENCE: Duration = Duration::from_secs(10);

type Reader = Box<dyn AsyncRead + Send + Unpin>;

/// The two halves of a connection to another process.
pub type Pipe = (Reader, Box<dyn AsyncWrite + Send + Unpin>);

pub(super) fn pipe_of(stream: UnixStream) -> Pipe {
    let (reader, writer) = stream.into_split();
    (Box::new(reader), Box::new(writer))
}

#[derive(Serialize, Deserialize)]
enum Line {
    Task {
        setup: ContentHash,
        /// The variables that came with the call.
        sent: BTreeMap<String, String>,
        task: Task,
        wishes: Wishes,
    },
    /// Until this comes, the task has not run.
    Accepted,
    Pulse,
    Notice(String, Fields),
    Questions(Fields),
    Answers(Result<Fields, Fault>),
    Done {
        result: Result<Json, Fault>,
        log: String,
        traffic: Traffic,
        tools: Option<Arc<ToolList>>,
    },
}

#[derive(Serialize, Deserialize)]
struct Fault(Box<Error>, Option<Box<Original>>);

impl From<Error> for Fault {
    fn from(mut error: Error) -> Self {
        let original = error.original.take();
        Self(error.into(), original)
    }
}

impl Fault {
    fn into_error(self) -> Error {
        Error { original: self.1, ..*self.0 }
    }
}

/// Both ends are Toolyard, which has bounded what it sends.
fn open((reader, writer): Pipe) -> (LineReader<Reader>, mpsc::Sender<Line>, tokio::task::JoinHandle<()>) {
    let (sender, queue) = mpsc::channel(QUEUE_LENGTH);
    (LineReader::new(reader, u64::MAX), sender, tokio::spawn(write_lines(queue, writer)))
}

async fn next(lines: &mut LineReader<Reader>) -> Option<Line> {
    serde_json::from_slice(lines.next().await.ok()??).ok()
}

/// `None` means that the holder did not take the task, and is letting go of the server.
pub(super) async fn send(
    pipe: Pipe,
    setup: ContentHash,
    access: &Access,
    task: Task,
    listener: &dyn Listener,
) -> Option<Done> {
    let (mut lines, sender, _) = open(pipe);
    let sent = access.sent.iter().map(|(name, value)| (name.clone(), value.expose().to_owned())).collect();
    sender.send(Line::Task { setup, sent, task, wishes: listener.wishes() }).await.ok()?;
    let (failed, mut is_accepted) = (|error: Error| Some(Done::failed(error)), false);
    loop {
        let Ok(line) = tokio::time::timeout(MAX_SILENCE, next(&mut lines)).await else {
            let error = ErrorKind::Timeout.error("another Toolyard process is running the server, and does not answer");
            return failed(error.hint("if a client that uses it is suspended, resume it or end it"));
        };
        match line {
            Some(Line::Pulse) => {}
            Some(Line::Accepted) => is_accepted = true,
            None if !is_accepted => return None,
            Some(Line::Notice(method, params)) => listener.notify(&method, params),
            Some(Line::Questions(questions)) => {
                _ = sender.send(Line::Answers(listener.ask(questions).await.map_err(Fault::from))).await
            }
            Some(Line::Done { result, log, traffic, tools }) => {
                return Some(Done {
                    outcome: Outcome { result: result.map_err(Fault::into_error), log, traffic },
                    tools,
                });
            }
            _ => return failed(ErrorKind::Tool.error("the process that ran the server ended before it answered")),
        }
    }
}

pub(super) async fn serve(running: &Arc<Running>, claim: Option<&Claim>) {
    let Some(listener) = claim.and_then(|claim| claim.listener.as_ref()) else { return std::future::pending().await };
    loop {
        match listener.accept().await {
            Ok((stream, _)) => _ = tokio::spawn(perform(running.clone(), pipe_of(stream))),
            Err(_) => tokio::time::sleep(Duration::from_millis(50)).await,
        }
    }
}

async fn perform(running: Arc<Running>, pipe: Pipe) -> Option<()> {
    let mut exchange = Exchange::open(pipe);
    let Line::Task { setup, task, wishes, .. } = next(&mut exchange.lines).await? else { return None };
    if setup != running.source.setup(&running.connection.access) {
        running.stop().await;
        return None;
    }
    // This process must not end before the answer has gone out.
    let (busy, _until_written) =
        (running.enter()?, running.enter().filter(|_| !matches!(task, Task::Subscribe { .. })));
    exchange.answer(wishes, move |caller| async move { busy.perform(task, &*caller).await }).await
}

/// The server is started if need be.
pub(super) async fn perform_for_node(source: Arc<McpSource>, pipe: Pipe) {
    let mut exchange = Exchange::open(pipe);
    let Some(Line::Task { setup, sent, task, wishes }) = next(&mut exchange.lines).await else { return };
    let work = move |caller: Arc<Caller>| async move {
        let access = source.access_with(sent);
        if setup != source.setup(&access) {
            return Done::failed(ErrorKind::Conflict.error("its grants have just changed").hint("try again"));
        }
        source.perform(task, &access, &Silent, &*caller).await
    };
    exchange.answer(wishes, work).await;
}

/// The holder's end.
struct Exchange {
    lines: LineReader<Reader>,
    sender: mpsc::Sender<Line>,
    written: tokio::task::JoinHandle<()>,
}

impl Exchange {
    fn open(pipe: Pipe) -> Self {
        let (lines, sender, written) = open(pipe);
        let pulse = sender.downgrade();
        tokio::spawn(async move {
            tokio::time::sleep(PULSE_INTERVAL).await;
            while pulse.upgrade().inspect(|sender| drop(sender.try_send(Line::Pulse))).is_some() {
                tokio::time::sleep(PULSE_INTERVAL).await;
            }
        });
        Self { lines, sender, written }
    }

    async fn answer<F: Future<Output = Done>>(self, wishes: Wishes, work: impl FnOnce(Arc<Caller>) -> F) -> Option<()> {
        let Self { mut lines, sender, written } = self;
        sender.send(Line::Accepted).await.ok()?;
        let (answering, answers) = mpsc::channel(1);
        let caller = Arc::new(Caller { sender, wishes, answers: Mutex::new(answers) });
        let hang_up = async {
            while let Some(Line::Answers(answers)) = next(&mut lines).await {
                let _ = answering.send(answers).await;
            }
        };
        let Done { outcome: Outcome { result, log, traffic }, tools } = tokio::select! {
            done = work(caller.clone()) => done,
            () = hang_up => return None,
        };
        caller.sender.send(Line::Done { result: result.map_err(Fault::from), log, traffic, tools }).await.ok()?;
        drop(caller);
        written.await.ok()
    }
}

struct Caller {
    sender: mpsc::Sender<Line>,
    wishes: Wishes,
    answers: Mutex<mpsc::Receiver<Result<Fields, Fault>>>,
}

#[async_trait]
impl Listener for Caller {
    fn notify(&self, method: &str, params: Fields) {
        let _ = self.sender.try_send(Line::Notice(method.into(), params));
    }

    async fn ask(&self, questions: Fields) -> Result<Fields> {
        let mut answers = self.answers.lock().await;
        let _ = self.sender.send(Line::Questions(questions)).await;
        answers.recv().await.ok_or_else(super::peer::stopped)?.map_err(Fault::into_error)
    }

    fn wishes(&self) -> Wishes {
        self.wishes.clone()
    }
}
