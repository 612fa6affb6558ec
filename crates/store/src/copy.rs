//! Copies a whole database, as it is at one moment, to a new one of either kind.

use std::path::Path;

use chrono::{DateTime, Utc};
use sea_orm::sea_query::{Asterisk, Expr, ExprTrait, Order, Query};
use sea_orm::{
    AccessMode, ConnectionTrait, DatabaseTransaction, DbBackend, DbErr, IsolationLevel, QueryResult, Statement,
    TransactionTrait, Value,
};
use sea_orm_migration::{MigratorTrait, SchemaManager};
use toolyard_types::{Context, ErrorKind, Result};

use crate::apps::Migration;
use crate::connect::{MIGRATION_LOCK, private_file};
use crate::migrations::{Migrator, create};
use crate::{Location, Store, new_id};

/// Their rows are of processes, and mean nothing in a copy.
const PASSING: [&str; 4] = ["nodes", "placements", "leases", "rates"];
const MIGRATIONS: &str = "seaql_migrations";
/// Under both databases' limits on parameters.
const ROWS_AT_ONCE: u64 = 500;
const BLOBS_AT_ONCE: u64 = 16;

struct Table {
    name: String,
    /// Each with its type, as SQLite declares it.
    columns: Vec<(String, String)>,
    key: Vec<usize>,
}

impl Store {
    /// All of it is copied, or none. `apps` are the migrations that this database has had from its apps.
    pub async fn copy_to(&self, target: &Location, apps: Vec<Migration>) -> Result<()> {
        let action = format!("copy {} to {}", self.location.describe(), target.describe());
        let Location::Sqlite(file) = target else { return self.copy_rows_to(target, apps, &action).await };
        if file.exists() {
            return Err(occupied(target));
        }
        let folder = file.parent().unwrap_or(Path::new("."));
        let stage = tempfile::TempDir::with_prefix_in(".copying-", folder).cannot(&action)?;
        let staged = stage.path().join("copy.db");
        let location = Location::Sqlite(staged.clone());
        if self.is_shared() {
            self.copy_rows_to(&location, apps, &action).await?;
        } else {
            private_file(&staged)?;
            let vacuum = Statement::from_sql_and_values(DbBackend::Sqlite, "VACUUM INTO ?", [staged.to_str().into()]);
            self.database.execute_raw(vacuum).await.cannot(&action)?;
        }
        let copy = location.connect(true).await?;
        start_afresh(&copy).await.cannot(&action)?;
        copy.execute_unprepared("PRAGMA journal_mode = WAL").await.cannot(&action)?;
        copy.close().await.cannot(&action)?;
        std::fs::rename(staged, file).and_then(|()| std::fs::File::open(folder)?.sync_all()).cannot(&action)
    }

    async fn copy_rows_to(&self, target: &Location, apps: Vec<Migration>, action: &str) -> Result<()> {
        let (database, is_shared) = (target.connect(true).await?, self.is_shared());
        let to = database.begin().await.cannot(action)?;
        if !is_shared {
            to.execute_unprepared(MIGRATION_LOCK).await.cannot(action)?;
        }
        if SchemaManager::new(&to).has_table(MIGRATIONS).await.cannot(action)? {
            return Err(occupied(target));
        }
        let copy = async {
            let moment =
                (is_shared.then_some(IsolationLevel::RepeatableRead), is_shared.then_some(AccessMode::ReadOnly));
            let from = self.database.begin_with_config(moment.0, moment.1).await?;
            Migrator::up(&to, None).await?;
            for Migration { tables, indexes } in apps {
                create(&SchemaManager::new(&to), tables, indexes).await?;
            }
            to.execute_unprepared("DELETE FROM users; DELETE FROM change_counter").await?;
            let (ours, theirs) = (table_names(&from).await?, table_names(&to).await?);
            if let Some(unknown) = ours.iter().find(|name| !theirs.contains(name)) {
                return Err(DbErr::Custom(format!("this Toolyard does not know the table {unknown}")));
            }
            let (sqlite, in_order) = if is_shared { (&to, theirs) } else { (&from, ours) };
            for name in in_order.into_iter().filter(|name| name != MIGRATIONS) {
                Table::read(sqlite, name).await?.copy(&from, &to).await?;
            }
            start_afresh(&to).await
        };
        copy.await.cannot(action)?;
        to.commit().await.and(database.close().await).cannot(action)
    }
}

