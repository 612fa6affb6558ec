//! Nodes that share a PostgreSQL database. Each notes its address there, and others reach it by HTTP/2 over TLS.

mod servers;
mod tls;

use std::collections::HashMap;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use chrono::{TimeDelta, Utc};
use parking_lot::Mutex;
use reqwest::{Method, RequestBuilder};
pub use servers::{SERVER_PATH, ServerErrand};
use toolyard_store::{Placement, Store, StoredNode, new_id};
use toolyard_types::{ContentHash, Context, ErrorKind, Result, Secret};

use crate::Fresh;

/// Shows that a request is from a process that can write to the database.
pub const PASS_HEADER: &str = "x-toolyard-pass";
const HEARTBEAT: Duration = Duration::from_secs(2);
const NODE_LIFE: TimeDelta = TimeDelta::seconds(8);
const PASS_LIFE: TimeDelta = TimeDelta::minutes(10);
const PASS_RENEWAL: Duration = Duration::from_secs(60);
const CERTIFICATE_RENEWAL: Duration = Duration::from_hours(1);
/// Each restart of a peer leaves one behind.
const MAX_CLIENTS: usize = 256;
const CONNECT_TIME: Duration = Duration::from_secs(2);
/// With no answer to a ping in this time, a node's calls fail.
const PING_TIME: Duration = Duration::from_secs(5);

/// This process, as a member of the cluster. Only a server joins, but any process can call on those that have.
pub struct Node {
    id: String,
    store: Arc<Store>,
    folder: PathBuf,
    home: OnceLock<String>,
    identity: OnceLock<tls::Identity>,
    identity_noted: Mutex<Option<Instant>>,
    /// By the node that each trusts.
    clients: Mutex<HashMap<String, reqwest::Client>>,
    pass: Secret,
    pass_renewed: Mutex<Option<Instant>>,
    /// Others' that were good within this minute.
    passes: Fresh<ContentHash, ()>,
    size: AtomicU32,
}

