//! The dashboard's first page, which is also the first that a new user sees.

use askama::Template;
use toolyard_app::ui;
use toolyard_registry::approvals::{Approval, State};
use toolyard_registry::records::RunRecord;
use toolyard_store::Window;
use toolyard_types::Scope;

use super::Plain;
use super::frame::Screen;
use crate::gate::Access::{Anyone, With};
use crate::request::Cx;
use crate::table::{Handled, Table};

/// It is in the starter catalogue, and needs no key.
const FIRST_TOOL: &str = "@tpmjs/tools-html-to-markdown::htmlToMarkdownTool";
const FIRST_INPUT: &str = r#"{"html": "<h1>Hello</h1><p>This ran in a <b>sandbox</b>.</p>"}"#;

pub(super) fn add_to(table: &mut Table) {
    table.add("GET /", Anyone, "Home", home);
    table.add("GET /dashboard", With(Scope::Approve), "Overview", overview);
}

async fn home(cx: Cx, _: Plain) -> Handled<Screen> {
    let path = match (cx.is_signed_in(), cx.settings().server.public_listing) {
        (true, _) => "/dashboard",
        (false, true) => "/tools",
        (false, false) => "/sign-in",
    };
    Ok(Screen::Elsewhere(path.into()))
}

async fn overview(cx: Cx, _: Plain) -> Handled<Screen> {
    #[derive(Template)]
    #[template(path = "overview.html")]
    struct Overview<'a> {
        cx: &'a Cx,
        first_run: String,
        approvals: Vec<Approval>,
        runs: Vec<RunRecord>,
    }
    let first_run = format!("{}?input={}", ui::tool_path(FIRST_TOOL), ui::segment(FIRST_INPUT));
    let approvals = cx.approvals(&cx.caller, Some(State::Pending), Window::first(3)).await?;
    let runs = cx.runs(&cx.caller, None, Window::first(6)).await?;
    cx.screen("Overview", Overview { cx: &cx, first_run, approvals, runs }).await
}
