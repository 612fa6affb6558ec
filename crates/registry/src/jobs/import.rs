//! Brings the shared catalogue's copy of one npm package up to date.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;
use toolyard_store::{Acceptance, CATALOGUE_ID, StoredSource};
use toolyard_types::{ErrorKind, Progress, Result, text};

use super::npm_client::NpmClient;
use crate::Registry;
use crate::install::{REGISTRY_ORIGIN, identity};

pub(super) const ID_PREFIX: &str = "import/";

/// A package that has been unpublished has neither field.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Packument {
    #[serde(rename = "dist-tags")]
    tags: BTreeMap<String, String>,
    versions: BTreeMap<String, PublishedVersion>,
}

#[derive(Deserialize)]
struct PublishedVersion {
    #[serde(default)]
    deprecated: Value,
}

impl Registry {
    pub(super) async fn import(&self, name: &str, mut downloads: Option<i64>, progress: &dyn Progress) -> Result<()> {
        let client = NpmClient::of(name).await?;
        let packument: Packument = client.get(&client.package_url(name)).await?.unwrap_or_default();
        if let Some(latest) = packument.tags.get("latest") {
            self.import_version(name, latest, progress).await?;
        }
        let Some(source) = self.synced_source(name).await? else { return Ok(()) };
        for version in self.store.versions(&source).await? {
            let published = packument.versions.get(&version.label);
            let deprecated = published
                .and_then(|published| published.deprecated.as_str())
                .filter(|message| !message.is_empty())
                .map(|message| text::head(message, 500));
            if (&deprecated, published.is_none()) != (&version.deprecated, version.is_withdrawn) {
                self.store.mark_version(&version, deprecated.as_deref(), published.is_none()).await?;
            }
        }
        if let Some(counts) = self.settings.sync.downloads_url.as_ref().filter(|_| downloads.is_none()) {
            let point: Option<Value> =
                client.get(&format!("{}/point/last-month/{name}", counts.as_str().trim_end_matches('/'))).await?;
            downloads = point.and_then(|point| point["downloads"].as_i64());
        }
        self.store.change_source(&source.id, |source| source.downloads = downloads.unwrap_or(source.downloads)).await
    }

    async fn import_version(&self, name: &str, label: &str, progress: &dyn Progress) -> Result<()> {
        let (identity, note) = (identity(CATALOGUE_ID, REGISTRY_ORIGIN, name), format!("sync/refused/{name}"));
        let is_current = match self.synced_source(name).await? {
            Some(source) => self
                .store
                .versions(&source)
                .await?
                .iter()
                .any(|version| version.label == label && version.hash == source.accepted),
            None => false,
        };
        if is_current || self.store.note::<String>(&note).await?.as_deref() == Some(label) {
            return Ok(());
        }
        match self.install_from_npm(&identity, Some(label), None, Acceptance::Added, progress).await {
            // It has no tools, or is broken and has been kept as that. Trying this version again would change nothing.
            Err(error) if error.kind == ErrorKind::NotFound && error.message.ends_with("exports no tools") => {
                self.store.put_note(&note, &label).await
            }
            Err(_) if self.has_synced(name, label).await? => self.store.put_note(&note, &label).await,
            outcome => outcome.map(drop),
        }
    }

    async fn has_synced(&self, name: &str, label: &str) -> Result<bool> {
        let Some(source) = self.synced_source(name).await? else { return Ok(false) };
        Ok(self.store.versions(&source).await?.iter().any(|version| version.label == label))
    }

    async fn synced_source(&self, name: &str) -> Result<Option<StoredSource>> {
        Ok(self.store.namesakes(CATALOGUE_ID, name).await?.pop())
    }
}
