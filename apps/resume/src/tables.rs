//! The app's tables.

use sea_orm::ConnectionTrait;
use toolyard_model::Message;
use toolyard_store::Packed;
use toolyard_store::apps::{Migration, Row, index, put_all, table};
use toolyard_types::{Context, Result};

pub(crate) fn migrations() -> Vec<Migration> {
    let tables = vec![
        table("resumes", "*owner_id *name version:int is_published:bool allows_rewrites:bool updated_at:time"),
        table("resume_versions", "*owner_id *name *number:int undoes_to:int note content created_at:time"),
        table("resume_rewrites", "*owner_id *id name instruction changes created_at:time"),
        table("resume_passages", "*owner_id *key texts created_at:time"),
        table("resume_rates", "*owner_id *audience *hour:int used:int"),
        table("resume_chats", "*owner_id *name messages"),
        table("resume_boards", "*owner_id epoch revision:int stamp"),
        table("resume_jobs", "*owner_id *id revision:int date content"),
        table("resume_feedback", "*owner_id *job_id verdict reason title created_at:time"),
    ];
    vec![Migration { tables, indexes: vec![index("resume_rewrites", &["owner_id", "created_at"])] }]
}

toolyard_store::table! {
    resume = "resumes" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub owner_id: String,
        #[sea_orm(primary_key, auto_increment = false)]
        pub name: String,
        pub version: i64,
        pub is_published: bool,
        /// Visitors may use `?llm=`, at the owner's cost.
        pub allows_rewrites: bool,
        pub updated_at: DateTimeUtc,
    }
}

toolyard_store::table! {
    version = "resume_versions" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub owner_id: String,
        #[sea_orm(primary_key, auto_increment = false)]
        pub name: String,
        #[sea_orm(primary_key, auto_increment = false)]
        pub number: i64,
        /// The version that an undo brings back, or 0.
        pub undoes_to: i64,
        pub note: String,
        pub content: Packed<serde_json::Value>,
        pub created_at: DateTimeUtc,
    }
}

toolyard_store::table! {
    /// The gallery.
    rewrite = "resume_rewrites" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub owner_id: String,
        #[sea_orm(primary_key, auto_increment = false)]
        pub id: String,
        pub name: String,
        pub instruction: String,
        pub changes: Packed<Vec<crate::tailor::Change>>,
        pub created_at: DateTimeUtc,
    }
}

toolyard_store::table! {
    /// A model's checked answer, by the hash of all that it was asked.
    passage = "resume_passages" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub owner_id: String,
        #[sea_orm(primary_key, auto_increment = false)]
        pub key: String,
        pub texts: Packed<Vec<String>>,
        pub created_at: DateTimeUtc,
    }
}

toolyard_store::table! {
    rate = "resume_rates" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub owner_id: String,
        #[sea_orm(primary_key, auto_increment = false)]
        pub audience: String,
        #[sea_orm(primary_key, auto_increment = false)]
        pub hour: i64,
        pub used: i64,
    }
}

toolyard_store::table! {
    chat = "resume_chats" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub owner_id: String,
        #[sea_orm(primary_key, auto_increment = false)]
        pub name: String,
        pub messages: Packed<Vec<Message>>,
    }
}

toolyard_store::table! {
    /// How far a user's jobs have changed, which each node's index follows.
    board = "resume_boards" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub owner_id: String,
        /// New with each removal, after which an index starts again.
        pub epoch: String,
        pub revision: i64,
        /// New with each revision, as a database that was restored counts through the same numbers again.
        pub stamp: String,
    }
}

toolyard_store::table! {
    job = "resume_jobs" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub owner_id: String,
        #[sea_orm(primary_key, auto_increment = false)]
        pub id: String,
        pub revision: i64,
        pub date: String,
        pub content: Packed<serde_json::Value>,
    }
}

toolyard_store::table! {
    feedback = "resume_feedback" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub owner_id: String,
        #[sea_orm(primary_key, auto_increment = false)]
        pub job_id: String,
        pub verdict: String,
        pub reason: String,
        /// It outlasts the posting.
        pub title: String,
        pub created_at: DateTimeUtc,
    }
}

pub(crate) async fn put(database: &impl ConnectionTrait, rows: Vec<impl Row>) -> Result<()> {
    put_all(database, rows).await.cannot("write to the database")
}

/// PostgreSQL cannot keep a NUL in text.
pub(crate) fn storable(text: &str, max_bytes: usize) -> String {
    toolyard_types::text::head(text, max_bytes).replace('\0', "")
}
