//! Forwards a worker's HTTP requests. Each is judged by itself, so a redirect is judged afresh.

pub(crate) mod reply;
pub(crate) mod swap;
mod upstream;
mod websocket;

use std::io;
use std::sync::Arc;

use bytes::Bytes;
use http_body_util::BodyExt;
use http_body_util::combinators::UnsyncBoxBody;
use hyper::body::{Body as _, Incoming};
use hyper::header::{self, HeaderMap, HeaderName, HeaderValue};
use hyper::http::uri::Authority;
use hyper::{Method, Request, Response, StatusCode, Uri, Version};
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto;
use toolyard_types::{Endpoint, Refusal};
pub(crate) use upstream::Upstreams;

use crate::connection::{Destination, Stream};
use crate::gateway::Shared;

pub type Body = UnsyncBoxBody<Bytes, io::Error>;

/// Headers that speak of one connection, not of the message.
const HOP_BY_HOP: [HeaderName; 6] = [
    header::CONNECTION,
    HeaderName::from_static("keep-alive"),
    HeaderName::from_static("proxy-connection"),
    header::PROXY_AUTHORIZATION,
    header::TRANSFER_ENCODING,
    header::UPGRADE,
];

/// A failure closes the connection, as it would have without us. A made-up status could pass for the host's.
pub(crate) async fn serve(shared: Arc<Shared>, client: Box<dyn Stream>, destination: Destination) -> io::Result<()> {
    let mut server = auto::Builder::new(TokioExecutor::new());
    server.http1().preserve_header_case(true).auto_date_header(false).half_close(true);
    let destination = Arc::new(destination);
    let service = hyper::service::service_fn(move |request| forward(shared.clone(), destination.clone(), request));
    server.serve_connection_with_upgrades(TokioIo::new(client), service).await.map_err(io::Error::other)
}

async fn forward(
    shared: Arc<Shared>,
    destination: Arc<Destination>,
    mut request: Request<Incoming>,
) -> io::Result<Response<Body>> {
    shared.during_a_call().await;
    let (endpoint, authority) = named_endpoint(&shared, &destination, &request)?;
    let is_websocket = request
        .headers()
        .get(header::UPGRADE)
        .is_some_and(|wanted| wanted.as_bytes().eq_ignore_ascii_case(b"websocket"));
    let client_upgrade = is_websocket.then(|| hyper::upgrade::on(&mut request));
    let is_head = request.method() == Method::HEAD;

    let (mut head, body) = request.into_parts();
    let mut body = body.map_err(io::Error::other).boxed_unsync();
    keep_end_to_end(&mut head.headers, is_websocket);
    head.headers.remove(header::HOST);
    let mut restorer = None;
    if !shared.placeholders.is_empty() {
        let swapped = swap::request(&shared, &endpoint, destination.is_tls, &mut head, body).await?;
        (body, restorer) = (swapped.0, Some(swapped.1));
    }
    // Otherwise a GET's body of unknown length is taken for none.
    if head.version == Version::HTTP_11 && body.size_hint().exact().is_none() {
        head.headers.insert(header::TRANSFER_ENCODING, HeaderValue::from_static("chunked"));
    }
    let is_http2 = std::mem::replace(&mut head.version, Version::HTTP_11) == Version::HTTP_2;
    if !is_http2 {
        // Servers are used to seeing it first.
        let host = HeaderValue::from_str(authority.as_str()).map_err(io::Error::other)?;
        let rest = std::mem::replace(&mut head.headers, HeaderMap::from_iter([(header::HOST, host)]));
        head.headers.extend(rest);
    }
    head.uri = whole_url(&endpoint, destination.is_tls, &head.uri)?;

    let sent = shared.upstreams.send(&shared, &endpoint, is_http2, Request::from_parts(head, body)).await;
    let mut response = sent.map_err(|error| shared.fail(&endpoint, &error))?;
    shared.reach(&endpoint);
    let is_switching = response.status() == StatusCode::SWITCHING_PROTOCOLS;
    let server_upgrade = is_switching.then(|| hyper::upgrade::on(&mut response));
    let mut response = response.map(|body| body.map_err(io::Error::other).boxed_unsync());
    if let Some(restorer) = &restorer {
        response = reply::restore(response, restorer.clone(), is_head)
            .await
            .map_err(|error| shared.fail(&endpoint, &error))?;
    }
    keep_end_to_end(response.headers_mut(), is_switching);
    if let Some(server) = server_upgrade {
        shared.spawn(websocket::relay(client_upgrade.ok_or(io::ErrorKind::InvalidData)?, server, restorer));
    }
    Ok(response)
}

/// The endpoint that the request names, in one voice, and that name as the tool spelt it.
fn named_endpoint(
    shared: &Shared,
    destination: &Destination,
    request: &Request<Incoming>,
) -> io::Result<(Endpoint, Authority)> {
    let mut names: Vec<&str> =
        request.headers().get_all(header::HOST).iter().map(|host| host.to_str().unwrap_or("?")).collect();
    names.extend(request.uri().authority().map(Authority::as_str));
    let mut named = None;
    for name in names {
        let authority = name.parse::<Authority>().ok().filter(|_| !name.contains('@'));
        let endpoint = destination.confirm(shared, Some(authority.as_ref().map_or(name, Authority::host)))?;
        let authority = authority.filter(|authority| authority.port_u16().is_none_or(|port| port == endpoint.port));
        named = Some((
            endpoint.clone(),
            authority.ok_or_else(|| shared.refuse(&endpoint, Refusal::OtherName(name.to_owned())))?,
        ));
    }
    let (endpoint, authority) = match named {
        Some(named) => named,
        None => destination
            .confirm(shared, None)
            .and_then(|endpoint| Ok((endpoint.clone(), endpoint.to_string().parse().map_err(io::Error::other)?)))?,
    };
    // A tunnel through a granted host would carry what cannot be checked.
    if request.method() == Method::CONNECT {
        return Err(shared.refuse(&endpoint, Refusal::NotHttp { secret: None }));
    }
    Ok((endpoint, authority))
}

fn whole_url(Endpoint { host, port }: &Endpoint, is_tls: bool, asked: &Uri) -> io::Result<Uri> {
    let (scheme, usual_port) = if is_tls { ("https", 443) } else { ("http", 80) };
    let authority = if *port == usual_port { host.to_string() } else { format!("{host}:{port}") };
    let path = asked.path_and_query().cloned().unwrap_or_else(|| hyper::http::uri::PathAndQuery::from_static("/"));
    Uri::builder().scheme(scheme).authority(authority).path_and_query(path).build().map_err(io::Error::other)
}

fn keep_end_to_end(headers: &mut HeaderMap, is_websocket: bool) {
    HOP_BY_HOP.iter().for_each(|name| drop(headers.remove(name)));
    if is_websocket {
        headers.insert(header::CONNECTION, HeaderValue::from_static("Upgrade"));
        headers.insert(header::UPGRADE, HeaderValue::from_static("websocket"));
    }
}
