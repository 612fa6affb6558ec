//! Stored secrets, under TPMJS's name for them. No route gives a value back.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

use toolyard_registry::secrets::{DotEnv, SecretSummary};
use toolyard_types::{ErrorKind, Scope, Secret};

use crate::answer::{Data, Page, data};
use crate::gate::Access::With;
use crate::request::{Cx, Nothing};
use crate::table::{Handled, Table};

pub(super) fn add_to(table: &mut Table) {
    table.add("GET /api/user/api-keys", With(Scope::Secrets), "List the names of your secrets", list);
    table.add("POST /api/user/api-keys", With(Scope::Secrets), "Store a secret", set);
    table.add("POST /api/user/api-keys/import", With(Scope::Secrets), "Store several secrets, all or none", import);
    table.add("POST /api/user/api-keys/dotenv", With(Scope::Secrets), "Store all of a .env file, or none", paste);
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

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Paste {
    text: String,
    team: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct Pasted {
    stored: Vec<String>,
    /// Names that had no value, and were passed over.
    blank: Vec<String>,
}

async fn paste(cx: Cx, Paste { text, team }: Paste) -> Handled<Data<Pasted>> {
    let DotEnv { values, blank } = DotEnv::parse(text.as_bytes())?;
    if values.is_empty() {
        return Err(ErrorKind::Usage.error("no line has both a name and a value").hint("write NAME=value").into());
    }
    cx.set_secrets(&cx.caller, team.as_deref(), &values).await?;
    Ok(data(Pasted { stored: values.into_keys().collect(), blank }))
}

async fn remove(cx: Cx, Whose { team }: Whose) -> Handled<Data<()>> {
    Ok(data(cx.remove_secret(&cx.caller, team.as_deref(), cx.param("name")).await?))
}

async fn rotate(cx: Cx, _: Nothing) -> Handled<Data<usize>> {
    Ok(data(cx.rotate_key(&cx.caller).await?))
}
