//! Accepts connections until it is told to stop, and then lets the requests in hand finish.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use futures_util::FutureExt;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinSet;
use toolyard_app::Platform;
use toolyard_types::{Context, Result};

use crate::gate::Peer;
use crate::{Server, cluster, observe};

/// Also ends an idle connection. It is past the minute after which proxies commonly drop theirs.
const HEAD_TIME: Duration = Duration::from_secs(75);
const MAX_HEAD_BYTES: usize = 128 * 1024;
const LEAVING_TIME: Duration = Duration::from_secs(2);

pub struct Listeners {
    pub clients: TcpListener,
    /// For the other nodes of a cluster.
    pub nodes: Option<TcpListener>,
    pub metrics: Option<TcpListener>,
}

pub async fn serve(platform: Arc<Platform>, listeners: Listeners, stop: impl Future<Output = ()>) -> Result<()> {
    let server = Server::new(platform);
    let (router, connections, mut beside) = (server.router(), watch::Sender::new(()), JoinSet::new());
    if let Some(listener) = listeners.metrics {
        let router = observe::metrics(server.clone())?;
        beside.spawn(async move { answer(&listener, router, &watch::Sender::new(())).await });
    }
    let member = server.registry.node().cloned().zip(listeners.nodes);
    let mut joined = None;
    if let Some((node, listener)) = member {
        let address = listener.local_addr().cannot("listen")?;
        beside.spawn(cluster::serve(server.clone(), router.clone(), listener, node.acceptor(address)?));
        node.announce(address, true).await?;
        server.registry.servers().anchor_all().await?;
        joined = Some((node.clone(), address));
        beside.spawn(async move { node.keep_announcing(address).await });
    }
    let settings = &server.registry.settings().server;
    let leave = async {
        stop.await;
        server.is_leaving.store(true, Ordering::Relaxed);
        tokio::time::sleep(settings.drain_delay).await;
    };
    tokio::select! {
        () = answer(&listeners.clients, router, &connections) => {}
        () = leave => {}
    }
    drop(listeners.clients);
    server.stopping.cancel();
    let drained = async {
        connections.send_replace(());
        connections.closed().await;
        // Those that came through other nodes.
        while server.load.total() > 0 {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        server.registry.servers().close().await;
    };
    let _ = tokio::time::timeout(settings.drain_time, drained).await;
    beside.shutdown().await;
    if let Some((node, address)) = joined {
        let _ = tokio::time::timeout(LEAVING_TIME, node.announce(address, false)).await;
    }
    Ok(())
}

/// Each connection listens to `connections` while it lasts, and ends gracefully when that sends.
async fn answer(listener: &TcpListener, router: Router, connections: &watch::Sender<()>) {
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(HEAD_TIME).max_buf_size(MAX_HEAD_BYTES);
    loop {
        let ((stream, peer), router) = (accept(listener).await, router.clone());
        let service = hyper::service::service_fn(move |mut request: hyper::Request<Incoming>| {
            request.extensions_mut().insert(Peer(peer.ip()));
            observe::observed(router.clone(), request.map(Body::new)).map(Ok::<_, Infallible>)
        });
        // hyper-util's own watcher cannot take an HTTP/1 connection that may become a WebSocket.
        let connection = http.serve_connection(TokioIo::new(stream), service).with_upgrades();
        let mut stopping = connections.subscribe();
        tokio::spawn(async move {
            let mut connection = std::pin::pin!(connection);
            tokio::select! {
                _ = connection.as_mut() => return,
                _ = stopping.changed() => connection.as_mut().graceful_shutdown(),
            }
            let _ = connection.await;
        });
    }
}

pub(crate) async fn accept(listener: &TcpListener) -> (TcpStream, SocketAddr) {
    loop {
        match listener.accept().await {
            Ok((stream, peer)) => {
                let _ = stream.set_nodelay(true);
                return (stream, peer);
            }
            // Most likely out of descriptors, which trying again at once will not cure.
            Err(_) => tokio::time::sleep(Duration::from_millis(50)).await,
        }
    }
}
