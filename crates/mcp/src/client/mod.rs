//! MCP servers as sources.

mod cluster;
mod connection;
mod handshake;
mod http;
mod oauth;
mod offer;
mod peer;
mod questions;
mod relay;
mod running;
mod slot;
mod source;
mod wire;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Weak};

pub use cluster::{Cluster, Errand};
pub use oauth::{Authorization, LoginStore, OAuthClient};
pub use offer::{Offer, ToolList};
use parking_lot::Mutex;
pub use relay::Pipe;
pub use slot::{Failure, Status, WATCHED_FILE};
pub use source::{McpSource, ServerSpec};
use tokio::sync::broadcast;
use toolyard_egress::Egress;
use toolyard_npm::Npm;
use toolyard_types::ContentHash;

use crate::McpSettings;
use crate::message::Message;

/// The servers that this process has started or reached.
pub struct Servers {
    npm: Arc<Npm>,
    egress: Arc<Egress>,
    /// It has a folder for each slot.
    folder: PathBuf,
    settings: McpSettings,
    cluster: Option<Arc<dyn Cluster>>,
    slots: Mutex<HashMap<ContentHash, Weak<slot::Slot>>>,
    news: broadcast::Sender<Arc<News>>,
}

/// What a server says outside any call: a log message, or that a list has changed.
pub struct News {
    pub caller: String,
    pub source: String,
    pub message: Message,
}

impl Servers {
    pub fn new(
        npm: Arc<Npm>,
        egress: Arc<Egress>,
        folder: PathBuf,
        settings: McpSettings,
        cluster: Option<Arc<dyn Cluster>>,
    ) -> Arc<Self> {
        Arc::new(Self {
            npm,
            egress,
            folder,
            settings,
            cluster,
            slots: Mutex::default(),
            news: broadcast::Sender::new(256),
        })
    }

    pub fn news(&self) -> broadcast::Receiver<Arc<News>> {
        self.news.subscribe()
    }

    /// The source that each running server was started for.
    pub fn running(&self) -> Vec<Arc<McpSource>> {
        let slots: Vec<_> = self.slots.lock().values().filter_map(Weak::upgrade).collect();
        slots.iter().filter_map(|slot| Some(slot.running()?.source.clone())).collect()
    }

    /// Lets calls finish, those of other processes too, and gives each server a moment to save its work.
    pub async fn close(&self) {
        futures_util::future::join_all(self.running().iter().map(|source| source.stop())).await;
    }
}
