//! Keeps the search index level with the database.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use chrono::{DateTime, Utc};
use tokio::sync::{Mutex, Notify};
use tokio::task::spawn_blocking;
use toolyard_search::{Index, Meanings};
use toolyard_types::{ContentHash, Context, Progress, Result, compiled_once};

use super::document::document;
use super::starters::{self, STARTERS};
use super::{Entry, Hit, Package};
use crate::{Home, Registry};

/// Raise it when documents are made differently, so that indexes are made again.
const LAYOUT: &str = "4";
const SOURCES_PER_STEP: usize = 500;
const DOWNLOAD_FAILED: &str = "search/failed";
const RETRY_AFTER: Duration = Duration::from_secs(10 * 60);
const POLL_INTERVAL: Duration = Duration::from_secs(2);

pub(crate) struct Finder {
    folder: PathBuf,
    /// The index, and the change count that it is level with.
    known: parking_lot::Mutex<Option<(Arc<Index>, i64)>>,
    catching_up: Mutex<()>,
    pub(super) meanings: Arc<Meanings>,
    /// Tells a server that there may be something new to embed.
    changed: Notify,
}

impl Finder {
    pub fn new(home: &Home) -> Self {
        let mut settings = home.settings.search.clone();
        if settings.names_a_folder() {
            settings.model = home.locate(settings.model.as_ref()).display().to_string();
        }
        let (known, catching_up, changed) = Default::default();
        Self {
            folder: home.folder.join("index"),
            known,
            catching_up,
            meanings: Meanings::new(settings, &home.cache),
            changed,
        }
    }

    /// The next search makes the index again.
    pub fn discard(&self) -> Result<()> {
        *self.known.lock() = None;
        Index::discard(&self.folder)
    }
}

impl Registry {
    /// A search does not wait for someone else's indexing, unless there is no index yet.
    /// Also says whether the index is behind the database.
    pub(super) async fn index(&self) -> Result<(Arc<Index>, bool)> {
        let (change_count, known) = (self.store.change_count().await?, self.finder.known.lock().clone());
        match known {
            Some((index, level)) if level >= change_count => Ok((index, false)),
            Some((index, _)) if self.finder.catching_up.try_lock().is_err() => Ok((index, true)),
            Some((index, _)) if index.is_being_updated() && index.refresh().is_ok() => Ok((index, true)),
            _ => Ok((Box::pin(self.catch_up_index()).await?, false)),
        }
    }

    pub(crate) async fn catch_up_index(&self) -> Result<Arc<Index>> {
        let _one_at_a_time = self.finder.catching_up.lock().await;
        let caught_up = match self.try_catch_up().await {
            Ok(caught_up) => caught_up,
            Err(_) => {
                // An index is not thrown away because the database is down, or has just been.
                self.store.identity().await?;
                if let Ok(caught_up) = self.try_catch_up().await {
                    return Ok(self.finder.known.lock().insert(caught_up).0.clone());
                }
                self.finder.discard()?;
                self.try_catch_up().await?
            }
        };
        self.finder.changed.notify_one();
        Ok(self.finder.known.lock().insert(caught_up).0.clone())
    }

    /// Indexes every tool by its words, and then by its meaning, with the model downloaded if need be.
    pub async fn index_fully(&self, progress: &dyn Progress) -> Result<()> {
        if !self.catch_up_index().await?.is_sound() {
            self.finder.discard()?;
        }
        self.catch_up_index().await?.embed_missing(None, progress).await
    }

    /// The same, for someone who has added a source. A model that cannot be had stops nothing.
    #[compiled_once]
    pub(crate) async fn index_if_possible(&self, source_id: &str, progress: &dyn Progress) -> Result<()> {
        let index = self.catch_up_index().await?;
        let failed_at: Option<DateTime<Utc>> = self.store.note(DOWNLOAD_FAILED).await?;
        if self.finder.meanings.needs_download()
            && failed_at.is_some_and(|failed_at| Utc::now() < failed_at + RETRY_AFTER)
        {
            return Ok(());
        }
        let Err(error) = index.embed_missing(Some(source_id), progress).await else { return Ok(()) };
        progress.notice(&format!("search goes by keywords alone for now: {error}; to try again: toolyard index"));
        self.store.put_note(DOWNLOAD_FAILED, &Utc::now()).await
    }

    /// Runs for as long as a server does. Each node has an index of its own, so this is not a job in the shared queue.
    pub async fn keep_indexed(&self, progress: &dyn Progress) {
        loop {
            let index = self.index().await.inspect_err(|error| tracing::warn!("{error}"));
            if let Ok((index, _)) = index
                && let Err(error) = index.embed_missing(None, progress).await
            {
                progress.notice(&format!("search goes by keywords alone for now: {error}"));
                tokio::time::sleep(RETRY_AFTER).await;
            }
            let _ = tokio::time::timeout(POLL_INTERVAL, self.finder.changed.notified()).await;
        }
    }

    #[compiled_once]
    async fn try_catch_up(&self) -> Result<(Arc<Index>, i64)> {
        let known = self.finder.known.lock().clone();
        let index = match known {
            Some((index, _)) => index,
            None => Arc::new(Index::open(&self.finder.folder, &self.finder.meanings)?),
        };
        let (change_count, database) = (self.store.change_count().await?, self.store.identity().await?);
        let basis = ContentHash::of_parts([LAYOUT, starters::FILE, &database]);
        let level_of = |revision: Option<String>| revision?.strip_prefix(basis.as_str())?.trim().parse::<i64>().ok();
        // A level past the database's means that the database was put back from a copy.
        let level = level_of(index.refresh()?).filter(|level| *level <= change_count);
        if let Some(level) = level
            && self.store.sources_touched_after(level).await?.is_empty()
        {
            return Ok((index, change_count));
        }
        let waiting = index.clone();
        let mut update = spawn_blocking(move || waiting.update()).await.cannot("update the search index")??;
        let change_count = self.store.change_count().await?;
        let level = level_of(index.refresh()?).filter(|level| *level <= change_count);
        if level.is_none() {
            update.clear()?;
            STARTERS
                .iter()
                .flat_map(|(name, starter)| starter.hits(name))
                .try_for_each(|hit| update.add(&document(&hit, None)))?;
        }
        for ids in self.store.sources_touched_after(level.unwrap_or(-1)).await?.chunks(SOURCES_PER_STEP) {
            ids.iter().for_each(|id| update.remove_group(id));
            for (source, version, tools) in
                self.store.accepted_versions(self.store.sources_with_ids(ids).await?).await?
            {
                let package = Package::of(&source, &version);
                for tool in tools.iter().filter(|_| source.holds_name && !version.is_withdrawn) {
                    let hit = Hit { entry: Entry::of(&package, &package.name, tool), package: package.clone() };
                    update.add(&document(&hit, Some(&source.identity.owner)))?;
                }
            }
        }
        let revision = format!("{basis} {change_count}");
        spawn_blocking(move || update.commit(&revision)).await.cannot("update the search index")??;
        index.refresh().map(|_| (index, change_count))
    }
}
