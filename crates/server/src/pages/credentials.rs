//! Secrets, grants and keys.

use askama::Template;
use schemars::JsonSchema;
use serde::Deserialize;
use toolyard_app::ui;
use toolyard_registry::accounts::Key;
use toolyard_registry::grants::{Evidence, SourceGrants, Suggestion};
use toolyard_registry::secrets::SecretSummary;
use toolyard_types::{Scope, Silent};

use super::Plain;
use super::frame::Screen;
use crate::answer::Page;
use crate::gate::Access::With;
use crate::request::Cx;
use crate::table::{Handled, Table};

pub(super) fn add_to(table: &mut Table) {
    table.add("GET /dashboard/secrets", With(Scope::Secrets), "Secrets", secrets);
    table.add("GET /dashboard/grants", With(Scope::Grants), "Grants", grants);
    table.add("GET /dashboard/keys", With(Scope::Keys), "Keys", keys);
}

async fn secrets(cx: Cx, _: Plain) -> Handled<Screen> {
    #[derive(Template)]
    #[template(path = "secrets.html")]
    struct Secrets<'a> {
        cx: &'a Cx,
        rows: Page<SecretSummary>,
    }
    let rows = cx.page_of_all(cx.secrets(&cx.caller, None).await?);
    cx.screen("Secrets", Secrets { cx: &cx, rows }).await
}

/// What the form starts with. A link cannot choose the hosts.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Asked {
    source: String,
    secret: String,
}

async fn grants(cx: Cx, asked: Asked) -> Handled<Screen> {
    #[derive(Template)]
    #[template(path = "grants.html")]
    struct Grants<'a> {
        cx: &'a Cx,
        asked: &'a Asked,
        rows: Page<SourceGrants>,
        suggestions: Vec<Suggestion>,
        is_unset: bool,
    }
    let (mut suggestions, mut is_unset) = (Vec::new(), false);
    if !asked.secret.is_empty() {
        cx.caller.need(Scope::Secrets)?;
        is_unset = cx.secrets(&cx.caller, None).await?.iter().all(|stored| stored.name != asked.secret);
        // Suggesting would install a source that is missing, which a page must never do.
        if cx.detail(&cx.caller, &asked.source, None).await.is_ok_and(|found| found.listing.package.is_installed()) {
            suggestions = cx.suggest_hosts(&cx.caller, &asked.source.parse()?, None, &asked.secret, &Silent).await?;
        }
    }
    let rows = cx.page_of_all(cx.grants(&cx.caller, None, None, &Silent).await?);
    cx.screen("Grants", Grants { cx: &cx, asked: &asked, rows, suggestions, is_unset }).await
}

async fn keys(cx: Cx, _: Plain) -> Handled<Screen> {
    #[derive(Template)]
    #[template(path = "keys.html")]
    struct Keys<'a> {
        cx: &'a Cx,
        rows: Page<Key>,
        /// Each with whether a key has it by default.
        scopes: Vec<(Scope, bool)>,
        collections: Vec<(String, String)>,
    }
    let scopes = Scope::ALL.into_iter().filter(|scope| cx.caller.has(*scope));
    let scopes = scopes.map(|scope| (scope, [Scope::Search, Scope::Run].contains(&scope))).collect();
    let (rows, collections) = (cx.page_of_all(cx.keys(&cx.caller).await?), super::collections::choices(&cx).await?);
    cx.screen("Keys", Keys { cx: &cx, rows, scopes, collections }).await
}
