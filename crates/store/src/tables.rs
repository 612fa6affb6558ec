//! The rows of each table, as the last migration leaves them.

/// Declares a table's module. Relations are left to the migrations' foreign keys.
macro_rules! table {
    ($(#[$note:meta])* $module:ident = $name:tt { $($columns:tt)* }) => {
        $(#[$note])*
        pub(crate) mod $module {
            use sea_orm::entity::prelude::*;

            #[derive(Clone, Debug, DeriveEntityModel)]
            #[sea_orm(table_name = $name)]
            pub struct Model { $($columns)* }

            #[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
            pub enum Relation {}

            impl ActiveModelBehavior for ActiveModel {}
        }
    };
}

table! {
    /// One row, which counts changes.
    change_counter = "change_counter" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub id: String,
        pub count: i64,
    }
}

table! {
    /// People who call tools and own things.
    user = "users" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub id: String,
        pub name: String,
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
        pub accepted_hash: String,
        pub created_at: DateTimeUtc,
    }
}

table! {
    /// A source at one content hash. `files` and `warnings` are JSON.
    version = "versions" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub id: String,
        pub owner_id: String,
        pub source_id: String,
        pub hash: String,
        pub label: String,
        pub description: Option<String>,
        pub fingerprint: Option<String>,
        pub files: String,
        pub warnings: String,
        pub created_at: DateTimeUtc,
    }
}

table! {
    /// A version's tools. `definition` is JSON kept as text, which keeps the order of its keys.
    tool = "tools" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub id: String,
        pub owner_id: String,
        pub version_id: String,
        pub name: String,
        pub definition: String,
        pub health: String,
    }
}

table! {
    /// One call each. `error` and `hosts` are JSON.
    run = "runs" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub id: String,
        pub owner_id: String,
        pub source: String,
        pub version: String,
        pub tool: String,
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
    /// All that one user has granted one source, as JSON.
    grant = "grants" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub owner_id: String,
        #[sea_orm(primary_key, auto_increment = false)]
        pub source_id: String,
        pub grants: String,
    }
}
