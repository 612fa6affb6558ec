//! Makes the real connection: finds the address, judges it, and verifies the host's certificate.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::select_ok;
use hyper::Uri;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use rustls::ClientConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use toolyard_types::{Endpoint, Host};
use tower_service::Service;

use crate::gateway::Shared;
use crate::{Egress, policy};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
/// How long one address has before the next is tried beside it.
const HEAD_START: Duration = Duration::from_millis(250);

/// What a connection will carry, which decides what is offered in TLS.
#[derive(Clone, Copy)]
pub(crate) enum Protocol {
    Other,
    Http1,
    Http2,
}

pub(crate) type TlsConfigs = [Arc<ClientConfig>; 3];

impl Egress {
    /// The machine's proxy for this kind of connection, if its environment names one.
    pub(crate) fn proxy_for(&self, endpoint: &Endpoint, is_tls: bool) -> Option<Intercept> {
        if endpoint.host.is_loopback() || self.settings.mapped(endpoint).is_some() {
            return None;
        }
        self.proxies.get_or_init(Matcher::from_env).intercept(&origin(endpoint, is_tls).ok()?)
    }

    pub(crate) fn uses_proxy_for(&self, host: &Host) -> bool {
        [(443, true), (80, false)]
            .iter()
            .any(|&(port, is_tls)| self.proxy_for(&Endpoint { host: host.clone(), port }, is_tls).is_some())
    }

    /// Known without DNS, which could answer differently a moment later.
    pub(crate) fn is_on_loopback(&self, endpoint: &Endpoint) -> bool {
        self.settings
            .mapped(endpoint)
            .map_or(endpoint.host.is_loopback(), |address| address.ip().to_canonical().is_loopback())
    }

    fn tls_configs(&self) -> Result<TlsConfigs, Box<dyn std::error::Error>> {
        let mut roots = Vec::new();
        let node_roots = std::env::var_os("NODE_EXTRA_CA_CERTS").map(PathBuf::from).filter(|file| file.is_file());
        for file in self.settings.ca_files.iter().chain(&node_roots) {
            let certificates = CertificateDer::pem_file_iter(file).and_then(Iterator::collect::<Result<Vec<_>, _>>);
            roots.extend(certificates.map_err(|fault| format!("cannot read {}: {fault}", file.display()))?);
        }
        let builder = ClientConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions()?;
        let verifier =
            rustls_platform_verifier::Verifier::new_with_extra_roots(roots, builder.crypto_provider().clone())?;
        let config = builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier)).with_no_client_auth();
        Ok([&[][..], &["http/1.1"], &["h2", "http/1.1"]].map(|offered: &[&str]| {
            let mut config = config.clone();
            config.alpn_protocols = offered.iter().map(|name| name.as_bytes().to_vec()).collect();
            Arc::new(config)
        }))
    }
}

pub(crate) fn origin(Endpoint { host, port }: &Endpoint, is_tls: bool) -> io::Result<Uri> {
    format!("{}://{host}:{port}", if is_tls { "https" } else { "http" }).parse().map_err(io::Error::other)
}

impl Shared {
    pub async fn connect_tls(&self, endpoint: &Endpoint, protocol: Protocol) -> io::Result<TlsStream<TcpStream>> {
        let name = match &endpoint.host {
            Host::Name(name) => ServerName::try_from(name.clone()).map_err(io::Error::other)?,
            Host::Address(address) => (*address).into(),
        };
        let stream = self.connect(endpoint, self.egress.proxy_for(endpoint, true).as_ref().map(Via::Tunnel)).await?;
        let configs =
            self.egress.upstream_tls.get_or_init(|| self.egress.tls_configs().map_err(|fault| fault.to_string()));
        let config = configs.as_ref().map_err(|fault| io::Error::other(fault.clone()))?[protocol as usize].clone();
        tokio::time::timeout(CONNECT_TIMEOUT, TlsConnector::from(config).connect(name, stream)).await?
    }

