//! The change counter, which tells each process when its caches are out of date.

mod watch;

use sea_orm::sea_query::{Expr, ExprTrait};
use sea_orm::{ColumnTrait, DatabaseTransaction, DbErr, EntityTrait, QueryFilter, TransactionTrait};
use toolyard_types::{Result, compiled_once};

pub(crate) use self::watch::Watch;
pub use self::watch::arriving_now;
use crate::Store;
use crate::rows::upsert;
use crate::tables::change_counter::{Column, Entity};
use crate::tables::touched;

impl Store {
    /// Rises with every change but run records, whichever process made it.
    #[compiled_once]
    pub async fn change_count(&self) -> Result<i64> {
        self.changes.count(async || Ok(self.one(Entity::find()).await?.map_or(0, |row| row.count))).await
    }

    /// Tells this database from any other, so that nothing derived from one is used with another.
    #[compiled_once]
    pub async fn identity(&self) -> Result<String> {
        Ok(self.one(Entity::find()).await?.map(|row| row.id).unwrap_or_default())
    }

    /// The sources that have changed or gone since that count.
    #[compiled_once]
    pub async fn sources_touched_after(&self, change_count: i64) -> Result<Vec<String>> {
        let rows = self.all(touched::Entity::find().filter(touched::Column::ChangeCount.gt(change_count))).await?;
        Ok(rows.into_iter().map(|row| row.source_id).collect())
    }

    /// Starts a change. Counting it first takes the write lock, so changes run one at a time.
    pub(crate) async fn begin_change(&self) -> Result<DatabaseTransaction, DbErr> {
        let transaction = self.database.begin().await?;
        Entity::update_many().col_expr(Column::Count, Expr::col(Column::Count).add(1)).exec(&transaction).await?;
        Ok(transaction)
    }

    pub(crate) async fn commit_change(&self, transaction: DatabaseTransaction) -> Result<(), DbErr> {
        transaction.commit().await?;
        self.changes.note_own_change();
        Ok(())
    }
}

#[compiled_once]
pub(crate) async fn touch(change: &DatabaseTransaction, source_id: &str) -> Result<(), DbErr> {
    let change_count = Entity::find().one(change).await?.map_or(0, |row| row.count);
    upsert(change, touched::Model { source_id: source_id.to_owned(), change_count }).await
}
