//! The tables of tool writing, and of posts to other services.

table! {
    proposal = "proposals" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub id: String,
        /// Who will own the tool.
        pub owner_id: String,
        /// Of its source.
        pub name: String,
        pub kind: String,
        pub state: String,
        /// JSON that only the agent crate reads.
        pub brief: String,
        pub failure: String,
        /// The last request that it made of a person, and the state in which that was last acted on.
        pub approval_id: String,
        pub seen: String,
        /// This and the next three are the forge's: numbers, the commit that was pushed, and the state that it shows.
        pub issue: Option<i64>,
        pub pull: Option<i64>,
        pub head: String,
        pub mirrored: String,
        pub created_at: DateTimeUtc,
        pub updated_at: DateTimeUtc,
    }
}

table! {
    /// A version that an agent wrote, and how it fares.
    release = "releases" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub version_id: String,
        pub owner_id: String,
        pub source_id: String,
        pub label: String,
        pub approval_id: String,
        /// Of a hundred calls, those that it gets while it is the newest. The version before gets the rest.
        pub share: i64,
        pub adds_grants: bool,
        pub calls: i64,
        pub failures: i64,
        pub micros: i64,
        /// A bit for each of the last calls, set if it failed. The latest is the lowest.
        pub recent: i64,
        pub last_error: String,
        /// Empty, `failing`, or `told` once a fix has been proposed.
        pub trouble: String,
        pub used_at: DateTimeUtc,
    }
}

table! {
    outgoing = "outbox" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub id: String,
        pub owner_id: String,
        /// Whose rate limit it counts against.
        pub account: String,
        pub attempt: String,
        /// With none, it may or may not have been posted.
        pub answer: Option<String>,
        pub created_at: DateTimeUtc,
    }
}

table! {
    lease = "leases" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub name: String,
        pub holder: String,
        pub expires_at: DateTimeUtc,
    }
}
