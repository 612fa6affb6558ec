//! One `grant` or `revoke`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolyard_types::{Grants, HostRule};

/// Its hosts, query parameters and fields apply to its secrets, if it has any.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct GrantChange {
    pub secrets: Vec<String>,
    pub hosts: Vec<HostRule>,
    pub query: Vec<String>,
    pub fields: Vec<String>,
    pub raw: bool,
    /// Each with whether it can be written.
    pub folders: BTreeMap<PathBuf, bool>,
    pub env: BTreeMap<String, String>,
    /// An MCP server may have the caller's model write for it.
    pub sampling: bool,
}

impl GrantChange {
    pub fn is_empty(&self) -> bool {
        self.secrets.is_empty()
            && self.hosts.is_empty()
            && self.folders.is_empty()
            && self.env.is_empty()
            && !self.sampling
    }

    pub(crate) fn add_to(&self, grants: &mut Grants) {
        for name in &self.secrets {
            grants.env.remove(name);
            let secret = grants.secrets.entry(name.clone()).or_default();
            secret.hosts.extend(self.hosts.iter().cloned());
            secret.query.extend(self.query.iter().cloned());
            secret.fields.extend(self.fields.iter().cloned());
            secret.raw |= self.raw;
        }
        if self.secrets.is_empty() {
            grants.hosts.extend(self.hosts.iter().cloned());
        }
        grants.folders.extend(self.folders.clone());
        grants.env.extend(self.env.clone());
        grants.sampling |= self.sampling;
    }

    /// Returns the first thing that was not granted, since a revoke that does nothing must not pass for done.
    pub(super) fn take_from(&self, grants: &mut Grants) -> Result<(), String> {
        let taken =
            |was_there: bool, what: &dyn std::fmt::Display| if was_there { Ok(()) } else { Err(what.to_string()) };
        let is_narrowing = !self.hosts.is_empty() || !self.query.is_empty() || !self.fields.is_empty() || self.raw;
        for name in &self.secrets {
            let secret = grants.secrets.get_mut(name).ok_or(name.clone())?;
            self.hosts
                .iter()
                .try_for_each(|host| taken(secret.hosts.remove(host), &format_args!("{name} for {host}")))?;
            self.query
                .iter()
                .try_for_each(|query| taken(secret.query.remove(query), &format_args!("{name} in {query}")))?;
            self.fields
                .iter()
                .try_for_each(|field| taken(secret.fields.remove(field), &format_args!("{name} in {field}")))?;
            secret.raw &= !self.raw;
            if !is_narrowing {
                grants.secrets.remove(name);
            }
        }
        for host in self.hosts.iter().filter(|_| self.secrets.is_empty()) {
            let lists = grants.secrets.values_mut().map(|secret| &mut secret.hosts).chain([&mut grants.hosts]);
            taken(lists.map(|hosts| usize::from(hosts.remove(host))).sum::<usize>() > 0, host)?;
        }
        for typed in self.folders.keys() {
            let spellings = [std::path::absolute(typed), typed.canonicalize()];
            taken(spellings.iter().flatten().any(|path| grants.folders.remove(path).is_some()), &typed.display())?;
        }
        taken(!self.sampling || std::mem::take(&mut grants.sampling), &"sampling")?;
        self.env.keys().try_for_each(|name| taken(grants.env.remove(name).is_some(), name))
    }
}
