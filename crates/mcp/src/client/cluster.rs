//! In a cluster, each caller's copy of a server lives on one node, and the other nodes send their tasks there.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use tokio::io::AsyncWriteExt;
use toolyard_types::{Access, ErrorKind, Result, Secret};

use super::relay::{self, Pipe};
use super::running::{Done, Running};
use super::{McpSource, Offer, Servers, Status};
use crate::LineReader;

const WRITE_WATCH_INTERVAL: Duration = Duration::from_millis(500);
/// After this long with no call, it is looked at only this often.
const QUIET: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Errand {
    Task,
    Status,
    Reset,
    /// A reset which, if that node is down, gives up the data that is there.
    Abandon,
}

#[async_trait]
pub trait Cluster: Send + Sync {
    /// A way to the node that has that copy, at whose end is [`McpSource::attend`]. `None` means this node.
    async fn reach(&self, slot: &str, source: &McpSource, errand: Errand) -> Result<Option<Pipe>>;

    /// That copy has data on this node, and so must not move.
    async fn anchor(&self, slot: &str) -> Result<()>;
}

impl Servers {
    /// For data that was here before the cluster was.
    pub async fn anchor_all(&self) -> Result<()> {
        let Some(cluster) = &self.cluster else { return Ok(()) };
        for slot in std::fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            if slot.path().join("data").is_dir() && !slot.path().join(super::slot::WATCHED_FILE).exists() {
                cluster.anchor(&slot.file_name().to_string_lossy()).await?;
            }
        }
        Ok(())
    }
}

impl McpSource {
    pub(super) async fn reach_its_node(&self, errand: Errand) -> Result<Option<Pipe>> {
        match &self.servers.cluster {
            Some(cluster) => cluster.reach(&self.slot.name(), self, errand).await,
            None => Ok(None),
        }
    }

    /// `None` means that it lives here. What it offers is remembered on this node too.
    pub(super) async fn ask_its_node(&self, errand: Errand) -> Result<Option<Status>> {
        let Some((reader, _writer)) = self.reach_its_node(errand).await? else { return Ok(None) };
        let mut lines = LineReader::new(reader, u64::MAX);
        let answer = lines.next().await.ok().flatten().and_then(|line| serde_json::from_slice(line).ok());
        let (status, offer): (Status, Option<Offer>) =
            answer.ok_or_else(|| ErrorKind::System.error(format!("the node of {} did not answer", self.spec.name)))?;
        offer.iter().for_each(|offer| _ = self.slot.remember(offer));
        Ok(Some(status))
    }

    pub fn slot_name(&self) -> String {
        self.slot.name()
    }

    pub async fn catch_up_with_its_node(&self) {
        let _ = self.ask_its_node(Errand::Status).await;
    }

    /// Does another node's errand.
    pub async fn attend(self: Arc<Self>, errand: Errand, mut pipe: Pipe) {
        if errand == Errand::Task {
            return relay::perform_for_node(self, pipe).await;
        }
        if errand != Errand::Status {
            self.reset(false).await;
        }
        let answer = serde_json::to_vec(&(self.status().await, self.remembered_offer())).unwrap_or_default();
        let _ = pipe.1.write_all(&answer).await;
    }

    pub(super) fn access_with(&self, sent: BTreeMap<String, String>) -> Arc<Access> {
        let sent = sent.into_iter().map(|(name, value)| (name, Secret::new(value))).collect();
        Arc::new(Access { sent, ..Access::clone(&self.spec.access) })
    }
}

impl Done {
    pub(super) fn failed(error: toolyard_types::Error) -> Self {
        Self { outcome: error.into(), tools: None }
    }
}

impl Running {
    /// What a server writes as it starts, it would write anywhere. Returns once it has written more.
    pub(super) async fn watch_for_data(&self, ready_at: SystemTime) {
        let mut checked = Instant::now();
        loop {
            tokio::time::sleep(WRITE_WATCH_INTERVAL).await;
            if self.last_used().elapsed() < QUIET || checked.elapsed() > QUIET {
                checked = Instant::now();
                if self.anchor_if_written(ready_at).await == Ok(true) {
                    return;
                }
            }
        }
    }

    /// Also true if there is nothing to watch for.
    pub(super) async fn anchor_if_written(&self, ready_at: SystemTime) -> Result<bool> {
        let McpSource { servers, slot, spec, .. } = &*self.source;
        let Some(cluster) = servers.cluster.as_ref().filter(|_| spec.launch.remote().is_none()) else {
            return Ok(true);
        };
        slot.mark_watched();
        let data = slot.data();
        if !tokio::task::spawn_blocking(move || has_changed(&data, ready_at)).await.unwrap_or(true) {
            return Ok(false);
        }
        cluster.anchor(&slot.name()).await.map(|()| true)
    }
}

fn has_changed(folder: &Path, since: SystemTime) -> bool {
    let mut files = walkdir::WalkDir::new(folder).into_iter().flatten().filter(|entry| entry.file_type().is_file());
    // A file's time comes from a coarser clock, which can be a few milliseconds behind.
    files.any(|file| {
        file.metadata()
            .ok()
            .and_then(|it| it.modified().ok())
            .is_some_and(|time| time + Duration::from_millis(5) > since)
    })
}
