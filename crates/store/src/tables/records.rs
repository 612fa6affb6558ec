//! What has run, what is still to run, and the database's own notes.

table! {
    /// One row, which counts changes.
    change_counter = "change_counter" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub id: String,
        pub count: i64,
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
