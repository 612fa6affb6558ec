//! Opens a database and brings its tables up to date.

use std::fs::{File, OpenOptions};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use sea_orm::sqlx::postgres::PgConnectOptions;
use sea_orm::sqlx::sqlite::SqliteSynchronous;
use sea_orm::{ConnectOptions, ConnectionTrait, Database, DatabaseConnection, DbErr, EntityTrait, TransactionTrait};
use sea_orm_migration::{MigratorTrait, seaql_migrations};
use tokio::sync::OnceCell;
use toolyard_types::{Context, ErrorKind, Host, Result};

use crate::migrations::Migrator;
use crate::{Store, changes};

const BUSY_TIMEOUT: Duration = Duration::from_secs(30);
/// Each process that is first to open the database reads all of the write-ahead log.
const LONG_LOG_BYTES: u64 = 512 * 1024;
const POSTGRES_CONNECTIONS: u32 = 12;
/// Of a SQLite file whose home has moved to PostgreSQL.
const MOVED: &str = "moved.db";
/// Any number will do, if every Toolyard uses the same.
pub(crate) const MIGRATION_LOCK: &str = "SELECT pg_advisory_xact_lock(7411)";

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

    /// `is_durable` is whether SQLite syncs each commit. PostgreSQL always does.
    pub(crate) async fn connect(&self, is_durable: bool) -> Result<DatabaseConnection> {
        let synchronous = if is_durable { SqliteSynchronous::Full } else { SqliteSynchronous::Normal };
        let mut options = match self {
            Self::Sqlite(file) => {
                // Made here so that SQLite, which copies its mode to the log, keeps all of it private.
                if !file.exists() {
                    if file.with_extension(MOVED).exists() {
                        let error = ErrorKind::Usage.error("this home has moved to PostgreSQL");
                        return Err(error.hint("set TOOLYARD_DATABASE_URL"));
                    }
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
                let mut options = ConnectOptions::new(with_verified_tls(url));
                options.max_connections(POSTGRES_CONNECTIONS).connect_timeout(Duration::from_secs(10));
                // A node that is cut off in mid-change would otherwise hold up all the others.
                options.map_sqlx_postgres_opts(|it| it.options([("idle_in_transaction_session_timeout", "60s")]));
                options.test_before_acquire_if_idle_for(Duration::from_secs(1));
                options
            }
        };
        options.sqlx_logging(false);
        let mut opened = Database::connect(options).await.cannot(format_args!("open {}", self.describe()));
        if let (Err(error), Self::Postgres(url)) = (&mut opened, self) {
            error.message = error.message.replace(&with_verified_tls(url), "its URL");
            error.hint = Some(
                "check that the server is up, and that the URL is postgres://USER:PASSWORD@HOST/DATABASE; \
                    a remote one with no TLS needs ?sslmode=disable"
                    .into(),
            );
        }
        opened
    }
}

/// PostgreSQL's own default gives the password to whoever answers.
pub fn with_verified_tls(url: &str) -> String {
    let host =
        url.parse::<PgConnectOptions>().ok().filter(|it| it.get_socket().is_none()).map(|it| it.get_host().to_owned());
    let is_remote = |host: &str| !host.starts_with('/') && Host::parse(host).is_none_or(|host| !host.is_loopback());
    match host.is_some_and(|host| is_remote(&host))
        && !url.contains("sslmode=")
        && std::env::var_os("PGSSLMODE").is_none()
    {
        true => format!("{url}{}sslmode=verify-full", if url.contains('?') { '&' } else { '?' }),
        false => url.into(),
    }
}

pub(crate) fn private_file(path: &Path) -> Result<File> {
    let opened = OpenOptions::new().read(true).write(true).create(true).truncate(false).mode(0o600).open(path);
    opened.cannot(format_args!("open {}", path.display()))
}

impl Store {
    pub async fn open(location: Location) -> Result<Self> {
        let changes = changes::Watch::new(&location)?;
        let database = location.connect(true).await?;
        let store = Self { location, database, relaxed: OnceCell::new(), changes };
        if !store.is_current().await? {
            store.migrate().await?;
        }
        Ok(store)
    }

    /// For rows whose last moments a crash may take.
    pub async fn relaxed(&self) -> Result<&DatabaseConnection> {
        match &self.location {
            Location::Sqlite(_) => self.relaxed.get_or_try_init(|| self.location.connect(false)).await,
            Location::Postgres(_) => Ok(&self.database),
        }
    }

    /// Until this is dropped, no other process can open its SQLite file.
    pub fn shut_others_out(&self) -> Result<()> {
        let in_use = || ErrorKind::Conflict.error("another Toolyard is using this home").hint("stop it, and try again");
        self.changes.shut_others_out().then_some(()).ok_or_else(in_use)
    }

    /// Renames a SQLite file, so that nothing more is written where nobody will look.
    pub async fn set_aside(self) -> Result<PathBuf> {
        let Location::Sqlite(file) = &self.location else { return Err(ErrorKind::Usage.error("it is not SQLite")) };
        self.empty_log().await;
        self.database.close_by_ref().await.cannot("close the database")?;
        let moved = file.with_extension(MOVED);
        std::fs::rename(file, &moved).cannot("set the database aside").map(|()| moved)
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

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_remote_database_needs_verified_tls() {
        let is_verified =
            |host: &str| super::with_verified_tls(&format!("postgres://a@{host}")).ends_with("verify-full");
        assert_eq!(["db.example.com/b", "10.0.0.2/b?options=c", "db/b"].map(is_verified), [true; 3]);
        assert_eq!(
            ["127.0.0.1/b", "localhost/b", "%2Ftmp/b", "db.example.com/b?sslmode=disable"].map(is_verified),
            [false; 4]
        );
    }
}
