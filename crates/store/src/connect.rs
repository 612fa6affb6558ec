//! Opens a database and brings its tables up to date.

use std::fs::{File, OpenOptions};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use sea_orm::sqlx::sqlite::SqliteSynchronous;
use sea_orm::{ConnectOptions, ConnectionTrait, Database, DatabaseConnection, DbErr, EntityTrait, TransactionTrait};
use sea_orm_migration::{MigratorTrait, seaql_migrations};
use tokio::sync::OnceCell;
use toolyard_types::{Context, ErrorKind, Result};

use crate::migrations::Migrator;
use crate::{Store, changes};

const BUSY_TIMEOUT: Duration = Duration::from_secs(30);
/// Each process that is first to open the database reads all of the write-ahead log.
const LONG_LOG_BYTES: u64 = 512 * 1024;
/// Any number will do, if every Toolyard uses the same.
const MIGRATION_LOCK: &str = "SELECT pg_advisory_xact_lock(7411)";

#[derive(Clone)]
pub enum Location {
    Sqlite(PathBuf),
    /// A URL, which may hold a password.
    Postgres(String),
}

impl Location {
    pub fn describe(&self) -> String {
        match self {
            Self::Sqlite(file) => format!("SQLite at {}", file.display()),
            Self::Postgres(_) => "PostgreSQL at TOOLYARD_DATABASE_URL".into(),
        }
    }

    async fn connect(&self, synchronous: SqliteSynchronous) -> Result<DatabaseConnection> {
        let mut options = match self {
            Self::Sqlite(file) => {
                // Made here so that SQLite, which copies its mode to the log, keeps all of it private.
                if !file.exists() {
                    private_file(file)?;
                }
                let (file, mut options) = (file.clone(), ConnectOptions::new("sqlite://file"));
                options.max_connections(4).test_before_acquire(false).map_sqlx_sqlite_opts(move |sqlite| {
                    sqlite
                        .filename(&file)
                        .synchronous(synchronous)
                        .busy_timeout(BUSY_TIMEOUT)
                        .pragma("secure_delete", "ON")
                });
                options
            }
            Self::Postgres(url) => {
                let mut options = ConnectOptions::new(url);
                options.max_connections(8).connect_timeout(Duration::from_secs(10));
                options.test_before_acquire_if_idle_for(Duration::from_secs(1));
                options
            }
        };
        options.sqlx_logging(false);
        let mut opened = Database::connect(options).await.cannot(format_args!("open {}", self.describe()));
        if let (Err(error), Self::Postgres(url)) = (&mut opened, self) {
            error.message = error.message.replace(url, "its URL");
            error.hint =
                Some("check that the server is up, and that the URL is postgres://USER:PASSWORD@HOST/DATABASE".into());
        }
        opened
    }
}

pub(crate) fn private_file(path: &Path) -> Result<File> {
    let opened = OpenOptions::new().read(true).write(true).create(true).truncate(false).mode(0o600).open(path);
    opened.cannot(format_args!("open {}", path.display()))
}

impl Store {
    pub async fn open(location: Location) -> Result<Self> {
        let changes = changes::Watch::new(&location)?;
        let database = location.connect(SqliteSynchronous::Full).await?;
        let store = Self { location, database, relaxed: OnceCell::new(), changes };
        if !store.is_current().await? {
            store.migrate().await?;
        }
        Ok(store)
    }

    /// For rows whose last moments a crash may take.
    pub async fn relaxed(&self) -> Result<&DatabaseConnection> {
        match &self.location {
            Location::Sqlite(_) => {
                self.relaxed.get_or_try_init(|| self.location.connect(SqliteSynchronous::Normal)).await
            }
            Location::Postgres(_) => Ok(&self.database),
        }
    }

    /// Call before exit. Closing SQLite properly costs two disk syncs, so that is done only now and then.
    pub async fn tidy(&self) {
        if let Location::Sqlite(file) = &self.location
            && file.with_extension("db-wal").metadata().is_ok_and(|log| log.len() > LONG_LOG_BYTES)
        {
            let _ = self.database.execute_unprepared("PRAGMA busy_timeout = 50; PRAGMA wal_checkpoint(TRUNCATE)").await;
        }
    }

    /// SQLite's log keeps what was deleted until it is written over.
    pub(crate) async fn empty_log(&self) {
        if let Location::Sqlite(_) = &self.location {
            let _ = self.database.execute_unprepared("PRAGMA wal_checkpoint(TRUNCATE)").await;
        }
    }

    async fn is_current(&self) -> Result<bool> {
        // A new database has no table of migrations. Any other fault will show when migrating.
        let applied = seaql_migrations::Entity::find().all(&self.database).await.unwrap_or_default();
        let known = Migrator::migrations();
        if applied.iter().any(|applied| known.iter().all(|known| known.name() != applied.version)) {
            let message = format!("{} was written by a newer Toolyard", self.location.describe());
            return Err(ErrorKind::System.error(message).hint("upgrade this Toolyard"));
        }
        Ok(applied.len() == known.len())
    }

    /// One process at a time, and all or nothing.
    async fn migrate(&self) -> Result<()> {
        let _lock = match &self.location {
            Location::Sqlite(file) => {
                let lock = private_file(&file.with_extension("lock"))?;
                let locked = tokio::task::spawn_blocking(move || lock.lock().map(|()| lock)).await;
                Some(locked.cannot("lock the database")?.cannot("lock the database")?)
            }
            Location::Postgres(_) => None,
        };
        let migrate = async {
            let is_sqlite = matches!(self.location, Location::Sqlite(_));
            if is_sqlite {
                self.database.execute_unprepared("PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL").await?;
            }
            let immediate = sea_orm::TransactionOptions {
                sqlite_transaction_mode: Some(sea_orm::SqliteTransactionMode::Immediate),
                ..Default::default()
            };
            let transaction = self.database.begin_with_options(immediate).await?;
            if !is_sqlite {
                transaction.execute_unprepared(MIGRATION_LOCK).await?;
            }
            Migrator::up(&transaction, None).await?;
            transaction.commit().await?;
            Ok::<_, DbErr>(())
        };
        migrate.await.cannot(format_args!("set up {}", self.location.describe()))
    }
}
