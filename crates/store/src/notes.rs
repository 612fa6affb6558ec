//! Small facts of the whole home. Writing one is no change: nothing caches them.

use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder};
use serde::Serialize;
use serde::de::DeserializeOwned;
use toolyard_types::{Context, Result};

use crate::columns::{from_json, to_json};
use crate::rows::upsert;
use crate::tables::note::{Column, Entity, Model};
use crate::{Store, Window};

impl Store {
    pub async fn note<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        self.one(Entity::find_by_id(name)).await?.map(|row| from_json(&row.value)).transpose().cannot("read a note")
    }

    /// Those whose names start so, the last name first.
    pub async fn notes<T: DeserializeOwned>(&self, prefix: &str, window: Window) -> Result<Vec<T>> {
        let rows = self
            .all(window.of(Entity::find().filter(Column::Name.starts_with(prefix)).order_by_desc(Column::Name)))
            .await?;
        rows.iter().map(|row| from_json(&row.value).cannot("read a note")).collect()
    }

    pub async fn put_note(&self, name: &str, value: &impl Serialize) -> Result<()> {
        let row = Model { name: name.to_owned(), value: to_json(value).cannot("write a note")? };
        upsert(&self.database, row).await.cannot("write a note")
    }
}
