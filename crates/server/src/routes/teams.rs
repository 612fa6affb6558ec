//! Teams, their members and their quotas.

use schemars::JsonSchema;
use serde::Deserialize;
use toolyard_registry::accounts::Team;
use toolyard_store::QuotaRule;
use toolyard_types::Scope;

use crate::answer::{Data, Page, data};
use crate::gate::Access::With;
use crate::request::{Cx, Nothing};
use crate::table::{Handled, Table};

pub(super) fn add_to(table: &mut Table) {
    table.add("GET /api/teams", With(Scope::Teams), "List your teams", list);
    table.add("POST /api/teams", With(Scope::Admin), "Make a team", create);
    table.add("GET /api/teams/{team}", With(Scope::Teams), "Show a team", show);
    table.add("DELETE /api/teams/{team}", With(Scope::Teams), "Delete a team, with all that it owns", delete);
    table.add(
        "PUT /api/teams/{team}/members/{user}",
        With(Scope::Teams),
        "Add a member, or change their role",
        put_member,
    );
    table.add("DELETE /api/teams/{team}/members/{user}", With(Scope::Teams), "Remove a member", remove_member);
    table.add("POST /api/teams/{team}/quotas", With(Scope::Teams), "Set a quota on the team's grants", set_quota);
    table.add("DELETE /api/teams/{team}/quotas/{id}", With(Scope::Teams), "Remove a quota", remove_quota);
}

async fn list(cx: Cx, _: Nothing) -> Handled<Page<Team>> {
    Ok(cx.page_of_all(cx.teams(&cx.caller).await?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Create {
    name: String,
}

async fn create(cx: Cx, Create { name }: Create) -> Handled<Data<Team>> {
    Ok(data(cx.create_team(&cx.caller, &name).await?))
}

async fn show(cx: Cx, _: Nothing) -> Handled<Data<Team>> {
    Ok(data(cx.show_team(&cx.caller, cx.param("team")).await?))
}

async fn delete(cx: Cx, _: Nothing) -> Handled<Data<()>> {
    Ok(data(cx.delete_team(&cx.caller, cx.param("team")).await?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Role {
    #[serde(default)]
    is_admin: bool,
}

async fn put_member(cx: Cx, Role { is_admin }: Role) -> Handled<Data<Team>> {
    Ok(data(cx.put_member(&cx.caller, cx.param("team"), cx.param("user"), is_admin).await?))
}

async fn remove_member(cx: Cx, _: Nothing) -> Handled<Data<()>> {
    Ok(data(cx.remove_member(&cx.caller, cx.param("team"), cx.param("user")).await?))
}

async fn set_quota(cx: Cx, rule: QuotaRule) -> Handled<Data<Team>> {
    Ok(data(cx.set_quota(&cx.caller, cx.param("team"), rule).await?))
}

async fn remove_quota(cx: Cx, _: Nothing) -> Handled<Data<()>> {
    Ok(data(cx.remove_quota(&cx.caller, cx.param("team"), cx.param("id")).await?))
}
