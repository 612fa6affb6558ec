//! Spares most of the queries for the change count, and never misses a change that came before the asker did.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use toolyard_types::{Context, Result};

use crate::Location;
use crate::connect::private_file;

/// Covers a writer that died between its commit and its stamp.
const TRUST_STAMP_FOR: Duration = Duration::from_secs(1);
/// A long request still sees later changes.
const TRUST_QUERY_FOR: Duration = Duration::from_millis(100);

/// A connection that has gone silent must not hold up every request.
const QUERY_TIME: Duration = Duration::from_secs(12);

tokio::task_local! {
    static ARRIVAL: Instant;
}

/// For a request. All of `work` may then share one query, since it owes nothing to changes that come later.
pub fn arriving_now<F: Future>(work: F) -> impl Future<Output = F::Output> {
    ARRIVAL.scope(Instant::now(), work)
}

type Stamp = [u8; 16];

pub(crate) enum Watch {
    /// Processes that share a SQLite file share a machine. Each writer stamps a small file after it
    /// commits, and reading that takes a microsecond where a query takes fifty.
    Stamped { file: File, seen: Mutex<Option<(Stamp, Instant, i64)>> },
    /// A query answers for all who were waiting when it began.
    Queried { asking: tokio::sync::Mutex<()>, seen: Mutex<Option<(Instant, Result<i64>)>>, own_change: Mutex<Instant> },
}

impl Watch {
    pub fn new(location: &Location) -> Result<Self> {
        let Location::Sqlite(database) = location else {
            return Ok(Self::Queried {
                asking: Default::default(),
                seen: Mutex::default(),
                own_change: Instant::now().into(),
            });
        };
        let file = private_file(&database.with_extension("stamp"))?;
        file.lock_shared().cannot("open the database")?;
        Ok(Self::Stamped { file, seen: Mutex::default() })
    }

    /// Keeps other processes from opening a SQLite database. False means that one has it open.
    pub fn shut_others_out(&self) -> bool {
        matches!(self, Self::Stamped { file, .. } if file.try_lock().is_ok())
    }

    pub async fn count<F: Future<Output = Result<i64>>>(&self, query: impl FnOnce() -> F) -> Result<i64> {
        match self {
            Self::Stamped { file, seen } => {
                let mut stamp = Stamp::default();
                file.read_at(&mut stamp, 0).cannot("read the database")?;
                if let Some((known, when, count)) = *seen.lock()
                    && stamp == known
                    && when.elapsed() < TRUST_STAMP_FOR
                {
                    return Ok(count);
                }
                Box::pin(query()).await.inspect(|count| *seen.lock() = Some((stamp, Instant::now(), *count)))
            }
            Self::Queried { asking, seen, own_change } => {
                let now = Instant::now();
                let arrival = ARRIVAL.try_get().ok().filter(|arrival| now - *arrival < TRUST_QUERY_FOR);
                let since = arrival.unwrap_or(now).max(*own_change.lock());
                let known = || seen.lock().clone().filter(|(began, _)| *began >= since).map(|(_, count)| count);
                if let Some(count) = known() {
                    return count;
                }
                let _asking = asking.lock().await;
                if let Some(count) = known() {
                    return count;
                }
                let (began, count) = (Instant::now(), tokio::time::timeout(QUERY_TIME, Box::pin(query())).await);
                let count = count.cannot("hear from the database").flatten();
                *seen.lock() = Some((began, count.clone()));
                count
            }
        }
    }

    pub fn note_own_change(&self) {
        match self {
            // The change is safe. At worst, others see it a second late.
            Self::Stamped { file, .. } => _ = file.write_at(uuid::Uuid::new_v4().as_bytes(), 0),
            Self::Queried { own_change, .. } => *own_change.lock() = Instant::now(),
        }
    }
}
