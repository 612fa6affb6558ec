//! Grants, for each user and source.

use sea_orm::{ConnectionTrait, DbErr, EntityTrait, IntoActiveModel};
use toolyard_types::{Context, Grants, Result};

use crate::columns::{from_json, to_json};
use crate::tables::grant::{Entity, Model};
use crate::{Store, StoredSource};

impl Store {
    pub async fn grants(&self, user: &str, source: &StoredSource) -> Result<Grants> {
        read(&self.database, user, source).await.cannot("read the grants")
    }

    /// Applies `change` with no other change in between. If it fails, nothing changes.
    pub async fn change_grants(
        &self,
        user: &str,
        source: &StoredSource,
        change: impl FnOnce(&mut Grants) -> Result<()>,
    ) -> Result<Grants> {
        let transaction = self.begin_change().await.cannot("store the grants")?;
        let mut grants = read(&transaction, user, source).await.cannot("read the grants")?;
        change(&mut grants)?;
        let write = async {
            Entity::delete_by_id((user.to_owned(), source.id.clone())).exec(&transaction).await?;
            let row = Model { owner_id: user.to_owned(), source_id: source.id.clone(), grants: to_json(&grants)? };
            Entity::insert(row.into_active_model()).exec_without_returning(&transaction).await?;
            self.commit_change(transaction).await
        };
        write.await.cannot("store the grants").map(|()| grants)
    }
}

async fn read(database: &impl ConnectionTrait, user: &str, source: &StoredSource) -> Result<Grants, DbErr> {
    let row = Entity::find_by_id((user.to_owned(), source.id.clone())).one(database).await?;
    row.map_or(Ok(Grants::default()), |row| from_json(&row.grants))
}