fn occupied(target: &Location) -> toolyard_types::Error {
    let error = ErrorKind::Conflict.error(format!("{} has a Toolyard's data already", target.describe()));
    error.hint("use a new home or an empty database, which no Toolyard has opened")
}

/// A new identity keeps search indexes of the original from being used with the copy.
async fn start_afresh(copy: &impl ConnectionTrait) -> Result<(), DbErr> {
    for table in PASSING {
        copy.execute(Query::delete().from_table(table)).await?;
    }
    copy.execute(Query::update().table("change_counter").value("id", new_id())).await.map(drop)
}

/// SQLite gives them in the order in which they were made, so each comes after those that it refers to.
async fn table_names(database: &DatabaseTransaction) -> Result<Vec<String>, DbErr> {
    let backend = database.get_database_backend();
    let query = match backend {
        DbBackend::Sqlite => {
            "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%' ORDER BY rowid"
        }
        _ => "SELECT tablename::text FROM pg_tables WHERE schemaname = current_schema()",
    };
    database
        .query_all_raw(Statement::from_string(backend, query))
        .await?
        .iter()
        .map(|row| row.try_get_by_index(0))
        .collect()
}

impl Table {
    async fn read(sqlite: &DatabaseTransaction, name: String) -> Result<Self, DbErr> {
        let query = "SELECT name, lower(type), pk FROM pragma_table_info(?)";
        let rows =
            sqlite.query_all_raw(Statement::from_sql_and_values(DbBackend::Sqlite, query, [(&name).into()])).await?;
        let columns: Vec<(String, String, i64)> =
            rows.iter().map(QueryResult::try_get_many_by_index).collect::<Result<_, _>>()?;
        let mut key: Vec<usize> = (0..columns.len()).filter(|place| columns[*place].2 > 0).collect();
        key.sort_by_key(|place| columns[*place].2);
        Ok(Self { name, columns: columns.into_iter().map(|(name, kind, _)| (name, kind)).collect(), key })
    }

    /// In the order of its key, in which a reply comes after its post.
    async fn copy(&self, from: &DatabaseTransaction, to: &DatabaseTransaction) -> Result<(), DbErr> {
        let step =
            if self.columns.iter().any(|(_, kind)| kind.contains("blob")) { BLOBS_AT_ONCE } else { ROWS_AT_ONCE };
        let key = || self.key.iter().map(|place| self.columns[*place].0.clone());
        let mut last: Option<Vec<Value>> = None;
        loop {
            let mut select = Query::select();
            select.column(Asterisk).from(self.name.clone()).order_by_columns(key().map(|name| (name, Order::Asc)));
            let after = last
                .take()
                .map(|last| Expr::tuple(key().map(Expr::col)).gt(Expr::tuple(last.into_iter().map(Expr::val))));
            let rows = from.query_all(select.and_where_option(after).limit(step)).await?;
            if rows.is_empty() {
                return Ok(());
            }
            let mut insert = Query::insert();
            insert.into_table(self.name.clone()).columns(self.columns.iter().map(|(name, _)| name.clone()));
            for row in rows {
                let values = self
                    .columns
                    .iter()
                    .map(|(name, kind)| value_in(&row, name, kind))
                    .collect::<Result<Vec<_>, _>>()?;
                last = Some(self.key.iter().map(|place| values[*place].clone()).collect());
                insert.values_panic(values.into_iter().map(Expr::val));
            }
            to.execute(&insert).await?;
        }
    }
}

fn value_in(row: &QueryResult, column: &str, kind: &str) -> Result<Value, DbErr> {
    Ok(match kind {
        "text" => row.try_get::<Option<String>>("", column)?.into(),
        "boolean" => row.try_get::<Option<bool>>("", column)?.into(),
        "bigint" | "integer" => row.try_get::<Option<i64>>("", column)?.into(),
        "blob" => row.try_get::<Option<Vec<u8>>>("", column)?.into(),
        _ if kind.starts_with("timestamp") => row.try_get::<Option<DateTime<Utc>>>("", column)?.into(),
        _ => return Err(DbErr::Custom(format!("the column {column} has the unknown type {kind}"))),
    })
}
