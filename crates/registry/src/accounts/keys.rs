//! Keys for programs and agents.

use std::collections::BTreeSet;
use std::num::NonZeroU32;

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolyard_store::{Purpose, Terms, Token};
use toolyard_types::{ErrorKind, Result, Scope, Secret, text};

use crate::{Caller, Registry};

const SSO_KEY_LIFE: chrono::TimeDelta = chrono::TimeDelta::days(90);
const MAX_KEYS: usize = 1000;
const LIMITED_SCOPES: [Scope; 2] = [Scope::Search, Scope::Run];

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct NewKey {
    pub name: Option<String>,
    /// With none, it searches, runs and keeps collections.
    #[serde(default)]
    pub scopes: BTreeSet<Scope>,
    pub expires_at: Option<DateTime<Utc>>,
    /// It only searches and runs, and only this collection, with the collection's grants.
    pub collection: Option<String>,
    /// It only searches and runs, and only the source of this name.
    pub source: Option<String>,
    pub calls_per_minute: Option<NonZeroU32>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Key {
    pub id: String,
    pub name: String,
    #[serde(flatten)]
    pub terms: Terms,
    pub created_at: DateTime<Utc>,
    pub expires_at: Option<DateTime<Utc>>,
}

impl From<Token> for Key {
    fn from(Token { id, name, terms, created_at, expires_at, .. }: Token) -> Self {
        Self { id, name, terms: terms.0, created_at, expires_at }
    }
}

impl Registry {
    /// A key can do no more than the one that makes it. Its value is not kept.
    pub async fn create_key(&self, caller: &Caller, new: NewKey) -> Result<(Key, Secret)> {
        let is_limited = new.collection.is_some() || new.source.is_some();
        let usual: &[Scope] = if is_limited { &LIMITED_SCOPES } else { &Scope::DEFAULT };
        let scopes = if new.scopes.is_empty() { usual.iter().copied().collect() } else { new.scopes };
        scopes.iter().try_for_each(|scope| caller.need(*scope))?;
        if is_limited && scopes.iter().any(|scope| !LIMITED_SCOPES.contains(scope)) {
            return Err(
                ErrorKind::Usage.error("a key that is limited to a collection or source can only search and run")
            );
        }
        if new.expires_at.is_some_and(|end| end <= Utc::now() || chrono::Datelike::year(&end) > 9999) {
            return Err(ErrorKind::Usage.error("a key must expire in the future, and before the year 10000"));
        }
        if self.store.tokens(&caller.user, Purpose::Key).await?.len() >= MAX_KEYS {
            return Err(ErrorKind::Conflict
                .error(format!("one user can have {MAX_KEYS} keys"))
                .hint("toolyard key revoke ID"));
        }
        let mut terms = Terms {
            scopes,
            calls_per_minute: new.calls_per_minute.into_iter().chain(caller.terms.calls_per_minute).min(),
            ..Terms::default()
        };
        if let Some(collection) = &new.collection {
            terms.collection = Some(self.visible_collection(caller, collection).await?.id);
        }
        if let Some(source) = &new.source {
            terms.source = Some(self.stored_source(caller, &source.parse()?).await?.identity.name);
        }
        // A session may make keys that outlast it. A key may not.
        let is_key = self.store.tokens(&caller.user, Purpose::Key).await?.iter().any(|key| key.id == caller.key);
        // Nothing tells us when someone leaves the provider.
        let is_from_provider = self.settings.sso.is_some() && self.store.has_identity(&caller.user).await?;
        let latest = [caller.expires_at.filter(|_| is_key), is_from_provider.then(|| Utc::now() + SSO_KEY_LIFE)];
        let expires_at = new.expires_at.into_iter().chain(latest.into_iter().flatten()).min();
        let (token, secret) = self
            .issue(
                &caller.user,
                Purpose::Key,
                &text::head(new.name.as_deref().unwrap_or("key"), 100),
                terms,
                expires_at,
            )
            .await?;
        Ok((token.into(), secret))
    }

    pub async fn keys(&self, caller: &Caller) -> Result<Vec<Key>> {
        let (keys, connections) = (
            self.store.tokens(&caller.user, Purpose::Key).await?,
            self.store.tokens(&caller.user, Purpose::Connection).await?,
        );
        Ok(keys.into_iter().chain(connections).map(Into::into).collect())
    }

    /// By its id, or by its name if no other key has that.
    pub async fn revoke_key(&self, caller: &Caller, named: &str) -> Result<()> {
        let mut keys = self.keys(caller).await?;
        keys.retain(|key| key.id == named || key.name == named);
        match &keys[..] {
            [key] => self.store.remove_tokens(&caller.user, &[&key.id]).await.map(drop),
            [] => Err(ErrorKind::NotFound.error("you have no key of that id or name").hint("toolyard key list")),
            _ => {
                Err(ErrorKind::Conflict.error("several keys have that name, so give the id").hint("toolyard key list"))
            }
        }
    }
}
