//! What texts mean, as vectors: the model that makes them, and the cache that keeps them.

mod download;
mod lending;
mod local;
mod remote;
mod sense;
mod settings;
mod vectors;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use local::LocalModel;
use parking_lot::RwLock;
use remote::RemoteModel;
pub(crate) use sense::{Embedded, Rows, Sense};
pub use settings::SearchSettings;
use tantivy::schema::Value;
use tokio::sync::OnceCell;
use tokio::task::spawn_blocking;
use toolyard_types::{ContentHash, Context, ErrorKind, Progress, Result};
use vectors::{Quantised, Vectors, norm};

use crate::index::unless_damaged;
use crate::snapshot::Snapshot;

const DOCUMENTS_PER_BATCH: usize = 64;
/// Someone who has changed one group waits for no more documents than this.
const SMALL_BACKLOG: usize = 256;
/// How long an API has, for a query and for a batch.
const API_TIMES: (Duration, Duration) = (Duration::from_secs(3), Duration::from_secs(120));
/// Real words are one or two tokens each. Strings of random letters are more, and their vectors
/// come near anything by chance.
const GIBBERISH_TOKENS_PER_WORD: f32 = 2.0;
const LEAST_COSINE_FOR_GIBBERISH: f32 = 0.55;

/// Any number of indexes can share one.
pub struct Meanings {
    settings: SearchSettings,
    /// Of a local model.
    folder: PathBuf,
    model: OnceCell<Model>,
    vectors: RwLock<Vectors>,
    /// Held while documents are embedded, so that none is embedded twice.
    embedding: tokio::sync::Mutex<()>,
}

enum Model {
    Local(Arc<LocalModel>),
    Remote(RemoteModel),
}

pub(crate) fn key_of(passages: &[String]) -> u64 {
    u64::from_str_radix(&ContentHash::of_parts(passages).as_str()[..16], 16).unwrap_or_default()
}

impl Meanings {
    /// Nothing is read until it is needed. A folder in `settings` must be absolute.
    pub fn new(settings: SearchSettings, cache: &Path) -> Arc<Self> {
        let folder = if settings.names_a_folder() {
            PathBuf::from(&settings.model)
        } else {
            cache.join("models").join(settings.model.replace('/', "--"))
        };
        // Other weights in the same folder make other vectors.
        let weights = local::model_file(&folder)
            .filter(|_| settings.names_a_folder())
            .and_then(|file| file.metadata().ok())
            .map(|file| (file.len(), file.modified().ok()));
        let maker =
            ContentHash::of(format!("{:?}", (&settings.model, &settings.api_url, &settings.document_prefix, weights)));
        let vectors = RwLock::new(Vectors::at(cache.join("vectors").join(maker.short())));
        Arc::new(Self { settings, folder, model: OnceCell::new(), vectors, embedding: Default::default() })
    }

    pub fn is_off(&self) -> bool {
        self.settings.model == "none"
    }

    pub fn needs_download(&self) -> bool {
        !self.is_off()
            && self.settings.api_url.is_none()
            && !self.settings.names_a_folder()
            && !self.model.initialized()
            && !self.folder.is_dir()
    }

    /// Loads the model and the vectors, both at once.
    async fn model(self: &Arc<Self>) -> Result<&Model> {
        let load = || async {
            let (reading, folder) = (self.clone(), self.folder.clone());
            let read = spawn_blocking(move || reading.vectors.write().catch_up());
            let model = match &self.settings.api_url {
                Some(url) => Model::Remote(RemoteModel::new(url, &self.settings.model)?),
                None => Model::Local(
                    spawn_blocking(move || LocalModel::load(&folder)).await.cannot("load the model")??.into(),
                ),
            };
            read.await.cannot("read the vectors").map(|()| model)
        };
        self.model.get_or_try_init(load).await
    }

