//! One connection from a worker: learns where it is going and what it speaks, and ends its TLS.

use std::io::{self, Cursor};
use std::sync::Arc;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_rustls::LazyConfigAcceptor;
use toolyard_types::{Endpoint, Host, Refusal};

use crate::dial::Protocol;
use crate::gateway::Shared;
use crate::{http, policy};

/// How long a client has to speak before we allow that, as with MySQL, the server speaks first.
const CLIENT_FIRST_WAIT: Duration = Duration::from_millis(150);
const PREAMBLE_WAIT: Duration = Duration::from_secs(60);
const HTTP_STARTS: &[&str] = &["GET ", "POST ", "PUT ", "PATCH ", "DELETE ", "HEAD ", "OPTIONS ", "PRI * "];

pub(crate) trait Stream: AsyncRead + AsyncWrite + Send + Unpin + 'static {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin + 'static> Stream for T {}

/// Where a connection was sent. Several names may share an address, until TLS or HTTP names one.
#[derive(Clone)]
pub(crate) struct Destination {
    hosts: Vec<Host>,
    port: u16,
    pub is_tls: bool,
}

impl Destination {
    fn endpoints(&self) -> impl Iterator<Item = Endpoint> {
        self.hosts.iter().map(|host| Endpoint { host: host.clone(), port: self.port })
    }

    fn likeliest(&self) -> Endpoint {
        Endpoint { host: self.hosts[0].clone(), port: self.port }
    }

    /// The endpoint that the client now names, if that is where it connected and may connect.
    pub fn confirm(&self, shared: &Shared, named: Option<&str>) -> io::Result<Endpoint> {
        let endpoint = match named {
            None => self.likeliest(),
            Some(named) => match Host::parse(named).filter(|named| self.hosts.iter().any(|host| host.is_same(named))) {
                Some(host) => Endpoint { host, port: self.port },
                None => {
                    return Err(
                        shared.refuse(&self.likeliest(), Refusal::OtherName(toolyard_types::text::head(named, 253)))
                    );
                }
            },
        };
        policy::judge_endpoint(&shared.access.grants, &endpoint).map_err(|why| shared.refuse(&endpoint, why))?;
        Ok(endpoint)
    }
}

pub(crate) async fn serve_transparent(shared: Arc<Shared>, stream: TcpStream) -> io::Result<()> {
    let address = stream.local_addr()?;
    let mut hosts = shared.names.lock().hosts_at(address.ip());
    // Localhost is never asked of our DNS. Its grant says which name the host's certificate will have.
    let granted = shared.access.grants.all_hosts().find(|rule| {
        rule.host.is_loopback() && rule.covers(&Endpoint { host: hosts[0].clone(), port: address.port() })
    });
    hosts.splice(..0, granted.map(|rule| rule.host.clone()));
    serve(shared, Box::new(stream), Destination { hosts, port: address.port(), is_tls: false }).await
}

/// The connection starts with a line from `js/egress-route.cjs`: the token, the host and the port.
pub(crate) async fn serve_proxied(shared: Arc<Shared>, stream: TcpStream, token: Arc<str>) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let (mut stream, mut line) = (BufReader::with_capacity(512, stream), String::new());
    let mut offered = vec![0; token.len()];
    timeout(PREAMBLE_WAIT, stream.read_exact(&mut offered)).await??;
    if offered.iter().zip(token.bytes()).fold(0, |difference, (left, right)| difference | (left ^ right)) != 0 {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    timeout(PREAMBLE_WAIT, (&mut stream).take(300).read_line(&mut line)).await??;
    let parse = || {
        let (host, port) = line.trim().split_once(' ')?;
        Some(Destination { hosts: vec![Host::parse(host)?], port: port.parse().ok()?, is_tls: false })
    };
    serve(shared, Box::new(stream), parse().ok_or(io::ErrorKind::InvalidData)?).await
}

