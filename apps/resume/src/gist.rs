//! The `resume.json` among a GitHub user's public gists.

use std::collections::HashMap;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::Value;
use toolyard_types::{ErrorKind, Result, text};
use url::Url;

use crate::Cx;
use crate::document::{self, Loose, invalid};

const PAGE_SIZE: usize = 100;
const MAX_PAGES: usize = 10;
const MAX_PAGE_BYTES: usize = 16 << 20;
/// GitHub answers an address that has no token 60 times an hour.
const KEPT_FOR: Duration = Duration::from_secs(120);
const MAX_KEPT: usize = 100;

type Kept = HashMap<String, (Instant, Result<Value>)>;
static KEPT: LazyLock<Mutex<Kept>> = LazyLock::new(Mutex::default);

pub(crate) async fn read(cx: &Cx<'_>, user: &str, file: Option<&str>) -> Result<Value> {
    if !(1..=39).contains(&user.len()) || !user.chars().all(|it| it.is_ascii_alphanumeric() || it == '-') {
        return Err(invalid(format!("`{}` is not a GitHub user's name", text::head(user, 60))));
    }
    let file = text::head(file.unwrap_or("resume.json"), 300);
    let key = format!("{user}/{file}").to_lowercase();
    if let Some((_, known)) = KEPT.lock().get(&key).filter(|(at, _)| at.elapsed() < KEPT_FOR) {
        return known.clone();
    }
    let fetched = fetch(cx, user, &file).await;
    let mut kept = KEPT.lock();
    kept.retain(|_, (at, _)| at.elapsed() < KEPT_FOR);
    if kept.len() < MAX_KEPT && !fetched.as_ref().is_err_and(|error| error.kind != ErrorKind::InvalidInput) {
        kept.insert(key, (Instant::now(), fetched.clone()));
    }
    fetched
}

async fn fetch(cx: &Cx<'_>, user: &str, file: &str) -> Result<Value> {
    let api = cx.options()?.github_api;
    let missing = || {
        invalid(format!("{user} has no published resume here, and no public gist with {file} on GitHub"))
            .hint("toolyard resume publish, or make a public gist with that file")
    };
    for page in 1..=MAX_PAGES {
        let url = format!("{}/users/{user}/gists?per_page={PAGE_SIZE}&page={page}", api.trim_end_matches('/'));
        let listed = cx.fetch_trusted(&url, MAX_PAGE_BYTES).await.map_err(|error| {
            match error.message.contains("answered 404") {
                true => missing(),
                false => error.kind.error(format!("GitHub did not list the gists of {user}: {error}")),
            }
        })?;
        let gists: Vec<Value> = serde_json::from_slice(&listed)
            .map_err(|_| ErrorKind::Unreachable.error("GitHub's answer is not a list of gists"))?;
        if let Some((name, found)) = file_among(&gists, file) {
            let (raw, origin) = (found.text("raw_url"), |url| Url::parse(url).ok().map(|url| url.origin()));
            let content = match origin(raw) == origin(&api) {
                true => cx.fetch_trusted(raw, document::MAX_BYTES).await?,
                false => cx.fetch_public(raw, document::MAX_BYTES).await?,
            };
            return document::parse(&content, name);
        }
        if gists.len() < PAGE_SIZE {
            break;
        }
    }
    Err(missing())
}

fn file_among<'a>(gists: &'a [Value], file: &str) -> Option<(&'a String, &'a Value)> {
    let mut files = gists.iter().filter_map(|gist| gist["files"].as_object()).flatten();
    files.find(|(name, _)| name.eq_ignore_ascii_case(file) || name.eq_ignore_ascii_case(&format!("{file}.json")))
}
