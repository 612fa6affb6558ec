//! Users, sources, versions, tools and blobs.

use sea_orm_migration::prelude::*;

use super::{create, index, part_of, table};

#[derive(DeriveMigrationName)]
pub(super) struct Migration;

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        let tables = vec![
            table("change_counter", "*id count:int"),
            table("users", "*id name email? is_verified:bool password? is_admin:bool is_team:bool created_at:time"),
            table("blobs", "*owner_id *hash uses:int content:bytes"),
            table(
                "sources",
                "*id owner_id kind origin name holds_name:bool was_added:bool is_public:bool downloads:int
                accepted_hash created_at:time",
            ),
            table(
                "versions",
                "*id owner_id source_id hash label about executor fingerprint? is_draft:bool deprecated?
                is_withdrawn:bool files warnings created_at:time",
            )
            .foreign_key(&mut part_of("sources", "source_id"))
            .take(),
            table("tools", "*id owner_id version_id name definition declared verdict next_check_at:time")
                .foreign_key(&mut part_of("versions", "version_id"))
                .take(),
            table("touched", "*source_id change_count:int"),
        ];
        let indexes = vec![
            index("users", &["name"]).unique().take(),
            index("users", &["email"]).unique().take(),
            index("sources", &["name", "owner_id", "kind", "origin"]).unique().take(),
            index("sources", &["owner_id", "origin"]),
            index("versions", &["source_id", "hash"]).unique().take(),
            index("versions", &["hash"]),
            index("tools", &["version_id", "name"]).unique().take(),
            index("tools", &["next_check_at"]),
            index("touched", &["change_count"]),
        ];
        create(manager, tables, indexes).await?;
        // The counter's id tells this database from any other.
        let mut counter = Query::insert();
        counter
            .into_table("change_counter")
            .columns(["id", "count"])
            .values_panic([crate::new_id().into(), 0i64.into()]);
        let mut users = Query::insert();
        users.into_table("users").columns(["id", "name", "is_verified", "is_admin", "is_team", "created_at"]);
        for (name, is_team) in [("owner", false), ("catalogue", true)] {
            users.values_panic([
                name.into(),
                name.into(),
                true.into(),
                (!is_team).into(),
                is_team.into(),
                chrono::Utc::now().into(),
            ]);
        }
        manager.execute(counter).await?;
        manager.execute(users).await
    }
}
