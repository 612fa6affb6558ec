//! What a user has given a source, beyond its own files.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{HostRule, Secret};

/// One user's grants to one source. This is also their stored form.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Grants {
    pub secrets: BTreeMap<String, SecretGrant>,
    /// Hosts that it can reach, and that get no secret for being here.
    pub hosts: BTreeSet<HostRule>,
    /// Canonical paths, each with whether it can be written.
    pub folders: BTreeMap<PathBuf, bool>,
    pub env: BTreeMap<String, String>,
    /// Closes the public web too, as for a health probe.
    #[serde(skip)]
    pub is_offline: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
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
        !self.secrets.is_empty() || !self.folders.is_empty() || self.is_offline
    }

    pub fn all_hosts(&self) -> impl Iterator<Item = &HostRule> {
        self.hosts.iter().chain(self.secrets.values().flat_map(|secret| &secret.hosts))
    }

    /// Drops all that `earlier` did not have.
    pub fn keep_within(&mut self, earlier: &Self) {
        self.secrets.retain(|name, grant| {
            let Some(before) = earlier.secrets.get(name) else { return false };
            *grant = SecretGrant {
                hosts: &grant.hosts & &before.hosts,
                query: &grant.query & &before.query,
                fields: &grant.fields & &before.fields,
                raw: grant.raw && before.raw,
            };
            true
        });
        self.hosts = &self.hosts & &earlier.hosts;
        self.folders.retain(|path, writable| earlier.folders.get(path).map(|before| *writable &= before).is_some());
        self.env.retain(|name, value| earlier.env.get(name).map(|before| value.clone_from(before)).is_some());
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// Grants, with the values of those of their secrets that are set.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Access {
    /// The collection whose grants these are. It is empty for the caller's own.
    pub collection: String,
    pub grants: Grants,
    pub values: BTreeMap<String, Secret>,
    /// Variables that came with the call. They go in as they are, and override the rest.
    pub sent: BTreeMap<String, Secret>,
}

impl Access {
    pub fn provides(&self, variable: &str) -> bool {
        self.values.contains_key(variable) || self.grants.env.contains_key(variable) || self.sent.contains_key(variable)
    }
}
