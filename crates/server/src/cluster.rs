//! The port on which nodes call each other, and sending a request on to the node that holds its state.

use std::convert::Infallible;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::extract::Request;
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures_util::TryStreamExt;
use hyper::server::conn::http2;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;
use tokio_util::io::{ReaderStream, StreamReader};
use toolyard_registry::cluster::{PASS_HEADER, SERVER_PATH};
use toolyard_types::{Context, ErrorKind, Result};
use tower_service::Service;

use crate::Server;
use crate::gate::{Peer, address_of};

const CLIENT_HEADER: &str = "x-toolyard-client";
const PIPE_BYTES: usize = 64 * 1024;
const PING_INTERVAL: Duration = Duration::from_secs(5);
const HANDSHAKE_TIME: Duration = Duration::from_secs(10);

/// Marks a request that another node has admitted and counted. It goes no further.
#[derive(Clone)]
pub(crate) struct Forwarded;

pub(crate) async fn serve(server: Arc<Server>, router: Router, listener: TcpListener, tls: TlsAcceptor) {
    let mut http = http2::Builder::new(TokioExecutor::new());
    http.timer(TokioTimer::new()).keep_alive_interval(PING_INTERVAL).max_concurrent_streams(None);
    loop {
        let ((stream, _), server, router) = (crate::listen::accept(&listener).await, server.clone(), router.clone());
        let service = hyper::service::service_fn(move |request: hyper::Request<_>| {
            let answer = answer(server.clone(), router.clone(), request.map(Body::new));
            let refuse = |error: toolyard_types::Error| (StatusCode::FORBIDDEN, error.message).into_response();
            async move { Ok::<_, Infallible>(toolyard_store::arriving_now(answer).await.unwrap_or_else(refuse)) }
        });
        let (handshake, http) = (tokio::time::timeout(HANDSHAKE_TIME, tls.accept(stream)), http.clone());
        tokio::spawn(async move {
            if let Ok(Ok(stream)) = handshake.await {
                let _ = http.serve_connection(TokioIo::new(stream), service).await;
            }
        });
    }
}

async fn answer(server: Arc<Server>, mut router: Router, mut request: Request) -> Result<Response> {
    let node = server.registry.node().ok_or_else(|| ErrorKind::Denied.error("this is no node"))?;
    node.admit(request.headers().get(PASS_HEADER).map_or(&[], |pass| pass.as_bytes())).await?;
    if request.uri().path() == SERVER_PATH {
        let errand = serde_urlencoded::from_str(request.uri().query().unwrap_or_default()).cannot("read the errand")?;
        let reader = StreamReader::new(request.into_body().into_data_stream().map_err(std::io::Error::other));
        let (writer, written) = tokio::io::duplex(PIPE_BYTES);
        tokio::spawn(server.registry.attend(errand, (Box::new(reader), Box::new(writer))).await?);
        return Ok(Body::from_stream(ReaderStream::new(written)).into_response());
    }
    let client = request.headers().get(CLIENT_HEADER).and_then(|it| it.to_str().ok()?.parse::<IpAddr>().ok());
    client.map(|address| request.extensions_mut().insert(Peer(address)));
    request.extensions_mut().insert(Forwarded);
    let Ok(response) = router.call(request).await;
    Ok(response)
}

impl Server {
    /// The node that first had such a request of this user's keeps them, for as long as it is up.
    pub(crate) async fn forward_to_node_of(&self, user: &str, head: &Parts, body: &Bytes) -> Result<Option<Response>> {
        let (store, Some(own)) = (self.registry.store(), self.registry.node()) else { return Ok(None) };
        let name = format!("user {user}");
        let holder = store.placement(&name).await?.map(|placement| placement.holder).unwrap_or_default();
        if let Some(response) = self.forward(&holder, head, body).await? {
            return Ok(Some(response));
        }
        let expires_at = Some(chrono::Utc::now() + chrono::TimeDelta::days(1));
        let placement = toolyard_store::Placement { name, holder: own.id().into(), state: String::new(), expires_at };
        store.place(placement, &holder).await.map(|_| None)
    }

    /// `None` means that the request is this node's to answer: it is the holder, or the holder cannot be reached.
    pub(crate) async fn forward(&self, holder: &str, head: &Parts, body: &Bytes) -> Result<Option<Response>> {
        let Some(own) = self.registry.node().filter(|own| own.id() != holder) else { return Ok(None) };
        if head.extensions.get::<Forwarded>().is_some() {
            return Ok(None);
        }
        let Some(node) = self.registry.store().node(holder).await? else { return Ok(None) };
        let (mut headers, client) = (head.headers.clone(), address_of(head, &self.registry.settings().server));
        for name in ["x-forwarded-for", "te", header::CONNECTION.as_str(), PASS_HEADER, CLIENT_HEADER] {
            headers.remove(name);
        }
        let target = head.uri.path_and_query().map_or("/", |target| target.as_str());
        let request = own.request(&node, head.method.clone(), target).await?.headers(headers);
        match request.header(CLIENT_HEADER, client.to_string()).body(body.clone()).send().await {
            Ok(response) => Ok(Some(Response::<reqwest::Body>::from(response).map(Body::new))),
            Err(fault) if fault.is_connect() => Ok(None),
            Err(_) => Err(ErrorKind::System.error("another node had this request, and ended before it answered")),
        }
    }
}
