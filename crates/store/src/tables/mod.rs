//! The rows of each table, as the last migration leaves them.

use toolyard_types::{About, Declared, Grants, Launch, Tool};

use crate::*;

/// Declares a table's module. Relations are left to the migrations' foreign keys.
#[macro_export]
macro_rules! table {
    ($(#[$note:meta])* $module:ident = $name:tt { $($columns:tt)* }) => {
        $(#[$note])*
        pub(crate) mod $module {
            use sea_orm::entity::prelude::*;
            #[allow(unused_imports)]
            use super::*;

            #[derive(Clone, Debug, PartialEq, DeriveEntityModel)]
            #[sea_orm(table_name = $name)]
            pub struct Model { $($columns)* }

            #[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
            pub enum Relation {}

            impl ActiveModelBehavior for ActiveModel {}
        }
    };
}

mod agents;
mod market;
mod operations;
mod writing;

pub(crate) use agents::*;
pub(crate) use market::*;
pub(crate) use operations::*;
pub(crate) use writing::*;

table! {
    /// One row, which counts changes.
    change_counter = "change_counter" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub id: String,
        pub count: i64,
    }
}

table! {
    /// People and teams, who share one set of names.
    user = "users" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub id: String,
        pub name: String,
        pub email: Option<String>,
        pub is_verified: bool,
        /// An Argon2 hash.
        pub password: Option<String>,
        pub is_admin: bool,
        pub is_team: bool,
        pub created_at: DateTimeUtc,
    }
}

table! {
    /// Content by its hash. A row goes when its last use does.
    blob = "blobs" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub owner_id: String,
        #[sea_orm(primary_key, auto_increment = false)]
        pub hash: String,
        pub uses: i64,
        pub content: Vec<u8>,
    }
}

table! {
    /// Where tools come from.
    source = "sources" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub id: String,
        pub owner_id: String,
        pub kind: String,
        pub origin: String,
        pub name: String,
        pub holds_name: bool,
        pub was_added: bool,
        pub is_public: bool,
        pub downloads: i64,
        pub accepted_hash: String,
        pub created_at: DateTimeUtc,
    }
}

table! {
    /// A source at one content hash.
    version = "versions" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub id: String,
        pub owner_id: String,
        pub source_id: String,
        pub hash: String,
        pub label: String,
        pub about: Packed<About>,
        pub executor: Packed<Option<Executor>>,
        pub launch: Packed<Option<Launch>>,
        pub fingerprint: Option<String>,
        pub is_draft: bool,
        pub deprecated: Option<String>,
        pub is_withdrawn: bool,
        pub files: Packed<BlobsByName>,
        pub warnings: Packed<Vec<String>>,
        pub created_at: DateTimeUtc,
    }
}

table! {
    /// A version's tools.
    tool = "tools" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub id: String,
        pub owner_id: String,
        pub version_id: String,
        pub name: String,
        pub definition: Packed<Tool>,
        pub declared: Packed<Declared>,
        pub verdict: Packed<Verdict>,
        pub next_check_at: DateTimeUtc,
        /// Whether each scenario that called it passed, by the scenario's id.
        pub trials: Packed<std::collections::BTreeMap<String, bool>>,
    }
}

table! {
    /// When each source last changed or went, for what is derived from sources.
    touched = "touched" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub source_id: String,
        pub change_count: i64,
    }
}

table! {
    /// Who is in which team.
    member = "members" {
        /// The team.
        #[sea_orm(primary_key, auto_increment = false)]
        pub owner_id: String,
        #[sea_orm(primary_key, auto_increment = false)]
        pub user_id: String,
        pub is_admin: bool,
    }
}

table! {
    /// Keys, sessions and one-time codes, by their hashes.
    token = "tokens" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub id: String,
        pub owner_id: String,
        pub hash: String,
        pub purpose: Packed<Purpose>,
        pub name: String,
        pub terms: Packed<Terms>,
        pub created_at: DateTimeUtc,
        pub expires_at: Option<DateTimeUtc>,
    }
}

table! {
    /// Encrypted values. The store never sees one in the clear.
    secret = "secrets" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub owner_id: String,
        #[sea_orm(primary_key, auto_increment = false)]
        pub name: String,
        pub key_id: String,
        pub sealed: Vec<u8>,
        pub updated_at: DateTimeUtc,
    }
}

table! {
    /// All that one holder has granted one source.
    grant = "grants" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub owner_id: String,
        /// Empty for a user's own grants.
        #[sea_orm(primary_key, auto_increment = false)]
        pub collection_id: String,
        #[sea_orm(primary_key, auto_increment = false)]
        pub source_id: String,
        pub version_hash: String,
        /// Collections that pin another version, each with the version that the grants hold for there.
        pub other_pins: Packed<std::collections::BTreeMap<String, String>>,
        pub grants: Packed<Grants>,
    }
}

