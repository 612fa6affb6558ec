//! An app's books: this process's copy of each, and the one way to change them.

use std::collections::BTreeMap;
use std::sync::Arc;

use sea_orm::sea_query::{Expr, ExprTrait};
use tokio::sync::Mutex;
use toolyard_app::Platform;
use toolyard_app::off_the_runtime;
use toolyard_registry::Caller;
use toolyard_types::{Context, Error, ErrorKind, Json, Result, text};

use crate::{Body, Book, Reader, Settings, Shape, Tables};

const MAX_TRIES: usize = 50;

pub struct Library {
    pub app: &'static str,
    /// What a book is called, such as `dictionary`.
    noun: &'static str,
    pub tables: Tables,
    /// Of the records of the book that has this code.
    pub shape_of: fn(&str) -> &'static Shape,
    shelves: Mutex<BTreeMap<String, Arc<Shelf>>>,
}

/// A book with all its records, at one revision.
pub struct Shelf {
    pub book: Book,
    pub shape: &'static Shape,
    /// By number, from 1.
    pub records: Vec<Arc<Record>>,
}

#[derive(Clone, Default)]
pub struct Record {
    pub number: u32,
    /// The change that last wrote it.
    pub revision: i64,
    /// JSON, which takes a tenth of the memory that its tree would. With none, it has been removed.
    pub(crate) body: Option<String>,
    /// What a file last said, if someone has changed it since. So an import can leave that change alone.
    pub(crate) imported: Option<String>,
}

/// One change to a book.
#[derive(Default)]
pub struct Edit {
    pub summary: String,
    pub settings: Option<Settings>,
    pub records: Vec<Record>,
}

pub(crate) fn parse(json: Option<&String>) -> Option<Body> {
    serde_json::from_str(json?).ok()
}

pub(crate) fn spell(body: &Body) -> String {
    Json::of(body).as_str().to_owned()
}

impl Record {
    pub fn body(&self) -> Option<Body> {
        parse(self.body.as_ref())
    }

    /// As a person has changed it, or with no body, removed it.
    pub fn edited(&self, body: Option<&Body>) -> Self {
        let body = body.map(spell);
        let imported = self.imported.clone().or_else(|| self.body.clone()).filter(|it| Some(it) != body.as_ref());
        Self { body, imported, ..*self }
    }
}

impl Shelf {
    pub fn record(&self, number: u32) -> Option<&Record> {
        self.records.get((number as usize).checked_sub(1)?).map(Arc::as_ref)
    }

    /// One that is hidden is as absent as one that never was.
    pub fn seen(&self, reader: Reader, number: u32) -> Result<(&Record, Body)> {
        let found = self.record(number).and_then(|record| Some((record, record.body()?)));
        found.filter(|(_, body)| reader.sees(self.shape.guard(body))).ok_or_else(|| self.no_such_record())
    }

    pub fn no_such_record(&self) -> Error {
        ErrorKind::NotFound.error(format!("there is no such {}", self.shape.noun))
    }

    /// A record that no file has had.
    pub fn added(&self, body: &Body) -> Record {
        let number = self.records.len() as u32 + 1;
        Record { number, revision: 0, body: Some(spell(body)), imported: Some(spell(&Body::new())) }
    }
}

impl Library {
    pub const fn new(
        app: &'static str,
        noun: &'static str,
        tables: Tables,
        shape_of: fn(&str) -> &'static Shape,
    ) -> Self {
        Self { app, noun, tables, shape_of, shelves: Mutex::const_new(BTreeMap::new()) }
    }

    pub async fn find(&self, platform: &Platform, code: &str) -> Result<Option<Book>> {
        let code = code.trim().to_lowercase().replace('\0', "");
        Ok(self.tables.books(platform.store().database(), Some(&code)).await?.pop())
    }

    pub async fn find_or_add(&self, platform: &Platform, code: &str, settings: Settings) -> Result<Book> {
        if let Some(book) = self.find(platform, code).await? {
            return Ok(book);
        }
        self.tables.add_book(platform.store().database(), code, &settings).await?;
        self.find(platform, code).await?.ok_or_else(|| self.no_such_book(code))
    }

    /// With its records and its history, for good.
    pub async fn delete(&self, platform: &Platform, book: &Book) -> Result<()> {
        self.tables.delete_book(platform.store().database(), book).await
    }

    pub fn no_such_book(&self, code: &str) -> Error {
        ErrorKind::NotFound.error(format!("there is no {} `{}` that is open to you", self.noun, text::head(code, 100)))
    }

