//! Keeps one of the platform's search indexes level with a book. It holds only records that have no restriction.

use std::sync::Arc;

use tokio::sync::Mutex;
use toolyard_app::Platform;
use toolyard_app::off_the_runtime;
use toolyard_search::{Document, Found, Index, Query};
use toolyard_types::{Context, Progress, Result};

use crate::{Body, Book, Library, Shelf};

/// Raise it when documents are made differently, so that indexes are made again.
const LAYOUT: &str = "1";

pub struct Finder {
    library: &'static Library,
    describe: fn(&Body) -> Document,
    /// With the revision that it is level with.
    index: Mutex<Option<(Arc<Index>, String)>>,
}

fn stamp_of(book: &Book) -> String {
    format!("{LAYOUT} {} {}", book.id, book.revision)
}

impl Finder {
    pub const fn new(library: &'static Library, describe: fn(&Body) -> Document) -> Self {
        Self { library, describe, index: Mutex::const_new(None) }
    }

    /// Each hit is a record's number and its body.
    pub async fn search(&self, platform: &Platform, book: &Book, query: &Query) -> Result<(Found, Vec<(u32, Body)>)> {
        let found = match async { self.level(platform, book, false).await?.search(query).await }.await {
            Ok(found) => found,
            Err(_) => self.level(platform, book, true).await?.search(query).await?,
        };
        let hits = found.hits.iter().map(|payload| serde_json::from_slice(payload));
        let hits = hits.collect::<Result<_, _>>().cannot("read the search index")?;
        Ok((found, hits))
    }

    /// Gets the model if it is missing.
    pub async fn embed(&self, platform: &Platform, book: &Book, progress: &dyn Progress) -> Result<()> {
        self.level(platform, book, false).await?.embed_missing(None, progress).await
    }

    async fn level(&self, platform: &Platform, book: &Book, is_damaged: bool) -> Result<Arc<Index>> {
        let mut kept = self.index.lock().await;
        let folder = platform.folder().join(format!("index-{}-{}", self.library.app, book.code));
        if is_damaged {
            *kept = None;
            Index::discard(&folder)?;
        }
        let index = match &*kept {
            Some((index, stamp)) if *stamp == stamp_of(book) => return Ok(index.clone()),
            Some((index, _)) => index.clone(),
            None => Arc::new(Index::open(&folder, platform.meanings())?),
        };
        let mut stamp = stamp_of(book);
        if index.refresh()?.as_ref() != Some(&stamp) {
            let (shelf, index, describe) = (self.library.shelf(platform, book).await?, index.clone(), self.describe);
            stamp = stamp_of(&shelf.book);
            off_the_runtime(move || catch_up(&index, &shelf, describe)).await?;
        }
        Ok(kept.insert((index, stamp)).0.clone())
    }
}

fn catch_up(index: &Index, shelf: &Shelf, describe: fn(&Body) -> Document) -> Result<()> {
    let mut update = index.update()?;
    let level = index
        .refresh()?
        .and_then(|stamp| stamp.strip_prefix(&format!("{LAYOUT} {} ", shelf.book.id))?.parse::<i64>().ok());
    let level = level.filter(|level| *level <= shelf.book.revision);
    if level.is_none() {
        update.clear()?;
    }
    for record in shelf.records.iter().filter(|record| level.is_none_or(|level| record.revision > level)) {
        let group = record.number.to_string();
        if level.is_some() {
            update.remove_group(&group);
        }
        if let Some(body) = record.body().filter(|body| shelf.shape.guard(body).allows_model) {
            let payload = serde_json::to_vec(&(record.number, &body)).cannot("write to the search index")?;
            update.add(&Document { group, payload, ..describe(&body) })?;
        }
    }
    update.commit(&stamp_of(&shelf.book))?;
    index.refresh().map(drop)
}
