//! The history of the tables. A migration never changes once it is released.

mod m001_catalogue;
mod m002_accounts;
mod m003_activity;
mod m004_gateway;
mod m005_agents;
mod m006_market;
mod m007_writing;
mod m008_operations;

use sea_orm_migration::prelude::*;

pub(crate) struct Migrator;

impl MigratorTrait for Migrator {
    fn migrations() -> Vec<Box<dyn MigrationTrait>> {
        vec![
            Box::new(m001_catalogue::Migration),
            Box::new(m002_accounts::Migration),
            Box::new(m003_activity::Migration),
            Box::new(m004_gateway::Migration),
            Box::new(m005_agents::Migration),
            Box::new(m006_market::Migration),
            Box::new(m007_writing::Migration),
            Box::new(m008_operations::Migration),
        ]
    }
}

/// A table with these columns, each `name` or `name:type`. A name ending in `?` may be null, and a
/// name starting with `*` is part of the primary key. The type is text unless it is given.
pub fn table(name: &'static str, columns: &'static str) -> TableCreateStatement {
    let (mut table, mut key) = (Table::create().table(name).take(), Index::create());
    for column in columns.split_whitespace() {
        let (spelt, kind) = column.split_once(':').unwrap_or((column, "text"));
        let name = spelt.trim_matches(['*', '?']);
        let mut definition = ColumnDef::new(name);
        match kind {
            "text" => definition.text(),
            "bool" => definition.boolean(),
            "int" => definition.big_integer(),
            "time" => definition.timestamp_with_time_zone(),
            "bytes" => definition.blob(),
            other => unreachable!("{other} is no type of column"),
        };
        table.col(if spelt.ends_with('?') { definition.null() } else { definition.not_null() });
        if spelt.starts_with('*') {
            key.col(name);
        }
        // Rows go when their owner does.
        if name == "owner_id" {
            table.foreign_key(&mut part_of("users", name));
        }
    }
    table.primary_key(&mut key).take()
}

pub fn part_of(parent: &'static str, column: &'static str) -> ForeignKeyCreateStatement {
    ForeignKey::create().from_col(column).to(parent, "id").on_delete(ForeignKeyAction::Cascade).take()
}

pub(crate) async fn create(
    manager: &SchemaManager<'_>,
    tables: Vec<TableCreateStatement>,
    indexes: Vec<IndexCreateStatement>,
) -> Result<(), DbErr> {
    for table in tables {
        manager.create_table(table).await?;
    }
    for index in indexes {
        manager.create_index(index).await?;
    }
    Ok(())
}

pub fn index(table: &'static str, columns: &[&'static str]) -> IndexCreateStatement {
    let mut index = Index::create().table(table).name(format!("{table}_by_{}", columns.join("_"))).take();
    for column in columns {
        index.col(*column);
    }
    index
}
