//! Which requests go in the audit trail.

use axum::http::Method;
use axum::response::Response;
use serde_json::Value;
use toolyard_registry::audit::Audited;
use toolyard_types::{Result, Scope};

use crate::gate::Access;
use crate::request::Cx;
use crate::table::{Route, Takes};

/// On the answer to a request that has signed someone in: their name.
#[derive(Clone)]
pub(crate) struct SignedIn(pub String);

impl Route {
    /// Each sign-in, each change that needs more than a default key, and all that an admin removes or replaces.
    pub fn is_audited(&self, is_admin: bool) -> bool {
        match self.access {
            Access::SigningIn => true,
            _ if self.method == Method::GET => false,
            Access::With(scope) | Access::WithOrApproval(scope)
                if ![Scope::Search, Scope::Run, Scope::Collections, Scope::Usage].contains(&scope) =>
            {
                true
            }
            _ => is_admin && self.method != Method::POST,
        }
    }

    pub async fn begin_audit(&self, cx: &Cx, query: &str, address: String) -> Result<Audited> {
        let is_json = matches!(self.takes, Takes::Json | Takes::Document);
        let mut fields: serde_json::Map<_, _> =
            serde_json::from_slice(if is_json { &cx.upload } else { b"" }).unwrap_or_default();
        let in_query = url::form_urlencoded::parse(query.as_bytes()).into_owned();
        fields.extend(in_query.chain(cx.params.iter().cloned()).map(|(name, value)| (name, Value::from(value))));
        cx.begin_audit(&cx.caller, address, format!("{} {}", self.method, self.path), fields.into()).await
    }
}

pub(crate) async fn end(server: &crate::Server, entry: Audited, response: &mut Response) {
    let name = response.extensions_mut().remove::<SignedIn>().map(|SignedIn(name)| name);
    server.registry.end_audit(entry, name.as_deref(), response.status().as_u16()).await;
}
