//! Scenarios that are stored with a collection. They run again when a tool has a new version, and count toward its score.

use std::collections::BTreeSet;
use std::sync::Arc;

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolyard_registry::Caller;
use toolyard_registry::catalogue::Offer;
use toolyard_store::{StoredScenario, Window, new_id};
use toolyard_types::{ContentHash, ErrorKind, Progress, Result, Scope, Silent};

use super::{Mode, Report, Scenario, Status};
use crate::{Agents, from_json, refuse_limited, to_json};

const MAX_SCENARIOS: usize = 1000;
const MIN_PROMPT_CHARACTERS: usize = 10;
const MAX_BYTES: usize = 256 * 1024;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ScenarioRecord {
    pub id: String,
    pub collection_id: String,
    pub name: String,
    pub description: Option<String>,
    pub prompt: String,
    pub tags: Vec<String>,
    pub assertions: super::Assertions,
    /// All of it, as a file would have it.
    pub definition: Scenario,
    /// From 0 to 1, by TPMJS's formula.
    pub quality_score: f64,
    pub total_runs: u32,
    pub last_run_status: Option<Status>,
    pub last_run_at: Option<DateTime<Utc>>,
    pub created_at: DateTime<Utc>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ScenarioRun {
    pub id: String,
    pub report: Report,
    /// Each tool that it called, as `source@version::tool`.
    pub tools: Vec<String>,
    pub started_at: DateTime<Utc>,
    pub completed_at: DateTime<Utc>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Standing {
    score: f64,
    /// Of passes, or of anything else.
    streak: u32,
    runs: u32,
    last: Option<(Status, DateTime<Utc>)>,
    /// The rows of the tools that it counts toward.
    trials: BTreeSet<String>,
    /// Whose grants and model key it runs with, when it runs by itself.
    runner: String,
}

impl Standing {
    fn count(&mut self, status: Status) {
        let passed = status == Status::Pass;
        self.streak =
            if self.last.is_some_and(|(last, _)| (last == Status::Pass) == passed) { self.streak + 1 } else { 1 };
        let step = (0.05 + 0.01 * f64::from(self.streak)) * if passed { 1.0 } else { -2.0 };
        self.score = ((self.score + step).clamp(0.0, 1.0) * 100.0).round() / 100.0;
        (self.runs, self.last) = (self.runs + 1, Some((status, Utc::now())));
    }
}

fn describe(row: StoredScenario) -> Result<ScenarioRecord> {
    let (definition, standing): (Scenario, Standing) = (from_json(&row.definition)?, from_json(&row.standing)?);
    let (name, Scenario { description, prompt, tags, assertions, .. }) = (definition.title(), definition.clone());
    Ok(ScenarioRecord {
        id: row.id,
        collection_id: row.collection_id,
        name,
        description,
        prompt,
        tags,
        assertions,
        definition,
        quality_score: standing.score,
        total_runs: standing.runs,
        last_run_status: standing.last.map(|(status, _)| status),
        last_run_at: standing.last.map(|(_, time)| time),
        created_at: row.created_at,
    })
}

fn hash_of(offers: &[Offer]) -> String {
    ContentHash::of_parts(offers.iter().map(|offer| &offer.row_id)).to_string()
}

impl Agents {
    /// The id of a collection that the caller may change, and its owner's. A scenario runs with that collection's grants.
    pub(super) async fn collection_for_scenarios(&self, caller: &Caller, named: &str) -> Result<(String, String)> {
        refuse_limited(caller)?;
        let id = self.collection(caller, named).await?.id;
        let owner = self.store().collection(&id).await?.map(|collection| collection.owner_id).unwrap_or_default();
        match self.viewer(caller).await?.managed.contains(&owner) {
            true => Ok((id, owner)),
            false => Err(ErrorKind::Denied.error("only a collection's owner may change its scenarios")),
        }
    }

    pub async fn add_scenario(&self, caller: &Caller, mut scenario: Scenario) -> Result<ScenarioRecord> {
        let named = scenario.collection_id.as_deref().ok_or_else(|| {
            ErrorKind::Usage.error("a stored scenario needs a `collectionId`").hint("add --collection NAME")
        })?;
        let (collection_id, owner_id) = self.collection_for_scenarios(caller, named).await?;
        (scenario.collection_id, scenario.judge) = (Some(collection_id.clone()), scenario.judge.or(Some(true)));
        scenario.check()?;
        let definition = to_json(&scenario);
        let fault = match self.store().scenarios(None, Some(&collection_id)).await?.len() {
            MAX_SCENARIOS.. => format!("a collection has at most {MAX_SCENARIOS} scenarios"),
            _ if scenario.prompt.trim().chars().count() < MIN_PROMPT_CHARACTERS => {
                format!("a prompt has at least {MIN_PROMPT_CHARACTERS} characters")
            }
            _ if definition.len() > MAX_BYTES => format!("a stored scenario has at most {} KiB", MAX_BYTES / 1024),
            // A team's members run it with their own rights, so it can reach only what they can see that it does.
            _ if !scenario.tools.is_empty() || !scenario.allow.is_empty() || scenario.agent.is_some() => {
                "a stored scenario has its collection's tools, and no `tools`, `allow` or `agent`".into()
            }
            _ => {
                let (standing, versions) = (to_json(&Standing::default()), String::new());
                let row = StoredScenario {
                    id: new_id(),
                    owner_id,
                    collection_id,
                    definition,
                    standing,
                    versions,
                    created_at: Utc::now(),
                };
                self.store().add_scenario(row.clone()).await?;
                return describe(row);
            }
        };
        Err(ErrorKind::Usage.error(fault))
    }

    /// The caller's and their teams', newest first.
    pub async fn scenarios(&self, caller: &Caller, collection: Option<&str>) -> Result<Vec<ScenarioRecord>> {
        refuse_limited(caller)?;
        let collection = match collection {
            Some(named) => Some(self.collection(caller, named).await?.id),
            None => None,
        };
        self.store()
            .scenarios(Some(&self.viewer(caller).await?.owners), collection.as_deref())
            .await?
            .into_iter()
            .map(describe)
            .collect()
    }

    async fn visible_scenario(&self, caller: &Caller, id: &str) -> Result<StoredScenario> {
        refuse_limited(caller)?;
        let viewer = self.viewer(caller).await?;
        let row = self.store().scenario(id).await?.filter(|row| viewer.owners.contains(&row.owner_id));
        row.ok_or_else(|| ErrorKind::NotFound.error("there is no scenario of that id").hint("toolyard scenario list"))
    }

    pub async fn scenario(&self, caller: &Caller, id: &str) -> Result<ScenarioRecord> {
        describe(self.visible_scenario(caller, id).await?)
    }

    pub async fn delete_scenario(&self, caller: &Caller, id: &str) -> Result<()> {
        let row = self.visible_scenario(caller, id).await?;
        self.collection_for_scenarios(caller, &row.collection_id).await?;
        for tool in from_json::<Standing>(&row.standing)?.trials {
            self.store().note_trial(&tool, id, None).await?;
        }
        self.store().remove_scenario(id).await
    }

    /// Newest first.
    pub async fn scenario_runs(&self, caller: &Caller, id: &str, window: Window) -> Result<Vec<ScenarioRun>> {
        self.store()
            .scenario_runs(&self.visible_scenario(caller, id).await?.id, window)
            .await?
            .iter()
            .map(|run| from_json(&run.report))
            .collect()
    }

    pub async fn run_stored(
        self: &Arc<Self>,
        caller: &Caller,
        id: &str,
        progress: &dyn Progress,
    ) -> Result<ScenarioRun> {
        self.run_and_count(caller, self.visible_scenario(caller, id).await?, false, progress).await
    }

    async fn run_and_count(
        self: &Arc<Self>,
        caller: &Caller,
        row: StoredScenario,
        newest: bool,
        progress: &dyn Progress,
    ) -> Result<ScenarioRun> {
        let (started_at, offers) = (Utc::now(), self.offers_of_collection(caller, &row.collection_id, newest).await?);
        let mut scenario: Scenario = from_json(&row.definition)?;
        // Whoever runs it has chosen the collection's tools, though not those that it may find.
        scenario.allow.extend((scenario.search != Some(true)).then(|| "*".into()));
        let report =
            self.run_scenario(caller, &scenario, if newest { Mode::Newest } else { Mode::Live }, progress).await?.0;
        let ids: BTreeSet<&String> =
            report.runs.iter().flat_map(|run| &run.tool_calls).flat_map(|call| &call.tool_id).collect();
        let called: Vec<&Offer> =
            offers.iter().filter(|offer| ids.contains(&format!("{}::{}", offer.source, offer.tool.name))).collect();
        let is_admin = self.store().user(&caller.user).await?.is_some_and(|user| user.is_admin);
        let (viewer, mut trials) = (self.viewer(caller).await?, Vec::new());
        // Anyone can write a scenario that no tool could pass, so only its owner's and admins' count.
        for offer in called.iter().filter(|offer| {
            report.status != Status::Error && (is_admin || viewer.managed.contains(&offer.source_owner))
        }) {
            self.store().note_trial(&offer.row_id, &row.id, Some(report.status == Status::Pass)).await?;
            trials.push(offer.row_id.clone());
        }
        let (status, versions) = (report.status, hash_of(&offers));
        let tools =
            called.iter().map(|offer| format!("{}@{}::{}", offer.source, offer.version, offer.tool.name)).collect();
        let run = ScenarioRun { id: new_id(), report, tools, started_at, completed_at: Utc::now() };
        self.store()
            .add_scenario_run(toolyard_store::ScenarioRun {
                id: run.id.clone(),
                scenario_id: row.id.clone(),
                report: to_json(&run),
            })
            .await?;
        let count = |row: &mut StoredScenario| {
            let mut standing: Standing = from_json(&row.standing)?;
            standing.count(status);
            standing.trials.extend(trials);
            standing.runner.clone_from(&caller.user);
            row.standing = to_json(&standing);
            if row.versions.is_empty() {
                row.versions = versions;
            }
            Ok(())
        };
        self.store().change_scenario(&row.id, count).await.map(|_| run)
    }

    /// Only those that someone has run before, since a run costs money.
    pub(crate) async fn rerun_scenarios(self: Arc<Self>) -> Result<()> {
        for row in self.store().scenarios(None, None).await?.into_iter().filter(|row| !row.versions.is_empty()) {
            let caller =
                Caller::with_scopes(&from_json::<Standing>(&row.standing)?.runner, [Scope::Search, Scope::Run]);
            let Ok(offers) = self.offers_of_collection(&caller, &row.collection_id, true).await else { continue };
            let (id, versions) = (row.id.clone(), hash_of(&offers));
            if versions != row.versions
                && self.store().claim_scenario(&row, &versions).await?
                && let Err(error) = self.run_and_count(&caller, row, true, &Silent).await
            {
                tracing::warn!("the scenario {id} did not run: {}", error.message.escape_debug());
            }
        }
        Ok(())
    }
}