    /// Every connection that egress makes is made here.
    pub async fn connect(&self, endpoint: &Endpoint, via: Option<Via<'_>>) -> io::Result<TcpStream> {
        self.during_a_call().await;
        policy::judge_endpoint(&self.access.grants, endpoint).map_err(|why| self.refuse(endpoint, why))?;
        let connect = async {
            match (self.addresses(endpoint).await, via) {
                (Ok(addresses), None) => first_to_answer(addresses).await,
                (Err(error), None) => Err(error),
                (Err(error), _) if error.kind() == io::ErrorKind::PermissionDenied => Err(error),
                // Where a proxy is the only way out, public names often do not resolve. It then does that.
                (_, Some(via)) => via.connect(endpoint).await,
            }
        };
        let stream = tokio::time::timeout(CONNECT_TIMEOUT, connect).await??;
        stream.set_nodelay(true).map(|()| stream)
    }

    /// Those of the host's addresses that may be connected to.
    async fn addresses(&self, endpoint: &Endpoint) -> io::Result<Vec<SocketAddr>> {
        // What the owner puts in the settings is its own grant.
        if let Some(address) = self.egress.settings.mapped(endpoint) {
            return Ok(vec![address]);
        }
        let found = match &endpoint.host {
            Host::Address(address) if *address != Ipv4Addr::LOCALHOST => vec![*address],
            Host::Name(name) if !endpoint.host.is_loopback() => self.look_up(name).await?,
            // A sandbox knows localhost only as 127.0.0.1, and a server may listen on either.
            _ => vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()],
        };
        let judged = found
            .iter()
            .map(|address| policy::judge_address(&self.access.grants, endpoint, *address).map(|()| *address));
        let (allowed, refused): (Vec<_>, Vec<_>) = judged.partition(Result::is_ok);
        match refused.into_iter().find_map(Result::err) {
            Some(why) if allowed.is_empty() => Err(self.refuse(endpoint, why)),
            _ => Ok(allowed.into_iter().flatten().map(|address| SocketAddr::new(address, endpoint.port)).collect()),
        }
    }
}

async fn first_to_answer(addresses: Vec<SocketAddr>) -> io::Result<TcpStream> {
    let Some(first) = addresses.first().copied() else { return Err(io::Error::other("it has no address")) };
    // The other family goes second, so that a broken IPv6 route costs one head start.
    let (same, other): (Vec<_>, Vec<_>) =
        addresses.into_iter().skip(1).partition(|address| address.is_ipv4() == first.is_ipv4());
    let in_turn = [first].into_iter().chain(other.first().copied()).chain(same).take(6);
    let attempts = in_turn.zip(0..).map(|(address, turn)| {
        Box::pin(async move {
            if turn > 0 {
                tokio::time::sleep(HEAD_START * turn).await;
            }
            TcpStream::connect(address).await
        })
    });
    select_ok(attempts).await.map(|(stream, _)| stream)
}

/// A way through the machine's proxy.
pub(crate) enum Via<'a> {
    Tunnel(&'a Intercept),
    /// Plain HTTP, which a proxy takes as requests with whole URLs.
    Forward(&'a Intercept),
}

impl Via<'_> {
    async fn connect(self, endpoint: &Endpoint) -> io::Result<TcpStream> {
        let (Self::Tunnel(proxy) | Self::Forward(proxy)) = self;
        if proxy.uri().scheme_str() != Some("http") {
            return Err(io::Error::other(
                "the proxy in the environment is not an http:// one, and no other kind is supported",
            ));
        }
        let stream = match self {
            Self::Forward(_) => HttpConnector::new().call(proxy.uri().clone()).await.map_err(io::Error::other)?,
            Self::Tunnel(_) => {
                let tunnel = Tunnel::new(proxy.uri().clone(), HttpConnector::new());
                let mut tunnel = proxy.basic_auth().cloned().into_iter().fold(tunnel, Tunnel::with_auth);
                tunnel.call(origin(endpoint, true)?).await.map_err(io::Error::other)?
            }
        };
        Ok(stream.into_inner())
    }
}
