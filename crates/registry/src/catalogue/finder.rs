//! Keeps the search index level with the database.

use std::path::PathBuf;
use std::sync::Arc;

use serde_json::Value;
use tokio::sync::Mutex;
use tokio::task::spawn_blocking;
use toolyard_search::{Document, Index};
use toolyard_types::{ContentHash, Context, Health, Result};

use super::starters::{self, STARTERS};
use super::{Entry, Hit, Package};
use crate::Registry;

/// Raise it when documents are made differently, so that indexes are made again.
const LAYOUT: &str = "1";
const SOURCES_PER_STEP: usize = 500;

pub(crate) struct Finder {
    folder: PathBuf,
    /// The index, and the change count that it is level with.
    known: parking_lot::Mutex<Option<(Arc<Index>, i64)>>,
    catching_up: Mutex<()>,
}

impl Finder {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, known: Default::default(), catching_up: Mutex::new(()) }
    }

    /// The next search makes the index again.
    pub fn discard(&self) -> Result<()> {
        *self.known.lock() = None;
        Index::discard(&self.folder)
    }
}

impl Registry {
    /// A search does not wait for someone else's indexing, unless there is no index yet.
    pub(super) async fn index(&self) -> Result<Arc<Index>> {
        let (change_count, known) = (self.store.change_count().await?, self.finder.known.lock().clone());
        match known {
            Some((index, level)) if level >= change_count || self.finder.catching_up.try_lock().is_err() => Ok(index),
            _ => Box::pin(self.catch_up_index()).await,
        }
    }

    pub(crate) async fn catch_up_index(&self) -> Result<Arc<Index>> {
        let _one_at_a_time = self.finder.catching_up.lock().await;
        let caught_up = match self.try_catch_up().await {
            Ok(caught_up) => caught_up,
            Err(_) => {
                self.finder.discard()?;
                self.try_catch_up().await?
            }
        };
        Ok(self.finder.known.lock().insert(caught_up).0.clone())
    }

    async fn try_catch_up(&self) -> Result<(Arc<Index>, i64)> {
        let known = self.finder.known.lock().clone();
        let index = match known {
            Some((index, _)) => index,
            None => Arc::new(Index::open(&self.finder.folder)?),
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

/// A starter has no owner, and goes by its name where a source goes by its id.
fn document(hit: &Hit, owner: Option<&str>) -> Document {
    let (Hit { package, entry }, tool) = (hit, &hit.entry.tool);
    let group = if package.is_installed() { &package.source_id } else { &package.name };
    let mut labels = vec![
        format!("source:{group}"),
        format!("name:{}", package.name),
        format!("tool:{group}::{}", tool.name),
        format!("id:{}", entry.id),
        format!("health:{}", entry.health.as_str()),
        format!("category:{}", package.about.category.as_deref().unwrap_or("utilities").to_lowercase()),
    ];
    labels.extend(owner.map(|owner| format!("owner:{owner}")));
    labels.extend(package.is_public.then(|| "public".into()));
    labels.extend((!package.is_installed()).then(|| "starter".into()));
    labels.extend(package.about.keywords.iter().map(|tag| format!("tag:{}", tag.to_lowercase())));
    let mut details: Vec<&str> = package
        .about
        .keywords
        .iter()
        .chain(&package.about.description)
        .chain(&package.about.category)
        .map(String::as_str)
        .collect();
    parameter_words(&tool.input_schema, &mut details);
    Document {
        group: group.clone(),
        exact: [&entry.id, &package.name, &tool.name].into_iter().chain(&tool.aliases).cloned().collect(),
        title: format!("{} {}", tool.name, package.name),
        text: tool.description.clone(),
        details: details.join("\n"),
        labels,
        quality: entry.quality as f32,
        is_demoted: entry.health == Health::Broken,
        payload: serde_json::to_vec(hit).unwrap_or_default(),
    }
}

fn parameter_words<'a>(schema: &'a Value, words: &mut Vec<&'a str>) {
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        words.extend([name.as_str()].into_iter().chain(field["description"].as_str()));
        parameter_words(field.get("items").unwrap_or(field), words);
    }
}
