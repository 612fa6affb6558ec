//! One worker's way out.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::net::{TcpListener, TcpStream, UdpSocket};
use tokio::sync::{Semaphore, watch};
use tokio_util::sync::{CancellationToken, DropGuard};
use toolyard_types::{Access, Context, Endpoint, Host, Outcome, Refusal, Result, Snag, Traffic};

use crate::placeholder::Placeholder;
use crate::replace::Replacer;
use crate::{Egress, Scrubber, connection, http, names};

/// Further connections wait to be accepted.
const MAX_CONNECTIONS: usize = 512;

/// Dropping it closes all of the worker's connections.
pub struct Gateway {
    pub(crate) shared: Arc<Shared>,
    scrubber: Scrubber,
    _stop: DropGuard,
}

/// Requests go out while one of these lasts.
pub struct InCall(Arc<Shared>);

impl Drop for InCall {
    fn drop(&mut self) {
        self.0.calls.send_modify(|calls| *calls -= 1);
    }
}

/// What a gateway's tasks share.
pub(crate) struct Shared {
    pub egress: Arc<Egress>,
    pub access: Arc<Access>,
    pub placeholders: Vec<Placeholder>,
    pub names: Mutex<names::Names>,
    pub upstreams: http::Upstreams,
    /// What turns real values back into placeholders, by which secrets a host gets.
    pub restorers: Mutex<BTreeMap<Vec<bool>, Arc<Replacer>>>,
    traffic: Mutex<Traffic>,
    calls: watch::Sender<usize>,
    connections: Arc<Semaphore>,
    stop: CancellationToken,
}

/// The way in for a worker that has no network namespace. Other users of the machine can connect
/// to it too, so each connection must start with the token.
pub struct ProxyDoor {
    listener: std::net::TcpListener,
    pub port: u16,
    pub token: String,
}

impl ProxyDoor {
    pub fn open() -> io::Result<Self> {
        let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        Ok(Self { port: listener.local_addr()?.port(), listener, token: uuid::Uuid::new_v4().simple().to_string() })
    }
}

impl Egress {
    pub fn gateway(self: &Arc<Self>, access: Arc<Access>) -> Gateway {
        let (placeholders, stop) = (Placeholder::for_all(&access), CancellationToken::new());
        let mut scrubber = Scrubber::default();
        placeholders.iter().for_each(|placeholder| scrubber.add(&placeholder.name, &placeholder.text));
        let shared = Shared {
            egress: self.clone(),
            access,
            placeholders,
            names: Mutex::default(),
            upstreams: http::Upstreams::default(),
            restorers: Mutex::default(),
            traffic: Mutex::default(),
            calls: watch::Sender::new(0),
            connections: Arc::new(Semaphore::new(MAX_CONNECTIONS)),
            stop: stop.clone(),
        };
        Gateway { shared: Arc::new(shared), scrubber, _stop: stop.drop_guard() }
    }
}

impl Gateway {
    /// The worker's variables: its settings, its placeholders, and any secrets that it gets raw.
    pub fn environment(&self) -> BTreeMap<&str, &str> {
        let Shared { access, placeholders, .. } = &*self.shared;
        let settings = access.grants.env.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        let is_raw = |name: &String| access.grants.secrets.get(name).is_some_and(|grant| grant.raw);
        let raw =
            access.values.iter().filter(|(name, _)| is_raw(name)).map(|(name, value)| (name.as_str(), value.expose()));
        let stand_ins = placeholders.iter().map(|placeholder| (placeholder.name.as_str(), placeholder.text.as_str()));
        let sent = access.sent.iter().map(|(name, value)| (name.as_str(), value.expose()));
        settings.chain(raw).chain(stand_ins).chain(sent).collect()
    }