    /// `texts` are a request and then its parts. Each that the model can read gets a vector. An error says why there is no model.
    pub(crate) async fn embed_queries(self: &Arc<Self>, texts: &[&str]) -> Result<Vec<Option<Embedded>>> {
        if texts.is_empty() || self.is_off() {
            return Ok(Vec::new());
        }
        if self.needs_download() {
            return Err(ErrorKind::NotFound.error("the model is not downloaded yet"));
        }
        let prefixed: Vec<String> = texts.iter().map(|text| format!("{}{text}", self.settings.query_prefix)).collect();
        let embedded = |vector: Vec<f32>, is_gibberish| Embedded { vector: Quantised::of(&vector), is_gibberish };
        let all = match self.model().await? {
            Model::Local(model) => {
                let found = on_every_core(model, prefixed.clone(), LocalModel::embed).await?;
                let all = found.into_iter().zip(&prefixed);
                Ok(all
                    .map(|(found, text)| found.map(|(vector, tokens)| embedded(vector, is_gibberish(text, tokens))))
                    .collect())
            }
            Model::Remote(model) => Ok(model
                .embed(&prefixed, API_TIMES.0)
                .await?
                .into_iter()
                .map(|vector| Some(embedded(vector, false)))
                .collect()),
        };
        self.catch_up();
        all
    }

    /// How many of the documents that pass have no vector yet.
    pub(crate) fn unembedded(&self, snapshot: &Snapshot, passes: &[bool]) -> usize {
        match rows(&self.vectors.read(), snapshot) {
            rows if rows.missing == 0 => 0,
            rows => rows.of_document.iter().zip(passes).filter(|(row, passes)| row.is_none() && **passes).count(),
        }
    }

    fn catch_up(&self) {
        if self.vectors.read().is_behind() {
            self.vectors.write().catch_up();
        }
    }

    pub(crate) fn sense<'a>(&'a self, embedded: &'a Embedded, snapshot: &Snapshot) -> Sense<'a> {
        let vectors = self.vectors.read();
        let Embedded { vector: query, is_gibberish } = embedded;
        let least_cosine =
            (self.settings.least_cosine as f32).max(if *is_gibberish { LEAST_COSINE_FOR_GIBBERISH } else { 0.0 });
        Sense { rows: rows(&vectors, snapshot), vectors, query, least_cosine, is_gibberish: *is_gibberish }
    }

    pub(crate) async fn embed_missing(
        self: &Arc<Self>,
        snapshot: &Snapshot,
        group: Option<&str>,
        progress: &dyn Progress,
    ) -> Result<()> {
        if self.is_off() {
            return Ok(());
        }
        let one_at_a_time = self.embedding.lock().await;
        if self.needs_download() {
            download::download(&self.settings.model, &self.folder, progress).await?;
        }
        drop(one_at_a_time);
        self.catch_up();
        let (known, mut keys) = (rows(&self.vectors.read(), snapshot), HashSet::new());
        let is_missing = |document: &usize| {
            snapshot.is_alive[*document]
                && known.of_document[*document].is_none()
                && keys.insert(snapshot.keys[*document])
        };
        // The newest first, as someone may be waiting for those.
        let mut missing: Vec<usize> = (0..snapshot.keys.len()).rev().filter(is_missing).collect();
        if let Some(group) = group.filter(|_| missing.len() > SMALL_BACKLOG) {
            missing.clear();
            unless_damaged(|| snapshot.each_with(snapshot.fields.group, group, |document| missing.push(document)))
                .cannot("read the search index")?;
            missing.retain(|document| snapshot.is_alive[*document] && known.of_document[*document].is_none());
            if missing.len() > SMALL_BACKLOG {
                progress.notice(&format!(
                    "{} tools are found by keywords alone until `toolyard index`, `serve` or `mcp` has embedded them",
                    missing.len()
                ));
                return Ok(());
            }
        }
        for (done, batch) in (0..).step_by(DOCUMENTS_PER_BATCH).zip(missing.chunks(DOCUMENTS_PER_BATCH)) {
            progress.step(&format!("Indexing for search: {done} of {}", missing.len()));
            let _one_at_a_time = self.embedding.lock().await;
            let is_still_missing =
                |document: &&usize| !self.vectors.read().rows.contains_key(&snapshot.keys[**document]);
            let batch: Vec<usize> = batch.iter().filter(is_still_missing).copied().collect();
            if batch.is_empty() {
                continue;
            }
            let (mut texts, mut counts) = (Vec::new(), Vec::new());
            for document in &batch {
                let stored = unless_damaged(|| snapshot.stored(*document)).cannot("read the search index")?;
                let passages = stored.get_all(snapshot.fields.passage).filter_map(|passage| passage.as_str());
                let before = texts.len();
                texts.extend(passages.map(|passage| format!("{}{passage}", self.settings.document_prefix)));
                counts.push(texts.len() - before);
            }
            let mut vectors = self.embed_passages(texts).await?.into_iter();
            let means = batch.iter().zip(counts).filter_map(|(document, count)| {
                Some((snapshot.keys[*document], Quantised::of(&mean(vectors.by_ref().take(count))?)))
            });
            let means: Vec<_> = means.collect();
            self.vectors.write().add(&means).cannot("keep the vectors")?;
        }
        Ok(())
    }

