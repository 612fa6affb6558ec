//! Runs, usage, health checks, jobs and notes.

use sea_orm_migration::prelude::*;

use super::{create, index, part_of, table};

#[derive(DeriveMigrationName)]
pub(super) struct Migration;

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        let tables = vec![
            // A run outlives its source, so it names the source and does not refer to it.
            table(
                "runs",
                "*id owner_id source_id source version tool key_id lender_id secrets started_at:time
                duration_micros:int input output? error? log hosts",
            ),
            table("run_files", "owner_id *run_id *number:int media_type content:bytes"),
            table(
                "daily_usage",
                "*day *owner_id *key_id *lender_id *source_id *tool *secrets *bucket:int calls:int
                failures:int micros:int",
            ),
            table("health_checks", "*id owner_id tool_id verdict").foreign_key(&mut part_of("tools", "tool_id")).take(),
            table("jobs", "*id job run_at:time lease? attempts:int last_error?"),
            table("notes", "*name value"),
        ];
        let indexes = vec![
            index("runs", &["owner_id", "id"]),
            index("health_checks", &["tool_id", "id"]),
            index("jobs", &["run_at"]),
        ];
        create(manager, tables, indexes).await
    }
}
