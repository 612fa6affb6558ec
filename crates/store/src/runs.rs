//! The record of each call.

use std::time::Duration;

use chrono::{DateTime, Utc};
use sea_orm::{ColumnTrait, DbErr, EntityTrait, IntoActiveModel, QueryFilter, QueryOrder, QuerySelect, QueryTrait};
use serde::{Deserialize, Serialize};
use toolyard_types::{Context, Error, Result};

use crate::Store;
use crate::columns::{from_json, storable, to_json};
use crate::tables::run::{Column, Entity, Model};

/// Keeps a statement under both databases' limits on parameters.
const RUNS_PER_INSERT: usize = 250;

#[derive(Clone, Debug, PartialEq)]
pub struct Run {
    pub id: String,
    pub caller: String,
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
        let (id, caller, source, version, tool, started_at, duration, input, log, hosts) = Default::default();
        Self { id, caller, source, version, tool, started_at, duration, input, result: Ok(String::new()), log, hosts }
    }
}

/// Each as `host:port`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RunHosts {
    pub reached: Vec<String>,
    pub refused: Vec<String>,
}

#[derive(Default)]
pub struct RunFilter<'a> {
    pub id: Option<&'a str>,
    pub source: Option<&'a str>,
    pub tool: Option<&'a str>,
}

impl Store {
    pub async fn add_runs(&self, runs: &[Run]) -> Result<()> {
        let database = self.relaxed().await?;
        for runs in runs.chunks(RUNS_PER_INSERT) {
            let rows = runs.iter().map(|run| Ok(Model::try_from(run)?.into_active_model()));
            let rows = rows.collect::<Result<Vec<_>, DbErr>>().cannot("record a run")?;
            // A batch that is sent again after a failure adds no run twice.
            Entity::insert_many(rows)
                .on_conflict_do_nothing()
                .exec_without_returning(database)
                .await
                .cannot("record a run")?;
        }
        Ok(())
    }

    /// Newest first.
    pub async fn runs(&self, caller: &str, filter: RunFilter<'_>, limit: u32) -> Result<Vec<Run>> {
        let query = Entity::find()
            .filter(Column::OwnerId.eq(caller))
            .apply_if(filter.id, |query, id| query.filter(Column::Id.eq(id)))
            .apply_if(filter.source, |query, source| query.filter(Column::Source.eq(source)))
            .apply_if(filter.tool, |query, tool| query.filter(Column::Tool.eq(tool)))
            .order_by_desc(Column::Id)
            .limit(u64::from(limit));
        let read =
            async { query.all(&self.database).await?.into_iter().map(TryInto::try_into).collect::<Result<_, DbErr>>() };
        read.await.cannot("read the runs")
    }

    pub async fn remove_runs_before(&self, time: DateTime<Utc>) -> Result<()> {
        // Ids sort by time, so the primary key finds them.
        let millis = time.timestamp_millis().max(0).cast_unsigned();
        let first_kept = uuid::Builder::from_unix_timestamp_millis(millis, &[0; 10]).into_uuid().to_string();
        let old = Entity::delete_many().filter(Column::Id.lt(first_kept));
        old.exec(self.relaxed().await?).await.cannot("remove old runs").map(drop)
    }
}

impl TryFrom<&Run> for Model {
    type Error = DbErr;

    fn try_from(run: &Run) -> Result<Self, DbErr> {
        Ok(Self {
            id: run.id.clone(),
            owner_id: run.caller.clone(),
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
        let error = row.error.as_deref().map(from_json::<Error>).transpose()?;
        Ok(Self {
            id: row.id,
            caller: row.owner_id,
            source: row.source,
            version: row.version,
            tool: row.tool,
            started_at: row.started_at,
            duration: Duration::from_micros(row.duration_micros.unsigned_abs()),
            input: row.input,
            result: error.map_or(Ok(row.output.unwrap_or_default()), Err),
            log: row.log,
            hosts: from_json(&row.hosts)?,
        })
    }
}
