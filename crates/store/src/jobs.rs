//! The job queue. A job is leased while it runs, so one whose process dies is run again.

use chrono::{DateTime, Utc};
use sea_orm::sea_query::{Expr, ExprTrait, OnConflict};
use sea_orm::{ColumnTrait, EntityTrait, IntoActiveModel, PaginatorTrait, QueryFilter, QueryOrder, QueryTrait};
use toolyard_types::{Context, Result};

use crate::columns::storable;
use crate::tables::job::{Column, Entity};
use crate::{Store, StoredJob, Window, new_id};

impl Store {
    /// There is one job for each id. If it is waiting already, it runs at the earlier of the two times.
    pub async fn queue_job(&self, id: &str, job: String, run_at: DateTime<Utc>) -> Result<()> {
        let row = StoredJob { id: id.to_owned(), job, run_at, lease: None, attempts: 0, last_error: None };
        let mut hasten = OnConflict::column(Column::Id);
        hasten
            .update_column(Column::RunAt)
            .action_and_where(Column::RunAt.gt(run_at))
            .action_and_where(Column::Lease.is_null());
        Entity::insert(row.into_active_model())
            .on_conflict(hasten)
            .exec_without_returning(&self.database)
            .await
            .cannot("queue a job")
            .map(drop)
    }

    /// Leases the job that has been due longest, among those whose ids start with `prefix`.
    pub async fn claim_job(&self, prefix: Option<&str>, until: DateTime<Utc>) -> Result<Option<StoredJob>> {
        loop {
            let due = Entity::find()
                .filter(Column::RunAt.lte(Utc::now()))
                .apply_if(prefix, |due, prefix| due.filter(Column::Id.starts_with(prefix)));
            let Some(job) = self.one(due.order_by_asc(Column::RunAt)).await? else { return Ok(None) };
            let claimed = StoredJob { run_at: until, lease: Some(new_id()), attempts: job.attempts + 1, ..job.clone() };
            if self.replace_job(&job, &claimed).await? {
                return Ok(Some(claimed));
            }
        }
    }

    /// Writes `new`, unless someone else has taken the job since it was `old`.
    pub async fn replace_job(&self, old: &StoredJob, new: &StoredJob) -> Result<bool> {
        let update = Entity::update_many()
            .col_expr(Column::RunAt, Expr::value(new.run_at))
            .col_expr(Column::Lease, Expr::value(new.lease.clone()))
            .col_expr(Column::Attempts, Expr::value(new.attempts))
            .col_expr(Column::LastError, Expr::value(new.last_error.as_deref().map(storable)))
            .filter(Column::Id.eq(&old.id))
            .filter(old.lease.as_ref().map_or_else(
                || Column::Lease.is_null().and(Column::RunAt.lte(Utc::now())),
                |lease| Column::Lease.eq(lease),
            ));
        Ok(update.exec(&self.database).await.cannot("update a job")?.rows_affected > 0)
    }

    pub async fn finish_job(&self, job: &StoredJob) -> Result<()> {
        let done = Entity::delete_many().filter(Column::Id.eq(&job.id)).filter(Column::Lease.eq(job.lease.clone()));
        done.exec(&self.database).await.cannot("finish a job").map(drop)
    }

    pub async fn due_jobs(&self) -> Result<u64> {
        Entity::find().filter(Column::RunAt.lte(Utc::now())).count(&self.database).await.cannot("count the jobs")
    }

    /// The next to run first.
    pub async fn jobs(&self, window: Window) -> Result<Vec<StoredJob>> {
        self.all(window.of(Entity::find().order_by_asc(Column::RunAt))).await
    }
}