impl Node {
    pub(crate) fn new(store: Arc<Store>, folder: PathBuf) -> Result<Self> {
        let ((home, identity, identity_noted, clients, pass_renewed, passes), size) =
            (Default::default(), AtomicU32::new(1));
        let (id, pass) = (new_id().replace('-', ""), Secret::new(crate::accounts::random_text()?));
        Ok(Self { id, store, folder, home, identity, identity_noted, clients, pass, pass_renewed, passes, size })
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    /// How many nodes are up.
    pub fn size(&self) -> u32 {
        self.size.load(Ordering::Relaxed)
    }

    /// The id of this home's folder.
    fn home(&self) -> Result<&str> {
        let read = || {
            // A link is made whole or not at all, and the first one stays.
            let link = self.folder.join("node-id");
            let _ = std::os::unix::fs::symlink(new_id(), &link);
            std::fs::read_link(link).cannot("read this node's id")
        };
        let known = match self.home.get() {
            Some(known) => known,
            None => read().map(|id| self.home.get_or_init(|| id.display().to_string()))?,
        };
        Ok(known)
    }

    fn identity(&self, address: SocketAddr) -> Result<&tls::Identity> {
        match self.identity.get() {
            Some(known) => Ok(known),
            None => tls::Identity::at(address.ip()).map(|made| self.identity.get_or_init(|| made)),
        }
    }

    /// For the connections that peers make to `address`.
    pub fn acceptor(&self, address: SocketAddr) -> Result<tokio_rustls::TlsAcceptor> {
        Ok(self.identity(address)?.acceptor.clone())
    }

    async fn note_certificate(&self, address: SocketAddr) -> Result<()> {
        if self.identity_noted.lock().is_none_or(|time| time.elapsed() > CERTIFICATE_RENEWAL) {
            let (name, state) = (certificate_of(&self.id), self.identity(address)?.certificate.clone());
            let expires_at = Some(Utc::now() + TimeDelta::days(1));
            self.store.place(Placement { name, holder: self.id.clone(), state, expires_at }, &self.id).await?;
            *self.identity_noted.lock() = Some(Instant::now());
        }
        Ok(())
    }

    async fn client_for(&self, node: &StoredNode) -> Result<reqwest::Client> {
        if let Some(known) = self.clients.lock().get(&node.id) {
            return Ok(known.clone());
        }
        // With no certificate to trust, it fails to connect, as it would to any node that has gone.
        let certificate = self.store.placement(&certificate_of(&node.id)).await?.map(|noted| noted.state);
        let (client, mut clients) = (new_client(&certificate.unwrap_or_default())?, self.clients.lock());
        if clients.len() >= MAX_CLIENTS {
            clients.clear();
        }
        Ok(clients.entry(node.id.clone()).or_insert(client).clone())
    }

    /// Says that it is up at `address`, or that it has left.
    pub async fn announce(&self, address: SocketAddr, is_up: bool) -> Result<()> {
        self.note_certificate(address).await?;
        let (id, home, address) = (self.id.clone(), self.home()?.into(), address.to_string());
        let expires_at = Utc::now() + NODE_LIFE * i32::from(is_up);
        self.store.put_node(StoredNode { id, home, address, expires_at }).await?;
        let size = self.store.live_nodes().await?.len().max(1) as u32;
        self.size.store(size, Ordering::Relaxed);
        Ok(())
    }

    pub async fn keep_announcing(&self, address: SocketAddr) {
        loop {
            tokio::time::sleep(HEARTBEAT).await;
            if let Err(error) = self.announce(address, true).await {
                tracing::warn!("{error}");
            }
        }
    }

    /// The database has only a hash of the pass, so reading it lets nobody in.
    pub async fn request(&self, node: &StoredNode, method: Method, target: &str) -> Result<RequestBuilder> {
        if self.pass_renewed.lock().is_none_or(|time| time.elapsed() > PASS_RENEWAL) {
            let name = lease_of(&ContentHash::of(self.pass.expose()));
            self.store.take_lease(&name, &self.id, Utc::now() + PASS_LIFE).await?;
            *self.pass_renewed.lock() = Some(Instant::now());
        }
        let request = self.client_for(node).await?.request(method, format!("https://{}{target}", node.address));
        Ok(request.header(PASS_HEADER, self.pass.expose()))
    }

    pub async fn admit(&self, pass: &[u8]) -> Result<()> {
        let (minute, hash) = (Utc::now().timestamp() / 60, ContentHash::of(pass));
        if self.passes.get(minute, &hash).is_none() {
            if !self.store.is_leased(&lease_of(&hash)).await? {
                return Err(ErrorKind::Denied.error("this port is only for the other nodes"));
            }
            self.passes.put(minute, hash, ());
        }
        Ok(())
    }

    /// Whether any node has another home than this one.
    pub(crate) async fn has_peers(&self) -> Result<bool> {
        let home = self.home()?;
        Ok(self.store.live_nodes().await?.iter().any(|node| node.home != home))
    }
}

fn lease_of(pass: &ContentHash) -> String {
    format!("pass {pass}")
}

fn certificate_of(node_id: &str) -> String {
    format!("certificate of {node_id}")
}

fn new_client(certificate: &str) -> Result<reqwest::Client> {
    let trusted = reqwest::Certificate::from_pem_bundle(certificate.as_bytes()).cannot("read a node's certificate")?;
    reqwest::Client::builder()
        .no_proxy()
        .tls_certs_only(trusted)
        .redirect(reqwest::redirect::Policy::none())
        .connect_timeout(CONNECT_TIME)
        .http2_prior_knowledge()
        .http2_keep_alive_interval(HEARTBEAT)
        .http2_keep_alive_timeout(PING_TIME)
        .build()
        .cannot("set up the client")
}
