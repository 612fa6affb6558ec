//! What has been posted to other services, and who is doing what must be done only once.

use chrono::{DateTime, Utc};
use sea_orm::sea_query::{Expr, ExprTrait, OnConflict};
use sea_orm::{
    ColumnTrait, ConnectionTrait, EntityTrait, IntoActiveModel, QueryFilter, QueryOrder, QuerySelect, QueryTrait,
};
use toolyard_types::{Context, Result, compiled_once};

use crate::rows::written;
use crate::tables::lease;
use crate::tables::outgoing::{Column, Entity};
use crate::{Outgoing, Store};

impl Store {
    pub async fn outgoing(&self, id: &str) -> Result<Option<Outgoing>> {
        self.one(Entity::find_by_id(id)).await
    }

    /// Whether its id was free. It is on disk by the time that this returns.
    pub async fn claim_outgoing(&self, post: Outgoing) -> Result<bool> {
        let insert = Entity::insert(post.into_active_model()).on_conflict_do_nothing().into_query();
        Ok(written(self.database.execute(&insert).await, "the post")?.rows_affected() > 0)
    }

    pub async fn settle_outgoing(&self, post: Outgoing) -> Result<()> {
        self.put_quietly(post, "the post").await
    }

    /// Frees its id, unless a later attempt has that by now.
    #[compiled_once]
    pub async fn release_outgoing(&self, Outgoing { id, attempt, .. }: &Outgoing) -> Result<()> {
        self.delete_quietly(Entity::delete_many().filter(Column::Id.eq(id)).filter(Column::Attempt.eq(attempt)))
            .await
            .map(drop)
    }

    /// When the account made the post that has so many after it.
    pub async fn outgoing_time(&self, account: &str, later_posts: u32) -> Result<Option<DateTime<Utc>>> {
        let newest_first = Entity::find().filter(Column::Account.eq(account)).order_by_desc(Column::CreatedAt);
        Ok(self.one(newest_first.offset(u64::from(later_posts))).await?.map(|post| post.created_at))
    }

    /// Takes or renews a lease, unless another holds it.
    #[compiled_once]
    pub async fn take_lease(&self, name: &str, holder: &str, expires_at: DateTime<Utc>) -> Result<bool> {
        let held = |column: lease::Column| Expr::col((lease::Entity, column));
        let mut renew = OnConflict::column(lease::Column::Name);
        renew
            .update_columns([lease::Column::Holder, lease::Column::ExpiresAt])
            .action_and_where(held(lease::Column::Holder).eq(holder).or(held(lease::Column::ExpiresAt).lt(Utc::now())));
        let row = lease::Model { name: name.into(), holder: holder.into(), expires_at };
        let insert = lease::Entity::insert(row.into_active_model()).on_conflict(renew).into_query();
        Ok(self.relaxed().await?.execute(&insert).await.cannot("take a lease")?.rows_affected() > 0)
    }

    #[compiled_once]
    pub async fn end_lease(&self, name: &str, holder: &str) -> Result<()> {
        let own = lease::Entity::delete_by_id(name).filter(lease::Column::Holder.eq(holder));
        own.exec(self.relaxed().await?).await.cannot("end a lease").map(drop)
    }
}
