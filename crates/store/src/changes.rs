//! The change counter, which tells each process when its caches are out of date.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use sea_orm::sea_query::{Expr, ExprTrait};
use sea_orm::{ColumnTrait, DatabaseTransaction, DbErr, EntityTrait, QueryFilter, TransactionTrait};
use toolyard_types::{Context, Result};

use crate::connect::private_file;
use crate::rows::upsert;
use crate::tables::change_counter::{Column, Entity};
use crate::tables::touched;
use crate::{Location, Store};

/// Covers a writer that died between its commit and its stamp.
const TRUST_STAMP_FOR: Duration = Duration::from_secs(1);

type Stamp = [u8; 16];

/// Processes that share a SQLite file share a machine. Each writer stamps a small file after it
/// commits, and reading that takes a microsecond where a query takes fifty.
pub(crate) struct Watch {
    stamp_file: Option<File>,
    last_seen: Mutex<Option<(Stamp, Instant, i64)>>,
}

impl Watch {
    pub fn new(location: &Location) -> Result<Self> {
        let stamp_file = match location {
            Location::Sqlite(file) => Some(private_file(&file.with_extension("stamp"))?),
            Location::Postgres(_) => None,
        };
        Ok(Self { stamp_file, last_seen: Mutex::default() })
    }

    fn stamp(&self) -> Option<Stamp> {
        let mut stamp = Stamp::default();
        self.stamp_file.as_ref()?.read_at(&mut stamp, 0).ok().map(|_| stamp)
    }
}

impl Store {
    /// Rises with every change but run records, whichever process made it.
    pub async fn change_count(&self) -> Result<i64> {
        let stamp = self.changes.stamp();
        if let Some((seen, when, count)) = *self.changes.last_seen.lock()
            && stamp == Some(seen)
            && when.elapsed() < TRUST_STAMP_FOR
        {
            return Ok(count);
        }
        let row = Entity::find().one(&self.database).await.cannot("read the database")?;
        let count = row.map_or(0, |row| row.count);
        *self.changes.last_seen.lock() = stamp.map(|stamp| (stamp, Instant::now(), count));
        Ok(count)
    }

    /// Tells this database from any other, so that nothing derived from one is used with another.
    pub async fn identity(&self) -> Result<String> {
        Ok(self.one(Entity::find()).await?.map(|row| row.id).unwrap_or_default())
    }

    /// The sources that have changed or gone since that count.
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
        if let Some(file) = &self.changes.stamp_file {
            // The change is safe. At worst, others see it a second late.
            let _ = file.write_at(uuid::Uuid::new_v4().as_bytes(), 0);
        }
        Ok(())
    }
}

pub(crate) async fn touch(change: &DatabaseTransaction, source_id: &str) -> Result<(), DbErr> {
    let change_count = Entity::find().one(change).await?.map_or(0, |row| row.count);
    upsert(change, touched::Model { source_id: source_id.to_owned(), change_count }).await
}
