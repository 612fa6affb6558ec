//! Writes run records in batches, so that no call waits for the disk.

use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;
use toolyard_egress::scrub_key_patterns;
use toolyard_store::{Run, Store};
use toolyard_types::{ErrorKind, Result, compiled_once};

const BATCH_DELAY: Duration = Duration::from_millis(200);
const PRUNE_INTERVAL: Duration = Duration::from_secs(60 * 60);
/// Past this, calls wait for the database, and are refused if it is away. That bounds memory.
const MAX_WAITING: usize = 4096;

pub(crate) struct Recorder(Arc<Shared>);

struct Shared {
    store: Arc<Store>,
    waiting: Mutex<Vec<Run>>,
    /// The batch that is being written, or that could not be. A flush waits for one that is under way.
    writing: tokio::sync::Mutex<Vec<Run>>,
    wake: Arc<Notify>,
}

impl Recorder {
    pub fn start(store: Arc<Store>, keep: Duration) -> Self {
        let shared =
            Arc::new(Shared { store, waiting: Mutex::default(), writing: Default::default(), wake: Arc::default() });
        tokio::spawn(write_for_ever(Arc::downgrade(&shared), shared.wake.clone()));
        tokio::spawn(prune_for_ever(Arc::downgrade(&shared.store), keep));
        Self(shared)
    }

    pub async fn make_room(&self) -> Result<()> {
        if self.unwritten() <= MAX_WAITING {
            return Ok(());
        }
        // Those who wait in line behind a flush must not each make another.
        drop(self.0.writing.lock().await);
        if self.unwritten() > MAX_WAITING { self.0.flush().await } else { Ok(()) }
    }

    pub fn unwritten(&self) -> usize {
        self.0.waiting.lock().len()
    }

    pub fn record(&self, run: Run) {
        let mut waiting = self.0.waiting.lock();
        waiting.push(run);
        if waiting.len() == 1 {
            self.0.wake.notify_one();
        }
    }

    #[compiled_once]
    pub async fn flush(&self) -> Result<()> {
        self.0.flush().await
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        self.0.wake.notify_one();
    }
}

impl Shared {
    async fn flush(&self) -> Result<()> {
        let mut batch = self.writing.lock().await;
        // It is sent again as it was, so that the store can tell if it had arrived after all.
        self.write(&mut batch).await?;
        *batch = std::mem::take(&mut *self.waiting.lock());
        // A run's log has been scrubbed already, since its caller sees that too.
        batch.iter_mut().flat_map(texts_of).for_each(scrub_key_patterns);
        self.write(&mut batch).await
    }

    /// A record that can never be stored, such as one of a user who has just been removed, holds up no other.
    #[compiled_once]
    async fn write(&self, batch: &mut Vec<Run>) -> Result<()> {
        let mut step = batch.len();
        while !batch.is_empty() {
            match self.store.add_runs(&batch[..step]).await {
                Err(error) if error.kind == ErrorKind::System => {
                    self.wake.notify_one();
                    return Err(error);
                }
                Err(_) if step > 1 => step = 1,
                written => _ = (written.inspect_err(|error| tracing::warn!("{error}")), batch.drain(..step)),
            }
        }
        Ok(())
    }

    async fn flush_or_warn(&self) {
        if let Err(error) = self.flush().await {
            tracing::warn!("{error}");
        }
    }
}

/// All that a caller or a tool wrote in a record, but for the log.
pub(crate) fn texts_of(run: &mut Run) -> impl Iterator<Item = &mut String> {
    let outcome = match &mut run.result {
        Ok(output) => [Some(output), None, None],
        Err(error) => [Some(&mut error.message), error.detail.as_mut(), error.hint.as_mut()],
    };
    outcome.into_iter().flatten().chain([&mut run.input]).chain(&mut run.hosts.reached).chain(&mut run.hosts.refused)
}

async fn write_for_ever(shared: Weak<Shared>, wake: Arc<Notify>) {
    loop {
        wake.notified().await;
        tokio::time::sleep(BATCH_DELAY).await;
        let Some(shared) = shared.upgrade() else { return };
        shared.flush_or_warn().await;
    }
}

/// The first round also opens the records' connection and compiles the key patterns, while the first call's worker boots.
async fn prune_for_ever(store: Weak<Store>, keep: Duration) {
    while let Some(store) = store.upgrade() {
        let oldest =
            chrono::TimeDelta::from_std(keep).ok().and_then(|keep| chrono::Utc::now().checked_sub_signed(keep));
        if let Err(error) = store.remove_runs_before(oldest.unwrap_or_default()).await {
            tracing::warn!("{error}");
        }
        drop(store);
        scrub_key_patterns(&mut String::new());
        tokio::time::sleep(PRUNE_INTERVAL).await;
    }
}
