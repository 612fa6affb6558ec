//! The only way out of a sandbox: DNS, TLS, host rules and the secret swap.
//!
//! Each worker has a [`Gateway`]. It ends the worker's connections, judges where each is going,
//! and makes its own connection there. It never learns where secrets are stored.

mod address;
mod authority;
mod connection;
mod dial;
mod fetch;
#[cfg(feature = "fuzzing")]
pub mod fuzzing;
mod gateway;
mod http;
pub mod keys;
mod names;
mod placeholder;
mod policy;
mod replace;
mod scrub;
mod service;
mod settings;

use std::sync::{Arc, OnceLock};

pub use address::is_public_host;
pub use authority::Authority;
pub use fetch::read_reply;
pub use gateway::{Gateway, InCall, ProxyDoor};
pub use http::Body;
use hyper_util::client::proxy::matcher::Matcher;
pub use placeholder::in_url;
pub use policy::may_connect;
pub use scrub::{Scrubber, Scrubbing, scrub_key_patterns};
pub use service::{Service, is_unsure, wait_in};
pub use settings::NetworkSettings;

/// What all gateways share. Each part is set up when it is first needed.
pub struct Egress {
    settings: NetworkSettings,
    authority: Authority,
    upstream_tls: OnceLock<Result<dial::TlsConfigs, String>>,
    proxies: OnceLock<Matcher>,
}

impl Egress {
    pub fn new(settings: NetworkSettings, authority: Authority) -> Arc<Self> {
        Arc::new(Self { settings, authority, upstream_tls: OnceLock::new(), proxies: OnceLock::new() })
    }
}
