//! Grants to sources.

use schemars::JsonSchema;
use serde::Deserialize;
use toolyard_registry::grants::{GrantChange, SourceGrants, Suggestion};
use toolyard_types::{Grants, Scope, SourceRef};

use crate::answer::{Data, Page, data};
use crate::gate::Access::{With, WithOrApproval};
use crate::request::Cx;
use crate::table::{Handled, Table};

pub(super) fn add_to(table: &mut Table) {
    table.add("GET /api/grants", With(Scope::Grants), "List what is granted", list);
    table.add(
        "POST /api/grants",
        WithOrApproval(Scope::Grants),
        "Give a source secrets, hosts, folders or settings",
        grant,
    );
    table.add(
        "POST /api/grants/revoke",
        With(Scope::Grants),
        "Take grants back; with none named, all of a source's",
        revoke,
    );
    table.add("GET /api/grants/suggestions", With(Scope::Grants), "List the hosts that a secret might be for", suggest);
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct List {
    source: Option<String>,
    /// That collection's grants, in place of your own.
    collection: Option<String>,
}

async fn list(cx: Cx, List { source, collection }: List) -> Handled<Page<SourceGrants>> {
    let source: Option<SourceRef> = source.as_deref().map(str::parse).transpose()?;
    Ok(cx.page_of_all(cx.grants(&cx.caller, source.as_ref(), collection.as_deref(), cx.progress()).await?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Change {
    source: String,
    collection: Option<String>,
    #[serde(default)]
    grant: GrantChange,
}

async fn grant(cx: Cx, Change { source, collection, grant }: Change) -> Handled<Data<Grants>> {
    Ok(data(cx.grant(&cx.caller, &source.parse()?, collection.as_deref(), grant, cx.progress()).await?))
}

async fn revoke(cx: Cx, Change { source, collection, grant }: Change) -> Handled<Data<Grants>> {
    Ok(data(cx.revoke(&cx.caller, &source.parse()?, collection.as_deref(), grant).await?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Suggest {
    source: String,
    collection: Option<String>,
    secret: String,
}

async fn suggest(cx: Cx, Suggest { source, collection, secret }: Suggest) -> Handled<Page<Suggestion>> {
    Ok(cx.page_of_all(
        cx.suggest_hosts(&cx.caller, &source.parse()?, collection.as_deref(), &secret, cx.progress()).await?,
    ))
}
