//! Makes and recognises the random tokens behind keys, sessions and one-time codes.

use std::sync::Arc;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use chrono::{DateTime, Utc};
use toolyard_store::{Packed, Purpose, Terms, Token, new_id};
use toolyard_types::{ContentHash, Error, ErrorKind, Result, Secret};

use crate::{Caller, Registry};

/// TPMJS's clients know a key by this.
pub const KEY_PREFIX: &str = "tpmjs_sk_";

impl Registry {
    pub(crate) async fn issue(
        &self,
        user: &str,
        purpose: Purpose,
        name: &str,
        terms: Terms,
        expires_at: Option<DateTime<Utc>>,
    ) -> Result<(Token, Secret)> {
        let secret =
            Secret::new(format!("{}{}", if purpose == Purpose::Key { KEY_PREFIX } else { "ty_" }, random_text()?));
        let (id, hash) = (new_id(), ContentHash::of(secret.expose()).to_string());
        let token = Token {
            id,
            owner_id: user.into(),
            hash,
            purpose: Packed(purpose),
            name: name.into(),
            terms: Packed(terms),
            created_at: Utc::now(),
            expires_at,
        };
        self.store.add_token(token.clone()).await.map(|()| (token, secret))
    }

    /// Who a key or a session stands for. Revoking it holds from the next request.
    pub async fn authenticate(&self, secret: &str) -> Result<Arc<Caller>> {
        let (change_count, hash) = (self.store.change_count().await?, ContentHash::of(secret));
        let caller = match self.callers.get(change_count, &hash) {
            Some(caller) => caller,
            None => {
                let caller = Box::pin(self.read_caller(&hash)).await?;
                self.callers.put(change_count, hash, Arc::new(caller))
            }
        };
        if caller.expires_at.is_some_and(|end| end <= Utc::now()) { Err(unknown_key()) } else { Ok(caller) }
    }

    async fn read_caller(&self, hash: &ContentHash) -> Result<Caller> {
        let token = self
            .store
            .token(hash)
            .await?
            .filter(|token| [Purpose::Key, Purpose::Session, Purpose::Access].contains(&token.purpose))
            .ok_or_else(unknown_key)?;
        let key = match *token.purpose {
            Purpose::Access => self.store.token_with_id(&token.name).await?.ok_or_else(unknown_key)?.id,
            _ => token.id,
        };
        let user = self.store.user(&token.owner_id).await?.ok_or_else(unknown_key)?;
        Ok(Caller {
            user: user.id,
            has_admin_role: user.is_admin,
            key,
            terms: token.terms.0,
            expires_at: token.expires_at,
        })
    }

    /// A one-time code that has not been spent.
    pub(super) async fn code(&self, secret: &Secret) -> Result<Token> {
        let token = self.store.token(&ContentHash::of(secret.expose().trim())).await?;
        let is_live = |token: &Token| {
            [Purpose::SignIn, Purpose::Verification, Purpose::Reset, Purpose::Invitation].contains(&token.purpose)
                && token.expires_at.is_none_or(|end| end > Utc::now())
        };
        token.filter(is_live).ok_or_else(spent_code)
    }

    pub(super) async fn spend(&self, code: &Token) -> Result<()> {
        if self.store.remove_tokens(&code.owner_id, &[&code.id]).await? { Ok(()) } else { Err(spent_code()) }
    }

    /// Ends all of a user's tokens for these purposes, but for one.
    pub(super) async fn end_tokens(&self, user: &str, purposes: &[Purpose], except: &str) -> Result<()> {
        for purpose in purposes {
            let tokens = self.store.tokens(user, *purpose).await?;
            self.store
                .remove_tokens(
                    user,
                    &tokens.iter().map(|token| token.id.as_str()).filter(|id| *id != except).collect::<Vec<_>>(),
                )
                .await?;
        }
        Ok(())
    }
}

pub(crate) fn random_text() -> Result<String> {
    let mut random = [0; 32];
    getrandom::fill(&mut random).map_err(|fault| ErrorKind::System.error(format!("cannot make a key: {fault}")))?;
    Ok(BASE64_URL_SAFE_NO_PAD.encode(random))
}

fn unknown_key() -> Error {
    ErrorKind::Unauthenticated.error("that key is wrong, expired or revoked").hint("toolyard key create")
}

pub(super) fn spent_code() -> Error {
    ErrorKind::Unauthenticated.error("that code is wrong, used or expired").hint("ask for a new one")
}
