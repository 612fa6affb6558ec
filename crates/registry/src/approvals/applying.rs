//! Applies an approved change, and takes it back.

use serde::{Deserialize, Serialize};
use toolyard_store::{Acceptance, GrantHolder, StoredGrants};
use toolyard_types::{ContentHash, Credit, ErrorKind, Grants, Launch, Progress, Result, Scope, Tool, compiled_once};

use super::Action;
use crate::grants::GrantChange;
use crate::{Caller, Registry};

#[derive(Serialize, Deserialize)]
pub(crate) enum Undo {
    Remove { source_id: String },
    Restore { owner: String, collection: String, source_id: String, change: Box<(Grants, Grants)> },
    Unshare { source_id: String },
    Redefine { version_id: String, tools: Vec<Tool> },
    Price { user: String, key: String, earlier: Credit },
    Release { version_id: String },
    Revive { source_id: String, grants: Grants },
    Nothing,
}

impl Registry {
    /// Acts for `requester`. The approver's right to do so has been checked.
    #[compiled_once]
    pub(super) async fn apply(
        &self,
        requester: &str,
        id: &str,
        action: &Action,
        progress: &dyn Progress,
    ) -> Result<Undo> {
        let caller = Caller::with_scopes(requester, [Scope::Install]);
        match action {
            Action::Install { name, range, hash, lockfile, grants, .. } => {
                let was_there = self.source_named(&caller, name).await?.is_some();
                let (source, version) = self
                    .install_published(&caller, name, Some(range), Some(lockfile), Acceptance::Tried, progress)
                    .await?;
                let code =
                    if let Some(Launch::NpmServer(server)) = &version.launch { &server.version } else { &version.hash };
                if code != hash {
                    return Err(ErrorKind::Conflict.error(format!("the code of {name} is not what was proposed")));
                }
                let restore =
                    self.grant_exactly(GrantHolder::user(requester), &source.id, &version.hash, grants).await?;
                self.catch_up_index().await?;
                Ok(if was_there { restore } else { Undo::Remove { source_id: source.id } })
            }
            Action::Grant { source_id, hash, collection, grant, .. } => {
                let (holder, mut grant) =
                    (self.holder(&caller, Some(collection.as_str()).filter(|id| !id.is_empty())).await?, grant.clone());
                self.settle_folders(&mut grant)?;
                self.grant_exactly(holder, source_id, hash, &[grant]).await
            }
            Action::Share { source_id, name } => {
                let source = self
                    .store
                    .source(source_id)
                    .await?
                    .ok_or_else(|| ErrorKind::NotFound.error(format!("{name} has been removed")))?;
                self.set_public(&source, true).await.map(|()| Undo::Unshare { source_id: source.id })
            }
            Action::Call { .. } | Action::Write { .. } | Action::Repost { .. } | Action::App(_) => Ok(Undo::Nothing),
            Action::Release(release) => Box::pin(self.go_live(requester, id, release, progress)).await,
            Action::Retire { source_id, .. } => self.retire_written(source_id).await,
            Action::Pay { key, price, .. } => {
                let earlier = self.store.accepted_price(requester, key).await?;
                self.store.accept_price(requester, key, *price).await?;
                Ok(Undo::Price { user: requester.into(), key: key.clone(), earlier })
            }
            Action::Redefine { version_id, tools, .. } => Ok(Undo::Redefine {
                version_id: version_id.clone(),
                tools: self.swap_tools(version_id, tools.clone()).await?,
            }),
        }
    }

    /// Returns those that it had.
    #[compiled_once]
    async fn swap_tools(&self, version_id: &str, tools: Vec<Tool>) -> Result<Vec<Tool>> {
        let version = self
            .store
            .version(version_id)
            .await?
            .ok_or_else(|| ErrorKind::NotFound.error("that server has been removed"))?;
        let earlier = self.store.tools(&version).await?.into_iter().map(|stored| stored.tool).collect();
        self.redefine(&version, tools, None).await?;
        self.catch_up_index().await.map(|_| earlier)
    }

    /// What was approved is for this version alone.
    #[compiled_once]
    pub(crate) async fn grant_exactly(
        &self,
        holder: GrantHolder,
        source_id: &str,
        version: &ContentHash,
        changes: &[GrantChange],
    ) -> Result<Undo> {
        let (version_hash, grants) = self
            .store
            .grants(&holder, source_id)
            .await?
            .map_or_else(Default::default, |row| (row.version_hash, row.grants.0));
        if !changes.is_empty() && !version_hash.is_empty() && version_hash != version.as_str() {
            return Err(ErrorKind::Conflict
                .error("the source's grants are now for another version than the one that was proposed"));
        }
        let after = self.apply_grant(&holder, source_id, version, changes).await?.grants.0;
        Ok(Undo::Restore {
            owner: holder.owner,
            collection: holder.collection,
            source_id: source_id.to_owned(),
            change: Box::new((grants, after)),
        })
    }

    #[compiled_once]
    pub(crate) async fn take_back(&self, undo: Undo) -> Result<()> {
        match undo {
            Undo::Remove { source_id } => match self.store.source(&source_id).await? {
                Some(source) => self.remove_source(&source).await,
                None => Ok(()),
            },
            Undo::Restore { owner, collection, source_id, change } => {
                let restore = |row: &mut StoredGrants| {
                    row.grants.0.take_back(&change.0, &change.1);
                    Ok(())
                };
                self.store.change_grants(&GrantHolder { owner, collection }, &source_id, restore).await.map(drop)
            }
            Undo::Redefine { version_id, tools } => self.swap_tools(&version_id, tools).await.map(drop),
            Undo::Price { user, key, earlier } => {
                let most = earlier.min(self.store.accepted_price(&user, &key).await?);
                self.store.accept_price(&user, &key, most).await
            }
            Undo::Release { version_id } => self.take_down(&version_id).await,
            Undo::Revive { source_id, grants } => self.revive_written(&source_id, grants).await,
            Undo::Nothing => Ok(()),
            Undo::Unshare { source_id } => {
                self.store.change_source(&source_id, |source| source.is_public = false).await
            }
        }
    }
}
