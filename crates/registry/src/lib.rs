//! The call path, the catalogue and the accounts. Every front end comes through here.

pub mod accounts;
pub mod approvals;
pub mod audit;
pub mod backup;
mod built_in;
mod call;
mod caller;
pub mod catalogue;
pub mod cluster;
pub mod collections;
mod download;
mod fresh;
pub mod grants;
pub mod health;
mod home;
mod install;
pub mod jobs;
mod lease;
pub mod market;
mod models;
mod outbox;
pub mod records;
mod resolve;
pub mod rules;
pub mod secrets;
pub mod servers;
mod settings;
pub mod written;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

pub use built_in::{APP_KIND, BuiltIns};
pub use call::{CallRequest, Caution, Reply, take_media};
pub use caller::{Caller, Viewer};
pub use fresh::Fresh;
pub use home::Home;
pub use install::{Added, Addition, AdditionKind, Published, RemoteSpec, source_name};
pub use outbox::Post;
use parking_lot::Mutex;
pub use settings::{RateSettings, ServerSettings, Settings};
use tokio::sync::Notify;
use toolyard_egress::{Authority, Egress};
use toolyard_mcp::client::Servers;
use toolyard_model::{Model, Models};
use toolyard_npm::Npm;
pub use toolyard_openapi::MAX_DOCUMENT_BYTES;
use toolyard_store::Store;
use toolyard_types::{ContentHash, Result, compiled_once};

/// The target of spans, which are for traces and not for the log.
pub const SPANS: &str = "toolyard_spans";

pub struct Registry {
    settings: Settings,
    key_place: secrets::KeyPlace,
    store: Arc<Store>,
    npm: Arc<Npm>,
    /// For the requests that Toolyard makes itself.
    egress: Arc<Egress>,
    servers: Arc<Servers>,
    node: Option<Arc<cluster::Node>>,
    shelves: Fresh<catalogue::ShelfKey, Arc<catalogue::Shelf>>,
    callers: Fresh<ContentHash, Arc<Caller>>,
    viewers: Fresh<String, Arc<caller::Viewer>>,
    resolved: Fresh<resolve::Key, Arc<resolve::Resolved>>,
    models: Models,
    opened_models: Fresh<models::Key, (Arc<Model>, bool)>,
    built_ins: Mutex<HashMap<&'static str, Weak<dyn BuiltIns>>>,
    folder: PathBuf,
    finder: catalogue::Finder,
    recorder: records::Recorder,
    popularity: Arc<records::Kept>,
    /// By the key of a tool or an agent.
    prices: Fresh<String, Option<toolyard_types::Credit>>,
    job_queued: Notify,
}

impl Registry {
    /// `npm` is made apart, so that a worker can boot while the database opens.
    #[compiled_once]
    pub async fn open(home: &Home, npm: Arc<Npm>) -> Result<Self> {
        let store = Arc::new(Store::open(home.database.clone()).await?);
        let egress = Egress::new(home.network(), Authority::default());
        let node = store.is_shared().then(|| cluster::Node::new(store.clone(), home.folder.clone()).map(Arc::new));
        let (node, servers) = (node.transpose()?, home.folder.join("servers"));
        let cluster = node.clone().map(|node| node as _);
        Ok(Self {
            node,
            settings: home.settings.clone(),
            key_place: home.key_place.clone(),
            servers: Servers::new(npm.clone(), egress.clone(), servers, home.settings.mcp.clone(), cluster),
            egress,
            shelves: Fresh::default(),
            callers: Fresh::default(),
            viewers: Fresh::default(),
            resolved: Fresh::default(),
            models: Models::new(home.settings.models.clone()),
            opened_models: Fresh::default(),
            built_ins: Mutex::default(),
            folder: home.folder.clone(),
            finder: catalogue::Finder::new(home),
            recorder: records::Recorder::start(store.clone(), home.settings.runs.keep),
            popularity: Arc::default(),
            prices: Fresh::default(),
            job_queued: Notify::new(),
            store,
            npm,
        })
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    /// There is one only on PostgreSQL.
    pub fn node(&self) -> Option<&Arc<cluster::Node>> {
        self.node.as_ref()
    }

    pub fn unwritten_runs(&self) -> usize {
        self.recorder.unwritten()
    }

    /// The home's.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn npm(&self) -> &Arc<Npm> {
        &self.npm
    }

    /// Stops the MCP servers, and writes the run records that are still waiting.
    pub async fn close(&self) -> Result<()> {
        // A server can be slow to stop, and this process may be killed meanwhile.
        if !self.servers.running().is_empty() {
            let _ = self.recorder.flush().await;
        }
        self.servers.close().await;
        self.recorder.flush().await?;
        self.store.tidy().await;
        Ok(())
    }
}
