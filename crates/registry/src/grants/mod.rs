//! Granting and revoking.

mod advice;
mod suggest;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

pub(crate) use advice::{advise, missing_variables};
pub use suggest::{Evidence, Suggestion};
use toolyard_egress::is_public_host;
use toolyard_types::{ErrorKind, Grants, HostRule, Progress, Result, SourceRef, text};

use crate::secrets::check_variable_name;
use crate::{Caller, Registry};

/// Toolyard sets these, and a tool's network and files depend on them.
const RESERVED_VARIABLES: &[&str] = &["NODE_OPTIONS", "SSL_CERT_FILE", "SSL_CERT_DIR", "TOOLYARD_EGRESS"];
const KERNEL_FOLDERS: &[&str] = &["/dev", "/proc", "/sys"];

/// One `grant` or `revoke`. Its hosts, query parameters and fields apply to its secrets, if it has any.
#[derive(Clone, Default)]
pub struct GrantChange {
    pub secrets: Vec<String>,
    pub hosts: Vec<HostRule>,
    pub query: Vec<String>,
    pub fields: Vec<String>,
    pub raw: bool,
    /// Each with whether it can be written.
    pub folders: Vec<(PathBuf, bool)>,
    pub env: Vec<(String, String)>,
}

impl GrantChange {
    pub fn is_empty(&self) -> bool {
        self.secrets.is_empty() && self.hosts.is_empty() && self.folders.is_empty() && self.env.is_empty()
    }

    fn add_to(&self, grants: &mut Grants) {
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
        grants.folders.extend(self.folders.iter().cloned());
        grants.env.extend(self.env.iter().cloned());
    }

    /// Returns the first thing that was not granted, since a revoke that does nothing must not pass for done.
    fn take_from(&self, grants: &mut Grants) -> Result<(), String> {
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
        for (typed, _) in &self.folders {
            let spellings = [std::path::absolute(typed), typed.canonicalize()];
            taken(spellings.iter().flatten().any(|path| grants.folders.remove(path).is_some()), &typed.display())?;
        }
        self.env.iter().try_for_each(|(name, _)| taken(grants.env.remove(name).is_some(), name))
    }
}

impl Registry {
    pub async fn grants(&self, caller: &Caller, source: &SourceRef, progress: &dyn Progress) -> Result<Grants> {
        self.store.grants(&caller.user, &self.grantee(caller, source, progress).await?).await
    }

    /// Each source that holds any, by the name or path that means it.
    pub async fn all_grants(&self, caller: &Caller) -> Result<Vec<(String, Grants)>> {
        let mut all = Vec::new();
        for source in self.store.sources(&caller.user).await? {
            let grants = self.store.grants(&caller.user, &source).await?;
            let is_local = source.identity.origin != crate::install::REGISTRY_ORIGIN;
            all.push((
                if is_local && !source.holds_name { source.identity.origin } else { source.identity.name },
                grants,
            ));
        }
        all.retain(|(_, grants)| !grants.is_empty());
        Ok(all)
    }

    /// Adds to what the source holds. It is installed first, if it is not yet.
    pub async fn grant(
        &self,
        caller: &Caller,
        source: &SourceRef,
        mut change: GrantChange,
        progress: &dyn Progress,
    ) -> Result<Grants> {
        for name in change.secrets.iter().chain(change.env.iter().map(|(name, _)| name)) {
            check_variable_name(name)?;
            if RESERVED_VARIABLES.contains(&name.as_str()) {
                return Err(ErrorKind::Usage.error(format!("{name} cannot be granted, as Toolyard sets it")));
            }
        }
        if !caller.is_admin
            && (!change.folders.is_empty() || change.hosts.iter().any(|rule| !is_public_host(&rule.host)))
        {
            return Err(
                ErrorKind::Denied.error("only the owner or an admin may grant folders, or hosts that are not public")
            );
        }
        for (path, _) in &mut change.folders {
            *path = self.grantable_path(path)?;
        }
        let add = |grants: &mut Grants| {
            change.add_to(grants);
            if let Some(name) = grants.env.keys().find(|name| grants.secrets.contains_key(*name)) {
                let hint = format!("toolyard revoke {} --secret {name}", text::shell_word(&source.to_string()));
                return Err(ErrorKind::Usage.error(format!("{name} is already granted as a secret")).hint(hint));
            }
            if grants.all_hosts().filter_map(|rule| rule.port).collect::<BTreeSet<_>>().len()
                > toolyard_sandbox::MAX_PORTS
            {
                return Err(ErrorKind::Limit
                    .error(format!("a source can be granted at most {} ports", toolyard_sandbox::MAX_PORTS)));
            }
            Ok(())
        };
        self.store.change_grants(&caller.user, &self.grantee(caller, source, progress).await?, add).await
    }

    /// An empty change revokes everything.
    pub async fn revoke(&self, caller: &Caller, source: &SourceRef, change: GrantChange) -> Result<Grants> {
        change.secrets.iter().try_for_each(|name| check_variable_name(name))?;
        let Some(stored) = self.stored_source(caller, source).await? else {
            return Err(self.not_installed(caller, source).await.hint("`toolyard grant` lists what is granted"));
        };
        let take = |grants: &mut Grants| {
            if change.is_empty() {
                *grants = Grants::default();
            }
            change.take_from(grants).map_err(|what| {
                let error =
                    ErrorKind::NotFound.error(format!("{source} was not granted {what}, so nothing was revoked"));
                error.hint(format!("`toolyard grant {}` lists what it holds", text::shell_word(&source.to_string())))
            })
        };
        self.store.change_grants(&caller.user, &stored, take).await
    }

    async fn grantee(
        &self,
        caller: &Caller,
        source: &SourceRef,
        progress: &dyn Progress,
    ) -> Result<toolyard_store::StoredSource> {
        Ok(self.resolve(caller, source, progress).await?.source.clone())
    }

    fn grantable_path(&self, typed: &Path) -> Result<PathBuf> {
        let refuse = |cause: &str| ErrorKind::Usage.error(format!("cannot grant {}: {cause}", typed.display()));
        let path = typed
            .canonicalize()
            .map_err(|cause| refuse(&cause.to_string()).hint("write PATH, or PATH:rw to let the tool write"))?;
        if self.npm.hidden().any(|hidden| path.starts_with(hidden)) {
            return Err(refuse("Toolyard's home and cache are never shown to tools"));
        }
        if path.parent().is_none() || KERNEL_FOLDERS.iter().any(|folder| path.starts_with(folder)) {
            return Err(
                refuse("it holds the machine's devices or processes").hint("grant the folder that the tool works in")
            );
        }
        Ok(path)
    }
}
