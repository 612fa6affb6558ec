//! Secrets, as ciphertext.

use chrono::{DateTime, Utc};
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder};
use toolyard_types::{Context, Result, compiled_once};

use crate::Store;
use crate::rows::upsert;
use crate::tables::secret::{Column, Entity, Model};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SealedSecret {
    pub owner: String,
    /// `NAME`, or `NAME@<id>` for one that is a collection's alone.
    pub name: String,
    /// Says which key sealed it, and nothing of that key.
    pub key_id: String,
    pub sealed: Vec<u8>,
    pub updated_at: DateTime<Utc>,
}

impl From<Model> for SealedSecret {
    fn from(Model { owner_id, name, key_id, sealed, updated_at }: Model) -> Self {
        Self { owner: owner_id, name, key_id, sealed, updated_at }
    }
}

impl Store {
    pub async fn any_secret(&self) -> Result<Option<SealedSecret>> {
        Ok(self.one(Entity::find()).await?.map(Into::into))
    }

    /// By name.
    #[compiled_once]
    pub async fn secrets(&self, owner: &str) -> Result<Vec<SealedSecret>> {
        let rows =
            Entity::find().filter(Column::OwnerId.eq(owner)).order_by_asc(Column::Name).all(&self.database).await;
        Ok(rows.cannot("read the secrets")?.into_iter().map(Into::into).collect())
    }

    /// Shows `change` every user's secrets, and stores those that it returns, with no other change in between.
    pub async fn change_secrets(
        &self,
        change: impl FnOnce(Vec<SealedSecret>) -> Result<Vec<SealedSecret>>,
    ) -> Result<usize> {
        let transaction = self.begin_change().await.cannot("store secrets")?;
        let stored = Entity::find().all(&transaction).await.cannot("read the secrets")?;
        let changed = change(stored.into_iter().map(Into::into).collect())?;
        for SealedSecret { owner: owner_id, name, key_id, sealed, updated_at } in changed.iter().cloned() {
            upsert(&transaction, Model { owner_id, name, key_id, sealed, updated_at }).await.cannot("store secrets")?;
        }
        self.commit_change(transaction).await.cannot("store secrets").map(|()| changed.len())
    }

    pub async fn remove_secret_everywhere(&self, name: &str) -> Result<()> {
        self.delete(Entity::delete_many().filter(Column::Name.eq(name))).await.map(drop)
    }

    /// Whether it was there.
    pub async fn remove_secret(&self, owner: &str, name: &str) -> Result<bool> {
        self.delete(Entity::delete_many().filter(Column::OwnerId.eq(owner)).filter(Column::Name.eq(name))).await
    }
}
