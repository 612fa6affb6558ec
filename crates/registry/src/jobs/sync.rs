//! Finds tool packages on npm, by keyword and in the changes feed, and queues an import of each.

use std::collections::{BTreeMap, BTreeSet};

use chrono::{DateTime, Utc};
use futures_util::{StreamExt, TryStreamExt, stream};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolyard_store::CATALOGUE_ID;
use toolyard_types::{ErrorKind, Progress, Result, compiled_once};
use url::Url;

use super::npm_client::NpmClient;
use super::{Job, import};
use crate::Registry;

const SEARCH_PAGE: usize = 250;
/// npm's search goes no deeper.
const MAX_SEARCH_RESULTS: usize = 10_000;
const CHANGES_PAGE: usize = 1000;
const PARALLEL_REQUESTS: usize = 4;
const LAST_SYNC: &str = "sync/last";

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct SyncReport {
    /// How many packages were looked at.
    pub packages: usize,
    /// Each as `name@version`.
    pub added: Vec<String>,
    /// Each with its cause. They are tried again later.
    pub failed: Vec<String>,
}

impl Registry {
    /// With `wait`, it runs here and now. Without, it is queued.
    pub async fn sync(&self, wait: bool, progress: &dyn Progress) -> Result<SyncReport> {
        if !wait {
            return self.queue(Job::Sync, Utc::now()).await.map(|()| SyncReport::default());
        }
        let before = self.synced_versions().await?;
        let mut report = SyncReport { packages: self.discover(progress).await?, ..SyncReport::default() };
        let drain = || async {
            let mut failed = Vec::new();
            while let Some((id, outcome)) = self.run_one_job(Some(import::ID_PREFIX), progress).await? {
                failed.extend(
                    outcome.err().map(|error| format!("{}: {error}", id.trim_start_matches(import::ID_PREFIX))),
                );
            }
            Result::Ok(failed)
        };
        let (first, second) = tokio::try_join!(drain(), drain())?;
        (report.failed, report.added) =
            ([first, second].concat(), self.synced_versions().await?.difference(&before).cloned().collect());
        self.catch_up_index().await.map(|_| report)
    }

    async fn synced_versions(&self) -> Result<BTreeSet<String>> {
        let accepted = self.store.accepted_versions(self.store.sources(CATALOGUE_ID).await?).await?;
        Ok(accepted
            .into_iter()
            .map(|(source, version, _)| format!("{}@{}", source.identity.name, version.label))
            .collect())
    }

    pub(super) async fn next_sync(&self) -> Result<Option<DateTime<Utc>>> {
        let Some(every) = self.settings.sync.every else { return Ok(None) };
        let last: Option<DateTime<Utc>> = self.store.note(LAST_SYNC).await?;
        Ok(last.map_or(Some(Utc::now()), |last| last.checked_add_signed(chrono::TimeDelta::from_std(every).ok()?)))
    }

    /// Returns how many imports it queued.
    pub(super) async fn discover(&self, progress: &dyn Progress) -> Result<usize> {
        let client = NpmClient::of("").await?;
        // Those that are known come too, since search stops listing a package that is deprecated or gone.
        let mut found: BTreeMap<String, Option<i64>> =
            self.store.sources(CATALOGUE_ID).await?.into_iter().map(|source| (source.identity.name, None)).collect();
        let (keywords, mut listed) = (&self.settings.sync.keywords, BTreeMap::new());
        for keyword in keywords {
            progress.step(&format!("Searching npm for {keyword}"));
            listed.extend(search(&client, &format!("keywords:{keyword}"), SEARCH_PAGE, keywords).await?);
        }
        // Verdaccio knows no `keywords:`, and lists all that it has for an empty search, in one page. npm refuses that.
        if listed.is_empty() && !keywords.is_empty() {
            listed = search(&client, "", MAX_SEARCH_RESULTS, keywords).await.unwrap_or_default();
        }
        found.extend(listed);
        let mut count = found.len();
        for (name, downloads) in &found {
            self.queue(Job::Import { name: name.clone(), downloads: *downloads }, Utc::now()).await?;
        }
        if let Some(feed) = &self.settings.sync.changes_url {
            progress.step("Reading the changes feed");
            count += self.follow_changes(&client, feed, &found).await?;
        }
        self.store.put_note(LAST_SYNC, &Utc::now()).await.map(|()| count)
    }

