//! The certificate authority that workers trust, and that nothing else does.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair, KeyUsagePurpose,
};
use rustls::ServerConfig;
use rustls::pki_types::PrivatePkcs8KeyDer;
use toolyard_types::{Context, Host, Result, Secret};

const MAX_CACHED_HOSTS: usize = 1000;

/// The default one has no key, and serves an egress that only fetches.
#[derive(Default)]
pub struct Authority {
    key_file: PathBuf,
    configs: Mutex<HashMap<Host, Arc<ServerConfig>>>,
}

impl Authority {
    /// A new authority's certificate and key, in PEM.
    pub fn generate() -> Result<(String, Secret)> {
        let key = KeyPair::generate().cannot("make a key")?;
        let certificate = own_params().self_signed(&key).cannot("make a certificate")?;
        Ok((certificate.pem(), Secret::new(key.serialize_pem())))
    }

    pub fn with_key_at(key_file: PathBuf) -> Self {
        Self { key_file, configs: Mutex::default() }
    }

    pub(crate) fn server_config(&self, host: &Host) -> Result<Arc<ServerConfig>> {
        if let Some(config) = self.configs.lock().get(host) {
            return Ok(config.clone());
        }
        let config = Arc::new(self.issue(host)?);
        let mut configs = self.configs.lock();
        if configs.len() >= MAX_CACHED_HOSTS {
            configs.clear();
        }
        configs.insert(host.clone(), config.clone());
        Ok(config)
    }

    fn issue(&self, host: &Host) -> Result<ServerConfig> {
        let own_key = std::fs::read_to_string(&self.key_file).cannot("read the sandbox's certificate key")?;
        let issuer =
            Issuer::new(own_params(), KeyPair::from_pem(&own_key).cannot("read the sandbox's certificate key")?);
        let mut names = vec![host.to_string().trim_matches(['[', ']']).to_owned()];
        // A client that sends no server name may have asked for localhost.
        names.extend(host.is_loopback().then(|| "localhost".into()));
        let mut params = CertificateParams::new(names).cannot("name a certificate")?;
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        params.use_authority_key_identifier_extension = true;
        let key = KeyPair::generate().cannot("make a key")?;
        let certificate = params.signed_by(&key, &issuer).cannot("make a certificate")?;
        let mut config = ServerConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions()
            .cannot("set up TLS")?
            .with_no_client_auth()
            .with_single_cert(vec![certificate.into()], PrivatePkcs8KeyDer::from(key.serialize_der()).into())
            .cannot("set up TLS")?;
        // Only a client that speaks nothing else, such as gRPC's, gets HTTP/2.
        config.alpn_protocols = vec![b"http/1.1".into(), b"h2".into()];
        Ok(config)
    }
}

fn own_params() -> CertificateParams {
    let mut params = CertificateParams::default();
    params.distinguished_name.push(DnType::CommonName, "Toolyard sandbox");
    params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
    params
}
