//! OAuth 2.1 for the MCP endpoints. This server is both the resource and its authorization server.

mod clients;
mod consent;

use std::sync::Arc;

use axum::Router;
use axum::extract::Request;
use axum::http::request::Parts;
use axum::http::{HeaderValue, Method, header};
use axum::response::Response;
use axum::routing::{any, get};
use bytesize::ByteSize;
use serde::Deserialize;
use serde_json::{Value, json};
use toolyard_registry::accounts::{ACCESS_LIFE, OAUTH_SCOPES, Tokens};
use toolyard_store::Consent;
use toolyard_types::{Error, ErrorKind, Result};
use url::Url;

use crate::Server;
use crate::answer::{json, status_and_code};
use crate::gate::Access;
use crate::request::read_body;

const RESOURCE_METADATA: &str = "/.well-known/oauth-protected-resource";
const MAX_BODY: ByteSize = ByteSize::kib(64);

pub(crate) fn add_to(router: Router, server: &Arc<Server>) -> Router {
    let open = [
        RESOURCE_METADATA,
        "/.well-known/oauth-protected-resource/{*path}",
        "/.well-known/oauth-authorization-server",
        "/oauth/register",
        "/oauth/token",
    ];
    let router = open.into_iter().fold(router, |router, path| {
        let server = server.clone();
        router.route(path, any(move |request| serve_open(server, request)))
    });
    let server = server.clone();
    let page = move |request| consent::serve(server, request);
    router.route("/oauth/authorize", get(page.clone()).post(page))
}

/// The address that clients reach this server at. The gate has checked the Host header.
pub(crate) fn base_url(server: &Server, head: &Parts) -> String {
    let host = head.headers.get(header::HOST).and_then(|host| host.to_str().ok()).unwrap_or_default();
    let public = server.registry.settings().server.public_url.as_ref();
    public.map_or(format!("http://{host}"), |url| url.as_str().trim_end_matches('/').into())
}

fn scope_list(scopes: &[toolyard_types::Scope]) -> String {
    scopes.iter().map(ToString::to_string).collect::<Vec<_>>().join(" ")
}

pub(crate) fn challenge(server: &Server, head: &Parts) -> Option<HeaderValue> {
    let (base, path) = (base_url(server, head), head.uri.path().replace(['"', '\\'], ""));
    let refused = if head.headers.contains_key(header::AUTHORIZATION) { r#"error="invalid_token", "# } else { "" };
    format!(
        r#"Bearer {refused}resource_metadata="{base}{RESOURCE_METADATA}{path}", scope="{}""#,
        scope_list(&OAUTH_SCOPES)
    )
    .parse()
    .ok()
}

/// The path of the endpoint that a `resource` names, if that is on this server.
fn audience_of(base: &str, resource: &str) -> Option<String> {
    let (base, resource) = (Url::parse(base).ok()?, Url::parse(resource).ok()?);
    let path = resource
        .path()
        .strip_prefix(base.path().trim_end_matches('/'))
        .filter(|_| base.origin() == resource.origin())?;
    Some(format!("/{}", path.trim_matches('/')))
}

/// These take no cookie, so any site's pages may call them.
async fn serve_open(server: Arc<Server>, request: Request) -> Response {
    let (head, body) = request.into_parts();
    let answer = async {
        server.admit(&head, Access::Anyone, None, true).await?;
        let (base, body) = (base_url(&server, &head), read_body(body, MAX_BODY).await?);
        match (&head.method, head.uri.path()) {
            (&Method::OPTIONS, _) => Ok((200, json!({}))),
            (&Method::POST, "/oauth/register") => clients::register(&body).map(|client| (201, client)),
            (&Method::POST, "/oauth/token") => token(&server, &base, &body).await.map(|tokens| (200, tokens)),
            (&Method::GET, path) if path.starts_with("/.well-known") => Ok((200, metadata(&base, path))),
            _ => Err(ErrorKind::Usage.error("this route does not take that method")),
        }
    };
    let mut response = match answer.await {
        Ok((status, body)) => json(status, &body),
        Err(Error { kind, message, hint, .. }) => {
            let (status, code) = match kind {
                ErrorKind::Unauthenticated | ErrorKind::NotFound => (400, "invalid_grant"),
                // Its hint is OAuth's name for the fault.
                ErrorKind::Usage => (400, hint.as_deref().unwrap_or("invalid_request")),
                kind => (status_and_code(kind).0, "temporarily_unavailable"),
            };
            json(status, &json!({"error": code, "error_description": message}))
        }
    };
    let headers = [
        (header::ACCESS_CONTROL_ALLOW_ORIGIN, "*"),
        (header::ACCESS_CONTROL_ALLOW_HEADERS, "*"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    response.headers_mut().extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

fn metadata(base: &str, path: &str) -> Value {
    match path.strip_prefix(RESOURCE_METADATA) {
        Some(resource) => json!({
            "resource": format!("{base}{resource}"),
            "resource_name": "Toolyard",
            "authorization_servers": [base],
            "scopes_supported": OAUTH_SCOPES,
            "bearer_methods_supported": ["header"],
        }),
        None => json!({
            "issuer": base,
            "authorization_endpoint": format!("{base}/oauth/authorize"),
            "token_endpoint": format!("{base}/oauth/token"),
            "registration_endpoint": format!("{base}/oauth/register"),
            "scopes_supported": OAUTH_SCOPES,
            "response_types_supported": ["code"],
            "grant_types_supported": ["authorization_code", "refresh_token"],
            "code_challenge_methods_supported": ["S256"],
            "token_endpoint_auth_methods_supported": ["none"],
            "client_id_metadata_document_supported": true,
            "authorization_response_iss_parameter_supported": true,
        }),
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct TokenRequest {
    grant_type: String,
    client_id: String,
    code: String,
    code_verifier: String,
    refresh_token: String,
    redirect_uri: Option<String>,
    resource: Option<String>,
}

async fn token(server: &Server, base: &str, body: &[u8]) -> Result<Value> {
    let asked: TokenRequest =
        serde_urlencoded::from_bytes(body).map_err(|_| ErrorKind::Usage.error("the body is not a form"))?;
    let is_for = |consent: &Consent| {
        consent.client_id == asked.client_id
            && asked.redirect_uri.as_ref().is_none_or(|uri| *uri == consent.redirect_uri)
            && asked
                .resource
                .as_ref()
                .is_none_or(|resource| audience_of(base, resource).as_ref() == Some(&consent.audience))
    };
    let Tokens { access, refresh, scopes } = match asked.grant_type.as_str() {
        "authorization_code" => server.registry.redeem_consent(&asked.code, &asked.code_verifier, is_for).await?,
        "refresh_token" => server.registry.refresh(&asked.refresh_token, is_for).await?,
        _ => {
            return Err(ErrorKind::Usage
                .error("the grants are authorization_code and refresh_token")
                .hint("unsupported_grant_type"));
        }
    };
    Ok(json!({
        "access_token": access.expose(),
        "token_type": "Bearer",
        "expires_in": ACCESS_LIFE.num_seconds(),
        "refresh_token": refresh.expose(),
        "scope": scope_list(&scopes),
    }))
}
