//! A user's or a team's secrets. Nothing here gives a value back to anyone but the call path.

mod dotenv;
mod keeper;
mod vault;

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
pub use dotenv::{DotEnv, MAX_DOTENV_BYTES};
pub(crate) use keeper::Keeper;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolyard_store::SealedSecret;
use toolyard_types::{ErrorKind, Result, Scope, Secret, Silent, compiled_once, text};
pub(crate) use vault::KEY_VARIABLE;
pub use vault::KeyPlace;
use vault::Vault;

use crate::resolve::Resolved;
use crate::{Caller, Registry};

pub const MAX_SECRET_BYTES: usize = 64 * 1024;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SecretSummary {
    pub name: String,
    pub updated_at: DateTime<Utc>,
    pub granted_to: Vec<String>,
}

/// The name is not repeated in the error: people paste `NAME=value`, or the value alone.
pub fn check_variable_name(name: &str) -> Result<()> {
    if text::is_variable_name(name) {
        return Ok(());
    }
    Err(ErrorKind::Usage
        .error("a name has only letters, digits and underscores, and does not start with a digit")
        .hint("give the name alone, such as EXA_API_KEY; `toolyard secret set NAME` then asks for the value"))
}

/// The variable's name, if this stored secret is that collection's alone.
pub(crate) fn name_within<'a>(stored: &'a str, collection: &str) -> Option<&'a str> {
    stored.split_once('@').filter(|(_, scope)| *scope == collection).map(|(name, _)| name)
}

impl Registry {
    /// Stores all of them, or none.
    pub async fn set_secrets(
        &self,
        caller: &Caller,
        team: Option<&str>,
        values: &BTreeMap<String, Secret>,
    ) -> Result<()> {
        values.keys().try_for_each(|name| check_variable_name(name))?;
        self.keeper().seal(&self.owner_for(caller, team, true).await?, values).await?;
        let is_granted = |server: &Resolved| values.keys().any(|name| server.access.grants.secrets.contains_key(name));
        self.discover_waiting(caller, is_granted, &Silent).await
    }

    pub async fn secrets(&self, caller: &Caller, team: Option<&str>) -> Result<Vec<SecretSummary>> {
        let owner = self.owner_for(caller, team, false).await?;
        let (grants, mut summaries) = (self.store.all_grants(&owner).await?, Vec::new());
        for SealedSecret { name, updated_at, .. } in
            self.store.secrets(&owner).await?.into_iter().filter(|secret| !secret.name.contains('@'))
        {
            let mut granted_to = Vec::new();
            for row in grants.iter().filter(|row| row.grants.secrets.contains_key(&name)) {
                granted_to.push(self.source_label(&row.source_id).await?);
            }
            summaries.push(SecretSummary { name, updated_at, granted_to });
        }
        Ok(summaries)
    }

    /// Its grants stay, and hold again if it is set again.
    pub async fn remove_secret(&self, caller: &Caller, team: Option<&str>, name: &str) -> Result<()> {
        check_variable_name(name)?;
        if self.store.remove_secret(&self.owner_for(caller, team, true).await?, name).await? {
            return Ok(());
        }
        Err(ErrorKind::NotFound.error(format!("there is no secret {name}")).hint("toolyard secret list"))
    }

    /// Seals every user's secrets under a new key, and returns how many there are.
    pub async fn rotate_key(&self, caller: &Caller) -> Result<usize> {
        caller.need(Scope::Admin)?;
        if let (KeyPlace::File(_), Some(node)) = (&self.key_place, &self.node)
            && node.has_peers().await?
        {
            let error = ErrorKind::Conflict.error("the other nodes would not get the new key");
            return Err(error.hint(format!("give each node {KEY_VARIABLE}, as docs/operations.md says")));
        }
        let reseal = |stored: Vec<SealedSecret>| {
            let mut vault = Vault::open(&self.key_place)?;
            let values = stored.iter().map(|secret| vault.unseal(secret)).collect::<Result<Vec<_>>>()?;
            vault.add_key()?;
            let reseal = |(old, value): (&SealedSecret, &Secret)| {
                Ok(SealedSecret { updated_at: old.updated_at, ..vault.seal(&old.owner, &old.name, value)? })
            };
            stored.iter().zip(&values).map(reseal).collect()
        };
        let count = self.store.change_secrets(reseal).await?;
        self.store
            .change_secrets(|stored| Vault::open(&self.key_place)?.drop_unused_keys(&stored).map(|()| Vec::new()))
            .await?;
        Ok(count)
    }

    pub(crate) fn keeper(&self) -> Keeper {
        Keeper { store: self.store.clone(), key_place: self.key_place.clone() }
    }

    /// Text of the caller's that has keys in it, and that is no variable. With none, it is removed.
    pub async fn keep_sealed(&self, caller: &Caller, name: &str, text: Option<Secret>) -> Result<()> {
        match text {
            Some(text) => self.keeper().seal(&caller.user, &[(format!("kept@{name}"), text)].into()).await,
            None => self.store.remove_secret(&caller.user, &format!("kept@{name}")).await.map(drop),
        }
    }

    pub async fn sealed(&self, caller: &Caller, name: &str) -> Result<Option<Secret>> {
        self.keeper().open_all(&caller.user).await?.remove(&format!("kept@{name}")).transpose()
    }

    /// A key that the settings name, for Toolyard's own use: from the environment, or else the home's owner's.
    #[compiled_once]
    pub async fn secret_of_home(&self, name: &str) -> Result<Secret> {
        if let Some(value) = std::env::var(name).ok().filter(|value| !value.trim().is_empty()) {
            return Ok(Secret::new(value.trim()));
        }
        let unset = || {
            Err(ErrorKind::NeedsConfig.error(format!("{name} is not set")).hint(format!("toolyard secret set {name}")))
        };
        self.keeper().open_all(toolyard_store::OWNER_ID).await?.remove(name).unwrap_or_else(unset)
    }

    /// Whether this process has the key that the stored secrets are under.
    pub async fn check_key(&self) -> Result<()> {
        let Some(secret) = self.store.any_secret().await? else { return Ok(()) };
        Vault::open(&self.key_place)?.unseal(&secret).map(drop)
    }

    /// How many secrets the caller has, if all of them open.
    pub async fn check_secrets(&self, caller: &Caller) -> Result<usize> {
        self.keeper().open_all(&caller.user).await?.into_values().try_fold(0, |count, secret| secret.map(|_| count + 1))
    }
}
