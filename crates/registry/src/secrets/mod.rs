//! A user's secrets. Nothing here gives a value back to anyone but the call path.

mod dotenv;
mod vault;

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
pub use dotenv::{DotEnv, MAX_DOTENV_BYTES};
use toolyard_store::SealedSecret;
use toolyard_types::{ErrorKind, Result, Secret, text};
pub(crate) use vault::KEY_VARIABLE;
pub use vault::KeyPlace;
use vault::Vault;

use crate::{Caller, Registry};

pub const MAX_SECRET_BYTES: usize = 64 * 1024;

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

impl Registry {
    /// Stores all of them, or none.
    pub async fn set_secrets(&self, caller: &Caller, values: &BTreeMap<String, Secret>) -> Result<()> {
        for (name, value) in values {
            check_variable_name(name)?;
            let fault = match value.expose() {
                "" => "is empty".to_owned(),
                value if value.len() > MAX_SECRET_BYTES => format!("is longer than {} KiB", MAX_SECRET_BYTES / 1024),
                value if value.contains('\0') => "has a NUL in it, which no variable can hold".to_owned(),
                _ => continue,
            };
            return Err(ErrorKind::Usage.error(format!("the value of {name} {fault}")));
        }
        // The key is read and made under the database's write lock, so two first uses agree on one.
        let seal = |stored: Vec<SealedSecret>| {
            let mut vault = Vault::open(&self.key_place)?;
            // Going on under another key would leave secrets that no one key opens.
            if let Some(kept) = stored.iter().find(|kept| kept.owner != caller.user || !values.contains_key(&kept.name))
            {
                vault.unseal(kept)?;
            }
            if !vault.has_key() {
                vault.add_key()?;
            }
            values.iter().map(|(name, value)| vault.seal(&caller.user, name, value)).collect()
        };
        self.store.change_secrets(seal).await.map(drop)
    }

    pub async fn secrets(&self, caller: &Caller) -> Result<Vec<SecretSummary>> {
        let grants = self.all_grants(caller).await?;
        let summary = |SealedSecret { name, updated_at, .. }| {
            let holders = grants.iter().filter(|(_, grants)| grants.secrets.contains_key(&name));
            SecretSummary { granted_to: holders.map(|(source, _)| source.clone()).collect(), name, updated_at }
        };
        Ok(self.store.secrets(&caller.user).await?.into_iter().map(summary).collect())
    }

    /// Its grants stay, and hold again if it is set again.
    pub async fn remove_secret(&self, caller: &Caller, name: &str) -> Result<()> {
        check_variable_name(name)?;
        if self.store.remove_secret(&caller.user, name).await? {
            return Ok(());
        }
        Err(ErrorKind::NotFound.error(format!("there is no secret {name}")).hint("toolyard secret list"))
    }

    /// Seals every user's secrets under a new key, and returns how many there are.
    pub async fn rotate_key(&self, caller: &Caller) -> Result<usize> {
        if !caller.is_admin {
            return Err(ErrorKind::Denied.error("only the owner or an admin may rotate the key"));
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

    /// Each of a user's secrets, or why it cannot be opened.
    pub(crate) async fn open_secrets(&self, user: &str) -> Result<BTreeMap<String, Result<Secret>>> {
        let open = async || {
            let stored = self.store.secrets(user).await?;
            let vault = (!stored.is_empty()).then(|| Vault::open(&self.key_place));
            let unseal = |secret: &SealedSecret| {
                Some((
                    secret.name.clone(),
                    vault.as_ref()?.as_ref().map_err(Clone::clone).and_then(|vault| vault.unseal(secret)),
                ))
            };
            Result::Ok(stored.iter().filter_map(unseal).collect::<BTreeMap<_, _>>())
        };
        let opened = open().await?;
        // A rotation may have ended between reading the rows and reading the key.
        if opened.values().any(Result::is_err) { open().await } else { Ok(opened) }
    }

    /// How many secrets the caller has, if all of them open.
    pub async fn check_secrets(&self, caller: &Caller) -> Result<usize> {
        self.open_secrets(&caller.user).await?.into_values().try_fold(0, |count, secret| secret.map(|_| count + 1))
    }
}
