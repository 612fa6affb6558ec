//! Opens and changes an index that several processes share.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use tantivy::directory::MmapDirectory;
use tantivy::{IndexReader, IndexSettings, IndexWriter, ReloadPolicy, Term};
use toolyard_types::{Context, Progress, Result, compiled_once};

use crate::fields::{Fields, WORDS};
use crate::snapshot::Snapshot;
use crate::{Document, Meanings};

const WRITER_MEMORY: usize = 50_000_000;

pub struct Index {
    folder: PathBuf,
    inner: tantivy::Index,
    reader: IndexReader,
    snapshot: Mutex<Arc<Snapshot>>,
    pub(crate) meanings: Arc<Meanings>,
}

/// The right to change an index, which one process has at a time.
pub struct Update {
    fields: Fields,
    writer: IndexWriter,
    _lock: File,
}

impl Index {
    pub fn open(folder: &Path, meanings: &Arc<Meanings>) -> Result<Self> {
        Self::try_open(folder, meanings).or_else(|_| {
            let _lock = lock(folder)?;
            // Another process may have been making it.
            Self::try_open(folder, meanings).or_else(|_| {
                let _ = fs::remove_dir_all(folder);
                fs::create_dir_all(folder).cannot("make the search index")?;
                // Small blocks, since each hit is read from its own.
                let settings = IndexSettings { docstore_blocksize: 2048, ..IndexSettings::default() };
                tantivy::Index::builder()
                    .schema(Fields::with_schema().1)
                    .settings(settings)
                    .create_in_dir(folder)
                    .and_then(|_| Self::try_open(folder, meanings))
                    .cannot("make the search index")
            })
        })
    }

    fn try_open(folder: &Path, meanings: &Arc<Meanings>) -> tantivy::Result<Self> {
        unless_damaged(|| Self::open_files(folder, meanings.clone()))
    }

    fn open_files(folder: &Path, meanings: Arc<Meanings>) -> tantivy::Result<Self> {
        let ((fields, schema), inner) = (Fields::with_schema(), tantivy::Index::open(MmapDirectory::open(folder)?)?);
        if inner.schema() != schema {
            return Err(tantivy::TantivyError::SchemaError("it has another layout".into()));
        }
        inner.tokenizers().register(WORDS, crate::words::analyzer());
        let reader: IndexReader = inner.reader_builder().reload_policy(ReloadPolicy::Manual).try_into()?;
        let snapshot = Mutex::new(Arc::new(Snapshot::of(reader.searcher(), fields)?));
        Ok(Self { folder: folder.to_owned(), inner, reader, snapshot, meanings })
    }

    /// Catches up with other processes, and returns the revision that was last committed.
    pub fn refresh(&self) -> Result<Option<String>> {
        let refresh = || {
            let (metas, known) = (self.inner.load_metas()?, self.snapshot());
            let segments = metas.segments.iter().map(|segment| (segment.id(), segment.delete_opstamp())).collect();
            if *known.searcher.generation().segments() != segments {
                self.reader.reload()?;
                *self.snapshot.lock() = Arc::new(Snapshot::of(self.reader.searcher(), known.fields)?);
            }
            Ok(metas.payload)
        };
        unless_damaged(refresh).cannot("read the search index")
    }

    pub(crate) fn snapshot(&self) -> Arc<Snapshot> {
        self.snapshot.lock().clone()
    }

    /// Gets the model if it is missing, and embeds each document that has no vector yet. Searches go on meanwhile.
    /// With a `group`, a long backlog of others is left for later.
    #[compiled_once]
    pub async fn embed_missing(&self, group: Option<&str>, progress: &dyn Progress) -> Result<()> {
        self.meanings.embed_missing(&self.snapshot(), group, progress).await
    }

    /// By any process.
    pub fn is_being_updated(&self) -> bool {
        File::open(self.folder.with_extension("lock")).is_ok_and(|file| file.try_lock_shared().is_err())
    }

    /// Reads every file, to check it against its checksum.
    pub fn is_sound(&self) -> bool {
        unless_damaged(|| self.inner.validate_checksum()).is_ok_and(|damaged| damaged.is_empty())
    }

    /// Waits for any other update to end.
    pub fn update(&self) -> Result<Update> {
        let lock = lock(&self.folder)?;
        let writer = self.inner.writer_with_num_threads(1, WRITER_MEMORY).cannot("write to the search index")?;
        Ok(Update { fields: self.snapshot().fields, writer, _lock: lock })
    }

    /// Throws away an index that turns out to be damaged.
    pub fn discard(folder: &Path) -> Result<()> {
        lock(folder).map(|_lock| drop(fs::remove_dir_all(folder)))
    }
}

impl Update {
    pub fn clear(&mut self) -> Result<()> {
        self.writer.delete_all_documents().cannot("write to the search index").map(drop)
    }

    pub fn remove_group(&mut self, group: &str) {
        self.writer.delete_term(Term::from_field_text(self.fields.group, group));
    }

    pub fn add(&mut self, document: &Document) -> Result<()> {
        self.writer.add_document(self.fields.lay_out(document)).cannot("write to the search index").map(drop)
    }

    pub fn commit(mut self, revision: &str) -> Result<()> {
        let mut commit = self.writer.prepare_commit().cannot("write to the search index")?;
        commit.set_payload(revision);
        commit.commit().and_then(|_| self.writer.wait_merging_threads()).cannot("write to the search index")
    }
}

fn lock(folder: &Path) -> Result<File> {
    File::create(folder.with_extension("lock"))
        .and_then(|file| file.lock().map(|()| file))
        .cannot("lock the search index")
}

/// tantivy panics on some damaged files.
pub(crate) fn unless_damaged<T>(read: impl FnOnce() -> tantivy::Result<T>) -> tantivy::Result<T> {
    let read = std::panic::catch_unwind(std::panic::AssertUnwindSafe(read));
    read.unwrap_or_else(|_| Err(tantivy::TantivyError::InternalError("the index is damaged".into())))
}
