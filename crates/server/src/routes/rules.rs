//! Rules that allow, ask about or deny tools.

use schemars::JsonSchema;
use serde::Deserialize;
use toolyard_registry::rules::{Permission, Rule};
use toolyard_types::Scope;

use crate::answer::{Data, Page, data};
use crate::gate::Access::With;
use crate::request::{Cx, Nothing};
use crate::table::{Handled, Table};

pub(super) fn add_to(table: &mut Table) {
    table.add("GET /api/rules", With(Scope::Approve), "List the rules that hold for you", list);
    table.add("PUT /api/rules", With(Scope::Approve), "Set a rule, or remove one", set);
}

async fn list(cx: Cx, _: Nothing) -> Handled<Page<Rule>> {
    Ok(cx.page_of_all(cx.rules(&cx.caller).await?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Set {
    pattern: String,
    /// With none, the rule is removed.
    permission: Option<Permission>,
    /// For that team's sources and collections.
    team: Option<String>,
    /// For every user. It needs an admin.
    #[serde(default)]
    everyone: bool,
}

async fn set(cx: Cx, Set { pattern, permission, team, everyone }: Set) -> Handled<Data<String>> {
    Ok(data(cx.set_rule(&cx.caller, &pattern, permission, team.as_deref(), everyone).await?))
}
