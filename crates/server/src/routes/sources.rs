//! Installed sources, their versions and their health. A name has slashes, so it goes in the query or the body.

use schemars::JsonSchema;
use serde::Deserialize;
use toolyard_registry::catalogue::{Listing, Move, VersionSummary};
use toolyard_registry::health::HealthHistory;
use toolyard_registry::{Published, RemoteSpec};
use toolyard_store::Window;
use toolyard_types::{Error, Scope, SourceRef};

use crate::answer::{Data, Page, data};
use crate::gate::Access::{Reader, With, WithOrApproval};
use crate::request::{Cx, Nothing};
use crate::table::{Handled, Table, Takes};

pub(super) fn add_to(table: &mut Table) {
    table.add("GET /api/sources", Reader, "List the installed sources, with their tools", list);
    table.add("GET /api/sources/show", Reader, "Show a source", show);
    table.add("POST /api/sources", WithOrApproval(Scope::Install), "Install a source", add);
    table.add("PATCH /api/sources", With(Scope::Publish), "Make a source public or private", share);
    table.add("DELETE /api/sources", With(Scope::Install), "Remove a source", remove);
    table.add("POST /api/sources/publish", With(Scope::Publish), "Publish a package's tarball", publish).takes =
        Takes::Upload;
    table.add("GET /api/sources/versions", Reader, "List a source's versions, with what changed in each", versions);
    table.add("DELETE /api/sources/versions", With(Scope::Publish), "Withdraw a published version", withdraw);
    table.add(
        "POST /api/sources/update",
        With(Scope::Collections),
        "Move pins to newer versions, or say which could move",
        update,
    );
    table.add("GET /api/sources/health", Reader, "List each tool's health checks", health);
    table.add("POST /api/sources/health", With(Scope::Install), "Check the tools' health now", probe);
}

const CHECKS_SHOWN: u32 = 50;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Named {
    /// A name, with a version or range where one makes sense.
    source: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct MaybeNamed {
    /// With none, every source.
    source: Option<String>,
}

fn parse(source: Option<String>) -> Result<Option<SourceRef>, Error> {
    source.as_deref().map(str::parse).transpose()
}

async fn list(cx: Cx, _: Nothing) -> Handled<Page<Listing>> {
    Ok(cx.page(cx.list(&cx.caller, cx.ahead()).await?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Show {
    source: String,
    /// Only this tool.
    tool: Option<String>,
}

async fn show(cx: Cx, Show { source, tool }: Show) -> Handled<Data<Listing>> {
    Ok(data(cx.show(&cx.caller, &source.parse()?, tool.as_deref(), cx.progress()).await?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Add {
    source: String,
    /// The remote executor that runs it.
    executor: Option<RemoteSpec>,
}

async fn add(cx: Cx, Add { source, executor }: Add) -> Handled<Data<Listing>> {
    Ok(data(match executor {
        Some(executor) => cx.add_remote(&cx.caller, &source.parse()?, executor).await?,
        None => cx.add(&cx.caller, &source.parse()?, cx.progress()).await?,
    }))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Share {
    source: String,
    is_public: bool,
}

async fn share(cx: Cx, Share { source, is_public }: Share) -> Handled<Data<()>> {
    Ok(data(cx.share(&cx.caller, &source.parse()?, is_public).await?))
}

async fn remove(cx: Cx, Named { source }: Named) -> Handled<Data<String>> {
    Ok(data(cx.remove(&cx.caller, &source.parse()?).await?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Publish {
    team: Option<String>,
}

async fn publish(cx: Cx, Publish { team }: Publish) -> Handled<Data<Published>> {
    Ok(data(cx.publish(&cx.caller, cx.upload.clone(), team.as_deref(), cx.progress()).await?))
}

async fn versions(cx: Cx, Named { source }: Named) -> Handled<Page<VersionSummary>> {
    Ok(cx.page_of_all(cx.versions(&cx.caller, &source.parse()?).await?))
}

async fn withdraw(cx: Cx, Named { source }: Named) -> Handled<Data<()>> {
    Ok(data(cx.withdraw(&cx.caller, &source.parse()?).await?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Update {
    source: Option<String>,
    collection: Option<String>,
    /// Move nothing.
    #[serde(default)]
    dry_run: bool,
}

async fn update(cx: Cx, Update { source, collection, dry_run }: Update) -> Handled<Data<Vec<Move>>> {
    Ok(data(cx.update(&cx.caller, parse(source)?.as_ref(), collection.as_deref(), !dry_run, cx.progress()).await?))
}

async fn health(cx: Cx, MaybeNamed { source }: MaybeNamed) -> Handled<Page<HealthHistory>> {
    Ok(cx.page(
        cx.health(&cx.caller, parse(source)?.as_ref(), cx.ahead(), Window::first(CHECKS_SHOWN), cx.progress()).await?,
    ))
}

async fn probe(cx: Cx, MaybeNamed { source }: MaybeNamed) -> Handled<Data<()>> {
    Ok(data(cx.check_health(&cx.caller, parse(source)?.as_ref(), cx.progress()).await?))
}
