//! Proposals for tools, and the versions that came of them.

use chrono::{DateTime, Utc};
use sea_orm::sea_query::{Expr, ExprTrait};
use sea_orm::{ColumnTrait, Condition, EntityTrait, QueryFilter, QueryOrder, QuerySelect, QueryTrait};
use toolyard_types::{Context, Result, compiled_once};

use crate::columns::storable;
use crate::tables::proposal::{Column, Entity};
use crate::tables::{approval, release};
use crate::{Store, StoredProposal, StoredRelease, Window};

/// How many calls [`StoredRelease::recent`] remembers.
pub const RECENT_CALLS: i64 = 20;

impl Store {
    pub async fn add_proposal(&self, proposal: StoredProposal) -> Result<()> {
        self.put(proposal, "the proposal").await
    }

    pub async fn change_proposal(&self, id: &str, change: impl FnOnce(&mut StoredProposal)) -> Result<StoredProposal> {
        let change = |row: &mut StoredProposal| {
            change(row);
            row.failure = storable(&row.failure);
            Ok(())
        };
        self.amend(Entity::find_by_id(id), "the proposal", change).await
    }

    pub async fn proposal(&self, id: &str) -> Result<Option<StoredProposal>> {
        self.one(Entity::find_by_id(id)).await
    }

    /// Those of these owners, or of all. The last to have changed comes first.
    pub async fn proposals(&self, owners: Option<&[String]>, window: Window) -> Result<Vec<StoredProposal>> {
        let all = Entity::find().apply_if(owners, |all, owners| all.filter(Column::OwnerId.is_in(owners)));
        self.all(window.of(all.order_by_desc(Column::UpdatedAt))).await
    }

    /// Those in `state`, and those whose approval has not been asked for, or has been answered since they last looked.
    pub async fn proposals_due(&self, state: &str) -> Result<Vec<StoredProposal>> {
        let unchanged = approval::Entity::find().select_only().column(approval::Column::Id);
        let unchanged = unchanged
            .filter(Expr::col((approval::Entity, approval::Column::Id)).equals((Entity, Column::ApprovalId)))
            .filter(Expr::col((approval::Entity, approval::Column::State)).equals((Entity, Column::Seen)));
        let due = Condition::any().add(Column::State.eq(state)).add(Expr::not_exists(unchanged.into_query()));
        self.all(Entity::find().filter(due).order_by_asc(Column::CreatedAt)).await
    }

    pub async fn put_release(&self, release: StoredRelease) -> Result<()> {
        self.put(release, "the version").await
    }

    pub async fn change_release(
        &self,
        version_id: &str,
        change: impl FnOnce(&mut StoredRelease),
    ) -> Result<StoredRelease> {
        let change = |row: &mut StoredRelease| {
            change(row);
            Ok(())
        };
        self.amend(release::Entity::find_by_id(version_id), "the version", change).await
    }

    /// Oldest first.
    #[compiled_once]
    pub async fn releases(&self, source_id: &str) -> Result<Vec<StoredRelease>> {
        self.all(
            release::Entity::find()
                .filter(release::Column::SourceId.eq(source_id))
                .order_by_asc(release::Column::VersionId),
        )
        .await
    }

    pub async fn releases_in_trouble(&self, trouble: &str) -> Result<Vec<StoredRelease>> {
        self.all(release::Entity::find().filter(release::Column::Trouble.eq(trouble))).await
    }

    pub async fn releases_unused_since(&self, time: DateTime<Utc>) -> Result<Vec<StoredRelease>> {
        self.all(release::Entity::find().filter(release::Column::UsedAt.lt(time))).await
    }

    /// Counts one call, and returns the version's row with it.
    pub async fn tally_release(
        &self,
        version_id: &str,
        micros: i64,
        error: Option<&str>,
    ) -> Result<Option<StoredRelease>> {
        use release::Column::{Calls, Failures, LastError, Micros, Recent, UsedAt, VersionId};
        let failed = i64::from(error.is_some());
        let tally = release::Entity::update_many()
            .col_expr(Calls, Expr::col(Calls).add(1))
            .col_expr(Failures, Expr::col(Failures).add(failed))
            .col_expr(Micros, Expr::col(Micros).add(micros))
            .col_expr(Recent, Expr::col(Recent).mul(2).add(failed).modulo(1_i64 << RECENT_CALLS))
            .col_expr(LastError, error.map_or(Expr::col(LastError), |error| Expr::value(storable(error))))
            .col_expr(UsedAt, Expr::value(Utc::now()));
        Ok(tally
            .filter(VersionId.eq(version_id))
            .exec_with_returning(self.relaxed().await?)
            .await
            .cannot("count the call")?
            .pop())
    }
}
