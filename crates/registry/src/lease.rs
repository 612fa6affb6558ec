//! Work that only one process may do at a time. If that process dies, another can take over within seconds.

use std::time::Duration;

use chrono::Utc;
use toolyard_types::Result;

use crate::Registry;

const HEARTBEAT: Duration = Duration::from_secs(2);
const LEASE_TIME: Duration = Duration::from_secs(8);

impl Registry {
    /// `None` means that another process has the lease, or has taken it, in which case `work` was dropped.
    pub async fn alone<T>(&self, name: &str, work: impl Future<Output = Result<T>>) -> Result<Option<T>> {
        let holder = toolyard_store::new_id();
        let take = || self.store.take_lease(name, &holder, Utc::now() + LEASE_TIME);
        if !take().await? {
            return Ok(None);
        }
        let keep = async {
            loop {
                tokio::time::sleep(HEARTBEAT).await;
                if !take().await? {
                    return Ok(None);
                }
            }
        };
        let outcome = tokio::select! {
            done = work => done.map(Some),
            lost = keep => lost,
        };
        self.store.end_lease(name, &holder).await.and(outcome)
    }
}
