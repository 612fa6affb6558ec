//! Tools that agents write, posts to other services, and leases.

use sea_orm_migration::prelude::*;

use super::{create, index, part_of, table};

#[derive(DeriveMigrationName)]
pub(super) struct Migration;

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        let tables = vec![
            table(
                "proposals",
                "*id owner_id name kind state brief failure approval_id seen issue?:int pull?:int head mirrored
                 created_at:time updated_at:time",
            ),
            table(
                "releases",
                "*version_id owner_id source_id label approval_id share:int adds_grants:bool calls:int failures:int
                 micros:int recent:int last_error trouble used_at:time",
            )
            .foreign_key(&mut part_of("versions", "version_id"))
            .take(),
            table("outbox", "*id owner_id account attempt answer? created_at:time"),
            table("leases", "*name holder expires_at:time"),
        ];
        let indexes = vec![
            index("proposals", &["owner_id"]),
            index("releases", &["source_id"]),
            index("outbox", &["account", "created_at"]),
        ];
        create(manager, tables, indexes).await
    }
}
