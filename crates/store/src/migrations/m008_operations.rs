//! The nodes of a cluster, what lives on each, their shared rate limits, and the audit trail.

use sea_orm_migration::prelude::*;

use super::{create, index, table};

#[derive(DeriveMigrationName)]
pub(super) struct Migration;

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        let tables = vec![
            table("nodes", "*id home address expires_at:time"),
            table("placements", "*name holder state expires_at?:time"),
            table("rates", "*subject full_at:int"),
            // An entry outlives its actor.
            table("audit", "*id actor key_id address action details status?:int created_at:time"),
            table("identities", "*issuer *subject owner_id"),
        ];
        create(manager, tables, vec![index("audit", &["actor", "id"]), index("identities", &["owner_id"])]).await
    }
}
