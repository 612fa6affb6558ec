//! The tools of each version.

use chrono::{DateTime, Utc};
use sea_orm::{ColumnTrait, DatabaseTransaction, DbErr, EntityTrait, IntoActiveModel, QueryFilter, QueryOrder};
use toolyard_types::{Context, Declared, Result, Tool, compiled_once};

use crate::StoredVersion;
use crate::changes::touch;
use crate::rows::upsert;
use crate::tables::version::{Entity, Model};
use crate::tables::{health_check, tool};
use crate::versions::ROWS_PER_STATEMENT;
use crate::{Packed, Store, Verdict, new_id};

#[derive(Clone)]
pub struct NewTool {
    pub tool: Tool,
    pub declared: Declared,
    pub verdict: Verdict,
}

#[derive(Clone, Debug, PartialEq)]
pub struct StoredTool {
    pub id: String,
    pub version_id: String,
    pub tool: Tool,
    pub declared: Declared,
    pub verdict: Verdict,
    pub next_check_at: DateTime<Utc>,
    /// The share of the scenarios that called it that passed.
    pub pass_rate: Option<f64>,
}

impl Store {
    /// For a server, which says what its tools are only when it runs.
    pub async fn replace_tools(
        &self,
        version: &StoredVersion,
        tools: Vec<NewTool>,
        warnings: Option<Vec<String>>,
    ) -> Result<()> {
        let write = async {
            let change = self.begin_change().await?;
            let Some(row) = Entity::find_by_id(&version.id).one(&change).await? else { return Ok(()) };
            upsert(&change, Model { warnings: warnings.map_or(row.warnings.clone(), Packed), ..row }).await?;
            tool::Entity::delete_many().filter(tool::Column::VersionId.eq(&version.id)).exec(&change).await?;
            insert_tools(&change, &version.owner, &version.id, tools).await?;
            touch(&change, &version.source_id).await?;
            self.commit_change(change).await
        };
        write.await.cannot("store the tools")
    }

    /// In the order in which they were stored.
    #[compiled_once]
    pub async fn tools(&self, version: &StoredVersion) -> Result<Vec<StoredTool>> {
        self.tools_of(&[&version.id]).await
    }

    pub(crate) async fn tools_of(&self, version_ids: &[&String]) -> Result<Vec<StoredTool>> {
        let rows = self
            .all(
                tool::Entity::find()
                    .filter(tool::Column::VersionId.is_in(version_ids.iter().copied()))
                    .order_by_asc(tool::Column::Id),
            )
            .await?;
        let stored =
            |tool::Model { id, version_id, definition, declared, verdict, next_check_at, trials, .. }| StoredTool {
                pass_rate: (!trials.is_empty())
                    .then(|| trials.values().filter(|passed| **passed).count() as f64 / trials.len() as f64),
                id,
                version_id,
                tool: definition.0,
                declared: declared.0,
                verdict: verdict.0,
                next_check_at,
            };
        Ok(rows.into_iter().map(stored).collect())
    }
}

#[compiled_once]
pub(crate) async fn insert_tools(
    change: &DatabaseTransaction,
    owner: &str,
    version_id: &str,
    tools: Vec<NewTool>,
) -> Result<(), DbErr> {
    let (owner, version_id) = (owner.to_owned(), version_id.to_owned());
    let rows = |NewTool { tool, declared, verdict }: NewTool| {
        let (id, name, verdict) = (new_id(), tool.name.clone(), Packed(verdict));
        let check = health_check::Model {
            id: new_id(),
            owner_id: owner.clone(),
            tool_id: id.clone(),
            verdict: verdict.clone(),
        };
        let next_check_at = verdict.next_check(&id);
        let tool = tool::Model {
            id,
            owner_id: owner.clone(),
            version_id: version_id.clone(),
            name,
            definition: Packed(tool),
            declared: Packed(declared),
            verdict,
            next_check_at,
            trials: Packed::default(),
        };
        (tool.into_active_model(), check.into_active_model())
    };
    for tools in tools.chunks(ROWS_PER_STATEMENT) {
        let (tools, checks): (Vec<_>, Vec<_>) = tools.iter().cloned().map(rows).unzip();
        tool::Entity::insert_many(tools).exec_without_returning(change).await?;
        health_check::Entity::insert_many(checks).exec_without_returning(change).await?;
    }
    Ok(())
}
