//! Stored scenarios, and their runs.

use askama::Template;
use toolyard_agent::scenario::{ScenarioRecord, ScenarioRun};
use toolyard_app::ui;
use toolyard_types::Scope;

use super::Plain;
use super::frame::Screen;
use crate::answer::Page;
use crate::gate::Access::With;
use crate::request::Cx;
use crate::table::{Handled, Table};

pub(super) fn add_to(table: &mut Table) {
    table.add("GET /dashboard/scenarios", With(Scope::Collections), "Scenarios", list);
    table.add("GET /dashboard/scenarios/{id}", With(Scope::Run), "A scenario", show);
}

async fn list(cx: Cx, _: Plain) -> Handled<Screen> {
    #[derive(Template)]
    #[template(path = "scenarios.html")]
    struct Scenarios<'a> {
        cx: &'a Cx,
        rows: Page<ScenarioRecord>,
        collections: Vec<(String, String)>,
    }
    let (rows, collections) =
        (cx.page_of_all(cx.agents().scenarios(&cx.caller, None).await?), super::collections::choices(&cx).await?);
    cx.screen("Scenarios", Scenarios { cx: &cx, rows, collections }).await
}

async fn show(cx: Cx, _: Plain) -> Handled<Screen> {
    #[derive(Template)]
    #[template(path = "scenario.html")]
    struct Shown<'a> {
        cx: &'a Cx,
        scenario: &'a ScenarioRecord,
        rows: Page<ScenarioRun>,
    }
    let scenario = cx.agents().scenario(&cx.caller, cx.param("id")).await?;
    let rows = cx.page(cx.agents().scenario_runs(&cx.caller, &scenario.id, cx.ahead()).await?);
    cx.screen(&scenario.name, Shown { cx: &cx, scenario: &scenario, rows }).await
}