table! {
    /// Named sets of tools.
    collection = "collections" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub id: String,
        pub owner_id: String,
        pub slug: String,
        pub name: String,
        pub description: Option<String>,
        pub is_public: bool,
        pub forked_from: Option<String>,
        pub executor: Packed<Option<Executor>>,
        pub created_at: DateTimeUtc,
    }
}

table! {
    /// A collection's tools. Those of one source share a version.
    collection_tool = "collection_tools" {
        pub owner_id: String,
        #[sea_orm(primary_key, auto_increment = false)]
        pub collection_id: String,
        #[sea_orm(primary_key, auto_increment = false)]
        pub source_id: String,
        #[sea_orm(primary_key, auto_increment = false)]
        pub tool: String,
        pub version_hash: String,
        pub note: Option<String>,
        pub position: i64,
    }
}

table! {
    /// Limits on calls with a team's grants.
    quota = "quotas" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub id: String,
        pub owner_id: String,
        pub rule: Packed<QuotaRule>,
    }
}

table! {
    /// How much of a quota a period has used.
    quota_use = "quota_uses" {
        pub owner_id: String,
        #[sea_orm(primary_key, auto_increment = false)]
        pub quota_id: String,
        #[sea_orm(primary_key, auto_increment = false)]
        pub period: String,
        /// Empty where the members share it.
        #[sea_orm(primary_key, auto_increment = false)]
        pub user_id: String,
        pub used: i64,
    }
}

table! {
    /// Proposed changes, and what became of them. The registry gives the JSON its meaning.
    approval = "approvals" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub id: String,
        pub owner_id: String,
        /// Equal for requests that ask for the same.
        pub request: String,
        pub action: String,
        pub state: String,
        pub decided_by: Option<String>,
        pub undo: String,
        pub created_at: DateTimeUtc,
        pub decided_at: Option<DateTimeUtc>,
    }
}

table! {
    /// Allow, ask or deny, for the tools that a pattern matches.
    rule = "rules" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub owner_id: String,
        #[sea_orm(primary_key, auto_increment = false)]
        pub pattern: String,
        pub permission: Packed<Permission>,
    }
}

table! {
    /// One call each.
    run = "runs" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub id: String,
        pub owner_id: String,
        pub source_id: String,
        pub source: String,
        pub version: String,
        pub tool: String,
        pub key_id: String,
        pub lender_id: String,
        pub secrets: String,
        pub started_at: DateTimeUtc,
        pub duration_micros: i64,
        pub input: String,
        pub output: Option<String>,
        pub error: Option<String>,
        pub log: String,
        pub hosts: String,
    }
}

table! {
    /// Binary output.
    run_file = "run_files" {
        pub owner_id: String,
        #[sea_orm(primary_key, auto_increment = false)]
        pub run_id: String,
        #[sea_orm(primary_key, auto_increment = false)]
        pub number: i64,
        pub media_type: String,
        pub content: Vec<u8>,
    }
}

table! {
    /// Calls by day, and by a bucket of their duration. These outlast the runs.
    usage = "daily_usage" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub day: String,
        #[sea_orm(primary_key, auto_increment = false)]
        pub owner_id: String,
        #[sea_orm(primary_key, auto_increment = false)]
        pub key_id: String,
        #[sea_orm(primary_key, auto_increment = false)]
        pub lender_id: String,
        #[sea_orm(primary_key, auto_increment = false)]
        pub source_id: String,
        #[sea_orm(primary_key, auto_increment = false)]
        pub tool: String,
        #[sea_orm(primary_key, auto_increment = false)]
        pub secrets: String,
        #[sea_orm(primary_key, auto_increment = false)]
        pub bucket: i64,
        pub calls: i64,
        pub failures: i64,
        pub micros: i64,
    }
}

table! {
    /// The history of each tool's health.
    health_check = "health_checks" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub id: String,
        pub owner_id: String,
        pub tool_id: String,
        pub verdict: Packed<Verdict>,
    }
}

table! {
    /// Background work. While a job is leased, `run_at` is when the lease ends.
    job = "jobs" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub id: String,
        pub job: String,
        pub run_at: DateTimeUtc,
        pub lease: Option<String>,
        pub attempts: i64,
        pub last_error: Option<String>,
    }
}

table! {
    /// Small facts of the whole home: cursors and daily snapshots.
    note = "notes" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub name: String,
        pub value: String,
    }
}
