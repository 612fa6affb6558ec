//! Counts and latency by day, added up as runs are recorded.

use std::collections::BTreeMap;

use chrono::NaiveDate;
use sea_orm::sea_query::{Expr, ExprTrait, OnConflict};
use sea_orm::{
    ColumnTrait, DatabaseTransaction, DbErr, EntityTrait, IntoActiveModel, Iterable, PrimaryKeyToColumn, QueryFilter,
    QuerySelect,
};
use toolyard_types::{Context, ErrorKind, Result, compiled_once};

use crate::tables::usage::{Column, Entity, Model, PrimaryKey};
use crate::{Run, Store};

/// A bucket is about a fifth wider than the one before.
const BUCKETS_PER_DOUBLING: f64 = 4.0;

const ROWS_PER_INSERT: usize = 250;

/// Whose calls are counted.
#[derive(Clone, Copy)]
pub enum UsageOf<'a> {
    Everyone,
    Caller(&'a str),
    /// The calls that used this team's grants.
    Lender(&'a str),
    /// Everyone's calls of a source's id and a tool's name.
    Tool(&'a str, &'a str),
}

#[derive(Clone, Copy)]
pub enum UsageColumn {
    Day,
    Caller,
    Key,
    /// The source's id and the tool's name.
    Tool,
    /// Names, joined by spaces.
    Secrets,
}

#[derive(Clone, Debug, Default)]
pub struct Tally {
    pub calls: i64,
    pub failures: i64,
    pub micros: i64,
    by_bucket: BTreeMap<i64, i64>,
}

impl Tally {
    pub fn add(&mut self, other: &Self) {
        (self.calls, self.failures, self.micros) =
            (self.calls + other.calls, self.failures + other.failures, self.micros + other.micros);
        other.by_bucket.iter().for_each(|(bucket, calls)| *self.by_bucket.entry(*bucket).or_default() += calls);
    }

    /// The duration that this share of calls stayed under, in milliseconds, to within a tenth.
    pub fn quantile_ms(&self, share: f64) -> f64 {
        let mut left = self.calls as f64 * share;
        let reached = self.by_bucket.iter().find(|(_, calls)| {
            left -= **calls as f64;
            left <= 0.0
        });
        reached.map_or(0.0, |(bucket, _)| (*bucket as f64 / BUCKETS_PER_DOUBLING).exp2().round() / 1000.0)
    }
}

pub(crate) async fn count(transaction: &DatabaseTransaction, runs: Vec<&Run>) -> Result<(), DbErr> {
    // In key order, so that two processes cannot each wait for a row that the other holds.
    let mut totals = BTreeMap::<_, (i64, i64, i64)>::new();
    // A call that waits for approval has not run, and will be counted when it does.
    for run in runs.into_iter().filter(|run| !run.result.as_ref().is_err_and(|error| error.kind == ErrorKind::Pending))
    {
        let micros = run.duration.as_micros().max(1) as i64;
        let bucket = ((micros as f64).log2() * BUCKETS_PER_DOUBLING).round() as i64;
        let (calls, failures, total) = totals
            .entry((
                run.started_at.date_naive(),
                bucket,
                [&run.caller, &run.key_id, &run.lender_id, &run.source_id, &run.tool, &run.secrets],
            ))
            .or_default();
        (*calls, *failures, *total) = (*calls + 1, *failures + i64::from(run.result.is_err()), *total + micros);
    }
    let mut rows = totals.into_iter().map(|((day, bucket, names), (calls, failures, micros))| {
        let [owner_id, key_id, lender_id, source_id, tool, secrets] = names.map(String::clone);
        Model {
            day: day.to_string(),
            owner_id,
            key_id,
            lender_id,
            source_id,
            tool,
            secrets,
            bucket,
            calls,
            failures,
            micros,
        }
        .into_active_model()
    });
    let mut add = OnConflict::columns(PrimaryKey::iter().map(PrimaryKeyToColumn::into_column));
    for column in [Column::Calls, Column::Failures, Column::Micros] {
        add.value(column, Expr::col((Entity, column)).add(Expr::col(("excluded", column))));
    }
    while rows.len() > 0 {
        let some = rows.by_ref().take(ROWS_PER_INSERT).collect::<Vec<_>>();
        Entity::insert_many(some).on_conflict(add.clone()).exec_without_returning(transaction).await?;
    }
    Ok(())
}

impl Store {
    /// The second part of a key is empty but for [`UsageColumn::Tool`].
    #[compiled_once]
    pub async fn usage<'a>(
        &'a self,
        of: UsageOf<'a>,
        by: UsageColumn,
        since: NaiveDate,
    ) -> Result<BTreeMap<(String, String), Tally>> {
        let query = Entity::find().filter(Column::Day.gte(since.to_string())).select_only();
        let query = match of {
            UsageOf::Everyone => query,
            UsageOf::Caller(user) => query.filter(Column::OwnerId.eq(user)),
            UsageOf::Lender(team) => query.filter(Column::LenderId.eq(team)),
            UsageOf::Tool(source, tool) => query.filter(Column::SourceId.eq(source)).filter(Column::Tool.eq(tool)),
        };
        let column = match by {
            UsageColumn::Day => Column::Day,
            UsageColumn::Caller => Column::OwnerId,
            UsageColumn::Key => Column::KeyId,
            UsageColumn::Tool => Column::SourceId,
            UsageColumn::Secrets => Column::Secrets,
        };
        let is_by_tool = matches!(by, UsageColumn::Tool);
        let second = if is_by_tool { Column::Tool } else { column };
        let query = query
            .column(column)
            .column_as(second, "second")
            .column(Column::Bucket)
            .group_by(column)
            .group_by(second)
            .group_by(Column::Bucket);
        let sums =
            [Column::Calls, Column::Failures, Column::Micros].map(|column| Expr::col(column).sum().cast_as("BIGINT"));
        let rows: Vec<(String, String, i64, i64, i64, i64)> =
            query.exprs(sums).into_tuple().all(&self.database).await.cannot("read the usage")?;
        let mut tallies = BTreeMap::<_, Tally>::new();
        for (first, second, bucket, calls, failures, micros) in rows {
            let key = (first, if is_by_tool { second } else { String::new() });
            tallies.entry(key).or_default().add(&Tally {
                calls,
                failures,
                micros,
                by_bucket: [(bucket, calls)].into(),
            });
        }
        Ok(tallies)
    }
}