    async fn embed_passages(self: &Arc<Self>, texts: Vec<String>) -> Result<Vec<Vec<f32>>> {
        match self.model().await? {
            Model::Remote(model) => model.embed(&texts, API_TIMES.1).await,
            Model::Local(model) => on_every_core(model, texts, LocalModel::embed_passage).await,
        }
    }
}

/// One text at a time on each, since a quantised model's answer varies with the rest of its batch.
async fn on_every_core<T: Send + 'static>(
    model: &Arc<LocalModel>,
    texts: Vec<String>,
    embed: fn(&LocalModel, &str) -> Result<T>,
) -> Result<Vec<T>> {
    static CORES: LazyLock<usize> = LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    let (count, queue) = (texts.len(), Arc::new(parking_lot::Mutex::new(texts.into_iter().enumerate())));
    let start = |_| {
        let (model, queue) = (model.clone(), queue.clone());
        spawn_blocking(move || {
            std::iter::from_fn(|| queue.lock().next())
                .map(|(place, text)| (place, embed(&model, &text)))
                .collect::<Vec<_>>()
        })
    };
    let mut done = Vec::new();
    for share in (0..count.min(*CORES)).map(start).collect::<Vec<_>>() {
        done.extend(share.await.cannot("run the model")?);
    }
    done.sort_by_key(|(place, _)| *place);
    done.into_iter().map(|(_, embedded)| embedded).collect()
}

fn rows(vectors: &Vectors, snapshot: &Snapshot) -> Arc<Rows> {
    let mut known = snapshot.rows.lock();
    if known.mark != Some(vectors.mark) {
        let of_document: Vec<Option<u32>> = snapshot.keys.iter().map(|key| vectors.rows.get(key).copied()).collect();
        let missing =
            of_document.iter().zip(&snapshot.is_alive).filter(|(row, is_alive)| row.is_none() && **is_alive).count();
        *known = Arc::new(Rows { mark: Some(vectors.mark), of_document, missing });
    }
    known.clone()
}

/// Each counts the same, however long its text was.
fn mean(vectors: impl Iterator<Item = Vec<f32>>) -> Option<Vec<f32>> {
    let units = vectors.map(|vector| {
        let length = norm(&vector);
        vector.into_iter().map(|value| value / length).collect::<Vec<f32>>()
    });
    units.reduce(|sum, vector| sum.iter().zip(vector).map(|(left, right)| left + right).collect())
}

fn is_gibberish(text: &str, tokens: usize) -> bool {
    let words = text.split_whitespace().filter(|word| word.contains(char::is_alphabetic)).count();
    text.is_ascii() && tokens as f32 >= GIBBERISH_TOKENS_PER_WORD * words as f32
}
