//! Each node has a certificate of its own. Its peers read it from the database, and trust no other.

use std::net::IpAddr;
use std::sync::Arc;

use rustls::ServerConfig;
use rustls::pki_types::PrivatePkcs8KeyDer;
use tokio_rustls::TlsAcceptor;
use toolyard_types::{Context, Result};

pub(super) struct Identity {
    /// In PEM.
    pub certificate: String,
    pub acceptor: TlsAcceptor,
}

impl Identity {
    pub fn at(address: IpAddr) -> Result<Self> {
        let made = rcgen::generate_simple_self_signed([address.to_string()]).cannot("make this node's certificate")?;
        let key = PrivatePkcs8KeyDer::from(made.signing_key.serialize_der());
        let mut config = ServerConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions()
            .and_then(|config| config.with_no_client_auth().with_single_cert(vec![made.cert.der().clone()], key.into()))
            .cannot("set up TLS")?;
        config.alpn_protocols = vec![b"h2".into()];
        Ok(Self { certificate: made.cert.pem(), acceptor: Arc::new(config).into() })
    }
}
