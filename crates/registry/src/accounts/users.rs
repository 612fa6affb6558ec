//! Profiles, and what an admin does with users.

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolyard_store::{OWNER_ID, Purpose, User, Window};
use toolyard_types::{ErrorKind, Result, Secret, text};

use super::password;
use crate::{Caller, Registry};

const MAX_NAME_BYTES: usize = 39;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Profile {
    pub id: String,
    pub name: String,
    pub email: Option<String>,
    pub is_verified: bool,
    pub is_admin: bool,
    pub created_at: DateTime<Utc>,
}

pub struct ProfileChange {
    pub email: Option<String>,
    pub password: Option<Secret>,
    /// Needed unless there is none yet.
    pub current_password: Option<Secret>,
}

impl From<User> for Profile {
    fn from(User { id, name, email, is_verified, is_admin, created_at, .. }: User) -> Self {
        Self { id, name, email, is_verified, is_admin, created_at }
    }
}

/// Names go in URLs and commands.
pub(super) fn checked_name(typed: &str) -> Result<String> {
    let name = typed.trim().to_lowercase();
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    if is_plain && name.len() <= MAX_NAME_BYTES && name.starts_with(|first: char| first.is_ascii_alphanumeric()) {
        return Ok(name);
    }
    Err(ErrorKind::Usage.error(format!(
        "a name has up to {MAX_NAME_BYTES} letters, digits, dashes and underscores, and starts with a letter or digit"
    )))
}

pub(super) fn checked_email(typed: &str) -> Result<String> {
    let address = typed.trim().to_lowercase().parse::<lettre::Address>();
    address
        .map(|address| address.to_string())
        .map_err(|_| ErrorKind::Usage.error(format!("`{}` is not an email address", text::head(typed, 100))))
}

impl Registry {
    pub async fn profile(&self, caller: &Caller) -> Result<Profile> {
        self.store
            .user(&caller.user)
            .await?
            .map(Into::into)
            .ok_or_else(|| ErrorKind::Unauthenticated.error("sign in first"))
    }

    /// A new password ends the user's other sessions.
    pub async fn change_profile(&self, caller: &Caller, change: ProfileChange) -> Result<Profile> {
        // A password is worth every scope, so a lesser key must not set the first one.
        toolyard_types::Scope::ALL
            .iter()
            .filter(|scope| caller.has_admin_role || **scope != toolyard_types::Scope::Admin)
            .try_for_each(|scope| caller.need(*scope))?;
        let current =
            self.store.user(&caller.user).await?.and_then(|user| user.password).filter(|_| !caller.is_local());
        if current.is_some() && !password::matches(change.current_password.unwrap_or(Secret::new("")), current).await? {
            return Err(ErrorKind::Denied.error("the current password is wrong"));
        }
        let email = change.email.as_deref().map(checked_email).transpose()?;
        let hash = match change.password {
            Some(password) => Some(password::hash(password).await?),
            None => None,
        };
        let must_verify = self.can_mail() && !caller.is_local();
        let apply = |user: &mut User| {
            if email.is_some() && email != user.email {
                (user.email, user.is_verified) = (email, !must_verify);
            }
            user.password = hash.clone().or(user.password.take());
            Ok(())
        };
        let user = self.store.change_user(&caller.user, apply).await?;
        if hash.is_some() {
            self.end_tokens(&user.id, &[Purpose::Session, Purpose::Reset], &caller.key).await?;
        }
        if !user.is_verified && must_verify {
            self.mail(&user, Purpose::Verification).await?;
        }
        Ok(user.into())
    }

    pub async fn users(&self, window: Window) -> Result<Vec<Profile>> {
        Ok(self.store.users(false, window).await?.into_iter().map(Into::into).collect())
    }

    pub async fn set_admin(&self, name: &str, is_admin: bool) -> Result<Profile> {
        let apply = |user: &mut User| {
            user.is_admin = is_admin;
            Ok(())
        };
        Ok(self.store.change_user(&self.person_but_the_owner(name).await?.id, apply).await?.into())
    }

    pub async fn remove_user(&self, name: &str) -> Result<()> {
        self.remove_owner(&self.person_but_the_owner(name).await?).await
    }

    /// A user or team goes with all that it owns. What a person had in other owners' collections passes to an empty team.
    pub(super) async fn remove_owner(&self, User { id, is_team, .. }: &User) -> Result<()> {
        let mut leaves_sources = false;
        for source in self.store.sources(id).await? {
            match !is_team && self.store.pins_of(&source.id).await?.iter().any(|pin| pin.owner_id != *id) {
                true => leaves_sources = true,
                false => self.remove_source(&source).await?,
            }
        }
        if leaves_sources {
            let keeper = self
                .store
                .add_user(User {
                    is_team: true,
                    ..User::named(&format!("removed-{}", id.rsplit('-').next().unwrap_or(id)))
                })
                .await?;
            self.store.hand_over_sources(id, &keeper.id).await?;
        }
        self.recorder.flush().await?;
        self.store.remove_user(id).await
    }

    pub(crate) async fn person(&self, name: &str) -> Result<User> {
        let user = self.store.user_called(name).await?.filter(|user| !user.is_team);
        user.ok_or_else(|| {
            ErrorKind::NotFound
                .error(format!("there is no user {}", text::head(name, 100)))
                .hint("toolyard user invite")
        })
    }

    async fn person_but_the_owner(&self, name: &str) -> Result<User> {
        Some(self.person(name).await?)
            .filter(|user| user.id != OWNER_ID)
            .ok_or_else(|| ErrorKind::Denied.error("the home's owner is always there, and always an admin"))
    }
}