    /// One that is closed to the caller is as absent as one that never was.
    pub async fn open(&self, platform: &Platform, caller: &Caller, code: &str) -> Result<(Book, Reader)> {
        let book = self.find(platform, code).await?.ok_or_else(|| self.no_such_book(code))?;
        let reader = Reader::of(platform, caller, &book).await?;
        if reader.opens(&book) { Ok((book, reader)) } else { Err(self.no_such_book(code)) }
    }

    pub async fn open_all(&self, platform: &Platform, caller: &Caller) -> Result<Vec<(Book, Reader)>> {
        let mut open = Vec::new();
        for book in self.tables.books(platform.store().database(), None).await? {
            let reader = Reader::of(platform, caller, &book).await?;
            open.extend(reader.opens(&book).then_some((book, reader)));
        }
        Ok(open)
    }

    /// It is at least as new as `book`. Only what has changed is read.
    pub async fn shelf(&self, platform: &Platform, book: &Book) -> Result<Arc<Shelf>> {
        let mut shelves = self.shelves.lock().await;
        let kept = shelves.get(&book.code).filter(|kept| kept.book.id == book.id);
        if let Some(kept) = kept.filter(|kept| kept.book.revision == book.revision) {
            return Ok(kept.clone());
        }
        let now = self.find(platform, &book.code).await?.filter(|now| now.id == book.id);
        let book = now.ok_or_else(|| self.no_such_book(&book.code))?;
        // A restored backup takes the revision back.
        let kept = kept.filter(|kept| kept.book.revision <= book.revision);
        let (since, mut records) = kept.map_or((0, Vec::new()), |kept| (kept.book.revision, kept.records.clone()));
        let newer = Expr::col("revision").gt(since);
        for record in Tables::records(platform.store().database(), self.tables.records, &book, newer).await? {
            let place = record.number as usize - 1;
            records.resize_with(records.len().max(place + 1), Arc::default);
            records[place] = record;
        }
        let shelf = Arc::new(Shelf { shape: (self.shape_of)(&book.code), book, records });
        shelves.insert(shelf.book.code.clone(), shelf.clone());
        Ok(shelf)
    }

    /// Makes the change that `plan` works out, all or nothing, and plans again if another came first. Returns its
    /// number, or none if it changes nothing.
    pub async fn edit<T: Send + 'static>(
        &self,
        platform: &Platform,
        book: &Book,
        author: &str,
        plan: impl Fn(&Shelf) -> Result<(Edit, T)> + Send + Sync + 'static,
    ) -> Result<(Option<i64>, T)> {
        let plan = Arc::new(plan);
        for _ in 0..MAX_TRIES {
            let now = self.find(platform, &book.code).await?.filter(|now| now.id == book.id);
            let shelf = self.shelf(platform, &now.ok_or_else(|| self.no_such_book(&book.code))?).await?;
            let (planned, plan) = (shelf.clone(), plan.clone());
            let (mut edit, outcome) = off_the_runtime(move || plan(&planned)).await?;
            edit.settings.take_if(|settings| *settings == shelf.book.settings);
            edit.records.retain(|record| shelf.record(record.number).is_none_or(|old| old.body != record.body));
            if edit.settings.is_none() && edit.records.is_empty() {
                return Ok((None, outcome));
            }
            let commit = self.tables.commit(platform.store().database(), &shelf, author, &edit);
            if commit.await.cannot("store the change")? {
                return Ok((Some(shelf.book.revision + 1), outcome));
            }
        }
        Err(ErrorKind::Conflict.error("other changes kept coming first").hint("try again"))
    }

    pub async fn change_settings(
        &self,
        platform: &Platform,
        book: &Book,
        author: &str,
        change: impl Fn(&mut Settings) + Send + Sync + 'static,
    ) -> Result<()> {
        let plan = move |shelf: &Shelf| {
            let mut settings = shelf.book.settings.clone();
            change(&mut settings);
            Ok((Edit { summary: "Change the settings".into(), settings: Some(settings), ..Edit::default() }, ()))
        };
        self.edit(platform, book, author, plan).await.map(drop)
    }

    /// Changes the fields of a record that is there.
    pub async fn amend(
        &self,
        platform: &Platform,
        book: &Book,
        author: &str,
        (verb, number): (&'static str, u32),
        amend: impl Fn(&Record, &mut Body) -> Result<()> + Send + Sync + 'static,
    ) -> Result<Option<i64>> {
        let plan = move |shelf: &Shelf| {
            let found = shelf.record(number).and_then(|record| Some((record, record.body()?)));
            let (record, mut body) = found.ok_or_else(|| shelf.no_such_record())?;
            let summary = format!("{verb} “{}”", shelf.shape.title(&body));
            amend(record, &mut body)?;
            Ok((Edit { summary, settings: None, records: vec![record.edited(Some(&body))] }, ()))
        };
        Ok(self.edit(platform, book, author, plan).await?.0)
    }
}