    /// The first time, it only notes where the feed is now. The cursor moves after each page's imports are queued.
    async fn follow_changes(
        &self,
        client: &NpmClient,
        feed: &Url,
        queued: &BTreeMap<String, Option<i64>>,
    ) -> Result<usize> {
        let (feed, mut count) = (feed.as_str().trim_end_matches('/'), 0);
        let (note, absent) = (format!("sync/cursor/{feed}"), || {
            ErrorKind::Unreachable.error("`changes_url` under [sync] has no changes feed")
        });
        let Some(mut cursor) = self.store.note::<Value>(&note).await? else {
            let about: Value = client.get(&format!("{feed}/")).await?.ok_or_else(absent)?;
            return self.store.put_note(&note, about.get("update_seq").ok_or_else(absent)?).await.map(|()| 0);
        };
        loop {
            let since = cursor.as_str().map_or_else(
                || cursor.to_string(),
                |text| url::form_urlencoded::byte_serialize(text.as_bytes()).collect(),
            );
            let page: Value =
                client.get(&format!("{feed}/_changes?since={since}&limit={CHANGES_PAGE}")).await?.ok_or_else(absent)?;
            let changes = page["results"].as_array().ok_or_else(absent)?;
            let names =
                changes.iter().filter(|change| change["deleted"] != true).filter_map(|change| change["id"].as_str());
            let names: BTreeSet<String> = names
                .filter(|name| toolyard_npm::check_name(name).is_ok() && !queued.contains_key(*name))
                .map(str::to_owned)
                .collect();
            let tools =
                stream::iter(names).map(|name| self.queue_if_tools(client, name)).buffer_unordered(PARALLEL_REQUESTS);
            count += tools.try_collect::<Vec<usize>>().await?.iter().sum::<usize>();
            let Some(next) = page.get("last_seq").filter(|next| **next != cursor) else { return Ok(count) };
            cursor = next.clone();
            self.store.put_note(&note, &cursor).await?;
            if changes.is_empty() {
                return Ok(count);
            }
        }
    }

    async fn queue_if_tools(&self, client: &NpmClient, name: String) -> Result<usize> {
        let manifest: Value = client.get(&format!("{}/latest", client.package_url(&name))).await?.unwrap_or_default();
        if !manifest["tpmjs"].is_object()
            && !self.settings.sync.keywords.iter().any(|keyword| has_keyword(&manifest, keyword))
        {
            return Ok(0);
        }
        self.queue(Job::Import { name, downloads: None }, Utc::now()).await.map(|()| 1)
    }
}

fn has_keyword(package: &Value, keyword: &str) -> bool {
    package["keywords"].as_array().is_some_and(|keywords| {
        keywords.iter().any(|listed| listed.as_str().is_some_and(|listed| listed.eq_ignore_ascii_case(keyword)))
    })
}

/// Each package's name, and its downloads if the registry says.
#[compiled_once]
async fn search(
    client: &NpmClient,
    text: &str,
    page_size: usize,
    keywords: &[String],
) -> Result<BTreeMap<String, Option<i64>>> {
    let text: String = url::form_urlencoded::byte_serialize(text.as_bytes()).collect();
    let (mut found, mut seen) = (BTreeMap::new(), BTreeSet::new());
    let mut from = 0;
    while from < MAX_SEARCH_RESULTS {
        let page: Option<Value> =
            client.get(&client.url_of(&format!("-/v1/search?text={text}&size={page_size}&from={from}"))).await?;
        let page = page.ok_or_else(|| {
            ErrorKind::Unreachable.error("the npm registry has no search").hint("npm config get registry")
        })?;
        let (objects, known) = (page["objects"].as_array().map_or(&[][..], Vec::as_slice), seen.len());
        for object in objects {
            let Some(name) = object["package"]["name"].as_str().filter(|name| toolyard_npm::check_name(name).is_ok())
            else {
                continue;
            };
            // A registry's search may match loosely.
            if seen.insert(name.to_owned()) && keywords.iter().any(|keyword| has_keyword(&object["package"], keyword)) {
                found.insert(name.to_owned(), object["downloads"]["monthly"].as_i64());
            }
        }
        // Registries differ on what `total` counts and on how long a page can be, so only a page with nothing new ends it.
        if seen.len() == known {
            break;
        }
        from += objects.len();
    }
    Ok(found)
}
