//! Keys to this server, under TPMJS's name for them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolyard_registry::accounts::{Key, NewKey};
use toolyard_types::Scope;

use crate::answer::{Data, Page, data};
use crate::gate::Access::With;
use crate::request::{Cx, Nothing};
use crate::table::{Handled, Table};

pub(super) fn add_to(table: &mut Table) {
    table.add("GET /api/user/tpmjs-api-keys", With(Scope::Keys), "List your keys", list);
    table.add("POST /api/user/tpmjs-api-keys", With(Scope::Keys), "Make a key", create);
    table.add("DELETE /api/user/tpmjs-api-keys/{id}", With(Scope::Keys), "Revoke a key", revoke);
}

async fn list(cx: Cx, _: Nothing) -> Handled<Page<Key>> {
    Ok(cx.page_of_all(cx.keys(&cx.caller).await?))
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CreatedKey {
    /// It is shown this once.
    pub key: String,
    #[serde(flatten)]
    pub about: Key,
}

async fn create(cx: Cx, new: NewKey) -> Handled<Data<CreatedKey>> {
    let (about, key) = cx.create_key(&cx.caller, new).await?;
    Ok(data(CreatedKey { key: key.expose().to_owned(), about }))
}

async fn revoke(cx: Cx, _: Nothing) -> Handled<Data<()>> {
    Ok(data(cx.revoke_key(&cx.caller, cx.param("id")).await?))
}
