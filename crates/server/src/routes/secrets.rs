//! Stored secrets, under TPMJS's name for them. No route gives a value back.

use schemars::JsonSchema;
use serde::Deserialize;
use std::collections::BTreeMap;

use toolyard_registry::secrets::SecretSummary;
use toolyard_types::{Scope, Secret};

use crate::answer::{Data, Page, data};
use crate::gate::Access::With;
use crate::request::{Cx, Nothing};
use crate::table::{Handled, Table};

pub(super) fn add_to(table: &mut Table) {
    table.add("GET /api/user/api-keys", With(Scope::Secrets), "List the names of your secrets", list);
    table.add("POST /api/user/api-keys", With(Scope::Secrets), "Store a secret", set);
    table.add("POST /api/user/api-keys/import", With(Scope::Secrets), "Store several secrets, all or none", import);
    table.add("DELETE /api/user/api-keys/{name}", With(Scope::Secrets), "Remove a secret", remove);
    table.add("POST /api/secrets/rotate", With(Scope::Admin), "Seal all secrets under a new key", rotate);
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Whose {
    /// The team's, in place of your own.
    team: Option<String>,
}

async fn list(cx: Cx, Whose { team }: Whose) -> Handled<Page<SecretSummary>> {
    Ok(cx.page_of_all(cx.secrets(&cx.caller, team.as_deref()).await?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Set {
    key_name: String,
    key_value: String,
    team: Option<String>,
}

async fn set(cx: Cx, Set { key_name, key_value, team }: Set) -> Handled<Data<()>> {
    import(cx, Import { values: [(key_name, key_value)].into(), team }).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Import {
    values: BTreeMap<String, String>,
    team: Option<String>,
}

async fn import(cx: Cx, Import { values, team }: Import) -> Handled<Data<()>> {
    let values = values.into_iter().map(|(name, value)| (name, Secret::new(value))).collect();
    Ok(data(cx.set_secrets(&cx.caller, team.as_deref(), &values).await?))
}

async fn remove(cx: Cx, Whose { team }: Whose) -> Handled<Data<()>> {
    Ok(data(cx.remove_secret(&cx.caller, team.as_deref(), cx.param("name")).await?))
}

async fn rotate(cx: Cx, _: Nothing) -> Handled<Data<usize>> {
    Ok(data(cx.rotate_key(&cx.caller).await?))
}
