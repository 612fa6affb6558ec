//! The rows of one app's books. Each app has tables of its own, with the same columns.

use std::sync::Arc;

use chrono::Utc;
use sea_orm::sea_query::{Expr, ExprTrait, OnConflict, Order, Query, SelectStatement};
use sea_orm::{ConnectionTrait, DatabaseConnection, DbErr, QueryResult, TransactionTrait, Value};
use toolyard_store::Window;
use toolyard_store::apps::{Migration, index, part_of, table};
use toolyard_types::{Context, Json, Result};

use crate::{Book, Change, Edit, Record, Settings, Shelf};

const RECORD: [&str; 4] = ["number", "revision", "body", "imported"];
const ROWS_AT_ONCE: usize = 500;

pub struct Tables {
    pub books: &'static str,
    /// A record that has been removed keeps its row, so no number is given twice.
    pub records: &'static str,
    /// What each record was before each change to it.
    pub versions: &'static str,
    pub changes: &'static str,
}

async fn rows<T>(
    database: &DatabaseConnection,
    query: SelectStatement,
    read: impl Fn(&QueryResult) -> Result<T, DbErr>,
) -> Result<Vec<T>> {
    database.query_all(&query).await.and_then(|rows| rows.iter().map(read).collect()).cannot("read the database")
}

fn settings_in(json: String) -> Result<Settings, DbErr> {
    serde_json::from_str(&json).map_err(|fault| DbErr::Json(fault.to_string()))
}

fn json_of(value: &impl serde::Serialize) -> String {
    Json::of(value).as_str().to_owned()
}

fn values_of(book: &Book, record: &Record, revision: i64) -> Vec<Value> {
    let (number, body, imported) = (i64::from(record.number), record.body.clone(), record.imported.clone());
    vec![book.id.clone().into(), number.into(), revision.into(), body.into(), imported.into()]
}

impl Tables {
    pub fn migration(&self) -> Migration {
        let of_book = |name, columns| table(name, columns).foreign_key(&mut part_of(self.books, "book")).take();
        Migration {
            tables: vec![
                table(self.books, "*id code revision:int settings"),
                of_book(self.records, "*book *number:int revision:int body? imported?"),
                of_book(self.versions, "*book *number:int *revision:int body? imported? replaced_by:int"),
                of_book(self.changes, "*book *revision:int author summary earlier? later? created_at:time"),
            ],
            indexes: vec![
                index(self.books, &["code"]).unique().take(),
                index(self.records, &["book", "revision"]),
                index(self.versions, &["book", "replaced_by"]),
            ],
        }
    }

    pub(crate) async fn books(&self, database: &DatabaseConnection, code: Option<&str>) -> Result<Vec<Book>> {
        let query = Query::select()
            .columns(["id", "code", "revision", "settings"])
            .from(self.books)
            .and_where_option(code.map(|code| Expr::col("code").eq(code)))
            .order_by("code", Order::Asc)
            .take();
        rows(database, query, |row| {
            let (id, code, revision, settings) = row.try_get_many_by_index()?;
            Ok(Book { id, code, revision, settings: settings_in(settings)? })
        })
        .await
    }

    pub(crate) async fn add_book(&self, database: &DatabaseConnection, code: &str, settings: &Settings) -> Result<()> {
        let insert = Query::insert()
            .into_table(self.books)
            .columns(["id", "code", "revision", "settings"])
            .values_panic([toolyard_store::new_id().into(), code.into(), 0i64.into(), json_of(settings).into()])
            .on_conflict(OnConflict::column("code").do_nothing().to_owned())
            .to_owned();
        database.execute(&insert).await.cannot("write to the database").map(drop)
    }

    pub(crate) async fn delete_book(&self, database: &DatabaseConnection, book: &Book) -> Result<()> {
        let delete = Query::delete().from_table(self.books).and_where(Expr::col("id").eq(&book.id)).to_owned();
        database.execute(&delete).await.cannot("write to the database").map(drop)
    }

