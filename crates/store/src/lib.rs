//! Tables and migrations, on SQLite or PostgreSQL. Each query is written once, for both.

mod agents;
mod approvals;
pub mod apps;
mod audit;
mod blobs;
mod changes;
mod cluster;
mod collections;
mod columns;
mod connect;
mod copy;
mod grants;
mod health;
mod jobs;
mod market;
mod migrations;
mod notes;
mod outbox;
mod proposals;
mod quotas;
mod rows;
mod rules;
mod runs;
mod secrets;
mod sources;
mod tables;
mod tokens;
mod tools;
mod usage;
mod users;
mod versions;

pub use agents::{Batch, DecisionFilter, Save};
pub use changes::arriving_now;
pub use columns::Packed;
pub use connect::{Location, with_verified_tls};
pub use grants::GrantHolder;
pub use health::Verdict;
pub use market::{PostFilter, Posting};
pub use proposals::RECENT_CALLS;
pub use quotas::{Period, QuotaRule};
pub use rows::Window;
pub use rules::Permission;
pub use runs::{Run, RunFilter, RunHosts};
use sea_orm::DatabaseConnection;
pub use secrets::SealedSecret;
pub use sources::{SourceIdentity, SourceKind, StoredSource};
pub use tables::agent::Model as StoredAgent;
pub use tables::approval::Model as StoredApproval;
pub use tables::audit_entry::Model as StoredAudit;
pub use tables::collection::Model as StoredCollection;
pub use tables::collection_tool::Model as CollectionTool;
pub use tables::conversation::Model as StoredConversation;
pub use tables::decision::Model as StoredDecision;
pub use tables::grant::Model as StoredGrants;
pub use tables::identity::Model as Identity;
pub use tables::job::Model as StoredJob;
pub use tables::ledger::Model as LedgerEntry;
pub use tables::member::Model as Member;
pub use tables::memory::Model as StoredMemory;
pub use tables::message::Model as StoredMessage;
pub use tables::model_usage::Model as ModelUsage;
pub use tables::node::Model as StoredNode;
pub use tables::outgoing::Model as Outgoing;
pub use tables::placement::Model as Placement;
pub use tables::post::Model as StoredPost;
pub use tables::proposal::Model as StoredProposal;
pub use tables::quota::Model as StoredQuota;
pub use tables::rating::Model as Rating;
pub use tables::release::Model as StoredRelease;
pub use tables::report::Model as PostReport;
pub use tables::rule::Model as StoredRule;
pub use tables::run_file::Model as RunFile;
pub use tables::scenario::Model as StoredScenario;
pub use tables::scenario_run::Model as ScenarioRun;
pub use tables::schedule::Model as StoredSchedule;
pub use tables::token::Model as Token;
pub use tables::user::Model as User;
pub use tokens::{Consent, Purpose, Terms};
use tokio::sync::OnceCell;
pub use tools::{NewTool, StoredTool};
pub use usage::{Tally, UsageColumn, UsageOf};
pub use users::{CATALOGUE_ID, OWNER_ID};
pub use versions::{Acceptance, BlobsByName, Executor, NewVersion, StoredVersion, label_taken};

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

/// The least id that can be made at `time`.
fn first_id_at(time: chrono::DateTime<chrono::Utc>) -> String {
    uuid::Builder::from_unix_timestamp_millis(time.timestamp_millis().max(0).cast_unsigned(), &[0; 10])
        .into_uuid()
        .to_string()
}
