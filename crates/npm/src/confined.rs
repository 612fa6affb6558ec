//! A sandboxed program that speaks its own protocol, watched under the limits until it ends.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, sleep_until};
use toolyard_egress::{Gateway, Scrubbing};
use toolyard_sandbox::{Exit, Process};
use toolyard_types::{ErrorKind, Limits, Listener, Outcome, Result, compiled_once};

use crate::cache::Hold;
use crate::worker::{Link, Log, check_usage};

const WATCH_INTERVAL: Duration = Duration::from_millis(50);
/// Between calls. The kernel's own limits hold meanwhile.
const IDLE_WATCH_INTERVAL: Duration = Duration::from_millis(500);

/// Dropping it kills the program, and all that the program started.
pub struct Confined {
    link: Arc<Link>,
    log: Arc<Log>,
    end: watch::Receiver<Option<Result<Exit>>>,
    stop: watch::Sender<()>,
}

impl Confined {
    pub(crate) fn watch(mut process: Process, link: Link, log: Log, limits: Limits, hold: Option<Hold>) -> Self {
        let ((ending, end), (stop, mut stopped)) = (watch::channel(None), watch::channel(()));
        let confined = Self { link: Arc::new(link), log: Arc::new(log), end, stop };
        let (link, log) = (confined.link.clone(), confined.log.clone());
        tokio::spawn(async move {
            let mut next_watch = std::pin::pin!(sleep_until(Instant::now() + WATCH_INTERVAL));
            let end = loop {
                tokio::select! {
                    exit = process.wait() => break exit,
                    _ = stopped.changed() => break process.kill().await,
                    _ = log.follow() => {}
                    () = &mut next_watch => {
                        let started = Instant::now();
                        if let Err(error) = check_usage(&process.usage(), &limits) {
                            break process.kill().await.and(Err(error));
                        }
                        let is_busy = link.gateway().is_some_and(Gateway::is_in_call);
                        let pause = if is_busy { WATCH_INTERVAL } else { IDLE_WATCH_INTERVAL };
                        next_watch.as_mut().reset(Instant::now() + pause.max(50 * started.elapsed()));
                    }
                }
            };
            drop(hold);
            ending.send_replace(Some(end));
        });
        confined
    }

    pub fn gateway(&self) -> Option<&Gateway> {
        self.link.gateway()
    }

    pub fn scrubbing<'a>(&'a self, listener: &'a dyn Listener) -> Scrubbing<'a> {
        self.link.scrubbing(listener)
    }

    /// An error means that it passed a limit, or that its sandbox failed.
    #[compiled_once]
    pub async fn ended(&self) -> Result<Exit> {
        let end = self.end.clone().wait_for(Option::is_some).await.ok().and_then(|end| end.clone());
        end.unwrap_or_else(|| Err(ErrorKind::Cancelled.error("Toolyard is stopping")))
    }

    /// Returns once nothing of it is left.
    pub async fn kill(&self) {
        self.stop.send_replace(());
        let _ = self.ended().await;
    }

    /// Adds to its log what it sent that was no message.
    pub fn note(&self, stray: &[u8]) {
        self.log.add(stray);
    }

    /// What it has printed, with any cut marked.
    pub fn log(&self) -> String {
        let log = self.log.take();
        self.log.add(log.as_bytes());
        log
    }

    pub fn last_words(&self) -> String {
        self.log.peek_tail()
    }

    /// Adds what it has printed and reached since the last outcome, and takes its placeholders out.
    pub fn outcome(&self, result: Result<toolyard_types::Json>) -> Outcome {
        let mut outcome = Outcome { result, log: self.log.take(), traffic: Default::default() };
        self.link.end_call(&mut outcome);
        outcome
    }
}