    /// The TCP ports on which it may allow something.
    pub fn ports(&self) -> Vec<u16> {
        let granted = self.shared.access.grants.all_hosts().filter_map(|rule| rule.port);
        granted.chain(Endpoint::WEB_PORTS).collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// Serves sockets inside a network namespace in which every address is local.
    pub fn serve_transparently(&self, dns: std::net::UdpSocket, listeners: Vec<std::net::TcpListener>) -> Result<()> {
        self.shared.spawn(names::serve(self.shared.clone(), UdpSocket::from_std(dns).cannot("serve DNS")?));
        listeners.into_iter().try_for_each(|listener| self.serve(listener, connection::serve_transparent))
    }

    pub fn serve_proxy(&self, door: ProxyDoor) -> Result<()> {
        let token: Arc<str> = door.token.into();
        self.serve(door.listener, move |shared, stream| connection::serve_proxied(shared, stream, token.clone()))
    }

    fn serve<F>(
        &self,
        listener: std::net::TcpListener,
        handle: impl Fn(Arc<Shared>, TcpStream) -> F + Send + 'static,
    ) -> Result<()>
    where
        F: Future<Output = io::Result<()>> + Send + 'static,
    {
        let (shared, listener) =
            (self.shared.clone(), TcpListener::from_std(listener).cannot("serve the sandbox's ports")?);
        self.shared.spawn(async move {
            loop {
                let Ok((stream, _)) = listener.accept().await else {
                    // Most likely out of descriptors, which trying again at once will not cure.
                    tokio::time::sleep(std::time::Duration::from_millis(50)).await;
                    continue;
                };
                let permit = shared.connections.clone().acquire_owned().await;
                let served = handle(shared.clone(), stream);
                shared.spawn(async move { drop((served.await, permit)) });
            }
        });
        Ok(())
    }

    pub fn begin_call(&self) -> InCall {
        self.shared.calls.send_modify(|calls| *calls += 1);
        InCall(self.shared.clone())
    }

    pub fn is_in_call(&self) -> bool {
        *self.shared.calls.borrow() > 0
    }

    /// It takes the placeholders out of text.
    pub fn scrubber(&self) -> &Scrubber {
        &self.scrubber
    }

    /// Adds the call's traffic to its outcome, and takes the placeholders out. `turned_away` are
    /// the addresses that the worker tried on ports where nothing listens.
    pub fn end_call(&self, outcome: &mut Outcome, turned_away: Vec<SocketAddr>) {
        for address in turned_away {
            let host = self.shared.names.lock().hosts_at(address.ip()).remove(0);
            self.shared.refuse(&Endpoint { host, port: address.port() }, Refusal::NotGranted);
        }
        outcome.traffic = self.shared.take_traffic();
        self.scrubber.outcome(outcome);
    }
}

impl Shared {
    /// Runs a task for as long as the gateway lasts.
    pub fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        tokio::spawn(self.stop.clone().run_until_cancelled_owned(task));
    }

    /// Nothing new goes out between calls, when a grant may already have been revoked.
    pub async fn during_a_call(&self) {
        if *self.calls.borrow() == 0 {
            let _ = self.calls.subscribe().wait_for(|calls| *calls > 0).await;
        }
    }

    pub fn last_snag_at(&self, wanted: &Endpoint) -> Option<Snag> {
        let is_there = |snag: &&Snag| matches!(snag, Snag::Refused { endpoint, .. } | Snag::Unreachable { endpoint, .. } if endpoint == wanted);
        self.traffic.lock().snags.iter().rfind(is_there).cloned()
    }

    pub fn take_traffic(&self) -> Traffic {
        std::mem::take(&mut self.traffic.lock())
    }

    pub fn reach(&self, endpoint: &Endpoint) {
        self.traffic.lock().reach(endpoint);
    }

    pub fn note(&self, mut snag: Snag) {
        // A tool can put anything in a name, and names go in records.
        let (Snag::Refused { endpoint, .. } | Snag::Unswapped { endpoint, .. } | Snag::Unreachable { endpoint, .. }) =
            &mut snag;
        if let Host::Name(name) = &mut endpoint.host {
            self.placeholders
                .iter()
                .for_each(|placeholder| *name = name.replace(&placeholder.text.to_lowercase(), "placeholder"));
        }
        self.traffic.lock().note(snag);
    }

    pub fn refuse(&self, endpoint: &Endpoint, why: Refusal) -> io::Error {
        self.note(Snag::Refused { endpoint: endpoint.clone(), why });
        io::ErrorKind::PermissionDenied.into()
    }

    /// Notes a failure to reach a host, unless it is a refusal, which has been noted already.
    pub fn fail(&self, endpoint: &Endpoint, error: &(dyn std::error::Error + 'static)) -> io::Error {
        let cause = std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error);
        let is_refusal = cause
            .downcast_ref::<io::Error>()
            .is_some_and(|cause| cause.kind() == io::ErrorKind::PermissionDenied && cause.raw_os_error().is_none());
        if !is_refusal {
            self.note(Snag::Unreachable { endpoint: endpoint.clone(), cause: cause.to_string() });
        }
        io::ErrorKind::ConnectionAborted.into()
    }
}
