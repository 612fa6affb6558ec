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
    /// Returns the session of that id, which may have come in meanwhile, and the ids of those that have made room.
    pub(super) fn open(&self, id: &str, owner: String, open: Open) -> (Open, Vec<String>) {
        let mut sessions = self.0.lock();
        let has_ended =
            |_: &String, entry: &mut Entry| entry.last_used.elapsed() > IDLE_LIFE || entry.open.ended.is_cancelled();
        let mut ended: Vec<String> = sessions.extract_if(has_ended).map(|(id, _)| id).collect();
        let is_full = sessions.len() >= MAX_SESSIONS;
        let rivals: Vec<_> = sessions.iter().filter(|(_, entry)| is_full || entry.owner == owner).collect();
        let oldest =
            rivals.iter().min_by_key(|(_, entry)| entry.last_used).filter(|_| rivals.len() >= MAX_SESSIONS_EACH);
        ended.extend(oldest.map(|(id, _)| (*id).clone()).inspect(|id| _ = sessions.remove(id)));
        let new = || Entry { owner, _end: open.ended.clone().drop_guard(), open, last_used: Instant::now() };
        (sessions.entry(id.into()).or_insert_with(new).open.clone(), ended)
    }

    pub(super) fn get(&self, id: &str, owner: &str) -> Option<Open> {
        let mut sessions = self.0.lock();
        let entry = sessions.get_mut(id).filter(|entry| entry.owner == owner && !entry.open.ended.is_cancelled())?;
        entry.last_used = Instant::now();
        Some(entry.open.clone())
    }
}
