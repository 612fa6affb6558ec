//! Signing up and in, invitations, and the codes that verify an address or reset a password.

use chrono::{TimeDelta, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolyard_store::{Member, Purpose, Terms, User};
use toolyard_types::{ErrorKind, Result, Scope, Secret};

use super::password;
use super::tokens::spent_code;
use super::users::{checked_email, checked_name};
use crate::jobs::{Job, Letter};
use crate::{Caller, Registry};

pub const SESSION_LIFE: TimeDelta = TimeDelta::days(30);

pub struct NewAccount {
    pub name: String,
    pub email: String,
    pub password: Secret,
    pub invitation: Option<Secret>,
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Invitation {
    /// Only this address can use it. It is mailed there, if mail is set up.
    pub email: Option<String>,
    /// The team that the new user joins.
    pub team: Option<String>,
}

impl Registry {
    /// Returns a session, unless the address must be verified first.
    pub async fn sign_up(&self, new: NewAccount) -> Result<Option<Secret>> {
        let invitation = match &new.invitation {
            Some(code) => Some(
                self.code(code)
                    .await
                    .ok()
                    .filter(|code| *code.purpose == Purpose::Invitation)
                    .ok_or_else(spent_code)?,
            ),
            None if self.settings.server.sign_up => None,
            None => {
                return Err(ErrorKind::Denied
                    .error("sign-up is off here")
                    .hint("ask an admin for an invitation: toolyard user invite"));
            }
        };
        let (name, email) = (checked_name(&new.name)?, checked_email(&new.email)?);
        if invitation.as_ref().and_then(|code| code.terms.email.as_ref()).is_some_and(|invited| *invited != email) {
            return Err(ErrorKind::Denied.error("that invitation is for another address"));
        }
        let is_verified = invitation.is_some() || !self.can_mail();
        let user = User {
            email: Some(email),
            is_verified,
            password: Some(password::hash(new.password).await?),
            ..User::named(&name)
        };
        // The account comes first, so that a name that is taken does not use the invitation up.
        let user = self.store.add_user(user).await?;
        if let Some(code) = invitation {
            if let Err(error) = self.spend(&code).await {
                return self.store.remove_user(&user.id).await.and(Err(error));
            }
            if let Some(team) = code.terms.0.team
                && self.store.user(&team).await?.is_some()
            {
                self.store.put_member(Member { owner_id: team, user_id: user.id.clone(), is_admin: false }).await?;
            }
        }
        match is_verified {
            true => self.start_session(&user.id).await.map(Some),
            false => self.mail(&user, Purpose::Verification).await.map(|()| None),
        }
    }

    pub async fn sign_in(&self, name_or_email: &str, password: Secret) -> Result<Secret> {
        let user = self.store.user_called(name_or_email).await?;
        let is_right = password::matches(password, user.as_ref().and_then(|user| user.password.clone())).await?;
        let user = user
            .filter(|_| is_right)
            .ok_or_else(|| ErrorKind::Unauthenticated.error("the name or the password is wrong"))?;
        if !user.is_verified && self.can_mail() {
            self.mail(&user, Purpose::Verification).await?;
            return Err(ErrorKind::Denied.error("verify your address first").hint("a new code has been mailed to it"));
        }
        self.start_session(&user.id).await
    }

    pub async fn sign_out(&self, caller: &Caller) -> Result<()> {
        self.store.remove_tokens(&caller.user, &[&caller.key]).await.map(drop)
    }

    /// Trades a one-time code for a session. A reset's code needs the new password.
    pub async fn redeem(&self, code: &Secret, new_password: Option<Secret>) -> Result<Secret> {
        let code = self.code(code).await?;
        let hash = match (*code.purpose, new_password) {
            (Purpose::Invitation, _) => {
                return Err(ErrorKind::Usage
                    .error("that is an invitation")
                    .hint("toolyard login URL --sign-up --code CODE"));
            }
            (Purpose::Reset, None) => {
                return Err(ErrorKind::NeedsConfig.error("that code resets a password, so it needs the new one"));
            }
            (Purpose::Reset, Some(password)) => Some(password::hash(password).await?),
            _ => None,
        };
        self.spend(&code).await?;
        let apply = |user: &mut User| {
            // A code that went to an address proves that address, and no other.
            if code.terms.email.is_some() && code.terms.email != user.email {
                return Err(spent_code());
            }
            user.is_verified |= code.terms.email.is_some();
            user.password = hash.clone().or(user.password.take());
            Ok(())
        };
        self.store.change_user(&code.owner_id, apply).await?;
        if hash.is_some() {
            self.end_tokens(&code.owner_id, &[Purpose::Session, Purpose::Reset], "").await?;
        }
        self.start_session(&code.owner_id).await
    }

    /// It answers the same whether or not the address has an account.
    pub async fn forgot_password(&self, email: &str) -> Result<()> {
        if !self.can_mail() {
            return Err(ErrorKind::NeedsConfig
                .error("this server sends no mail")
                .hint("ask its owner to run: toolyard user reset NAME"));
        }
        match self.store.user_called(&checked_email(email)?).await? {
            Some(user) => self.mail(&user, Purpose::Reset).await,
            None => Ok(()),
        }
    }

    /// A code that signs a user in, or resets their password. It gives their secrets too, so only the
    /// home's owner gets one, at the local command line.
    pub async fn code_for(&self, caller: &Caller, name: &str, purpose: Purpose) -> Result<Secret> {
        if !caller.is_local() {
            return Err(ErrorKind::Denied.error("only the home's owner may do that, on the server's own machine"));
        }
        self.issue_code(&self.person(name).await?.id, purpose, Terms::default()).await
    }

    pub async fn invite(&self, caller: &Caller, Invitation { email, team }: Invitation) -> Result<Secret> {
        let mut terms = Terms { email: email.as_deref().map(checked_email).transpose()?, ..Terms::default() };
        if let Some(team) = &team {
            terms.team = Some(self.team(caller, team, true).await?.id);
        }
        // A mailed code is made as it is sent, so that none is ever stored. Either of the two serves.
        if terms.email.is_some() && self.can_mail() {
            self.queue(
                Job::Mail(Letter { user: caller.user.clone(), purpose: Purpose::Invitation, terms: terms.clone() }),
                Utc::now(),
            )
            .await?;
        }
        self.issue_code(&caller.user, Purpose::Invitation, terms).await
    }

    pub(crate) async fn issue_code(&self, user: &str, purpose: Purpose, terms: Terms) -> Result<Secret> {
        let life = if [Purpose::Invitation, Purpose::Verification].contains(&purpose) {
            TimeDelta::days(7)
        } else {
            TimeDelta::hours(1)
        };
        Ok(self.issue(user, purpose, "code", terms, Some(Utc::now() + life)).await?.1)
    }

    pub(super) async fn mail(&self, user: &User, purpose: Purpose) -> Result<()> {
        let terms = Terms { email: user.email.clone(), ..Terms::default() };
        self.queue(Job::Mail(Letter { user: user.id.clone(), purpose, terms }), Utc::now()).await
    }

    /// A password would let someone in whom the provider has since shut out.
    async fn start_session(&self, user: &str) -> Result<Secret> {
        if self.settings.sso.is_some() && self.store.has_identity(user).await? {
            return Err(ErrorKind::Denied.error("this account signs in only by single sign-on"));
        }
        self.session_for(user, SESSION_LIFE).await
    }

    pub(super) async fn session_for(&self, user: &str, life: TimeDelta) -> Result<Secret> {
        let terms = Terms { scopes: Scope::ALL.into(), ..Terms::default() };
        Ok(self.issue(user, Purpose::Session, "session", terms, Some(Utc::now() + life)).await?.1)
    }
}
