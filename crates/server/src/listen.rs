//! Accepts connections until it is told to stop, and then lets the requests in hand finish.

use std::sync::Arc;
use std::time::Duration;

use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use toolyard_app::Platform;
use tower_service::Service;

use crate::gate::Peer;

/// Also ends an idle connection. It is past the minute after which proxies commonly drop theirs.
const HEAD_TIME: Duration = Duration::from_secs(75);
const MAX_HEAD_BYTES: usize = 128 * 1024;
const DRAIN_TIME: Duration = Duration::from_secs(10);

pub async fn serve(platform: Arc<Platform>, listener: TcpListener, stop: impl Future<Output = ()>) {
    let stopping = CancellationToken::new();
    let (router, draining, mut stop) =
        (crate::router(platform, stopping.clone()), GracefulShutdown::new(), std::pin::pin!(stop));
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(HEAD_TIME).max_buf_size(MAX_HEAD_BYTES);
    loop {
        let accepted = tokio::select! {
            accepted = listener.accept() => accepted,
            () = &mut stop => break,
        };
        let Ok((stream, peer)) = accepted else {
            // Most likely out of descriptors, which trying again at once will not cure.
            tokio::time::sleep(Duration::from_millis(50)).await;
            continue;
        };
        let _ = stream.set_nodelay(true);
        let router = router.clone();
        let service = hyper::service::service_fn(move |mut request: hyper::Request<Incoming>| {
            request.extensions_mut().insert(Peer(peer.ip()));
            router.clone().call(request)
        });
        tokio::spawn(draining.watch(http.serve_connection(TokioIo::new(stream), service)));
    }
    drop(listener);
    stopping.cancel();
    let _ = tokio::time::timeout(DRAIN_TIME, draining.shutdown()).await;
}
