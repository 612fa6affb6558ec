//! The sessions of clients that start with `initialize`. Each is for one key at one endpoint.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio_util::sync::{CancellationToken, DropGuard};
use toolyard_mcp::serve::{Outbox, Session};

/// Past either, the longest unused goes, and its client starts another.
const MAX_SESSIONS_EACH: usize = 1000;
const MAX_SESSIONS: usize = 50_000;
const IDLE_LIFE: Duration = Duration::from_secs(7 * 24 * 60 * 60);

#[derive(Default)]
pub(crate) struct Sessions(Mutex<HashMap<String, Entry>>);

struct Entry {
    owner: String,
    open: Open,
    last_used: Instant,
    _end: DropGuard,
}

#[derive(Clone)]
pub(super) struct Open {
    pub session: Arc<Session>,
    /// On the old transport, where all answers go.
    pub stream: Option<Outbox>,
    pub ended: CancellationToken,
}

impl Sessions {
    pub(super) fn open(&self, owner: String, open: Open) -> String {
        let (id, mut sessions) = (uuid::Uuid::new_v4().simple().to_string(), self.0.lock());
        sessions.retain(|_, entry| entry.last_used.elapsed() < IDLE_LIFE && !entry.open.ended.is_cancelled());
        let is_full = sessions.len() >= MAX_SESSIONS;
        let rivals: Vec<_> = sessions.iter().filter(|(_, entry)| is_full || entry.owner == owner).collect();
        let oldest =
            rivals.iter().min_by_key(|(_, entry)| entry.last_used).filter(|_| rivals.len() >= MAX_SESSIONS_EACH);
        oldest.map(|(id, _)| (*id).clone()).map(|id| sessions.remove(&id));
        sessions.insert(
            id.clone(),
            Entry { owner, _end: open.ended.clone().drop_guard(), open, last_used: Instant::now() },
        );
        id
    }

    pub(super) fn get(&self, id: &str, owner: &str) -> Option<Open> {
        let mut sessions = self.0.lock();
        let entry = sessions.get_mut(id).filter(|entry| entry.owner == owner && !entry.open.ended.is_cancelled())?;
        entry.last_used = Instant::now();
        Some(entry.open.clone())
    }
}