async fn serve(shared: Arc<Shared>, mut client: Box<dyn Stream>, mut destination: Destination) -> io::Result<()> {
    let grants = &shared.access.grants;
    if !destination.endpoints().any(|endpoint| policy::judge_endpoint(grants, &endpoint).is_ok()) {
        let refusal = shared.refuse(&destination.likeliest(), Refusal::NotGranted);
        // Some clients hang if a connection closes before they have written to it.
        let _ = timeout(CLIENT_FIRST_WAIT, client.read(&mut [0])).await;
        return Err(refusal);
    }
    loop {
        let raw = destination.endpoints().find(|endpoint| policy::judge_raw(grants, endpoint).is_ok());
        let (mut opening, mut upstream) = (Vec::with_capacity(1024), None);
        if let Some(endpoint) = &raw
            && timeout(CLIENT_FIRST_WAIT, client.read_buf(&mut opening)).await.is_err()
        {
            let (mut server, mut greeting) =
                (connect_raw(&shared, endpoint, destination.is_tls).await?, Vec::with_capacity(1024));
            tokio::select! {
                read = client.read_buf(&mut opening) => upstream = read.map(|_| Some(server))?,
                read = server.read_buf(&mut greeting) => {
                    client.write_all(&greeting[..read?]).await?;
                    return relay(&shared, endpoint, client, server).await;
                }
            }
        } else if raw.is_none() {
            client.read_buf(&mut opening).await?;
        }
        if opening.is_empty() {
            return Ok(());
        }
        let is_tls = !destination.is_tls && opening[0] == 0x16 && opening.get(1).is_none_or(|major| *major == 3);
        let is_http = is_http(&opening, raw.is_some());
        let (reader, writer) = tokio::io::split(client);
        client = Box::new(tokio::io::join(Cursor::new(opening).chain(reader), writer));
        match raw {
            _ if is_tls => client = end_tls(&shared, client, &mut destination).await?,
            _ if is_http => return http::serve(shared, client, destination).await,
            Some(endpoint) => {
                let server = match upstream {
                    Some(server) => server,
                    None => connect_raw(&shared, &endpoint, destination.is_tls).await?,
                };
                return relay(&shared, &endpoint, client, server).await;
            }
            None => {
                let endpoint = destination.confirm(&shared, None)?;
                return policy::judge_raw(grants, &endpoint).map_err(|why| shared.refuse(&endpoint, why));
            }
        }
    }
}

/// Where raw TCP is possible too, Redis's `GET key` must not pass for a request.
fn is_http(opening: &[u8], may_be_raw: bool) -> bool {
    match opening.split(|byte| *byte == b'\n').next().filter(|line| line.len() < opening.len()) {
        Some(first_line) => memchr::memmem::find(first_line, b" HTTP/").is_some(),
        None if may_be_raw => HTTP_STARTS.iter().any(|start| opening.starts_with(start.as_bytes())),
        None => opening[0].is_ascii_uppercase(),
    }
}

async fn end_tls(
    shared: &Shared,
    client: Box<dyn Stream>,
    destination: &mut Destination,
) -> io::Result<Box<dyn Stream>> {
    let handshake = LazyConfigAcceptor::new(rustls::server::Acceptor::default(), client).await?;
    let endpoint = destination.confirm(shared, handshake.client_hello().server_name())?;
    let config =
        shared.egress.authority.server_config(&endpoint.host).map_err(|error| shared.fail(&endpoint, &error))?;
    *destination = Destination { hosts: vec![endpoint.host.clone()], port: endpoint.port, is_tls: true };
    let distrust = || {
        io::Error::other(
            "the tool broke off TLS with the sandbox; it cannot pin an authority of its own or show a client's certificate",
        )
    };
    Ok(Box::new(handshake.into_stream(config).await.map_err(|_| shared.fail(&endpoint, &distrust()))?))
}

async fn connect_raw(shared: &Shared, endpoint: &Endpoint, is_tls: bool) -> io::Result<Box<dyn Stream>> {
    let connected: io::Result<Box<dyn Stream>> = match is_tls {
        true => shared.connect_tls(endpoint, Protocol::Other).await.map(|stream| Box::new(stream) as _),
        false => shared.connect(endpoint, None).await.map(|stream| Box::new(stream) as _),
    };
    connected.map_err(|error| shared.fail(endpoint, &error))
}

async fn relay(
    shared: &Shared,
    endpoint: &Endpoint,
    mut client: Box<dyn Stream>,
    mut server: Box<dyn Stream>,
) -> io::Result<()> {
    shared.reach(endpoint);
    tokio::io::copy_bidirectional_with_sizes(&mut client, &mut server, 64 * 1024, 64 * 1024).await.map(drop)
}
