//! When agents run by themselves.

use chrono::{DateTime, Utc};
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder};
use toolyard_types::Result;

use crate::columns::storable;
use crate::rows::written;
use crate::tables::schedule::{Column, Entity};
use crate::{Store, StoredSchedule};

impl Store {
    pub async fn add_schedule(&self, schedule: StoredSchedule) -> Result<()> {
        self.put_quietly(schedule, "the schedule").await
    }

    pub async fn schedules(&self, owner: &str) -> Result<Vec<StoredSchedule>> {
        self.all(Entity::find().filter(Column::OwnerId.eq(owner)).order_by_asc(Column::Id)).await
    }

    pub async fn has_schedules(&self, agent: &str) -> Result<bool> {
        Ok(self.one(Entity::find().filter(Column::AgentId.eq(agent))).await?.is_some())
    }

    pub async fn due_schedules(&self) -> Result<Vec<StoredSchedule>> {
        self.all(Entity::find().filter(Column::NextAt.lte(Utc::now()))).await
    }

    /// Of several processes that find it due, one is told true.
    pub async fn claim_schedule(&self, id: &str, next_at: DateTime<Utc>) -> Result<bool> {
        let update = Entity::update_many().col_expr(Column::NextAt, Expr::value(next_at));
        let claimed =
            update.filter(Column::Id.eq(id)).filter(Column::NextAt.lte(Utc::now())).exec(&self.database).await;
        Ok(written(claimed, "the schedule")?.rows_affected > 0)
    }

    pub async fn note_scheduled_run(&self, id: &str, error: Option<&str>) -> Result<()> {
        let update = Entity::update_many().col_expr(Column::LastError, Expr::value(error.map(storable)));
        written(update.filter(Column::Id.eq(id)).exec(&self.database).await, "the schedule").map(drop)
    }

    /// Whether it was there.
    pub async fn remove_schedule(&self, owner: &str, id: &str) -> Result<bool> {
        self.delete_quietly(Entity::delete_many().filter(Column::OwnerId.eq(owner)).filter(Column::Id.eq(id))).await
    }
}
