//! Your profile, and what an admin does with users.

use schemars::JsonSchema;
use serde::Deserialize;
use toolyard_registry::accounts::{Invitation, Profile, ProfileChange};
use toolyard_types::{Scope, Secret};

use crate::answer::{Data, Page, data};
use crate::gate::Access::{SignedIn, With};
use crate::request::{Cx, Nothing};
use crate::table::{Handled, Table};

pub(super) fn add_to(table: &mut Table) {
    table.add("GET /api/user/profile", SignedIn, "Show who you are", profile);
    table.add(
        "PATCH /api/user/profile",
        With(Scope::Keys),
        "Change your address or password; it needs every scope",
        change_profile,
    );
    table.add("GET /api/users", With(Scope::Admin), "List the users", list);
    table.add("POST /api/invitations", With(Scope::Admin), "Make an invitation's code", invite);
    table.add("PATCH /api/users/{name}", With(Scope::Admin), "Make a user an admin, or not", set_role);
    table.add("DELETE /api/users/{name}", With(Scope::Admin), "Remove a user, with all that they own", remove);
}

async fn profile(cx: Cx, _: Nothing) -> Handled<Data<Profile>> {
    Ok(data(cx.profile(&cx.caller).await?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Change {
    email: Option<String>,
    password: Option<String>,
    current_password: Option<String>,
}

async fn change_profile(cx: Cx, Change { email, password, current_password }: Change) -> Handled<Data<Profile>> {
    cx.server.count_attempt(&cx.caller.user).await?;
    let change = ProfileChange {
        email,
        password: password.map(Secret::new),
        current_password: current_password.map(Secret::new),
    };
    Ok(data(cx.change_profile(&cx.caller, change).await?))
}

async fn list(cx: Cx, _: Nothing) -> Handled<Page<Profile>> {
    Ok(cx.page(cx.users(cx.ahead()).await?))
}

async fn invite(cx: Cx, invitation: Invitation) -> Handled<Data<String>> {
    Ok(data(cx.invite(&cx.caller, invitation).await?.expose().to_owned()))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Role {
    is_admin: bool,
}

async fn set_role(cx: Cx, Role { is_admin }: Role) -> Handled<Data<Profile>> {
    Ok(data(cx.set_admin(cx.param("name"), is_admin).await?))
}

async fn remove(cx: Cx, _: Nothing) -> Handled<Data<()>> {
    Ok(data(cx.agents().remove_user(cx.param("name")).await?))
}
