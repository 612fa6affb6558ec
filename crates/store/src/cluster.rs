//! What the nodes of a cluster agree on: who is up, what lives where, and how much of a rate is left.

use chrono::{DateTime, TimeDelta, Utc};
use sea_orm::sea_query::{Expr, ExprTrait, OnConflict};
use sea_orm::{ColumnTrait, ConnectionTrait, EntityTrait, IntoActiveModel, QueryFilter, QueryOrder, QueryTrait};
use toolyard_types::{Context, Result};

use crate::tables::{lease, node, placement, rate};
use crate::{Location, Placement, Store, StoredNode};

/// A node that comes back within this finds its servers' places kept.
const NODE_MEMORY: TimeDelta = TimeDelta::days(1);

impl Store {
    /// Whether other machines may be using it.
    pub fn is_shared(&self) -> bool {
        matches!(self.location, Location::Postgres(_))
    }

    pub async fn put_node(&self, node: StoredNode) -> Result<()> {
        self.put_quietly(node, "the node").await
    }

    pub async fn live_nodes(&self) -> Result<Vec<StoredNode>> {
        let live = node::Entity::find().filter(node::Column::ExpiresAt.gt(Utc::now()));
        self.all(live.order_by_asc(node::Column::Id)).await
    }

    /// The last to have been heard from, of that id or home.
    pub async fn node(&self, holder: &str) -> Result<Option<StoredNode>> {
        let named = node::Entity::find().filter(node::Column::Id.eq(holder).or(node::Column::Home.eq(holder)));
        self.one(named.order_by_desc(node::Column::ExpiresAt)).await
    }

    pub async fn placement(&self, name: &str) -> Result<Option<Placement>> {
        self.one(placement::Entity::find_by_id(name)).await
    }

    /// Writes it if it is new, or is still held by `from`.
    pub async fn place(&self, placement: Placement, from: &str) -> Result<bool> {
        use placement::Column::{ExpiresAt, Holder, Name, State};
        let mut take = OnConflict::column(Name);
        take.update_columns([Holder, State, ExpiresAt])
            .action_and_where(Expr::col((placement::Entity, Holder)).eq(from));
        let insert = placement::Entity::insert(placement.into_active_model()).on_conflict(take).into_query();
        Ok(self.database.execute(&insert).await.cannot("note where it lives")?.rows_affected() > 0)
    }

    pub async fn remove_placements(&self, names: Vec<String>) -> Result<()> {
        let named = placement::Entity::delete_many().filter(placement::Column::Name.is_in(names));
        self.delete_quietly(named).await.map(drop)
    }

    /// Takes `cost` of an allowance that fills evenly over `period`. False means that too little was left.
    pub async fn spend_rate(&self, subject: &str, cost: TimeDelta, period: TimeDelta) -> Result<bool> {
        let [now, cost, period] =
            [Utc::now() - DateTime::UNIX_EPOCH, cost, period].map(|it| it.num_microseconds().unwrap_or(0));
        let full_at = || Expr::col((rate::Entity, rate::Column::FullAt));
        let mut spend = OnConflict::column(rate::Column::Subject);
        spend
            .value(rate::Column::FullAt, Expr::case(full_at().gt(now), full_at().add(cost)).finally(now + cost))
            .action_and_where(full_at().lte(now + period - cost));
        let first = rate::Model { subject: subject.into(), full_at: now + cost };
        let insert = rate::Entity::insert(first.into_active_model()).on_conflict(spend).into_query();
        Ok(self.database.execute(&insert).await.cannot("count the request")?.rows_affected() > 0)
    }

    pub async fn is_leased(&self, name: &str) -> Result<bool> {
        Ok(self.one(lease::Entity::find_by_id(name)).await?.is_some_and(|lease| lease.expires_at > Utc::now()))
    }

    pub async fn remove_expired_cluster_rows(&self) -> Result<()> {
        let now = Utc::now();
        self.delete_quietly(node::Entity::delete_many().filter(node::Column::ExpiresAt.lt(now - NODE_MEMORY))).await?;
        self.delete_quietly(placement::Entity::delete_many().filter(placement::Column::ExpiresAt.lt(now))).await?;
        self.delete_quietly(lease::Entity::delete_many().filter(lease::Column::ExpiresAt.lt(now))).await?;
        let full = rate::Entity::delete_many().filter(rate::Column::FullAt.lt(now.timestamp_micros()));
        self.delete_quietly(full).await.map(drop)
    }
}
