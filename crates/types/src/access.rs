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
    /// An MCP server may have the caller's model write for it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub sampling: bool,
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

    /// Takes back what one change added, which went from `before` to `after`. All else stays.
    pub fn take_back(&mut self, before: &Self, after: &Self) {
        fn without_added<T: Ord + Clone>(now: &mut BTreeSet<T>, before: &BTreeSet<T>, after: &BTreeSet<T>) {
            *now = &*now - &(after - before);
        }
        fn put_back<K: Ord, V: PartialEq + Clone>(
            now: &mut BTreeMap<K, V>,
            before: &BTreeMap<K, V>,
            after: &BTreeMap<K, V>,
        ) {
            now.retain(|key, value| {
                after.get(key) != Some(value) || before.get(key).map(|earlier| value.clone_from(earlier)).is_some()
            });
        }
        self.secrets.retain(|name, now| {
            let (earlier, Some(later)) =
                (before.secrets.get(name).cloned().unwrap_or_default(), after.secrets.get(name))
            else {
                return true;
            };
            without_added(&mut now.hosts, &earlier.hosts, &later.hosts);
            without_added(&mut now.query, &earlier.query, &later.query);
            without_added(&mut now.fields, &earlier.fields, &later.fields);
            now.raw &= earlier.raw || !later.raw;
            before.secrets.contains_key(name) || *now != SecretGrant::default()
        });
        without_added(&mut self.hosts, &before.hosts, &after.hosts);
        self.sampling &= before.sampling || !after.sampling;
        put_back(&mut self.folders, &before.folders, &after.folders);
        put_back(&mut self.env, &before.env, &after.env);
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
