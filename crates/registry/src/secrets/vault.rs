//! Seals secrets with AES-256-GCM, under a key that is kept outside the database.
//!
//! The key file has one key on each line, in hexadecimal. The first seals. There are more only
//! during a rotation, so that a crash at any point leaves every secret readable.

use std::io::ErrorKind::NotFound;
use std::path::PathBuf;

use aes_gcm::Aes256Gcm;
use aes_gcm::aead::{Aead, Generate, Key, KeyInit, Nonce, Payload};
use toolyard_store::SealedSecret;
use toolyard_types::{ContentHash, Context, Error, ErrorKind, Result, Secret, text};

pub(crate) const KEY_VARIABLE: &str = "TOOLYARD_SECRET_KEY";
const NONCE_BYTES: usize = 12;

#[derive(Clone)]
pub enum KeyPlace {
    File(PathBuf),
    /// The value of `TOOLYARD_SECRET_KEY`: keys separated by commas.
    Variable(Secret),
}

pub(crate) struct Vault {
    place: KeyPlace,
    keys: Vec<Key<Aes256Gcm>>,
}

impl Vault {
    pub fn open(place: &KeyPlace) -> Result<Self> {
        let listed = match place {
            KeyPlace::Variable(keys) => keys.clone(),
            KeyPlace::File(file) => match std::fs::read(file) {
                Err(error) if error.kind() == NotFound => Secret::new(""),
                read => Secret::new(
                    text::decode(&read.cannot(format_args!("read {}", file.display()))?).unwrap_or("?".into()),
                ),
            },
        };
        let parse = |key: &str| hex::decode(key).ok()?.as_slice().try_into().ok();
        let keys = listed
            .expose()
            .split([',', '\n'])
            .map(str::trim)
            .filter(|key| !key.is_empty())
            .map(parse)
            .collect::<Option<_>>();
        let vault = Self { place: place.clone(), keys: Vec::new() };
        let keys = keys.ok_or_else(|| vault.key_error("does not hold a key, which is 64 hexadecimal digits"))?;
        Ok(Self { keys, ..vault })
    }

    pub fn has_key(&self) -> bool {
        !self.keys.is_empty()
    }

    /// Makes a new key the one that seals. With `TOOLYARD_SECRET_KEY`, that is the user's to do.
    pub fn add_key(&mut self) -> Result<()> {
        if matches!(self.place, KeyPlace::File(_)) {
            self.keys.insert(0, Key::<Aes256Gcm>::generate());
        }
        self.save()
    }

    /// Forgets every key but the first, unless a secret still needs it.
    pub fn drop_unused_keys(&mut self, secrets: &[SealedSecret]) -> Result<()> {
        let current = self.keys.first().copied();
        self.keys.retain(|key| Some(*key) == current || secrets.iter().any(|secret| secret.key_id == key_id(key)));
        self.save()
    }

    fn save(&self) -> Result<()> {
        let KeyPlace::File(file) = &self.place else { return Ok(()) };
        let lines = Secret::new(self.keys.iter().map(|key| hex::encode(key) + "\n").collect::<String>());
        toolyard_files::replace(file, lines.expose(), toolyard_files::Keep::Secret)
    }

    pub fn seal(&self, owner: &str, name: &str, value: &Secret) -> Result<SealedSecret> {
        let key = self.keys.first().ok_or_else(|| self.key_error("is missing"))?;
        let nonce = Nonce::<Aes256Gcm>::generate();
        let payload = Payload { msg: value.expose().as_bytes(), aad: &binding(owner, name) };
        let ciphertext = Aes256Gcm::new(key)
            .encrypt(&nonce, payload)
            .map_err(|_| ErrorKind::System.error("cannot encrypt the secret"))?;
        let (owner, name) = (owner.to_owned(), name.to_owned());
        Ok(SealedSecret {
            owner,
            name,
            key_id: key_id(key),
            sealed: [&nonce[..], &ciphertext].concat(),
            updated_at: chrono::Utc::now(),
        })
    }

    pub fn unseal(&self, SealedSecret { owner, name, key_id: wanted, sealed, .. }: &SealedSecret) -> Result<Secret> {
        let Some(key) = self.keys.iter().find(|key| key_id(key) == *wanted) else {
            let fault = if self.has_key() { "is not the key that" } else { "is missing, and it is the key that" };
            let error = self.key_error(&format!("{fault} the secret {name} was stored with"));
            return Err(error.hint(format!(
                "put the right key back; if it is lost, run `toolyard secret remove {name}` and set it again"
            )));
        };
        let open = || {
            let (nonce, msg) = sealed.split_first_chunk::<NONCE_BYTES>()?;
            String::from_utf8(
                Aes256Gcm::new(key).decrypt(nonce.into(), Payload { msg, aad: &binding(owner, name) }).ok()?,
            )
            .ok()
        };
        let damaged = || {
            ErrorKind::System
                .error(format!("the stored secret {name} is damaged"))
                .hint(format!("toolyard secret set {name}"))
        };
        open().map(Secret::new).ok_or_else(damaged)
    }

    fn key_error(&self, fault: &str) -> Error {
        let place = match &self.place {
            KeyPlace::File(file) => file.display().to_string(),
            KeyPlace::Variable(_) => KEY_VARIABLE.to_owned(),
        };
        ErrorKind::System.error(format!("{place} {fault}")).hint("put the right key back")
    }
}

fn key_id(key: &Key<Aes256Gcm>) -> String {
    ContentHash::of_parts([b"key id", &key[..]]).short().to_owned()
}

/// Authenticated with the value, so that a row copied to another user or name does not open.
fn binding(owner: &str, name: &str) -> Vec<u8> {
    format!("{owner}\0{name}").into_bytes()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_opens_only_unchanged_and_in_its_own_place() {
        let vault = Vault::open(&KeyPlace::Variable(Secret::new("ab".repeat(32)))).unwrap();
        let sealed = vault.seal("owner", "KEY", &Secret::new("value")).unwrap();
        assert_eq!(vault.unseal(&sealed).unwrap().expose(), "value");
        assert_ne!(vault.seal("owner", "KEY", &Secret::new("value")).unwrap().sealed, sealed.sealed);
        let mut flipped = sealed.clone();
        flipped.sealed[NONCE_BYTES] ^= 1;
        for moved in [
            SealedSecret { owner: "other".into(), ..sealed.clone() },
            SealedSecret { name: "OTHER".into(), ..sealed },
            flipped,
        ] {
            assert!(vault.unseal(&moved).unwrap_err().message.contains("damaged"));
        }
    }

    #[test]
    fn a_rotation_that_stops_half_way_loses_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let place = KeyPlace::File(folder.path().join("secret.key"));
        let mut vault = Vault::open(&place).unwrap();
        vault.add_key().unwrap();
        let sealed = [vault.seal("owner", "KEY", &Secret::new("value")).unwrap()];
        vault.add_key().and_then(|()| vault.drop_unused_keys(&sealed)).unwrap();
        Vault::open(&place).unwrap().unseal(&sealed[0]).unwrap();
        vault.drop_unused_keys(&[]).unwrap();
        Vault::open(&place).unwrap().unseal(&sealed[0]).unwrap_err();
    }
}
