//! A database of shared rules. Its tables are in Blocks's format, so that both programs can use one.

use std::path::{Path, PathBuf};
use std::time::Duration;

use sea_orm::sea_query::{Expr, ExprTrait, OnConflict, Order, Query};
use sea_orm::{ConnectOptions, ConnectionTrait, Database, DatabaseConnection, DbErr, TransactionTrait};
use serde_json::{Map, Value, json};
use toolyard_types::{Context, Error, ErrorKind, Result};
use url::Url;

use super::{Config, Document};

struct Table {
    name: &'static str,
    /// Where its rows are in a v2 file.
    pointer: &'static str,
    texts: &'static [&'static str],
    json: &'static [&'static str],
}

/// Text that is a path, or else JSON.
const TEST_DATA: &str = "test_data";
const SETTINGS: [&str; 5] = ["name", "philosophy", "validators", "ai", "cache"];
#[rustfmt::skip]
const TABLES: [Table; 4] = [
    Table { name: "config", pointer: "", texts: &[], json: &["value"] },
    Table { name: "entities", pointer: "/domain/entities", texts: &[], json: &["fields", "optional"] },
    Table { name: "semantics", pointer: "/domain/semantics", texts: &["description", "extraction_hint"], json: &["schema"] },
    Table { name: "blocks", pointer: "/blocks", texts: &["description", "path", TEST_DATA], json: &["inputs", "outputs", "exclude", "skip_validators", "validators"] },
];

pub(crate) enum Address {
    Sqlite(PathBuf),
    Postgres(Url),
}

impl Table {
    fn holds_settings(&self) -> bool {
        self.pointer.is_empty()
    }

    fn key(&self) -> &'static str {
        if self.holds_settings() { "key" } else { "name" }
    }

    fn columns(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.texts.iter().chain(self.json).copied()
    }
}

impl std::fmt::Display for Address {
    /// With no password.
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Sqlite(file) => write!(formatter, "sqlite://{}", file.display()),
            Self::Postgres(url) => write!(formatter, "postgres://{}{}", url.host_str().unwrap_or_default(), url.path()),
        }
    }
}

impl Address {
    /// `place` finds a file by the path that was written.
    pub fn parse(url: &str, place: impl FnOnce(&Path) -> Result<PathBuf>) -> Result<Self> {
        match url.trim().split_once("://") {
            Some(("sqlite", path)) if !path.is_empty() => place(Path::new(path)).map(Self::Sqlite),
            _ => Url::parse(url.trim())
                .ok()
                .filter(|url| ["postgres", "postgresql"].contains(&url.scheme()))
                .map(Self::Postgres)
                .ok_or_else(|| {
                    let forms = "write sqlite://./FILE, sqlite:///ABSOLUTE/FILE or postgres://USER@HOST/DATABASE";
                    ErrorKind::Usage.error("that is not the URL of a store").hint(forms)
                }),
        }
    }

    async fn with<T>(
        &self,
        writes: bool,
        work: impl AsyncFnOnce(&DatabaseConnection) -> Result<T, DbErr>,
    ) -> Result<T> {
        let mut options = ConnectOptions::new(if let Self::Postgres(url) = self {
            toolyard_store::with_verified_tls(url.as_str())
        } else {
            "sqlite://file".into()
        });
        options.max_connections(1).connect_timeout(Duration::from_secs(10)).sqlx_logging(false);
        if let Self::Sqlite(file) = self {
            let file = file.clone();
            options.map_sqlx_sqlite_opts(move |sqlite| {
                sqlite.filename(&file).create_if_missing(writes).read_only(!writes)
            });
        }
        let url = options.get_url().to_owned();
        let outcome = async {
            let database = Database::connect(options).await?;
            let outcome = work(&database).await;
            database.close().await.and(outcome)
        };
        outcome.await.cannot(format_args!("use the store {self}")).map_err(|error| {
            let error = Error { message: error.message.replace(&url, "its URL"), ..error };
            error.hint("check its URL; `toolyard check store init URL` makes a new one")
        })
    }

    /// Makes its tables if need be. What the store has and `config` has not stays.
    pub async fn push(&self, config: &Config) -> Result<()> {
        let (file, now) = (config.to_value(), chrono::Utc::now().to_rfc3339_opts(chrono::SecondsFormat::Millis, true));
        let json_type = if let Self::Postgres(_) = self { "JSONB" } else { "TEXT" };
        self.with(true, async |database| {
            let change = database.begin().await?;
            change.execute_unprepared(&include_str!("store.sql").replace("JSONB", json_type)).await?;
            for table in &TABLES {
                for (name, row) in rows_of(table, &file) {
                    let cell = |column| match &row[column] {
                        Value::Null => Expr::val(None::<String>),
                        Value::String(text) if table.texts.contains(&column) => Expr::val(text),
                        value => Expr::val(value.to_string()),
                    };
                    let mut cells = vec![(table.key(), Expr::val(name)), ("updated_at", Expr::val(&now))];
                    cells.extend(table.texts.iter().map(|&column| (column, cell(column))));
                    cells.extend(table.json.iter().map(|&column| (column, cell(column).cast_as(json_type))));
                    let mut replace = OnConflict::column(table.key());
                    replace.update_columns(cells[1..].iter().map(|(column, _)| *column));
                    cells.extend((!table.holds_settings()).then(|| ("created_at", Expr::val(&now))));
                    let (columns, values): (Vec<_>, Vec<_>) = cells.into_iter().unzip();
                    let mut insert = Query::insert();
                    insert.into_table(table.name).columns(columns).values_panic(values).on_conflict(replace);
                    change.execute(&insert).await?;
                }
            }
            change.commit().await
        })
        .await
    }

    pub async fn pull(&self) -> Result<Config> {
        let read = async |database: &DatabaseConnection| {
            let mut file = json!({"domain": {"entities": {}, "semantics": {}}, "blocks": {}});
            for table in &TABLES {
                let mut select = Query::select();
                select.from(table.name).column(table.key()).order_by(table.key(), Order::Asc);
                select.exprs(table.columns().map(|column| Expr::col(column).cast_as("TEXT")));
                for row in database.query_all(&select).await? {
                    let (name, mut fields) = (row.try_get_by_index::<String>(0)?, Map::new());
                    for (column, place) in table.columns().zip(1..) {
                        let Some(text) = row.try_get_by_index::<Option<String>>(place)? else { continue };
                        let is_json =
                            table.json.contains(&column) || (column == TEST_DATA && text.starts_with(['{', '[']));
                        let parsed = is_json.then(|| serde_json::from_str(&text).ok()).flatten();
                        fields.insert(column.into(), parsed.unwrap_or(Value::String(text)));
                    }
                    match file.pointer_mut(table.pointer) {
                        Some(rows) if !table.holds_settings() => rows[name] = fields.into(),
                        Some(file) if SETTINGS.contains(&&*name) => file[name] = fields.remove("value").into(),
                        _ => {}
                    }
                }
            }
            Ok(file)
        };
        Document::of(self.to_string(), self.with(false, read).await?).config()
    }
}

fn rows_of<'a>(table: &Table, file: &'a Value) -> Vec<(&'a str, Value)> {
    let rows = file.pointer(table.pointer).and_then(Value::as_object).into_iter().flatten();
    let row = |(name, value): (&'a String, &Value)| match table.holds_settings() {
        true => {
            (SETTINGS.contains(&name.as_str()) && *value != json!([])).then(|| (name.as_str(), json!({"value": value})))
        }
        false => Some((name.as_str(), value.clone())),
    };
    rows.filter_map(row).collect()
}
