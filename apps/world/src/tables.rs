//! The world's tables.

use toolyard_store::apps::{Migration, table};

pub(crate) fn migrations() -> Vec<Migration> {
    let tables = vec![
        table("world_state", "*id:int seed:int clock:int"),
        table("world_actors", "*id actor"),
        table("world_edits", "*x:int *y:int edit"),
        table("world_drawings", "*x:int *y:int sprite"),
        table("world_requests", "*id request is_claimed:bool answer? created_at:time"),
    ];
    vec![Migration { tables, indexes: Vec::new() }]
}

toolyard_store::table! {
    /// It has one row.
    state = "world_state" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub id: i64,
        pub seed: i64,
        pub clock: i64,
    }
}

toolyard_store::table! {
    actor = "world_actors" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub id: String,
        pub actor: String,
    }
}

toolyard_store::table! {
    edit = "world_edits" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub x: i64,
        #[sea_orm(primary_key, auto_increment = false)]
        pub y: i64,
        pub edit: String,
    }
}

toolyard_store::table! {
    drawing = "world_drawings" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub x: i64,
        #[sea_orm(primary_key, auto_increment = false)]
        pub y: i64,
        pub sprite: String,
    }
}

toolyard_store::table! {
    /// From another process, for the one that runs the world.
    request = "world_requests" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub id: String,
        pub request: String,
        pub is_claimed: bool,
        pub answer: Option<String>,
        pub created_at: DateTimeUtc,
    }
}
