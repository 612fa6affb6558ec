//! Stars, posts, prices and the ledger.

use sea_orm_migration::prelude::*;

use super::{create, index, part_of, table};

#[derive(DeriveMigrationName)]
pub(super) struct Migration;

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        let tables = vec![
            table("stars", "*subject *owner_id"),
            table(
                "posts",
                "*id owner_id subject kind parent_id? rating?:int text status is_hidden:bool created_at:time",
            )
            .foreign_key(&mut part_of("posts", "parent_id"))
            .take(),
            table("reports", "*post_id *owner_id reason").foreign_key(&mut part_of("posts", "post_id")).take(),
            table("prices", "*subject owner_id amount:int"),
            table("accepted_prices", "*owner_id *subject amount:int"),
            // An account outlives its user, so that the ledger still adds up.
            table("accounts", "*id balance:int entries:int"),
            table("holds", "*id account amount:int expires_at:time"),
            table("ledger", "*account *number:int kind amount:int balance:int other what reference created_at:time"),
        ];
        let indexes = vec![
            index("stars", &["owner_id"]),
            index("posts", &["subject", "kind", "created_at"]),
            index("posts", &["parent_id"]),
            index("posts", &["owner_id"]),
            index("approvals", &["state"]),
            index("holds", &["account"]),
            index("daily_usage", &["source_id", "tool", "day"]),
        ];
        create(manager, tables, indexes).await
    }
}
