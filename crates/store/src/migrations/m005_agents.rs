//! Agents, with their conversations, memories, schedules, decisions and scenarios.

use sea_orm_migration::prelude::*;
use sea_orm_migration::sea_orm::DbBackend;

use super::{create, index, part_of, table};

#[derive(DeriveMigrationName)]
pub(super) struct Migration;

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        let trials = ColumnDef::new("trials").text().not_null().default("{}").take();
        manager.alter_table(Table::alter().table("tools").add_column(trials).take()).await?;
        let under =
            |mut table: TableCreateStatement, parent, column| table.foreign_key(&mut part_of(parent, column)).take();
        let tables = vec![
            table("agents", "*id owner_id uid definition collection_id? is_public:bool created_at:time"),
            table(
                "conversations",
                "*id owner_id agent_id name? title state memo writer length:int created_at:time updated_at:time",
            ),
            under(
                table("messages", "*conversation_id *number:int content created_at:time"),
                "conversations",
                "conversation_id",
            ),
            table("memories", "*id owner_id agent_id text created_at:time"),
            under(
                table("schedules", "*id owner_id agent_id definition next_at:time last_error?"),
                "agents",
                "agent_id",
            ),
            table(
                "model_usage",
                "*owner_id *day *model requests:int input_tokens:int output_tokens:int nanodollars:int is_priced:bool",
            ),
            table("decisions", "*id owner_id agent_id conversation_id kind reasoning context outcome created_at:time"),
            under(table("ratings", "*decision_id is_good:bool note?"), "decisions", "decision_id"),
            table("decision_releases", "*owner_id"),
            under(
                table("scenarios", "*id owner_id collection_id definition standing versions created_at:time"),
                "collections",
                "collection_id",
            ),
            under(table("scenario_runs", "*id scenario_id report"), "scenarios", "scenario_id"),
        ];
        let indexes = vec![
            index("agents", &["owner_id", "uid"]).unique().take(),
            index("conversations", &["owner_id", "updated_at"]),
            index("conversations", &["owner_id", "name"]),
            index("conversations", &["state"]),
            index("memories", &["owner_id", "agent_id"]),
            index("schedules", &["next_at"]),
            index("decisions", &["owner_id", "id"]),
            index("scenarios", &["collection_id"]),
            index("scenario_runs", &["scenario_id", "id"]),
        ];
        create(manager, tables, indexes).await?;
        let guards = match manager.get_database_backend() {
            DbBackend::Postgres => include_str!("m005_decisions.postgres.sql"),
            _ => include_str!("m005_decisions.sqlite.sql"),
        };
        manager.get_connection().execute_unprepared(guards).await.map(drop)
    }
}
