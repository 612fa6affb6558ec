//! One's own agents, and the page of any.

use askama::Template;
use toolyard_agent::{Agent, Memory};
use toolyard_app::ui;
use toolyard_types::Scope;

use super::Plain;
use super::community::{Community, Tab};
use super::frame::Screen;
use crate::answer::Page;
use crate::gate::Access::{Reader, With};
use crate::request::Cx;
use crate::table::{Handled, Table};

pub(super) fn add_to(table: &mut Table) {
    table.add("GET /dashboard/agents", With(Scope::Collections), "Agents", list);
    table.add("GET /agents/{owner}/{uid}", Reader, "An agent", show);
}

async fn list(cx: Cx, _: Plain) -> Handled<Screen> {
    #[derive(Template)]
    #[template(path = "agents.html")]
    struct Agents<'a> {
        cx: &'a Cx,
        rows: Page<Agent>,
    }
    let rows = cx.page(cx.agents().agents(&cx.caller, false, cx.ahead()).await?);
    cx.screen("Agents", Agents { cx: &cx, rows }).await
}

async fn show(cx: Cx, Tab { tab }: Tab) -> Handled<Screen> {
    #[derive(Template)]
    #[template(path = "agent.html")]
    struct Shown<'a> {
        cx: &'a Cx,
        tab: &'a str,
        agent: &'a Agent,
        community: Community,
        /// Those that it has, and those that it could be given.
        collections: Vec<(String, String)>,
        memories: Page<Memory>,
    }
    let agent = cx.agents().agent(&cx.caller, &format!("{}/{}", cx.param("owner"), cx.param("uid"))).await?;
    let (community, mut memories) = (Community::of(&cx, format!("agent:{}", agent.id), &tab).await?, Vec::new());
    let mut collections = super::collections::choices(&cx).await?;
    collections.retain(|(id, _)| community.standing.is_managed && Some(id) != agent.own_collection_id.as_ref());
    for id in &agent.definition.collection_ids {
        if collections.iter().all(|(known, _)| known != id) {
            let name = cx.collection(&cx.caller, id).await.map_or("One that you cannot see".into(), |found| found.name);
            collections.push((id.clone(), name));
        }
    }
    if tab == "memory" {
        cx.caller.need(Scope::Usage)?;
        memories = cx.agents().memories(&cx.caller, Some(&agent.id), cx.ahead()).await?;
    }
    let memories = cx.page(memories);
    cx.screen(&agent.definition.name, Shown { cx: &cx, tab: &tab, agent: &agent, community, collections, memories })
        .await
}
