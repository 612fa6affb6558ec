//! The record of each call.

use std::time::Duration;

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use sea_orm::{
    ColumnTrait, ConnectionTrait, DbErr, EntityTrait, IntoActiveModel, QueryFilter, QueryOrder, QuerySelect,
    QueryTrait, TransactionTrait,
};
use serde::{Deserialize, Serialize};
use toolyard_types::{Context, Error, Result, compiled_once};

use crate::columns::{from_json, storable, to_json};
use crate::rows::written;
use crate::tables::run::{Column, Entity, Model};
use crate::tables::run_file;
use crate::{RunFile, Store, Window, first_id_at, usage};

/// Keeps a statement under both databases' limits on parameters.
const RUNS_PER_INSERT: usize = 250;

#[derive(Clone, Debug, PartialEq)]
pub struct Run {
    pub id: String,
    pub caller: String,
    /// Of the key that the caller used, if any.
    pub key_id: String,
    /// The team whose grants it used, if any.
    pub lender_id: String,
    /// The names of the stored secrets that it held, joined by spaces.
    pub secrets: String,
    pub source_id: String,
    pub source: String,
    pub version: String,
    pub tool: String,
    pub started_at: DateTime<Utc>,
    pub duration: Duration,
    /// The start of the input's JSON.
    pub input: String,
    /// The start of the output's JSON.
    pub result: Result<String>,
    pub log: String,
    pub hosts: RunHosts,
}

impl Default for Run {
    fn default() -> Self {
        let [id, caller, key_id, lender_id, secrets, source_id, source, version, tool, input, log] = Default::default();
        let (started_at, duration, hosts) = Default::default();
        Self {
            id,
            caller,
            key_id,
            lender_id,
            secrets,
            source_id,
            source,
            version,
            tool,
            started_at,
            duration,
            input,
            result: Ok(String::new()),
            log,
            hosts,
        }
    }
}

/// Each as `host:port`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct RunHosts {
    pub reached: Vec<String>,
    pub refused: Vec<String>,
}

#[derive(Clone, Copy, Default)]
pub struct RunFilter<'a> {
    pub id: Option<&'a str>,
    pub key_id: Option<&'a str>,
    pub source: Option<&'a str>,
    pub tool: Option<&'a str>,
}

impl Store {
    /// A batch that is sent again after a failure counts no run twice.
    #[compiled_once]
    pub async fn add_runs(&self, runs: &[Run]) -> Result<()> {
        let database = self.relaxed().await?;
        let add = async {
            let (transaction, mut added) = (database.begin().await?, Vec::new());
            for runs in runs.chunks(RUNS_PER_INSERT) {
                let rows = runs
                    .iter()
                    .map(|run| Ok(Model::try_from(run)?.into_active_model()))
                    .collect::<Result<Vec<_>, DbErr>>()?;
                let insert = Entity::insert_many(rows).on_conflict_do_nothing().into_query();
                if transaction.execute(&insert).await?.rows_affected() > 0 {
                    added.extend(runs);
                }
            }
            usage::count(&transaction, added).await?;
            transaction.commit().await
        };
        written(add.await, "a run's record")
    }

    /// Newest first.
    pub async fn runs(&self, caller: &str, filter: RunFilter<'_>, window: Window) -> Result<Vec<Run>> {
        let wanted = [
            (Column::Id, filter.id),
            (Column::KeyId, filter.key_id),
            (Column::Source, filter.source),
            (Column::Tool, filter.tool),
        ];
        let query =
            wanted.into_iter().fold(Entity::find().filter(Column::OwnerId.eq(caller)), |query, (column, value)| {
                query.apply_if(value, |query, value| query.filter(column.eq(value)))
            });
        self.all(window.of(query.order_by_desc(Column::Id)))
            .await?
            .into_iter()
            .map(|row| Run::try_from(row).cannot("read the runs"))
            .collect()
    }

    #[compiled_once]
    pub async fn add_run_files(&self, files: Vec<RunFile>) -> Result<()> {
        let (database, mut rows) =
            (self.relaxed().await?, files.into_iter().map(IntoActiveModel::into_active_model).peekable());
        while rows.peek().is_some() {
            let insert = run_file::Entity::insert_many(rows.by_ref().take(100).collect::<Vec<_>>());
            written(insert.exec_without_returning(database).await, "the output")?;
        }
        Ok(())
    }

    pub async fn run_file(&self, run_id: &str, number: i64) -> Result<Option<RunFile>> {
        self.one(run_file::Entity::find_by_id((run_id.to_owned(), number))).await
    }

    /// The media type of each of a run's files.
    pub async fn run_file_types(&self, run_id: &str) -> Result<Vec<String>> {
        let files =
            run_file::Entity::find().filter(run_file::Column::RunId.eq(run_id)).order_by_asc(run_file::Column::Number);
        files
            .select_only()
            .column(run_file::Column::MediaType)
            .into_tuple()
            .all(&self.database)
            .await
            .cannot("read the runs")
    }

    pub async fn remove_runs_of(&self, user: &str) -> Result<()> {
        self.delete_quietly(Entity::delete_many().filter(Column::OwnerId.eq(user))).await?;
        self.delete_quietly(run_file::Entity::delete_many().filter(run_file::Column::OwnerId.eq(user))).await.map(drop)
    }

    /// Ids sort by time, so the primary keys find them.
    pub async fn remove_runs_before(&self, time: DateTime<Utc>) -> Result<()> {
        let (database, first_kept) = (self.relaxed().await?, first_id_at(time));
        if Entity::delete_many()
            .filter(Column::Id.lt(&first_kept))
            .exec(database)
            .await
            .cannot("remove old runs")?
            .rows_affected
            > 0
        {
            run_file::Entity::delete_many()
                .filter(run_file::Column::RunId.lt(first_kept))
                .exec(database)
                .await
                .cannot("remove old runs")?;
        }
        Ok(())
    }
}

impl TryFrom<&Run> for Model {
    type Error = DbErr;

    fn try_from(run: &Run) -> Result<Self, DbErr> {
        Ok(Self {
            id: run.id.clone(),
            owner_id: run.caller.clone(),
            key_id: run.key_id.clone(),
            lender_id: run.lender_id.clone(),
            secrets: run.secrets.clone(),
            source_id: run.source_id.clone(),
            source: run.source.clone(),
            version: run.version.clone(),
            tool: run.tool.clone(),
            started_at: run.started_at,
            duration_micros: run.duration.as_micros().try_into().unwrap_or(i64::MAX),
            input: storable(&run.input),
            output: run.result.as_deref().ok().map(storable),
            error: run.result.as_ref().err().map(to_json).transpose()?,
            log: storable(&run.log),
            hosts: to_json(&run.hosts)?,
        })
    }
}

impl TryFrom<Model> for Run {
    type Error = DbErr;

    fn try_from(row: Model) -> Result<Self, DbErr> {
        let Model {
            id,
            owner_id: caller,
            key_id,
            lender_id,
            secrets,
            source_id,
            source,
            version,
            tool,
            started_at,
            input,
            log,
            ..
        } = row;
        let result =
            row.error.as_deref().map(from_json::<Error>).transpose()?.map_or(Ok(row.output.unwrap_or_default()), Err);
        let (duration, hosts) = (Duration::from_micros(row.duration_micros.unsigned_abs()), from_json(&row.hosts)?);
        Ok(Self {
            id,
            caller,
            key_id,
            lender_id,
            secrets,
            source_id,
            source,
            version,
            tool,
            started_at,
            duration,
            input,
            result,
            log,
            hosts,
        })
    }
}
