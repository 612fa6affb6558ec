//! Writes what all runs have done in one transaction, so that no step waits for the disk.
//!
//! A run flushes before it answers, and before it pauses. A crash costs at most its last moments.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::{Notify, oneshot};
use toolyard_registry::Registry;
use toolyard_store::{Batch, ModelUsage, Save, StoredDecision};
use toolyard_types::{Error, ErrorKind, Result, compiled_once};

const BATCH_DELAY: Duration = Duration::from_millis(200);
const HEARTBEAT: Duration = Duration::from_secs(5);
/// A conversation that has not been touched for this long has lost its process.
pub(crate) const SILENCE: Duration = Duration::from_secs(15);

pub(crate) struct Journal(Arc<Shared>);

struct Shared {
    registry: Arc<Registry>,
    queue: Mutex<Queue>,
    /// The conversations that this process is running, each with the failure of a write of it.
    open: Mutex<HashMap<String, Option<Error>>>,
    wake: Arc<Notify>,
    hurry: Notify,
}

#[derive(Default)]
struct Queue {
    batch: Batch,
    flushes: Vec<oneshot::Sender<()>>,
    has_writer: bool,
    is_writing: bool,
}

/// The right to write one conversation, which one run of this process has at a time.
pub(crate) struct Pen(Arc<Shared>, String);

pub(crate) fn busy() -> Error {
    ErrorKind::Conflict.error("that conversation is answering another message").hint("wait for that answer")
}

impl Journal {
    pub fn new(registry: Arc<Registry>) -> Self {
        let (queue, open, wake, hurry) = Default::default();
        Self(Arc::new(Shared { registry, queue, open, wake, hurry }))
    }

    pub fn take_pen(&self, conversation: &str) -> Result<Pen> {
        let mut open = self.0.open.lock();
        if open.contains_key(conversation) {
            return Err(busy());
        }
        open.insert(conversation.into(), None);
        Ok(Pen(self.0.clone(), conversation.into()))
    }

    pub fn log(&self, decision: StoredDecision) {
        self.0.add(|batch| batch.decisions.push(decision));
    }

    pub fn ledger(&self) -> impl Fn(ModelUsage) + Send + Sync + use<> {
        let shared = self.0.clone();
        move |more| {
            shared.add(|batch| {
                match batch
                    .usage
                    .iter_mut()
                    .find(|row| (&row.owner_id, &row.day, &row.model) == (&more.owner_id, &more.day, &more.model))
                {
                    Some(row) => {
                        row.requests += more.requests;
                        row.input_tokens += more.input_tokens;
                        row.output_tokens += more.output_tokens;
                        row.nanodollars += more.nanodollars;
                    }
                    None => batch.usage.push(more),
                }
            });
        }
    }

    #[compiled_once]
    pub async fn flush(&self) {
        self.0.flush().await;
    }

    /// Whether a run that was cut short has left a write of the conversation with this id or name waiting.
    pub fn is_behind(&self, conversation: &str) -> bool {
        let queue = self.0.queue.lock();
        queue.is_writing
            || queue
                .batch
                .saves
                .iter()
                .any(|save| save.row.id == conversation || save.row.name.as_deref() == Some(conversation))
    }
}

impl Pen {
    pub fn write(&self, mut save: Save) {
        self.0.add(|batch| match batch.saves.iter_mut().find(|queued| queued.row.id == save.row.id) {
            Some(queued) => {
                queued.messages.append(&mut save.messages);
                queued.row = save.row;
            }
            None => batch.saves.push(save),
        });
    }

    pub fn check(&self) -> Result<()> {
        self.0.open.lock().get(&self.1).cloned().flatten().map_or(Ok(()), Err)
    }
}

impl Drop for Pen {
    fn drop(&mut self) {
        self.0.open.lock().remove(&self.1);
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        self.wake.notify_one();
    }
}

impl Shared {
    fn add(self: &Arc<Self>, add: impl FnOnce(&mut Batch)) {
        let mut queue = self.queue.lock();
        add(&mut queue.batch);
        if !std::mem::replace(&mut queue.has_writer, true) {
            tokio::spawn(write_for_ever(Arc::downgrade(self), self.wake.clone()));
        }
        self.wake.notify_one();
    }

    async fn flush(&self) {
        let (flushed, done) = oneshot::channel();
        {
            let mut queue = self.queue.lock();
            if !queue.has_writer {
                return;
            }
            queue.flushes.push(flushed);
        }
        self.wake.notify_one();
        self.hurry.notify_one();
        let _ = done.await;
    }

    async fn write(&self, batch: Batch) {
        if (batch.saves.len(), batch.decisions.len(), batch.usage.len()) == (0, 0, 0)
            || self.try_write(batch.clone()).await.is_ok()
        {
            return;
        }
        // A user who has just been removed must not cost the others their conversations.
        let saves = batch.saves.into_iter().map(|save| Batch { saves: vec![save], ..Batch::default() });
        let decisions =
            batch.decisions.into_iter().map(|decision| Batch { decisions: vec![decision], ..Batch::default() });
        for part in saves
            .chain(decisions)
            .chain(batch.usage.into_iter().map(|row| Batch { usage: vec![row], ..Batch::default() }))
        {
            let conversation = part.saves.first().map(|save| save.row.id.clone());
            if let Err(error) = self.try_write(part).await {
                tracing::warn!("{error}");
                conversation.iter().for_each(|id| self.fail(id, error.clone()));
            }
        }
    }

    #[compiled_once]
    async fn try_write(&self, batch: Batch) -> Result<()> {
        let ids: Vec<String> = batch.saves.iter().map(|save| save.row.id.clone()).collect();
        let made = self.registry.store().write_batch(batch).await?;
        ids.iter().zip(made).filter(|(_, was_made)| !was_made).for_each(|(id, _)| self.fail(id, busy()));
        Ok(())
    }

    fn fail(&self, conversation: &str, error: Error) {
        self.open.lock().entry(conversation.into()).and_modify(|failure| *failure = Some(error));
    }
}

#[compiled_once]
async fn write_for_ever(shared: Weak<Shared>, wake: Arc<Notify>) {
    let mut last_beat = Instant::now();
    loop {
        let _ = tokio::time::timeout(HEARTBEAT, wake.notified()).await;
        let Some(shared) = shared.upgrade() else { return };
        let due = tokio::time::Instant::now() + BATCH_DELAY;
        while shared.queue.lock().flushes.is_empty()
            && tokio::time::timeout_at(due, shared.hurry.notified()).await.is_ok()
        {}
        let (batch, flushes) = {
            let mut queue = shared.queue.lock();
            queue.is_writing = true;
            (std::mem::take(&mut queue.batch), std::mem::take(&mut queue.flushes))
        };
        shared.write(batch).await;
        shared.queue.lock().is_writing = false;
        flushes.into_iter().for_each(|flushed| _ = flushed.send(()));
        let open: Vec<String> =
            if last_beat.elapsed() < HEARTBEAT { Vec::new() } else { shared.open.lock().keys().cloned().collect() };
        if !open.is_empty() {
            last_beat = Instant::now();
            let _ = shared.registry.store().touch_conversations(open).await;
        }
    }
}
