//! Users, sources, versions, tools, blobs and runs.

use sea_orm_migration::prelude::*;
use sea_orm_migration::schema::{big_integer, blob, boolean, text, text_null, text_uniq, timestamp_with_time_zone};

use super::{index, owned_table, part_of};

#[derive(DeriveMigrationName)]
pub(super) struct Migration;

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        let id = || text("id").primary_key().take();
        let created_at = || timestamp_with_time_zone("created_at");
        let tables = [
            Table::create().table("change_counter").col(id()).col(big_integer("count")).take(),
            Table::create().table("users").col(id()).col(text_uniq("name")).col(created_at()).take(),
            owned_table("blobs")
                .col(text("hash"))
                .col(big_integer("uses"))
                .col(blob("content"))
                .primary_key(Index::create().col("owner_id").col("hash"))
                .take(),
            owned_table("sources")
                .col(id())
                .col(text("kind"))
                .col(text("origin"))
                .col(text("name"))
                .col(boolean("holds_name"))
                .col(boolean("was_added"))
                .col(text("accepted_hash"))
                .col(created_at())
                .take(),
            owned_table("versions")
                .col(id())
                .col(text("source_id"))
                .col(text("hash"))
                .col(text("label"))
                .col(text_null("description"))
                .col(text_null("fingerprint"))
                .col(text("files"))
                .col(text("warnings"))
                .col(created_at())
                .foreign_key(&mut part_of("sources", "source_id"))
                .take(),
            owned_table("tools")
                .col(id())
                .col(text("version_id"))
                .col(text("name"))
                .col(text("definition"))
                .col(text("health"))
                .foreign_key(&mut part_of("versions", "version_id"))
                .take(),
            // A run outlives its source, so it names the source and does not refer to it.
            owned_table("runs")
                .col(id())
                .col(text("source"))
                .col(text("version"))
                .col(text("tool"))
                .col(timestamp_with_time_zone("started_at"))
                .col(big_integer("duration_micros"))
                .col(text("input"))
                .col(text_null("output"))
                .col(text_null("error"))
                .col(text("log"))
                .take(),
        ];
        for table in tables {
            manager.create_table(table).await?;
        }
        for index in [
            index("sources", &["owner_id", "name", "kind", "origin"]).unique().take(),
            index("versions", &["source_id", "hash"]).unique().take(),
            index("tools", &["version_id", "name"]).unique().take(),
            index("runs", &["owner_id", "source", "id"]),
        ] {
            manager.create_index(index).await?;
        }
        let counter = Query::insert()
            .into_table("change_counter")
            .columns(["id", "count"])
            .values_panic(["all".into(), 0i64.into()])
            .to_owned();
        let owner = Query::insert()
            .into_table("users")
            .columns(["id", "name", "created_at"])
            .values_panic(["owner".into(), "owner".into(), chrono::Utc::now().into()])
            .to_owned();
        manager.execute(counter).await?;
        manager.execute(owner).await
    }
}
