//! The history of the tables. A migration never changes once it is released.

mod m001_catalogue;
mod m002_grants;

use sea_orm_migration::prelude::*;
use sea_orm_migration::schema::text;

pub(crate) struct Migrator;

impl MigratorTrait for Migrator {
    fn migrations() -> Vec<Box<dyn MigrationTrait>> {
        vec![Box::new(m001_catalogue::Migration), Box::new(m002_grants::Migration)]
    }
}

/// A table whose rows each belong to a user, and go when the user does.
fn owned_table(name: &'static str) -> TableCreateStatement {
    Table::create().table(name).col(text("owner_id")).foreign_key(&mut part_of("users", "owner_id")).take()
}

fn part_of(parent: &'static str, column: &'static str) -> ForeignKeyCreateStatement {
    ForeignKey::create().from_col(column).to(parent, "id").on_delete(ForeignKeyAction::Cascade).take()
}

fn index(table: &'static str, columns: &[&'static str]) -> IndexCreateStatement {
    let mut index = Index::create().table(table).name(format!("{table}_by_{}", columns.join("_"))).take();
    for column in columns {
        index.col(*column);
    }
    index
}
