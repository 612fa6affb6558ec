//! The approval queue.

use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder, QueryTrait};
use toolyard_types::Result;

use crate::tables::approval::{Column, Entity};
use crate::{Store, StoredApproval, Window};

impl Store {
    pub async fn add_approval(&self, approval: StoredApproval) -> Result<()> {
        self.put(approval, "the approval").await
    }

    pub async fn change_approval(
        &self,
        id: &str,
        change: impl FnOnce(&mut StoredApproval) -> Result<()>,
    ) -> Result<StoredApproval> {
        self.amend(Entity::find_by_id(id), "the approval", change).await
    }

    pub async fn approval(&self, id: &str) -> Result<Option<StoredApproval>> {
        self.one(Entity::find_by_id(id)).await
    }

    /// Newest first.
    pub async fn approvals(
        &self,
        owner: Option<&str>,
        state: Option<&str>,
        window: Window,
    ) -> Result<Vec<StoredApproval>> {
        let query = Entity::find()
            .apply_if(owner, |query, owner| query.filter(Column::OwnerId.eq(owner)))
            .apply_if(state, |query, state| query.filter(Column::State.eq(state)));
        self.all(window.of(query.order_by_desc(Column::CreatedAt))).await
    }
}
