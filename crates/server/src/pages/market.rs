//! The marketplace, profiles and credit.

use askama::Template;
use schemars::JsonSchema;
use serde::Deserialize;
use toolyard_agent::Agent;
use toolyard_app::ui;
use toolyard_registry::catalogue::{Hit, ToolQuery};
use toolyard_registry::collections::{Collection, PROFILE_LENGTH};
use toolyard_registry::market::{LedgerLine, Post, PostKind, Standing};
use toolyard_store::Window;
use toolyard_types::{Credit, ErrorKind, Scope};

use super::Plain;
use super::community::Tab;
use super::frame::Screen;
use crate::answer::Page;
use crate::gate::Access::{Reader, With};
use crate::request::Cx;
use crate::table::{Handled, Table};

pub(super) fn add_to(table: &mut Table) {
    table.add("GET /market", Reader, "Marketplace", market);
    table.add("GET /users/{name}", Reader, "A profile", profile);
    table.add("GET /dashboard/credit", With(Scope::Usage), "Credit", credit);
}

/// A public collection or agent.
struct Ware {
    path: String,
    name: String,
    description: String,
    standing: Standing,
}

async fn wares(cx: &Cx, collections: Vec<Collection>, agents: Vec<Agent>) -> Handled<Vec<Ware>> {
    let collections =
        collections.into_iter().map(|it| ("collection", it.id, it.owner, it.slug, it.name, it.description));
    let agents =
        agents.into_iter().map(|it| ("agent", it.id, it.owner, it.uid, it.definition.name, it.definition.description));
    let mut wares = Vec::new();
    for (kind, id, owner, slug, name, description) in collections.chain(agents).collect::<Vec<_>>() {
        let (path, standing) = (
            format!("/{kind}s/{owner}/{}", ui::segment(slug)),
            cx.standing(&cx.caller, &format!("{kind}:{id}")).await?,
        );
        wares.push(Ware { path, name, description: description.unwrap_or_default(), standing });
    }
    Ok(wares)
}

async fn market(cx: Cx, Tab { tab }: Tab) -> Handled<Screen> {
    #[derive(Template)]
    #[template(path = "market.html")]
    struct Market<'a> {
        cx: &'a Cx,
        tab: &'a str,
        featured: Option<Hit>,
        rows: Page<Ware>,
        ideas: Page<Post>,
    }
    let (mut collections, mut agents, mut ideas) = Default::default();
    match &*tab {
        "agents" => agents = cx.agents().agents(&cx.caller, true, cx.ahead()).await?,
        "ideas" => ideas = cx.posts(&cx.caller, PostKind::Idea, None, cx.ahead()).await?,
        _ => collections = cx.collections(&cx.caller, true, cx.ahead()).await?,
    }
    let (rows, featured) = (cx.page(wares(&cx, collections, agents).await?), cx.tool_of_the_week(&cx.caller).await?);
    cx.screen("Marketplace", Market { cx: &cx, tab: &tab, featured, rows, ideas: cx.page(ideas) }).await
}

/// Someone who has made nothing public has no profile, but for themselves.
async fn profile(cx: Cx, _: Plain) -> Handled<Screen> {
    #[derive(Template)]
    #[template(path = "profile.html")]
    struct Shown<'a> {
        user: &'a toolyard_store::User,
        tools: Vec<Hit>,
        collections: Vec<Ware>,
        agents: Vec<Ware>,
    }
    let missing = || ErrorKind::NotFound.error("nobody of that name has a public profile");
    let user = cx
        .store()
        .user_called(cx.param("name"))
        .await?
        .filter(|_| !cx.param("name").contains('@'))
        .ok_or_else(missing)?;
    let query = ToolQuery { publisher: Some(user.id.clone()), ..ToolQuery::default() };
    let tools = cx.search(&cx.caller, query, Window::first(PROFILE_LENGTH as u32)).await?.hits;
    let agents = wares(&cx, Vec::new(), cx.agents().public_agents_of(&cx.caller, &user.id).await?).await?;
    let collections = wares(&cx, cx.public_collections_of(&cx.caller, &user.id).await?, Vec::new()).await?;
    let is_bare = tools.is_empty() && collections.is_empty() && agents.is_empty();
    if is_bare && !cx.viewer(&cx.caller).await?.owners.contains(&user.id) && !cx.has_posted(&user.id).await? {
        return Err(missing().into());
    }
    cx.screen(&user.name, Shown { user: &user, tools, collections, agents }).await
}

#[derive(Deserialize, JsonSchema)]
struct Whose {
    team: Option<String>,
}

async fn credit(cx: Cx, Whose { team }: Whose) -> Handled<Screen> {
    #[derive(Template)]
    #[template(path = "credit.html")]
    struct Statement<'a> {
        cx: &'a Cx,
        team: Option<&'a str>,
        balance: Credit,
        rows: Page<LedgerLine>,
    }
    let team = team.as_deref();
    let (balance, rows) =
        (cx.balance(&cx.caller, team).await?, cx.page(cx.statement(&cx.caller, team, None, cx.ahead()).await?));
    cx.screen("Credit", Statement { cx: &cx, team, balance, rows }).await
}
