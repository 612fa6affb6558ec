//! Waits when Discord has said that a route's requests are used up. twilight learns that only from a refusal.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;
use twilight_http::{Error, Response};

/// By route, the time before which nothing is sent. Its lock is held for a whole request, so none goes out on an old count.
static ROUTES: Mutex<BTreeMap<String, Arc<tokio::sync::Mutex<Instant>>>> = Mutex::new(BTreeMap::new());

/// Discord counts by the first id in a path, and by no other.
pub(super) fn route_of(method: &str, path: &str) -> String {
    let is_counted = |(place, part): &(usize, &str)| *place == 1 || part.parse::<u64>().is_err();
    path.split('/').enumerate().filter(is_counted).fold(method.to_owned(), |route, (_, part)| route + "/" + part)
}

pub(super) async fn paced<T>(
    route: &str,
    request: impl Future<Output = Result<Response<T>, Error>>,
) -> Result<Response<T>, Error> {
    let turn = {
        let (mut routes, now) = (ROUTES.lock(), Instant::now());
        routes.retain(|_, turn| Arc::strong_count(turn) > 1 || turn.try_lock().is_ok_and(|free_at| *free_at > now));
        routes.entry(route.into()).or_insert_with(|| Arc::new(now.into())).clone()
    };
    let mut free_at = turn.lock().await;
    if *free_at > Instant::now() {
        tokio::time::sleep_until(*free_at).await;
    }
    let response = request.await?;
    let number = |name: &str| -> Option<f64> {
        str::from_utf8(response.headers().find(|(known, _)| *known == name)?.1).ok()?.parse().ok()
    };
    let wait = number("x-ratelimit-reset-after").and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    if let (Some(0.0), Some(wait)) = (number("x-ratelimit-remaining"), wait) {
        *free_at = Instant::now() + wait;
    }
    Ok(response)
}
