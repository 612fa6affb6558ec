//! The apps that this Toolyard was built with.

use schemars::JsonSchema;
use serde::Deserialize;
use toolyard_app::AppStatus;
use toolyard_types::Scope;

use crate::answer::{Data, Page, data};
use crate::gate::Access::With;
use crate::request::{Cx, Nothing};
use crate::table::{Handled, Table};

pub(super) fn add_to(table: &mut Table) {
    table.add("GET /api/apps", With(Scope::Search), "List the apps", list);
    table.add("PUT /api/apps/{name}", With(Scope::Admin), "Turn an app's pages and jobs on or off", switch);
}

async fn list(cx: Cx, _: Nothing) -> Handled<Page<AppStatus>> {
    Ok(cx.page_of_all(cx.server.platform.apps().await?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Switch {
    is_enabled: bool,
}

async fn switch(cx: Cx, Switch { is_enabled }: Switch) -> Handled<Data<AppStatus>> {
    Ok(data(cx.server.platform.enable(cx.param("name"), is_enabled).await?))
}
