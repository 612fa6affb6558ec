//! A worker's pool of connections to hosts. No two workers share one.

use std::collections::HashMap;
use std::io;
use std::pin::Pin;
use std::sync::{Arc, Weak};
use std::task::{Context, Poll};
use std::time::Duration;

use futures_util::future::BoxFuture;
use hyper::body::Incoming;
use hyper::rt::{Read, ReadBufCursor, Write};
use hyper::{Request, Response, Uri, header};
use hyper_util::client::legacy::connect::{Connected, Connection};
use hyper_util::client::legacy::{Client, Error};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use parking_lot::Mutex;
use toolyard_types::{Endpoint, Host, compiled_once};

use super::Body;
use crate::connection::Stream;
use crate::dial::{Protocol, Via};
use crate::gateway::Shared;

/// Under the minute after which load balancers commonly drop an idle connection.
const IDLE_TIMEOUT: Duration = Duration::from_secs(50);
const MAX_HEADERS: usize = 400;

#[derive(Default)]
pub(crate) struct Upstreams {
    /// By whether it is for clients of HTTP/2, and by how long it keeps an idle connection.
    pools: Mutex<HashMap<(bool, Duration), Client<Connector, Body>>>,
    /// For the hosts that have said that they close sooner.
    idle_timeouts: Mutex<HashMap<Endpoint, Duration>>,
}

impl Upstreams {
    #[compiled_once]
    pub async fn send(
        &self,
        shared: &Arc<Shared>,
        endpoint: &Endpoint,
        is_http2: bool,
        mut request: Request<Body>,
    ) -> Result<Response<Incoming>, Error> {
        let idle_timeout = self.idle_timeouts.lock().get(endpoint).copied().unwrap_or(IDLE_TIMEOUT);
        let new_pool = || {
            let protocol = if is_http2 { Protocol::Http2 } else { Protocol::Http1 };
            Client::builder(TokioExecutor::new())
                .pool_timer(TokioTimer::new())
                .pool_idle_timeout(idle_timeout)
                .http1_preserve_header_case(true)
                .http1_max_headers(MAX_HEADERS)
                .build(Connector { shared: Arc::downgrade(shared), protocol })
        };
        if request.uri().scheme_str() == Some("http")
            && let Some(credentials) =
                shared.egress.proxy_for(endpoint, false).and_then(|proxy| proxy.basic_auth().cloned())
        {
            request.headers_mut().insert(header::PROXY_AUTHORIZATION, credentials);
        }
        let sent = self.pools.lock().entry((is_http2, idle_timeout)).or_insert_with(new_pool).request(request);
        let response = sent.await?;
        // A request that crosses the host's close is lost, so a connection is let go well before that.
        if let Some(safe) = advertised_timeout(&response).map(|timeout| timeout / 2).filter(|safe| *safe < idle_timeout)
        {
            self.idle_timeouts.lock().insert(endpoint.clone(), safe);
        }
        Ok(response)
    }
}

fn advertised_timeout(response: &Response<Incoming>) -> Option<Duration> {
    let seconds = response
        .headers()
        .get("keep-alive")?
        .to_str()
        .ok()?
        .split(',')
        .find_map(|part| part.trim().strip_prefix("timeout="))?;
    seconds.parse().ok().map(Duration::from_secs)
}

#[derive(Clone)]
struct Connector {
    shared: Weak<Shared>,
    protocol: Protocol,
}

impl tower_service::Service<Uri> for Connector {
    type Response = Upstream;
    type Error = io::Error;
    type Future = BoxFuture<'static, io::Result<Upstream>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, url: Uri) -> Self::Future {
        let Self { shared, protocol } = self.clone();
        Box::pin(async move {
            let shared = shared.upgrade().ok_or(io::ErrorKind::NotConnected)?;
            let is_tls = url.scheme_str() == Some("https");
            let host = url.host().and_then(Host::parse).ok_or(io::ErrorKind::InvalidInput)?;
            let endpoint = Endpoint { host, port: url.port_u16().unwrap_or(if is_tls { 443 } else { 80 }) };
            if is_tls {
                let stream = shared.connect_tls(&endpoint, protocol).await?;
                let is_http2 = stream.get_ref().1.alpn_protocol() == Some(b"h2");
                return Ok(Upstream { stream: TokioIo::new(Box::new(stream)), is_http2, is_proxy: false });
            }
            let proxy = shared.egress.proxy_for(&endpoint, false);
            let stream = shared.connect(&endpoint, proxy.as_ref().map(Via::Forward)).await?;
            let is_http2 = matches!(protocol, Protocol::Http2) && proxy.is_none();
            Ok(Upstream { stream: TokioIo::new(Box::new(stream)), is_http2, is_proxy: proxy.is_some() })
        })
    }
}

struct Upstream {
    stream: TokioIo<Box<dyn Stream>>,
    is_http2: bool,
    is_proxy: bool,
}

impl Connection for Upstream {
    fn connected(&self) -> Connected {
        let connected = Connected::new().proxy(self.is_proxy);
        if self.is_http2 { connected.negotiated_h2() } else { connected }
    }
}

impl Read for Upstream {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: ReadBufCursor<'_>,
    ) -> Poll<io::Result<()>> {
        // Many servers close without TLS's farewell. HTTP's own framing still shows a reply that is cut short.
        Pin::new(&mut self.stream).poll_read(context, buffer).map(|read| match read {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Ok(()),
            read => read,
        })
    }
}

impl Write for Upstream {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
