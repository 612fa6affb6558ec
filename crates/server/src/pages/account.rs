//! Signing up and in, and one's own account.

use askama::Template;
use schemars::JsonSchema;
use serde::Deserialize;
use toolyard_app::ui;
use toolyard_registry::accounts::{Profile, Team};

use super::Plain;
use super::frame::Screen;
use crate::gate::Access::{Anyone, SignedIn, SigningIn};
use crate::request::Cx;
use crate::table::{Handled, Table};

pub(super) fn add_to(table: &mut Table) {
    table.add("GET /sign-in", Anyone, "Sign in", sign_in);
    table.add("GET /sign-in/{code}", SigningIn, "Sign in with a one-time code", crate::routes::start_by_link);
    table.add("GET /sign-up", Anyone, "Sign up", sign_up);
    table.add("GET /reset", Anyone, "Reset a password", reset);
    table.add("GET /dashboard/account", SignedIn, "Account", account);
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Asked {
    next: String,
    code: String,
    /// An account has just been made.
    made: bool,
}

/// A browser takes `//host` and `/\host` to another site, and skips tabs on the way.
fn is_own_path(path: &str) -> bool {
    path.starts_with('/')
        && !path.starts_with("//")
        && path.bytes().all(|byte| byte.is_ascii_graphic() && !b"\\{}".contains(&byte))
}

async fn sign_in(cx: Cx, Asked { next, made, .. }: Asked) -> Handled<Screen> {
    #[derive(Template)]
    #[template(path = "sign-in.html")]
    struct SignIn<'a> {
        cx: &'a Cx,
        next: &'a str,
        made: bool,
    }
    let next = if is_own_path(&next) && !next.starts_with("/api/") { &next } else { "/" };
    if cx.is_signed_in() {
        return Ok(Screen::Elsewhere(next.into()));
    }
    cx.screen("Sign in", SignIn { cx: &cx, next, made }).await
}

async fn sign_up(cx: Cx, Asked { code, .. }: Asked) -> Handled<Screen> {
    #[derive(Template)]
    #[template(path = "sign-up.html")]
    struct SignUp {
        code: String,
        is_open: bool,
    }
    cx.screen("Make an account", SignUp { code, is_open: cx.settings().server.sign_up }).await
}

async fn reset(cx: Cx, Asked { code, .. }: Asked) -> Handled<Screen> {
    #[derive(Template)]
    #[template(path = "reset.html")]
    struct Reset {
        code: String,
    }
    cx.screen("Reset your password", Reset { code }).await
}

async fn account(cx: Cx, _: Plain) -> Handled<Screen> {
    #[derive(Template)]
    #[template(path = "account.html")]
    struct Account {
        profile: Profile,
        teams: Vec<Team>,
    }
    let (profile, teams) = (cx.profile(&cx.caller).await?, cx.teams(&cx.caller).await?);
    cx.screen("Account", Account { profile, teams }).await
}
