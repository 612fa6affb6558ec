//! Scenarios: stored with a collection, as in TPMJS, or sent whole to be run.

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolyard_agent::scenario::{
    Checked, Judgement, Mode, Recording, Report, Scenario, ScenarioRecord, ScenarioRun, Status,
};
use toolyard_model::Usage;
use toolyard_types::Scope;

use crate::answer::{Created, Data, Page, data};
use crate::gate::Access::With;
use crate::request::{Cx, Nothing};
use crate::table::{Handled, Table, Takes};

pub(super) fn add_to(table: &mut Table) {
    let (read, change, run) = (With(Scope::Search), With(Scope::Collections), With(Scope::Run));
    table.add("GET /api/scenarios", read, "List your scenarios", list);
    table.add("POST /api/scenarios", change, "Store a scenario with a collection", create);
    table.add("POST /api/scenarios/try", run, "Run or replay a scenario that is not stored", try_out).takes =
        Takes::Call;
    table.add("GET /api/scenarios/{id}", read, "Show a scenario", show);
    table.add("DELETE /api/scenarios/{id}", change, "Delete a scenario", delete);
    table.add("POST /api/scenarios/{id}/run", run, "Run a scenario, and wait for its verdict", run_stored);
    table.add("GET /api/scenarios/{id}/runs", run, "List its last 100 runs", runs);
    table.add("GET /api/collections/{id}/scenarios", read, "List a collection's scenarios", of_collection);
    table.add(
        "POST /api/collections/{id}/scenarios/generate",
        change,
        "Have a model draft scenarios, and store them",
        generate,
    );
    table.add("GET /api/conversations/{id}/scenario", run, "Write a conversation as a scenario", of_conversation);
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
struct List {
    collection_id: Option<String>,
    /// With commas between them. A scenario has any of them.
    tags: Option<String>,
    sort_by: Option<Order>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
enum Order {
    CreatedAt,
    QualityScore,
    TotalRuns,
    LastRunAt,
}

async fn list(cx: Cx, List { collection_id, tags, sort_by }: List) -> Handled<Page<ScenarioRecord>> {
    let mut all = cx.agents().scenarios(&cx.caller, collection_id.as_deref()).await?;
    all.retain(|it| {
        tags.as_ref().is_none_or(|tags| {
            tags.split(',').any(|tag| it.tags.iter().any(|own| own.eq_ignore_ascii_case(tag.trim())))
        })
    });
    all.sort_by(|left, right| match sort_by {
        None | Some(Order::CreatedAt) => right.created_at.cmp(&left.created_at),
        Some(Order::QualityScore) => right.quality_score.total_cmp(&left.quality_score),
        Some(Order::TotalRuns) => right.total_runs.cmp(&left.total_runs),
        Some(Order::LastRunAt) => right.last_run_at.cmp(&left.last_run_at),
    });
    Ok(cx.page_of_all(all))
}

async fn of_collection(cx: Cx, _: Nothing) -> Handled<Page<ScenarioRecord>> {
    let collection_id = Some(cx.param("id").into());
    list(cx, List { collection_id, ..List::default() }).await
}

async fn create(cx: Cx, scenario: Scenario) -> Handled<Created<Data<ScenarioRecord>>> {
    Ok(Created(data(cx.agents().add_scenario(&cx.caller, scenario).await?)))
}

async fn show(cx: Cx, _: Nothing) -> Handled<Data<ScenarioRecord>> {
    Ok(data(cx.agents().scenario(&cx.caller, cx.param("id")).await?))
}

async fn delete(cx: Cx, _: Nothing) -> Handled<Data<()>> {
    Ok(data(cx.agents().delete_scenario(&cx.caller, cx.param("id")).await?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Trial {
    scenario: Scenario,
    /// Replay this, with no model and no tools.
    recording: Option<Recording>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Tried {
    pub report: Report,
    pub recording: Recording,
}

async fn try_out(cx: Cx, Trial { scenario, recording }: Trial) -> Handled<Data<Tried>> {
    let names = [&scenario.agent, &scenario.collection_id].into_iter().flatten().chain(&scenario.tools);
    crate::request::refuse_nul(names.clone().any(|name| name.contains('\0')))?;
    let (report, recording) = cx
        .agents()
        .run_scenario(&cx.caller, &scenario, recording.map_or(Mode::Live, Mode::Replay), cx.progress())
        .await?;
    Ok(data(Tried { report, recording }))
}

/// TPMJS's fields are those of a run that agrees with the verdict.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RunView {
    id: String,
    status: Status,
    success: bool,
    evaluator: Option<Judgement>,
    assertions: Checked,
    usage: TimedUsage,
    timestamps: Timestamps,
    /// Each tool that it called, as `source@version::tool`.
    tools: Vec<String>,
    pub report: Report,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct TimedUsage {
    #[serde(flatten)]
    usage: Usage,
    execution_time_ms: u64,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[allow(clippy::struct_field_names)]
struct Timestamps {
    created_at: DateTime<Utc>,
    started_at: DateTime<Utc>,
    completed_at: DateTime<Utc>,
}

fn view(ScenarioRun { id, report, tools, started_at, completed_at }: ScenarioRun) -> RunView {
    let (typical, status) = (report.typical().cloned().unwrap_or_default(), report.status);
    RunView {
        id,
        status,
        success: status == Status::Pass,
        evaluator: typical.evaluator,
        assertions: typical.assertions,
        usage: TimedUsage { usage: report.usage, execution_time_ms: report.execution_time_ms },
        timestamps: Timestamps { created_at: started_at, started_at, completed_at },
        tools,
        report,
    }
}

async fn run_stored(cx: Cx, _: Nothing) -> Handled<Data<RunView>> {
    Ok(data(view(cx.agents().run_stored(&cx.caller, cx.param("id"), cx.progress()).await?)))
}

async fn runs(cx: Cx, _: Nothing) -> Handled<Page<RunView>> {
    Ok(cx
        .page(cx.agents().scenario_runs(&cx.caller, cx.param("id"), cx.ahead()).await?.into_iter().map(view).collect()))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Generate {
    /// With none, 1.
    count: Option<u32>,
    /// Keep those that are much like one that is there.
    #[serde(default)]
    skip_similarity_check: bool,
}

async fn generate(cx: Cx, Generate { count, skip_similarity_check }: Generate) -> Handled<Data<Vec<ScenarioRecord>>> {
    cx.caller.need(Scope::Run)?;
    Ok(data(cx.agents().draft_scenarios(&cx.caller, cx.param("id"), count.unwrap_or(1), skip_similarity_check).await?))
}

async fn of_conversation(cx: Cx, _: Nothing) -> Handled<Data<Scenario>> {
    Ok(data(cx.agents().scenario_from(&cx.caller, cx.param("id")).await?))
}
