//! Runs, decisions and the approval queue.

use askama::Template;
use schemars::JsonSchema;
use serde::Deserialize;
use toolyard_agent::{Decision, DecisionQuery};
use toolyard_app::ui;
use toolyard_registry::approvals::{Approval, State};
use toolyard_registry::records::RunRecord;
use toolyard_types::Scope;

use super::Plain;
use super::frame::Screen;
use crate::answer::Page;
use crate::gate::Access::With;
use crate::request::Cx;
use crate::table::{Handled, Table};

pub(super) fn add_to(table: &mut Table) {
    table.add("GET /dashboard/runs", With(Scope::Run), "Runs", runs);
    table.add("GET /dashboard/runs/{id}", With(Scope::Run), "A run", run);
    table.add("GET /dashboard/decisions", With(Scope::Usage), "Decisions", decisions);
    table.add("GET /dashboard/approvals", With(Scope::Approve), "Approvals", approvals);
    table.add("GET /dashboard/approvals/{id}", With(Scope::Approve), "A request", approvals);
}

async fn runs(cx: Cx, _: Plain) -> Handled<Screen> {
    #[derive(Template)]
    #[template(path = "runs.html")]
    struct Runs<'a> {
        cx: &'a Cx,
        rows: Page<RunRecord>,
    }
    let rows = cx.page(cx.runs(&cx.caller, None, cx.ahead()).await?);
    cx.screen("Runs", Runs { cx: &cx, rows }).await
}

async fn run(cx: Cx, _: Plain) -> Handled<Screen> {
    #[derive(Template)]
    #[template(path = "run.html")]
    struct Shown {
        run: RunRecord,
    }
    cx.screen("Run", Shown { run: cx.run(&cx.caller, cx.param("id")).await? }).await
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Asked {
    tab: String,
    conversation: Option<String>,
}

async fn decisions(cx: Cx, Asked { conversation, .. }: Asked) -> Handled<Screen> {
    #[derive(Template)]
    #[template(path = "decisions.html")]
    struct Decisions<'a> {
        cx: &'a Cx,
        rows: Page<Decision>,
    }
    let query = DecisionQuery { conversation, ..DecisionQuery::default() };
    let rows = cx.page(cx.agents().decisions(&cx.caller, &query, cx.ahead()).await?);
    cx.screen("Decisions", Decisions { cx: &cx, rows }).await
}

async fn approvals(cx: Cx, Asked { tab, .. }: Asked) -> Handled<Screen> {
    #[derive(Template)]
    #[template(path = "approvals.html")]
    struct Approvals<'a> {
        cx: &'a Cx,
        tab: &'a str,
        rows: Page<Approval>,
    }
    let rows = cx.page(match cx.param("id") {
        "" => cx.approvals(&cx.caller, tab.is_empty().then_some(State::Pending), cx.ahead()).await?,
        id => vec![cx.approval(&cx.caller, id).await?],
    });
    cx.screen("Approvals", Approvals { cx: &cx, tab: &tab, rows }).await
}
