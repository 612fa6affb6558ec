//! What only an admin sees.

use std::collections::BTreeMap;

use askama::Template;
use toolyard_app::{Html, ui};
use toolyard_registry::accounts::Profile;
use toolyard_registry::audit::AuditEntry;
use toolyard_registry::catalogue::{Hit, ToolQuery};
use toolyard_registry::jobs::JobSummary;
use toolyard_registry::market::Post;
use toolyard_store::Window;
use toolyard_types::{Credit, Health, Scope};

use super::Plain;
use super::frame::Screen;
use crate::answer::Page;
use crate::gate::Access::With;
use crate::request::Cx;
use crate::table::{Handled, Table};

pub(super) fn add_to(table: &mut Table) {
    let admin = With(Scope::Admin);
    table.add("GET /admin", admin, "Stats", stats);
    table.add("GET /admin/users", admin, "Users", users);
    table.add("GET /admin/jobs", admin, "Sync and jobs", jobs);
    table.add("GET /admin/audit", admin, "Audit trail", audit);
    table.add("GET /admin/broken", admin, "Broken tools", broken);
    table.add("GET /admin/reports", admin, "Moderation", reports);
}

async fn stats(cx: Cx, _: Plain) -> Handled<Screen> {
    #[derive(Template)]
    #[template(path = "admin/stats.html")]
    struct Stats {
        by_health: BTreeMap<String, usize>,
        charts: Vec<Html>,
    }
    let (by_health, popularity) = (cx.tools_by_health(&cx.caller).await?, cx.popularity().await?);
    let snapshots = cx.snapshots(Window::first(popularity.days.len() as u32)).await?;
    let bar = |(place, day): (usize, &toolyard_registry::records::Usage)| {
        let kept = snapshots.iter().find(|stats| stats.day.to_string() == day.name).map(|stats| &stats.tools_by_health);
        let counts = if place + 1 == popularity.days.len() { Some(&by_health) } else { kept };
        let (all, broken) =
            counts.map_or((0, 0), |counts| (counts.values().sum(), counts.get("broken").copied().unwrap_or(0)));
        ui::Bar { label: day.name.clone(), value: all as f64, part: broken as f64 }
    };
    let mut charts = Vec::from(super::tool::charts(&popularity.days));
    charts.push(ui::chart(
        "Tools",
        ["all", "broken"],
        "bad",
        popularity.days.iter().enumerate().map(bar).collect(),
        ui::number,
    ));
    cx.screen("Stats", Stats { by_health, charts }).await
}

async fn users(cx: Cx, _: Plain) -> Handled<Screen> {
    #[derive(Template)]
    #[template(path = "admin/users.html")]
    struct Users<'a> {
        cx: &'a Cx,
        rows: Page<(Profile, Credit)>,
    }
    let mut users = Vec::new();
    for user in cx.users(cx.ahead()).await? {
        let balance = cx.store().balance(&user.id).await?;
        users.push((user, balance));
    }
    cx.screen("Users", Users { cx: &cx, rows: cx.page(users) }).await
}

async fn jobs(cx: Cx, _: Plain) -> Handled<Screen> {
    #[derive(Template)]
    #[template(path = "admin/jobs.html")]
    struct Jobs<'a> {
        cx: &'a Cx,
        rows: Page<JobSummary>,
    }
    let rows = cx.page(cx.jobs(cx.ahead()).await?);
    cx.screen("Sync and jobs", Jobs { cx: &cx, rows }).await
}

async fn audit(cx: Cx, _: Plain) -> Handled<Screen> {
    #[derive(Template)]
    #[template(path = "admin/audit.html")]
    struct Audit<'a> {
        cx: &'a Cx,
        rows: Page<AuditEntry>,
    }
    let rows = cx.page(cx.audit_trail(None, cx.ahead()).await?);
    cx.screen("Audit trail", Audit { cx: &cx, rows }).await
}

async fn broken(cx: Cx, _: Plain) -> Handled<Screen> {
    #[derive(Template)]
    #[template(path = "admin/broken.html")]
    struct Broken<'a> {
        cx: &'a Cx,
        rows: Page<Hit>,
    }
    let query = ToolQuery { health: vec![Health::Broken], ..ToolQuery::default() };
    let rows = cx.page(cx.search(&cx.caller, query, cx.ahead()).await?.hits);
    cx.screen("Broken tools", Broken { cx: &cx, rows }).await
}

async fn reports(cx: Cx, _: Plain) -> Handled<Screen> {
    #[derive(Template)]
    #[template(path = "admin/reports.html")]
    struct Reports<'a> {
        cx: &'a Cx,
        rows: Page<Post>,
    }
    let rows = cx.page(cx.posts_to_moderate(&cx.caller, cx.ahead()).await?);
    cx.screen("Moderation", Reports { cx: &cx, rows }).await
}
