//! Apps keep their own tables, with their own migrations and queries, in the home's database.

use sea_orm::sea_query::{IndexCreateStatement, TableCreateStatement};
use sea_orm::{DatabaseConnection, DbErr, EntityTrait};
use sea_orm_migration::SchemaManager;
use toolyard_types::{Context, ErrorKind, Result};

use crate::Store;
pub use crate::migrations::{index, part_of, table};
use crate::rows::upsert;
pub use crate::rows::{Row, put_all};
use crate::tables::note;

/// One step in the history of an app's tables. It never changes once it is released.
pub struct Migration {
    pub tables: Vec<TableCreateStatement>,
    pub indexes: Vec<IndexCreateStatement>,
}

impl Store {
    pub fn database(&self) -> &DatabaseConnection {
        &self.database
    }

    /// Runs those that have not run, in one process at a time, and all or none.
    pub async fn migrate_app(&self, app: &str, migrations: Vec<Migration>) -> Result<()> {
        let (name, known) = (format!("migrations of {app}"), migrations.len());
        let migrate = async {
            let change = self.begin_change().await?;
            let noted = note::Entity::find_by_id(&name).one(&change).await?;
            let applied = noted.map_or(Ok(0), |row| crate::columns::from_json(&row.value))?;
            for Migration { tables, indexes } in migrations.into_iter().skip(applied) {
                crate::migrations::create(&SchemaManager::new(&change), tables, indexes).await?;
            }
            upsert(&change, note::Model { name, value: known.max(applied).to_string() }).await?;
            self.commit_change(change).await?;
            Ok::<_, DbErr>(applied)
        };
        if migrate.await.cannot(format_args!("set up the tables of {app}"))? > known {
            let error = ErrorKind::System.error(format!("the tables of {app} were written by a newer Toolyard"));
            return Err(error.hint("upgrade this Toolyard"));
        }
        Ok(())
    }
}
