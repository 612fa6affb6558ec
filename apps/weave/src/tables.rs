//! A group's repositories, what was read from each file, and the last run.

use toolyard_store::Packed;
use toolyard_store::apps::{Migration, index, part_of, table};

use crate::facts::Facts;
use crate::report::Kept;

pub(crate) fn migrations() -> Vec<Migration> {
    let tables = vec![
        table("weave_repositories", "*id owner_id group_name name origin secret? synced_at?:time"),
        table("weave_files", "*repository_id *path stamp digest facts tokens:bytes text:bytes")
            .foreign_key(&mut part_of("weave_repositories", "repository_id"))
            .take(),
        table("weave_runs", "*owner_id *group_name kept"),
    ];
    let granted = table("weave_granted", "*repository_id")
        .foreign_key(&mut part_of("weave_repositories", "repository_id"))
        .take();
    vec![
        Migration { tables, indexes: vec![index("weave_repositories", &["owner_id", "group_name"])] },
        Migration { tables: vec![granted], indexes: Vec::new() },
    ]
}

toolyard_store::table! {
    repository = "weave_repositories" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub id: String,
        pub owner_id: String,
        pub group_name: String,
        pub name: String,
        /// A canonical path, or a URL.
        pub origin: String,
        /// The name of the owner's token for it.
        pub secret: Option<String>,
        pub synced_at: Option<DateTimeUtc>,
    }
}

toolyard_store::table! {
    file = "weave_files" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub repository_id: String,
        #[sea_orm(primary_key, auto_increment = false)]
        pub path: String,
        /// While this is the same, the file is not read again.
        pub stamp: String,
        /// While this is the same, it is not parsed again. It is empty for a file that is left out.
        pub digest: String,
        pub facts: Packed<Facts>,
        /// Those of each unit in turn, in four bytes each.
        pub tokens: Vec<u8>,
        /// Compressed with LZ4.
        pub text: Vec<u8>,
    }
}

toolyard_store::table! {
    run = "weave_runs" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub owner_id: String,
        #[sea_orm(primary_key, auto_increment = false)]
        pub group_name: String,
        pub kept: Packed<Kept>,
    }
}

// The repositories that a tool added. They are only ever read within the app's grants.
toolyard_store::table! {
    granted = "weave_granted" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub repository_id: String,
    }
}
