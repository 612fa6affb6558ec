//! Sources that are not npm packages, and the rules that allow, ask about or deny tools.

use sea_orm_migration::prelude::*;

use super::{create, table};

#[derive(DeriveMigrationName)]
pub(super) struct Migration;

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        let launch = ColumnDef::new("launch").text().not_null().default("null").take();
        manager.alter_table(Table::alter().table("versions").add_column(launch).take()).await?;
        create(manager, vec![table("rules", "*owner_id *pattern permission")], Vec::new()).await
    }
}
