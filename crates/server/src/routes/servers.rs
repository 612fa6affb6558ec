//! MCP servers, commands and APIs as sources.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;
use toolyard_mcp::client::{Authorization, OAuthClient};
use toolyard_registry::servers::ServerStatus;
use toolyard_registry::{Added, Addition};
use toolyard_types::{ErrorKind, Scope, SourceRef};

use crate::answer::{Data, Page, data};
use crate::gate::Access::With;
use crate::request::Cx;
use crate::table::{Handled, Table, Takes};

const LOGIN_TIME: Duration = Duration::from_secs(15 * 60);

/// By user and source: the sign-ins that wait for a browser.
pub(crate) type Logins = Mutex<HashMap<(String, String), (Instant, Authorization)>>;

pub(super) fn add_to(table: &mut Table) {
    table
        .add("POST /api/servers", With(Scope::Install), "Add an MCP server, a command or an OpenAPI document", add)
        .takes = Takes::Document;
    table.add("GET /api/servers", With(Scope::Run), "List the MCP servers, and how each is doing", list);
    table.add(
        "POST /api/servers/restart",
        With(Scope::Install),
        "Start MCP servers afresh, and read their tools",
        restart,
    );
    table
        .add("POST /api/servers/login", With(Scope::Grants), "Begin signing in to a remote MCP server", begin_login)
        .stays_on_one_node = true;
    table
        .add(
            "POST /api/servers/login/finish",
            With(Scope::Grants),
            "Finish that, with what the browser brought back",
            finish_login,
        )
        .stays_on_one_node = true;
}

async fn add(cx: Cx, addition: Addition) -> Handled<Data<Added>> {
    Ok(data(cx.add_launched(&cx.caller, addition, cx.progress()).await?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Which {
    /// With none, every server.
    source: Option<String>,
}

async fn statuses(cx: &Cx, Which { source }: Which, restart: bool) -> toolyard_types::Result<Vec<ServerStatus>> {
    let source: Option<SourceRef> = source.as_deref().map(str::parse).transpose()?;
    cx.server_statuses(&cx.caller, source.as_ref(), restart, cx.progress()).await
}

async fn list(cx: Cx, which: Which) -> Handled<Page<ServerStatus>> {
    Ok(cx.page_of_all(statuses(&cx, which, false).await?))
}

async fn restart(cx: Cx, which: Which) -> Handled<Data<Vec<ServerStatus>>> {
    Ok(data(statuses(&cx, which, true).await?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Begin {
    source: String,
    redirect_uri: String,
    /// Of a client that was registered there by hand.
    client_id: Option<String>,
    client_secret: Option<String>,
}

/// Returns the page to open.
async fn begin_login(
    cx: Cx,
    Begin { source, redirect_uri, client_id: id, client_secret: secret }: Begin,
) -> Handled<Data<String>> {
    let login = cx.begin_login(&cx.caller, &source.parse()?, OAuthClient { redirect_uri, id, secret }).await?;
    let (url, mut logins) = (login.url.clone(), cx.server.logins.lock());
    logins.retain(|_, (begun, _)| begun.elapsed() < LOGIN_TIME);
    logins.insert((cx.caller.user.clone(), source), (Instant::now(), login));
    Ok(data(url))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Finish {
    source: String,
    code: String,
    state: String,
    iss: Option<String>,
}

async fn finish_login(cx: Cx, Finish { source, code, state, iss }: Finish) -> Handled<Data<Vec<ServerStatus>>> {
    let login = cx.server.logins.lock().remove(&(cx.caller.user.clone(), source.clone()));
    login
        .ok_or_else(|| ErrorKind::NotFound.error("no sign-in to that server is waiting"))?
        .1
        .finish(&code, &state, iss.as_deref())
        .await?;
    Ok(data(statuses(&cx, Which { source: Some(source) }, true).await?))
}
