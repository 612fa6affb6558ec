//! Opens and changes an index that several processes share.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use tantivy::directory::MmapDirectory;
use tantivy::{IndexReader, IndexWriter, ReloadPolicy, Term};
use toolyard_types::{Context, Result};

use crate::Document;
use crate::fields::{Fields, WORDS};

const WRITER_MEMORY: usize = 50_000_000;

pub struct Index {
    folder: PathBuf,
    pub(crate) fields: Fields,
    pub(crate) reader: IndexReader,
    pub(crate) inner: tantivy::Index,
}

/// The right to change an index, which one process has at a time.
pub struct Update {
    fields: Fields,
    writer: IndexWriter,
    _lock: File,
}

impl Index {
    pub fn open(folder: &Path) -> Result<Self> {
        Self::try_open(folder).or_else(|_| {
            let _lock = lock(folder)?;
            // Another process may have been making it.
            Self::try_open(folder).or_else(|_| {
                let _ = fs::remove_dir_all(folder);
                fs::create_dir_all(folder).cannot("make the search index")?;
                tantivy::Index::create_in_dir(folder, Fields::with_schema().1)
                    .and_then(|_| Self::try_open(folder))
                    .cannot("make the search index")
            })
        })
    }

    fn try_open(folder: &Path) -> tantivy::Result<Self> {
        unless_damaged(|| Self::open_files(folder))
    }

    fn open_files(folder: &Path) -> tantivy::Result<Self> {
        let ((fields, schema), inner) = (Fields::with_schema(), tantivy::Index::open(MmapDirectory::open(folder)?)?);
        if inner.schema() != schema {
            return Err(tantivy::TantivyError::SchemaError("it has another layout".into()));
        }
        inner.tokenizers().register(WORDS, crate::words::analyzer());
        let reader = inner.reader_builder().reload_policy(ReloadPolicy::Manual).try_into()?;
        Ok(Self { folder: folder.to_owned(), fields, reader, inner })
    }

    /// Catches up with other processes, and returns the revision that was last committed.
    pub fn refresh(&self) -> Result<Option<String>> {
        let revision = self.inner.load_metas().cannot("read the search index")?.payload;
        unless_damaged(|| self.reader.reload()).cannot("read the search index").map(|()| revision)
    }

    /// Waits for any other update to end.
    pub fn update(&self) -> Result<Update> {
        let lock = lock(&self.folder)?;
        let writer = self.inner.writer_with_num_threads(1, WRITER_MEMORY).cannot("write to the search index")?;
        Ok(Update { fields: self.fields, writer, _lock: lock })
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
