//! Granting and revoking, for a user or a collection.

mod advice;
mod change;
mod suggest;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

pub(crate) use advice::{advise, missing_variables};
pub use change::GrantChange;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub use suggest::{Evidence, Suggestion, well_known_host};
use toolyard_egress::is_public_host;
use toolyard_store::{GrantHolder, StoredGrants};
use toolyard_types::{ContentHash, ErrorKind, Grants, Progress, Result, Scope, SourceRef, text};

use crate::secrets::check_variable_name;
use crate::{Caller, Registry};

/// Toolyard sets these, and a tool's network and files depend on them.
const RESERVED_VARIABLES: &[&str] = &["NODE_OPTIONS", "SSL_CERT_FILE", "SSL_CERT_DIR", "TOOLYARD_EGRESS"];
const KERNEL_FOLDERS: &[&str] = &["/dev", "/proc", "/sys"];
const MAX_GRANTS_BYTES: usize = 1024 * 1024;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SourceGrants {
    /// The name or path that means it.
    pub source: String,
    #[serde(flatten)]
    pub grants: Grants,
}

pub(crate) fn check_settable(name: &str) -> Result<()> {
    check_variable_name(name)?;
    if RESERVED_VARIABLES.contains(&name) {
        return Err(ErrorKind::Usage.error(format!("{name} cannot be given to a tool, as Toolyard sets it")));
    }
    Ok(())
}

impl GrantChange {
    pub(crate) fn needs_an_admin(&self) -> bool {
        !self.folders.is_empty() || self.hosts.iter().any(|rule| !is_public_host(&rule.host))
    }
}

impl Registry {
    /// Of one source, or of each that holds any.
    pub async fn grants(
        &self,
        caller: &Caller,
        source: Option<&SourceRef>,
        collection: Option<&str>,
        progress: &dyn Progress,
    ) -> Result<Vec<SourceGrants>> {
        let holder = self.holder(caller, collection).await?;
        if let Some(source) = source {
            let stored = self
                .store
                .grants(&holder, &self.resolve(caller, source, collection, progress).await?.source.id)
                .await?;
            return Ok(vec![SourceGrants {
                source: source.to_string(),
                grants: stored.map(|row| row.grants.0).unwrap_or_default(),
            }]);
        }
        let mut all = Vec::new();
        for row in
            self.store.all_grants(&holder.owner).await?.into_iter().filter(|row| row.collection_id == holder.collection)
        {
            all.push(SourceGrants { source: self.source_label(&row.source_id).await?, grants: row.grants.0 });
        }
        Ok(all)
    }

    pub(crate) async fn source_label(&self, id: &str) -> Result<String> {
        let label = |source: toolyard_store::StoredSource| {
            if source.holds_name || !source.identity.origin.starts_with('/') {
                source.identity.name
            } else {
                source.identity.origin
            }
        };
        Ok(self.store.source(id).await?.map(label).unwrap_or_default())
    }

    /// Adds to what the source holds. A caller who may not grant that gets a pending approval.
    pub async fn grant(
        &self,
        caller: &Caller,
        source: &SourceRef,
        collection: Option<&str>,
        mut change: GrantChange,
        progress: &dyn Progress,
    ) -> Result<Grants> {
        change.secrets.iter().chain(change.env.keys()).try_for_each(|name| check_settable(name))?;
        let holder = self.holder(caller, collection).await?;
        if change.raw && holder.owner != caller.user {
            return Err(ErrorKind::Denied
                .error("a team's secret cannot be granted raw, since a member could have the tool return it"));
        }
        let may_grant = caller.has(Scope::Grants) && (caller.has(Scope::Admin) || !change.needs_an_admin());
        // Whether a path exists is not for everyone to learn.
        if may_grant {
            self.settle_folders(&mut change)?;
        }
        let resolved = self.resolve(caller, source, collection, progress).await?;
        let version = if resolved.version.is_draft { &resolved.source.accepted } else { &resolved.version.hash };
        if !may_grant {
            return Err(self.propose_grant(caller, &resolved, holder.collection, change).await);
        }
        let grants = self.apply_grant(&holder, &resolved.source.id, version, &[change]).await?.grants.0;
        if resolved.server.is_some() {
            self.discover_waiting(caller, |server| server.source.id == resolved.source.id, progress).await?;
        }
        Ok(grants)
    }

    /// `version` is what the grants are for, if they are the source's first.
    pub(crate) async fn apply_grant(
        &self,
        holder: &GrantHolder,
        source_id: &str,
        version: &ContentHash,
        changes: &[GrantChange],
    ) -> Result<StoredGrants> {
        let add = |row: &mut StoredGrants| {
            if row.version_hash.is_empty() {
                row.version_hash = version.to_string();
            }
            let grants = &mut row.grants.0;
            changes.iter().for_each(|change| change.add_to(grants));
            if let Some(name) = grants.env.keys().find(|name| grants.secrets.contains_key(*name)) {
                return Err(ErrorKind::Usage
                    .error(format!("{name} is already granted as a secret"))
                    .hint(format!("revoke it first, with --secret {name}")));
            }
            if grants.all_hosts().filter_map(|rule| rule.port).collect::<BTreeSet<_>>().len()
                > toolyard_sandbox::MAX_PORTS
            {
                return Err(ErrorKind::TooLarge
                    .error(format!("a source can be granted at most {} ports", toolyard_sandbox::MAX_PORTS)));
            }
            match serde_json::to_vec(grants).is_ok_and(|json| json.len() <= MAX_GRANTS_BYTES) {
                true => Ok(()),
                false => Err(ErrorKind::TooLarge
                    .error("a source's grants passed the limit of 1 MiB, or have a path that is not UTF-8")),
            }
        };
        self.store.change_grants(holder, source_id, add).await
    }

    /// An empty change revokes everything.
    pub async fn revoke(
        &self,
        caller: &Caller,
        source: &SourceRef,
        collection: Option<&str>,
        change: GrantChange,
    ) -> Result<Grants> {
        change.secrets.iter().try_for_each(|name| check_variable_name(name))?;
        let holder = self.holder(caller, collection).await?;
        let source_id = match collection {
            Some(_) => self.look_up(caller, source, collection, &toolyard_types::Silent).await?.source.id.clone(),
            None => self.stored_source(caller, source).await?.id,
        };
        let take = |row: &mut StoredGrants| {
            if change.is_empty() {
                row.grants.0 = Grants::default();
            }
            change.take_from(&mut row.grants.0).map_err(|what| {
                let error =
                    ErrorKind::NotFound.error(format!("{source} was not granted {what}, so nothing was revoked"));
                error.hint(format!("`toolyard grant {}` lists what it holds", text::shell_word(&source.to_string())))
            })
        };
        Ok(self.store.change_grants(&holder, &source_id, take).await?.grants.0)
    }

    pub(crate) async fn holder(&self, caller: &Caller, collection: Option<&str>) -> Result<GrantHolder> {
        let Some(collection) = collection else { return Ok(GrantHolder::user(&caller.user)) };
        self.managed_collection(caller, collection)
            .await
            .map(|collection| GrantHolder { owner: collection.owner_id, collection: collection.id })
    }

    pub(crate) fn settle_folders(&self, change: &mut GrantChange) -> Result<()> {
        change.folders = change
            .folders
            .iter()
            .map(|(path, writable)| Ok((self.grantable_path(path)?, *writable)))
            .collect::<Result<_>>()?;
        Ok(())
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
