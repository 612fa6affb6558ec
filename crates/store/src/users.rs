//! Users.

use sea_orm::{EntityTrait, IntoActiveModel};
use toolyard_types::{Context, Result};

use crate::tables::user;
use crate::{Store, new_id};

/// The user that the local command line acts as. The first migration makes it.
pub const OWNER_ID: &str = "owner";

impl Store {
    /// Returns the new user's id.
    pub async fn add_user(&self, name: &str) -> Result<String> {
        let row = user::Model { id: new_id(), name: name.to_owned(), created_at: chrono::Utc::now() };
        let id = row.id.clone();
        let add = async {
            let change = self.begin_change().await?;
            user::Entity::insert(row.into_active_model()).exec_without_returning(&change).await?;
            self.commit_change(change).await
        };
        add.await.cannot(format_args!("add the user {name}")).map(|()| id)
    }
}
