//! Teams, tokens, secrets, grants, collections, quotas and approvals.

use sea_orm_migration::prelude::*;

use super::{create, index, part_of, table};

#[derive(DeriveMigrationName)]
pub(super) struct Migration;

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        let tables = vec![
            table("members", "*owner_id *user_id is_admin:bool").foreign_key(&mut part_of("users", "user_id")).take(),
            table("tokens", "*id owner_id hash purpose name terms created_at:time expires_at?:time"),
            table("secrets", "*owner_id *name key_id sealed:bytes updated_at:time"),
            table("grants", "*owner_id *collection_id *source_id version_hash other_pins grants")
                .foreign_key(&mut part_of("sources", "source_id"))
                .take(),
            table(
                "collections",
                "*id owner_id slug name description? is_public:bool forked_from? executor created_at:time",
            ),
            table("collection_tools", "owner_id *collection_id *source_id *tool version_hash note? position:int")
                .foreign_key(&mut part_of("collections", "collection_id"))
                .foreign_key(&mut part_of("sources", "source_id"))
                .take(),
            table("quotas", "*id owner_id rule"),
            table("quota_uses", "owner_id *quota_id *period *user_id used:int")
                .foreign_key(&mut part_of("quotas", "quota_id"))
                .take(),
            table("approvals", "*id owner_id request action state decided_by? undo created_at:time decided_at?:time"),
        ];
        let indexes = vec![
            index("members", &["user_id"]),
            index("tokens", &["hash"]).unique().take(),
            index("tokens", &["owner_id"]),
            index("grants", &["source_id"]),
            index("collections", &["owner_id", "slug"]).unique().take(),
            index("collection_tools", &["source_id"]),
            index("approvals", &["owner_id", "state"]),
        ];
        create(manager, tables, indexes).await
    }
}
