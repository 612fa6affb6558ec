//! The audit trail.

use chrono::{DateTime, Utc};
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder, QueryTrait};
use toolyard_types::{Context, Result, compiled_once};

use crate::rows::upsert;
use crate::tables::audit_entry::{Column, Entity};
use crate::{Store, StoredAudit, Window, first_id_at};

impl Store {
    /// SQLite's log is synced in order, so this is on disk before any change that follows it.
    #[compiled_once]
    pub async fn add_audit(&self, entry: StoredAudit) -> Result<()> {
        upsert(self.relaxed().await?, entry).await.cannot("write the audit trail")
    }

    /// Newest first.
    pub async fn audit(&self, actor: Option<&str>, window: Window) -> Result<Vec<StoredAudit>> {
        let entries = Entity::find().apply_if(actor, |all, actor| all.filter(Column::Actor.eq(actor)));
        self.all(window.of(entries.order_by_desc(Column::Id))).await
    }

    pub async fn remove_audit_before(&self, time: DateTime<Utc>) -> Result<()> {
        self.delete_quietly(Entity::delete_many().filter(Column::Id.lt(first_id_at(time)))).await.map(drop)
    }
}
