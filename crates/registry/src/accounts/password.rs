//! Hashes passwords with Argon2id, off the async threads.

use argon2::{Argon2, PasswordHasher, PasswordVerifier};
use tokio::sync::Semaphore;
use toolyard_types::{Context, ErrorKind, Result, Secret};

const LENGTHS: std::ops::RangeInclusive<usize> = 8..=1024;

/// Each hash takes 19 MiB and a core.
static HASHERS: Semaphore = Semaphore::const_new(2);

pub(super) async fn hash(password: Secret) -> Result<String> {
    if !LENGTHS.contains(&password.expose().chars().count()) {
        return Err(ErrorKind::Usage.error(format!(
            "a password has {} to {} characters",
            LENGTHS.start(),
            LENGTHS.end()
        )));
    }
    let hashed =
        slowly(move || Argon2::default().hash_password(password.expose().as_bytes()).map(|hash| hash.to_string()))
            .await?;
    hashed.map_err(|fault| ErrorKind::System.error(format!("cannot hash the password: {fault}")))
}

/// With no hash it takes just as long, so that time does not tell which accounts exist.
pub(super) async fn matches(password: Secret, hash: Option<String>) -> Result<bool> {
    slowly(move || match hash {
        Some(hash) => Argon2::default().verify_password(password.expose().as_bytes(), hash.as_str()).is_ok(),
        None => Argon2::default().hash_password(password.expose().as_bytes()).map(|_| false).unwrap_or_default(),
    })
    .await
}

async fn slowly<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    let permit = HASHERS.acquire().await;
    tokio::task::spawn_blocking(move || (work(), drop(permit)).0).await.cannot("hash the password")
}
