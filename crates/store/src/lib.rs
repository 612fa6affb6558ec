//! Tables and migrations, on SQLite or PostgreSQL. Each query is written once, for both.

mod blobs;
mod changes;
mod columns;
mod connect;
mod grants;
mod migrations;
mod runs;
mod secrets;
mod sources;
mod tables;
mod users;
mod versions;

pub use connect::Location;
pub use runs::{Run, RunFilter, RunHosts};
use sea_orm::DatabaseConnection;
pub use secrets::SealedSecret;
pub use sources::{SourceIdentity, SourceKind, StoredSource};
use tokio::sync::OnceCell;
pub use users::OWNER_ID;
pub use versions::{Acceptance, NewVersion, StoredTool, StoredVersion};

pub struct Store {
    location: Location,
    database: DatabaseConnection,
    /// For run records, which need not reach the disk before a commit returns.
    relaxed: OnceCell<DatabaseConnection>,
    changes: changes::Watch,
}

/// An id that sorts by the time it was made.
pub fn new_id() -> String {
    uuid::Uuid::now_v7().to_string()
}