    /// `table` is that of records or of versions.
    pub(crate) async fn records(
        database: &DatabaseConnection,
        table: &'static str,
        book: &Book,
        which: Expr,
    ) -> Result<Vec<Arc<Record>>> {
        let query = Query::select()
            .columns(RECORD)
            .from(table)
            .and_where(Expr::col("book").eq(&book.id))
            .and_where(which)
            .take();
        rows(database, query, |row| {
            let (number, revision, body, imported): (i64, _, _, _) = row.try_get_many_by_index()?;
            Ok(Arc::new(Record { number: number as u32, revision, body, imported }))
        })
        .await
    }

    /// The newest first.
    pub(crate) async fn changes(
        &self,
        database: &DatabaseConnection,
        book: &Book,
        revisions: Option<Vec<i64>>,
        window: Window,
    ) -> Result<Vec<Change>> {
        let query = Query::select()
            .columns(["revision", "author", "summary", "earlier", "later", "created_at"])
            .from(self.changes)
            .and_where(Expr::col("book").eq(&book.id))
            .and_where_option(revisions.map(|revisions| Expr::col("revision").is_in(revisions)))
            .order_by("revision", Order::Desc)
            .offset(window.offset.into())
            .limit(window.limit.into())
            .take();
        rows(database, query, |row| {
            let (number, author, summary, earlier, later, created_at): (_, _, _, Option<String>, Option<String>, _) =
                row.try_get_many_by_index()?;
            let settings = earlier.map(settings_in).transpose()?.zip(later.map(settings_in).transpose()?);
            Ok(Change { number, author, summary, created_at, settings, lines: Vec::new() })
        })
        .await
    }

    /// False means that the book has changed since `shelf` was read, and nothing was written.
    pub(crate) async fn commit(
        &self,
        database: &DatabaseConnection,
        shelf: &Shelf,
        author: &str,
        edit: &Edit,
    ) -> Result<bool, DbErr> {
        let (book, revision, transaction) = (&shelf.book, shelf.book.revision + 1, database.begin().await?);
        let claim = Query::update()
            .table(self.books)
            .value("revision", revision)
            .value("settings", json_of(edit.settings.as_ref().unwrap_or(&book.settings)))
            .and_where(Expr::col("id").eq(&book.id))
            .and_where(Expr::col("revision").eq(book.revision))
            .to_owned();
        if transaction.execute(&claim).await?.rows_affected() == 0 {
            return Ok(false);
        }
        let change = Query::insert()
            .into_table(self.changes)
            .columns(["book", "revision", "author", "summary", "earlier", "later", "created_at"])
            .values_panic([
                book.id.clone().into(),
                revision.into(),
                author.into(),
                edit.summary.replace(char::is_control, " ").into(),
                edit.settings.as_ref().map(|_| json_of(&book.settings)).into(),
                edit.settings.as_ref().map(json_of).into(),
                Utc::now().into(),
            ])
            .to_owned();
        transaction.execute(&change).await?;
        for records in edit.records.chunks(ROWS_AT_ONCE) {
            let (mut now, mut before) = (Query::insert(), Query::insert());
            now.into_table(self.records)
                .columns([&["book"], &RECORD[..]].concat())
                .on_conflict(OnConflict::columns(["book", "number"]).update_columns(RECORD[1..].to_vec()).to_owned());
            before.into_table(self.versions).columns([&["book"], &RECORD[..], &["replaced_by"]].concat());
            for record in records {
                now.values_panic(values_of(book, record, revision).into_iter().map(Expr::from));
            }
            transaction.execute(&now).await?;
            let replaced: Vec<&Record> = records.iter().filter_map(|record| shelf.record(record.number)).collect();
            for old in &replaced {
                let values = values_of(book, old, old.revision).into_iter().chain([revision.into()]);
                before.values_panic(values.map(Expr::from));
            }
            if !replaced.is_empty() {
                transaction.execute(&before).await?;
            }
        }
        transaction.commit().await.map(|()| true)
    }
}
