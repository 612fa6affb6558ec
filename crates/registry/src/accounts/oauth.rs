//! OAuth 2.1 for MCP clients. A connection is listed and revoked as a key is. Its row holds the
//! hash of its one live refresh token, and its access tokens end with it.

use chrono::{TimeDelta, Utc};
use sha2::{Digest, Sha256};
use toolyard_store::{Consent, Purpose, Terms, Token};
use toolyard_types::{ContentHash, Error, ErrorKind, Result, Scope, Secret, text};

use super::tokens::random_text;
use crate::{Caller, Registry};

pub const OAUTH_SCOPES: [Scope; 2] = [Scope::Search, Scope::Run];
pub const ACCESS_LIFE: TimeDelta = TimeDelta::hours(1);
const CODE_LIFE: TimeDelta = TimeDelta::minutes(5);
/// Since it was last renewed.
const CONNECTION_LIFE: TimeDelta = TimeDelta::days(90);
/// A spent refresh token that comes this soon is a client's own race. Later, it is a thief's or a victim's.
const REUSE_GRACE: TimeDelta = TimeDelta::minutes(1);

pub struct Tokens {
    pub access: Secret,
    pub refresh: Secret,
    pub scopes: Vec<Scope>,
}

fn refused(cause: &str) -> Error {
    ErrorKind::Unauthenticated.error(cause)
}

impl Registry {
    /// Returns the code for the client.
    pub async fn consent(
        &self,
        caller: &Caller,
        client_name: &str,
        scopes: Vec<Scope>,
        consent: Consent,
    ) -> Result<Secret> {
        scopes.iter().chain(&[Scope::Keys]).try_for_each(|scope| caller.need(*scope))?;
        // A connection would outlast the key, and have none of its limits.
        if self.store.tokens(&caller.user, Purpose::Key).await?.iter().any(|key| key.id == caller.key) {
            return Err(ErrorKind::Denied.error("a key cannot let an app in; sign in to do that"));
        }
        let terms = Terms { scopes: scopes.into_iter().collect(), consent: Some(consent.into()), ..Terms::default() };
        Ok(self
            .issue(&caller.user, Purpose::Consent, &text::head(client_name, 100), terms, Some(Utc::now() + CODE_LIFE))
            .await?
            .1)
    }

    /// `is_for` checks the client, and whatever else the request repeats.
    pub async fn redeem_consent(
        &self,
        code: &str,
        verifier: &str,
        is_for: impl Fn(&Consent) -> bool,
    ) -> Result<Tokens> {
        use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
        let code = self
            .store
            .token(&ContentHash::of(code))
            .await?
            .filter(|code| *code.purpose == Purpose::Consent && is_live(code));
        let code = code.ok_or_else(|| refused("that code is wrong, used or expired"))?;
        self.spend(&code).await?;
        let challenge = BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(verifier));
        if !code.terms.consent.as_ref().is_some_and(|consent| consent.challenge == challenge && is_for(consent)) {
            return Err(refused("that code is for another client, address or verifier"));
        }
        let expires_at = Some(Utc::now() + CONNECTION_LIFE);
        let connection = self.issue(&code.owner_id, Purpose::Connection, &code.name, code.terms.0, expires_at).await?.0;
        self.rotate(&connection).await
    }

    pub async fn refresh(&self, token: &str, is_for: impl Fn(&Consent) -> bool) -> Result<Tokens> {
        let id = token.strip_prefix("ty_").and_then(|rest| rest.split_once('.')).map_or("", |(id, _)| id);
        let connection = self.store.token_with_id(&id.replace('\0', "")).await?;
        let connection = connection.filter(|it| {
            *it.purpose == Purpose::Connection && is_live(it) && it.terms.consent.as_deref().is_some_and(&is_for)
        });
        let connection = connection.ok_or_else(|| refused("that refresh token is wrong, expired or revoked"))?;
        if connection.hash == ContentHash::of(token).as_str() {
            return self.rotate(&connection).await;
        }
        if connection.expires_at.is_some_and(|end| Utc::now() - (end - CONNECTION_LIFE) > REUSE_GRACE) {
            self.store.remove_tokens(&connection.owner_id, &[&connection.id]).await?;
        }
        Err(refused("that refresh token has been used"))
    }

    async fn rotate(&self, connection: &Token) -> Result<Tokens> {
        let refresh = Secret::new(format!("ty_{}.{}", connection.id, random_text()?));
        let renew = |row: &mut Token| {
            let earlier = std::mem::replace(&mut row.hash, ContentHash::of(refresh.expose()).to_string());
            row.expires_at = Some(Utc::now() + CONNECTION_LIFE);
            if earlier == connection.hash { Ok(()) } else { Err(refused("that refresh token has been used")) }
        };
        self.store.change_token(&connection.id, renew).await?;
        // An access token's name is its connection's id.
        let access = self
            .issue(
                &connection.owner_id,
                Purpose::Access,
                &connection.id,
                connection.terms.0.clone(),
                Some(Utc::now() + ACCESS_LIFE),
            )
            .await?
            .1;
        Ok(Tokens { access, refresh, scopes: connection.terms.scopes.iter().copied().collect() })
    }

    /// For a stream, which outlasts the check of its request.
    pub async fn still_admits(&self, caller: &Caller) -> Result<bool> {
        Ok(caller.key.is_empty() || self.store.token_with_id(&caller.key).await?.is_some_and(|token| is_live(&token)))
    }
}

fn is_live(token: &Token) -> bool {
    token.expires_at.is_none_or(|end| end > Utc::now())
}
