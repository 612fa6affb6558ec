//! The two addresses of single sign-on.

use axum::response::{IntoResponse, Redirect, Response};
use schemars::JsonSchema;
use serde::Deserialize;
use toolyard_registry::accounts::SsoAttempt;
use toolyard_types::{ErrorKind, Secret, text};

use crate::answer::WithCookie;
use crate::gate::Access::{Anyone, SigningIn};
use crate::request::Cx;
use crate::routes::{cookie, started};
use crate::table::{Handled, Table};

const COOKIE: &str = "toolyard_sso";
const CALLBACK: &str = "/sso/callback";
const ATTEMPT_SECONDS: i64 = 15 * 60;

pub(crate) fn add_to(table: &mut Table) {
    table.add("GET /sso", Anyone, "Go to the provider", begin).is_page = true;
    table.add_at("GET", CALLBACK, SigningIn, "Come back from the provider", finish).is_page = true;
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Asked {
    next: String,
    state: String,
    code: String,
    error: Option<String>,
}

async fn begin(cx: Cx, Asked { next, .. }: Asked) -> Handled<WithCookie<Response>> {
    let secret = SsoAttempt::new_secret()?;
    let page = cx.begin_sso(SsoAttempt { secret: &secret, redirect_uri: &cx.url(CALLBACK) }).await?;
    let kept = serde_urlencoded::to_string([(secret.expose(), text::head(&next, 2000))]).unwrap_or_default();
    Ok(WithCookie(Redirect::to(page.as_str()).into_response(), Some(cookie(&cx, COOKIE, &kept, ATTEMPT_SECONDS)), None))
}

async fn finish(cx: Cx, Asked { state, code, error, .. }: Asked) -> Handled<WithCookie<Response>> {
    let kept = cx.cookie(COOKIE).and_then(|kept| url::form_urlencoded::parse(kept.as_bytes()).into_owned().next());
    let Some((secret, next)) = kept.filter(|_| error.is_none()) else {
        let cause =
            error.map_or("it took too long, or began in another browser".into(), |error| text::head(&error, 60));
        return Err(ErrorKind::Denied.error(format!("single sign-on failed: {cause}")).hint("try again").into());
    };
    let attempt = SsoAttempt { secret: &Secret::new(secret), redirect_uri: &cx.url(CALLBACK) };
    let WithCookie(_, cookie, name) = started(&cx, Some(cx.finish_sso(attempt, &state, &code).await?)).await?;
    // That page sends someone who is signed in onward, and only within this site.
    let onward = format!("/sign-in?{}", serde_urlencoded::to_string([("next", next)]).unwrap_or_default());
    Ok(WithCookie(Redirect::to(&onward).into_response(), cookie, name))
}
