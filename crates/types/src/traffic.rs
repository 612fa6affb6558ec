//! What a call did on the network, and what stood in its way.

use std::collections::BTreeSet;
use std::net::IpAddr;

use serde::{Deserialize, Serialize};

use crate::Endpoint;

/// A tool chooses these entries, so their number is bounded.
const MAX_ENTRIES: usize = 200;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Traffic {
    pub reached: BTreeSet<Endpoint>,
    /// In the order in which they first happened.
    pub snags: Vec<Snag>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Snag {
    Refused {
        endpoint: Endpoint,
        why: Refusal,
    },
    /// A placeholder went out as it was.
    Unswapped {
        endpoint: Endpoint,
        secret: String,
        place: Place,
    },
    Unreachable {
        endpoint: Endpoint,
        cause: String,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Refusal {
    NotGranted,
    /// The name leads to an address that needs a grant of its own.
    NotPublic(IpAddr),
    /// The TLS server name or the Host header named this other host.
    OtherName(String),
    /// Only HTTP can be checked, and this port or host is for HTTP alone. It may get this secret.
    NotHttp {
        secret: Option<String>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Place {
    /// Anywhere in a request to a host that the secret is not for.
    OtherHost,
    /// Anywhere in a request without TLS.
    PlainHttp,
    Query(String),
    Field(String),
    /// The path, or a body that has no fields.
    Elsewhere,
}

impl Traffic {
    pub fn reach(&mut self, endpoint: &Endpoint) {
        if self.reached.len() < MAX_ENTRIES && !self.reached.contains(endpoint) {
            self.reached.insert(endpoint.clone());
        }
    }

    pub fn note(&mut self, snag: Snag) {
        if self.snags.len() < MAX_ENTRIES && !self.snags.contains(&snag) {
            self.snags.push(snag);
        }
    }

    pub fn refused(&self) -> BTreeSet<&Endpoint> {
        let refused = self.snags.iter().filter_map(|snag| match snag {
            Snag::Refused { endpoint, .. } => Some(endpoint),
            _ => None,
        });
        refused.collect()
    }
}
