//! Grants, for each holder and source.

use sea_orm::{ColumnTrait, EntityTrait, QueryFilter};
use toolyard_types::{ContentHash, Context, Result, compiled_once};

use crate::rows::{upsert, written};
use crate::tables::grant::{Column, Entity};
use crate::{CollectionTool, Packed, Store, StoredGrants};

/// A user, or one of a user's or team's collections.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GrantHolder {
    pub owner: String,
    /// Empty for a user's own grants.
    pub collection: String,
}

impl GrantHolder {
    pub fn user(id: &str) -> Self {
        Self { owner: id.to_owned(), collection: String::new() }
    }

    fn key(&self, source_id: &str) -> (String, String, String) {
        (self.owner.clone(), self.collection.clone(), source_id.to_owned())
    }
}

impl StoredGrants {
    /// The collections among `pins` that are at the old version keep the grants.
    pub fn move_to(&mut self, version: &ContentHash, pins: Vec<CollectionTool>) {
        let left = std::mem::replace(&mut self.version_hash, version.to_string());
        self.other_pins.0.extend(
            pins.into_iter().filter(|pin| pin.version_hash == left).map(|pin| (pin.collection_id, pin.version_hash)),
        );
    }
}

impl Store {
    #[compiled_once]
    pub async fn grants(&self, holder: &GrantHolder, source_id: &str) -> Result<Option<StoredGrants>> {
        self.one(Entity::find_by_id(holder.key(source_id))).await
    }

    /// An owner's own grants, and those of the owner's collections.
    pub async fn all_grants(&self, owner: &str) -> Result<Vec<StoredGrants>> {
        self.all(Entity::find().filter(Column::OwnerId.eq(owner))).await
    }

    /// Applies `change` with no other change in between. If it fails, nothing changes. Grants that
    /// are new start empty, with no version.
    pub async fn change_grants(
        &self,
        holder: &GrantHolder,
        source_id: &str,
        change: impl FnOnce(&mut StoredGrants) -> Result<()>,
    ) -> Result<StoredGrants> {
        let transaction = self.begin_change().await.cannot("store the grants")?;
        let stored = Entity::find_by_id(holder.key(source_id)).one(&transaction).await.cannot("read the grants")?;
        let (owner_id, collection_id, source_id) = holder.key(source_id);
        let mut row = stored.unwrap_or(StoredGrants {
            owner_id,
            collection_id,
            source_id,
            version_hash: String::new(),
            other_pins: Packed::default(),
            grants: Packed::default(),
        });
        change(&mut row)?;
        let write = async {
            match row.grants.is_empty() {
                true => _ = Entity::delete_by_id(holder.key(&row.source_id)).exec(&transaction).await?,
                false => upsert(&transaction, row.clone()).await?,
            }
            self.commit_change(transaction).await
        };
        written(write.await, "the grant").map(|()| row)
    }
}
