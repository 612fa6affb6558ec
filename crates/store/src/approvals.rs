//! The approval queue.

use sea_orm::{ColumnTrait, Condition, EntityTrait, PaginatorTrait, QueryFilter, QueryOrder, QueryTrait};
use toolyard_types::{Context, Result, compiled_once};

use crate::tables::approval::{Column, Entity};
use crate::{Store, StoredApproval, Window};

impl Store {
    #[compiled_once]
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

    /// The newest that asks for this, and is in this state, if one is given.
    #[compiled_once]
    pub async fn approval_of(&self, owner: &str, request: &str, state: Option<&str>) -> Result<Option<StoredApproval>> {
        let query = Entity::find().filter(Column::OwnerId.eq(owner)).filter(Column::Request.eq(request));
        self.one(
            query
                .apply_if(state, |query, state| query.filter(Column::State.eq(state)))
                .order_by_desc(Column::CreatedAt),
        )
        .await
    }

    /// Those whose request starts with `asker`, which ends in a space. If that is empty, those with no asker.
    #[compiled_once]
    pub async fn count_approvals(&self, owner: &str, asker: &str, state: &str) -> Result<u64> {
        let whose = if asker.is_empty() { Column::Request.not_like("% %") } else { Column::Request.starts_with(asker) };
        let query = Entity::find().filter(Column::OwnerId.eq(owner)).filter(Column::State.eq(state)).filter(whose);
        query.count(&self.database).await.cannot("read the database")
    }

    /// Those of these owners and, with `and_others`, everyone's but those to accept a price. Newest first.
    pub async fn approvals(
        &self,
        owners: &[String],
        and_others: bool,
        state: Option<&str>,
        window: Window,
    ) -> Result<Vec<StoredApproval>> {
        let others = and_others.then(|| Column::Action.not_like(r#"{"kind":"pay"%"#));
        let query = Entity::find()
            .filter(Condition::any().add(Column::OwnerId.is_in(owners)).add_option(others))
            .apply_if(state, |query, state| query.filter(Column::State.eq(state)));
        self.all(window.of(query.order_by_desc(Column::CreatedAt))).await
    }
}
