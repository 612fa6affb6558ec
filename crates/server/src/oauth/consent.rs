//! The page on which a person lets an OAuth client in.

use std::sync::Arc;

use askama::Template;
use axum::extract::Request;
use axum::http::request::Parts;
use axum::http::{Method, StatusCode, header};
use axum::response::{IntoResponse, Redirect, Response};
use serde::Deserialize;
use toolyard_app::{Frame, Html, content_policy, ui};
use toolyard_registry::Caller;
use toolyard_registry::accounts::OAUTH_SCOPES;
use toolyard_store::Consent;
use toolyard_types::{ErrorKind, Result, Scope, Secret, text};
use url::Url;

use super::clients::Client;
use super::{MAX_BODY, audience_of, base_url};
use crate::Server;
use crate::answer::status_and_code;
use crate::gate::Access;
use crate::request::read_body;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Asked {
    response_type: String,
    client_id: String,
    redirect_uri: Option<String>,
    code_challenge: String,
    code_challenge_method: String,
    scope: String,
    state: Option<String>,
    resource: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Answer {
    decision: String,
    name: String,
    password: String,
}

#[derive(Default, Template)]
#[template(path = "consent.html")]
struct Page {
    /// With none, the request cannot go on.
    request: Option<Shown>,
    problem: Option<String>,
    /// This page's own address, if there is single sign-on to come back from.
    sso_next: Option<String>,
}

struct Shown {
    client: String,
    destination: String,
    endpoint: String,
    is_for_all: bool,
    may_run: bool,
    user: Option<String>,
}

pub(super) async fn serve(server: Arc<Server>, request: Request) -> Response {
    let ((head, body), mut page) = (request.into_parts(), Page::default());
    page.sso_next = server.registry.settings().sso.as_ref().map(|_| head.uri.to_string());
    let (redirect, status) = match decide(&server, &head, body, &mut page).await {
        Ok(redirect) => (redirect, 200),
        Err(error) => {
            page.problem = Some(error.message);
            (None, status_and_code(error.kind).0)
        }
    };
    // A browser holds the redirect that follows a form to `form-action` too.
    let policy = content_policy().replace("form-action 'self'; ", "");
    let headers = [(header::CONTENT_SECURITY_POLICY, policy), (header::CACHE_CONTROL, "no-store".into())];
    if let Some(url) = redirect {
        return (headers, Redirect::to(url.as_str())).into_response();
    }
    let frame = Frame { title: "Connect an app".into(), body: Html::of(&page), ..Frame::default() };
    let body = axum::response::Html(Html::of(&frame).into_string());
    (StatusCode::from_u16(status).unwrap_or_default(), headers, body).into_response()
}

/// Anyone can register any address, so nothing but a person's answer sends a browser there.
async fn decide(server: &Server, head: &Parts, body: axum::body::Body, page: &mut Page) -> Result<Option<Url>> {
    let (is_answer, registry) = (head.method == Method::POST, &server.registry);
    // This also refuses a form from another site's page.
    let visitor = server.admit(head, if is_answer { Access::SigningIn } else { Access::Anyone }, None, false).await?;
    let invalid = |cause: &str| ErrorKind::Usage.error(cause);
    let asked: Asked = serde_urlencoded::from_str(head.uri.query().unwrap_or_default())
        .map_err(|_| invalid("The app's request cannot be read."))?;
    let (client, base) = (Client::with_id(registry, &asked.client_id).await?, base_url(server, head));
    let redirect_uri = asked.redirect_uri.or(client.redirect_uris.first().map(Url::to_string)).unwrap_or_default();
    let mut redirect = Url::parse(&redirect_uri)
        .ok()
        .filter(|url| client.may_redirect_to(url))
        .ok_or_else(|| invalid("The app asked to return to an address that it did not register."))?;
    if asked.response_type != "code" || asked.code_challenge_method != "S256" || asked.code_challenge.len() != 43 {
        return Err(invalid("The app must ask for a code, with PKCE's S256."));
    }
    let audience = asked
        .resource
        .map_or(Some("/".into()), |resource| audience_of(&base, &resource))
        .ok_or_else(|| invalid("The app asked for access to another server."))?;
    let mut scopes: Vec<Scope> = asked
        .scope
        .split(' ')
        .filter_map(|scope| scope.parse().ok())
        .filter(|scope| OAUTH_SCOPES.contains(scope))
        .collect();
    if scopes.is_empty() {
        scopes = OAUTH_SCOPES.into();
    }
    let name =
        Some(text::head(client.client_name.trim(), 100)).filter(|name| !name.is_empty()).unwrap_or("An app".into());
    let is_web = redirect.scheme().starts_with("http");
    page.request = Some(Shown {
        client: name.clone(),
        destination: if is_web {
            redirect.host_str().unwrap_or_default().into()
        } else {
            format!("the app that opens {}: links", redirect.scheme())
        },
        endpoint: format!("{base}{}", audience.trim_end_matches('/')),
        is_for_all: audience == "/",
        may_run: scopes.contains(&Scope::Run),
        user: registry.store().user(&visitor.user).await?.map(|user| user.name),
    });
    if !is_answer {
        return Ok(None);
    }
    let answer: Answer = serde_urlencoded::from_bytes(&read_body(body, MAX_BODY).await?).unwrap_or_default();
    let outcome = match answer.decision == "allow" {
        false => ("error", "access_denied".to_owned()),
        true => {
            let consent =
                Consent { client_id: asked.client_id, redirect_uri, challenge: asked.code_challenge, audience };
            let caller = if visitor.user.is_empty() { audited_sign_in(server, head, answer).await? } else { visitor };
            ("code", registry.consent(&caller, &name, scopes, consent).await?.expose().into())
        }
    };
    redirect
        .query_pairs_mut()
        .extend_pairs([outcome, ("iss", base)])
        .extend_pairs(asked.state.map(|state| ("state", state)));
    Ok(Some(redirect))
}

async fn audited_sign_in(server: &Server, head: &Parts, answer: Answer) -> Result<Arc<Caller>> {
    let (registry, nobody) = (&server.registry, Caller::with_scopes("", []));
    let address = crate::gate::address_of(head, &registry.settings().server).to_string();
    let details = serde_json::json!({"name": answer.name});
    let entry = registry.begin_audit(&nobody, address, "POST /oauth/authorize".into(), details).await?;
    let caller = sign_in(server, answer).await;
    match &caller {
        Ok(caller) => registry.end_audit(entry, Some(&registry.name_of(&caller.user).await?), 200).await,
        Err(error) => registry.end_audit(entry, None, status_and_code(error.kind).0).await,
    }
    caller
}

/// For this one answer: by a password or, with no name, by a one-time code or its link.
async fn sign_in(server: &Server, Answer { name, password, .. }: Answer) -> Result<Arc<Caller>> {
    let registry = &server.registry;
    let session = match name.trim() {
        "" => registry.redeem(&Secret::new(password.rsplit('/').next().unwrap_or_default()), None).await?,
        name => {
            server.count_attempt(name).await?;
            registry.sign_in(name, Secret::new(password)).await?
        }
    };
    let caller = registry.authenticate(session.expose()).await?;
    registry.sign_out(&caller).await.map(|()| caller)
}
