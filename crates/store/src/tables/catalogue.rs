//! Sources, their versions and tools, and collections of those.

use toolyard_types::{About, Declared, Launch, Tool};

use crate::*;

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
    /// The history of each tool's health.
    health_check = "health_checks" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub id: String,
        pub owner_id: String,
        pub tool_id: String,
        pub verdict: Packed<Verdict>,
    }
}
