//! What a user has given a source, beyond its own files.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{HostRule, Secret};

/// One user's grants to one source. This is also their stored form.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Grants {
    pub secrets: BTreeMap<String, SecretGrant>,
    /// Hosts that it can reach, and that get no secret for being here.
    pub hosts: BTreeSet<HostRule>,
    /// Canonical paths, each with whether it can be written.
    pub folders: BTreeMap<PathBuf, bool>,
    pub env: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct SecretGrant {
    pub hosts: BTreeSet<HostRule>,
    /// Query parameters in which the placeholder is swapped, besides headers.
    pub query: BTreeSet<String>,
    /// Likewise for fields of a form, or dotted paths in JSON.
    pub fields: BTreeSet<String>,
    /// The tool gets the value itself.
    pub raw: bool,
}

impl Grants {
    /// Whether the source holds something worth stealing, and so reaches only its granted hosts.
    pub fn confine_network(&self) -> bool {
        !self.secrets.is_empty() || !self.folders.is_empty()
    }

    pub fn all_hosts(&self) -> impl Iterator<Item = &HostRule> {
        self.hosts.iter().chain(self.secrets.values().flat_map(|secret| &secret.hosts))
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// Grants, with the values of those of their secrets that are set.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Access {
    pub grants: Grants,
    pub values: BTreeMap<String, Secret>,
}

impl Access {
    pub fn provides(&self, variable: &str) -> bool {
        self.values.contains_key(variable) || self.grants.env.contains_key(variable)
    }
}
