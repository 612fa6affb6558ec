//! Seals values into the database, and opens them.

use std::collections::BTreeMap;
use std::sync::Arc;

use toolyard_store::{SealedSecret, Store};
use toolyard_types::{ErrorKind, Result, Secret, compiled_once};

use super::vault::Vault;
use super::{KeyPlace, MAX_SECRET_BYTES};

const MAX_SECRETS: usize = 10_000;

pub(crate) struct Keeper {
    pub(super) store: Arc<Store>,
    pub(super) key_place: KeyPlace,
}

impl Keeper {
    pub async fn seal(&self, owner: &str, values: &BTreeMap<String, Secret>) -> Result<()> {
        for (name, value) in values {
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
            if stored.iter().filter(|kept| kept.owner == owner && !values.contains_key(&kept.name)).count()
                + values.len()
                > MAX_SECRETS
            {
                return Err(ErrorKind::TooLarge.error(format!("one owner can have {MAX_SECRETS} secrets")));
            }
            let mut vault = Vault::open(&self.key_place)?;
            // Going on under another key would leave secrets that no one key opens.
            if let Some(kept) = stored.iter().find(|kept| kept.owner != owner || !values.contains_key(&kept.name)) {
                vault.unseal(kept)?;
            }
            if !vault.has_key() {
                vault.add_key()?;
            }
            values.iter().map(|(name, value)| vault.seal(owner, name, value)).collect()
        };
        self.store.change_secrets(seal).await.map(drop)
    }

    /// Each of a user's secrets, or why it cannot be opened.
    #[compiled_once]
    pub async fn open_all(&self, user: &str) -> Result<BTreeMap<String, Result<Secret>>> {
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
}
