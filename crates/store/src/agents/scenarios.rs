//! Stored scenarios, their runs, and what those say of each tool.

use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder, QueryTrait};
use toolyard_types::Result;

use crate::changes::touch;
use crate::rows::{upsert, written};
use crate::tables::scenario::{Column, Entity};
use crate::tables::{scenario_run, tool, version};
use crate::{ScenarioRun, Store, StoredScenario, Window};

const KEPT_RUNS: u32 = 100;

impl Store {
    pub async fn add_scenario(&self, scenario: StoredScenario) -> Result<()> {
        self.put_quietly(scenario, "the scenario").await
    }

    pub async fn scenario(&self, id: &str) -> Result<Option<StoredScenario>> {
        self.one(Entity::find_by_id(id)).await
    }

    /// Newest first.
    pub async fn scenarios(&self, owners: Option<&[String]>, collection: Option<&str>) -> Result<Vec<StoredScenario>> {
        let query = Entity::find()
            .apply_if(owners, |query, owners| query.filter(Column::OwnerId.is_in(owners)))
            .apply_if(collection, |query, collection| query.filter(Column::CollectionId.eq(collection)));
        self.all(query.order_by_desc(Column::Id)).await
    }

    pub async fn change_scenario(
        &self,
        id: &str,
        change: impl FnOnce(&mut StoredScenario) -> Result<()>,
    ) -> Result<StoredScenario> {
        self.amend(Entity::find_by_id(id), "the scenario", change).await
    }

    /// Of several processes that find its versions changed, one is told true.
    pub async fn claim_scenario(&self, scenario: &StoredScenario, versions: &str) -> Result<bool> {
        let update = Entity::update_many().col_expr(Column::Versions, Expr::value(versions));
        let update = update.filter(Column::Id.eq(&scenario.id)).filter(Column::Versions.eq(&scenario.versions));
        Ok(written(update.exec(&self.database).await, "the scenario")?.rows_affected > 0)
    }

    pub async fn remove_scenario(&self, id: &str) -> Result<()> {
        self.delete_quietly(Entity::delete_many().filter(Column::Id.eq(id))).await.map(drop)
    }

    pub async fn add_scenario_run(&self, run: ScenarioRun) -> Result<()> {
        let scenario = run.scenario_id.clone();
        self.put_quietly(run, "the scenario's run").await?;
        let old = self.scenario_runs(&scenario, Window { offset: KEPT_RUNS, limit: KEPT_RUNS }).await?;
        let old = scenario_run::Column::Id.is_in(old.into_iter().map(|run| run.id));
        self.delete_quietly(scenario_run::Entity::delete_many().filter(old)).await.map(drop)
    }

    /// Newest first.
    pub async fn scenario_runs(&self, scenario: &str, window: Window) -> Result<Vec<ScenarioRun>> {
        use scenario_run::{Column, Entity};
        self.all(window.of(Entity::find().filter(Column::ScenarioId.eq(scenario)).order_by_desc(Column::Id))).await
    }

    /// Notes whether a scenario passed with this tool of this version. With none, it no longer counts.
    pub async fn note_trial(&self, tool_id: &str, scenario: &str, passed: Option<bool>) -> Result<()> {
        let note = async {
            let change = self.begin_change().await?;
            let Some(mut tool) = tool::Entity::find_by_id(tool_id).one(&change).await? else { return Ok(()) };
            let earlier = match passed {
                Some(passed) => tool.trials.0.insert(scenario.into(), passed),
                None => tool.trials.0.remove(scenario),
            };
            let version = version::Entity::find_by_id(&tool.version_id).one(&change).await?;
            let Some(version) = version.filter(|_| earlier != passed) else { return Ok(()) };
            upsert(&change, tool).await?;
            touch(&change, &version.source_id).await?;
            self.commit_change(change).await
        };
        written(note.await, "the scenario's result")
    }
}
