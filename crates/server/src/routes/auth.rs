//! Signing up, in and out.

use axum::response::{IntoResponse, Redirect, Response};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolyard_registry::accounts::{NewAccount, SESSION_LIFE};

use crate::gate::SESSION_COOKIE;
use toolyard_types::Secret;

use crate::answer::{Data, WithCookie, data};
use crate::gate::Access::{SignedIn, SigningIn};
use crate::request::{Cx, Nothing};
use crate::table::{Handled, Table};

pub(super) fn add_to(table: &mut Table) {
    table.add("POST /api/auth/sign-up", SigningIn, "Make an account", sign_up);
    table.add("POST /api/auth/sign-in", SigningIn, "Sign in with a password", sign_in);
    table.add(
        "POST /api/auth/redeem",
        SigningIn,
        "Sign in with a one-time code, which may verify an address or reset a password",
        redeem,
    );
    table.add("POST /api/auth/forgot-password", SigningIn, "Have a reset code mailed", forgot_password);
    table.add("POST /api/auth/sign-out", SignedIn, "End this session, or revoke this key", sign_out);
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Session {
    /// It serves as a key, and is set as a cookie too. There is none until the address is verified.
    token: Option<String>,
}

type Started = WithCookie<Data<Session>>;

pub(crate) fn cookie(cx: &Cx, name: &str, value: &str, seconds: i64) -> String {
    let is_secure = cx.settings().server.public_url.as_ref().is_some_and(|url| url.scheme() == "https");
    format!(
        "{name}={value}; Max-Age={seconds}; Path=/; HttpOnly; SameSite=Lax{}",
        if is_secure { "; Secure" } else { "" }
    )
}

pub(crate) async fn started(cx: &Cx, token: Option<Secret>) -> Handled<Started> {
    let name = match &token {
        Some(token) => Some(cx.name_of(&cx.authenticate(token.expose()).await?.user).await?),
        None => None,
    };
    let cookie = token.as_ref().map(|token| cookie(cx, SESSION_COOKIE, token.expose(), SESSION_LIFE.num_seconds()));
    Ok(WithCookie(data(Session { token: token.map(|token| token.expose().to_owned()) }), cookie, name))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct SignUp {
    name: String,
    email: String,
    password: String,
    /// Needed unless sign-up is open.
    invitation: Option<String>,
}

async fn sign_up(cx: Cx, SignUp { name, email, password, invitation }: SignUp) -> Handled<Started> {
    let account = NewAccount { name, email, password: Secret::new(password), invitation: invitation.map(Secret::new) };
    started(&cx, cx.sign_up(account).await?).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct SignIn {
    /// Or the user's name.
    email: String,
    password: String,
}

async fn sign_in(cx: Cx, SignIn { email, password }: SignIn) -> Handled<Started> {
    cx.server.count_attempt(&email).await?;
    started(&cx, Some(cx.sign_in(&email, Secret::new(password)).await?)).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Redeem {
    code: String,
    /// The new one, with a reset's code.
    password: Option<String>,
}

async fn redeem(cx: Cx, Redeem { code, password }: Redeem) -> Handled<Started> {
    started(&cx, Some(cx.redeem(&Secret::new(code), password.map(Secret::new)).await?)).await
}

pub(crate) async fn start_by_link(cx: Cx, _: Nothing) -> Handled<WithCookie<Response>> {
    let WithCookie(_, cookie, name) =
        started(&cx, Some(cx.redeem(&Secret::new(cx.param("code")), None).await?)).await?;
    Ok(WithCookie(Redirect::to("/").into_response(), cookie, name))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Forgot {
    email: String,
}

async fn forgot_password(cx: Cx, Forgot { email }: Forgot) -> Handled<Data<()>> {
    cx.server.count_attempt(&email).await?;
    Ok(data(cx.forgot_password(&email).await?))
}

async fn sign_out(cx: Cx, _: Nothing) -> Handled<WithCookie<Data<()>>> {
    Ok(WithCookie(data(cx.sign_out(&cx.caller).await?), Some(cookie(&cx, SESSION_COOKIE, "", 0)), None))
}
