//! The `[network]` table of `toolyard.toml`.

use std::collections::BTreeMap;
use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use toolyard_types::{Endpoint, Host, HostRule};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct NetworkSettings {
    /// PEM files of authorities to trust, besides the system's.
    pub ca_files: Vec<PathBuf>,
    /// Where hosts really are, in place of DNS.
    pub hosts: BTreeMap<HostRule, Mapping>,
}

/// An address, with or without a port.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected an IP address, with or without a port")]
pub enum Mapping {
    Socket(SocketAddr),
    Address(IpAddr),
}

impl NetworkSettings {
    pub(crate) fn maps(&self, host: &Host) -> bool {
        self.hosts.keys().any(|rule| rule.covers_host(host))
    }

    /// The most specific entry wins. One without a port stands for every port.
    pub(crate) fn mapped(&self, endpoint: &Endpoint) -> Option<SocketAddr> {
        let applies =
            |rule: &HostRule| rule.covers_host(&endpoint.host) && rule.port.is_none_or(|port| port == endpoint.port);
        let entries = self.hosts.iter().filter(|(rule, _)| applies(rule));
        entries.max_by_key(|(rule, _)| (!rule.is_wildcard, rule.to_string().len())).map(|(_, mapping)| match *mapping {
            Mapping::Socket(address) => address,
            Mapping::Address(address) => SocketAddr::new(address, endpoint.port),
        })
    }
}
