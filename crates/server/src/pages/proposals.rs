//! Tools that agents have proposed, each with its steps and its versions.

use askama::Template;
use toolyard_agent::{Decision, DecisionQuery, Proposal};
use toolyard_app::ui;
use toolyard_registry::approvals::Approval;
use toolyard_registry::written::Faring;
use toolyard_store::Window;
use toolyard_types::Scope;

use super::Plain;
use super::frame::Screen;
use crate::answer::Page;
use crate::gate::Access::With;
use crate::request::Cx;
use crate::table::{Handled, Table};

const STEPS: u32 = 50;

pub(super) fn add_to(table: &mut Table) {
    table.add("GET /dashboard/proposals", With(Scope::Search), "Proposals", list);
    table.add("GET /dashboard/proposals/{id}", With(Scope::Usage), "A proposal", show);
}

async fn list(cx: Cx, _: Plain) -> Handled<Screen> {
    #[derive(Template)]
    #[template(path = "proposals.html")]
    struct Proposals<'a> {
        cx: &'a Cx,
        rows: Page<Proposal>,
    }
    let rows = cx.page(cx.agents().proposals(&cx.caller, cx.ahead()).await?);
    cx.screen("Proposals", Proposals { cx: &cx, rows }).await
}

async fn show(cx: Cx, _: Plain) -> Handled<Screen> {
    #[derive(Template)]
    #[template(path = "proposal.html")]
    struct Shown<'a> {
        proposal: &'a Proposal,
        source: String,
        /// This and the next are for those who may answer it.
        request: Option<Approval>,
        steps: Vec<Decision>,
        versions: Vec<Faring>,
    }
    let proposal = cx.agents().proposal(&cx.caller, cx.param("id")).await?;
    let query = DecisionQuery {
        of: Some(proposal.owner.clone()),
        conversation: Some(proposal.id.clone()),
        ..DecisionQuery::default()
    };
    let source = proposal.spec.source_name();
    let page = Shown {
        proposal: &proposal,
        request: cx.approval(&cx.caller, &proposal.approval_id).await.ok(),
        steps: cx.agents().decisions(&cx.caller, &query, Window::first(STEPS)).await.unwrap_or_default(),
        versions: cx.compare_versions(&cx.caller, &source.parse()?).await.unwrap_or_default(),
        source,
    };
    cx.screen(&proposal.spec.name, page).await
}
