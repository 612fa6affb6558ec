//! Secrets, grants, and the hosts of each run.

use sea_orm_migration::prelude::*;
use sea_orm_migration::schema::{blob, text, timestamp_with_time_zone};

use super::{owned_table, part_of};

#[derive(DeriveMigrationName)]
pub(super) struct Migration;

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        let secrets = owned_table("secrets")
            .col(text("name"))
            .col(text("key_id"))
            .col(blob("sealed"))
            .col(timestamp_with_time_zone("updated_at"))
            .primary_key(Index::create().col("owner_id").col("name"))
            .take();
        let grants = owned_table("grants")
            .col(text("source_id"))
            .col(text("grants"))
            .primary_key(Index::create().col("owner_id").col("source_id"))
            .foreign_key(&mut part_of("sources", "source_id"))
            .take();
        manager.create_table(secrets).await?;
        manager.create_table(grants).await?;
        manager.alter_table(Table::alter().table("runs").add_column(text("hosts").default("{}")).take()).await
    }
}
