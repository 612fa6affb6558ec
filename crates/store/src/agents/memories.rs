//! What agents remember of each user.

use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder, QueryTrait};
use toolyard_types::{Result, compiled_once};

use crate::columns::storable;
use crate::tables::memory::{Column, Entity};
use crate::{Store, StoredMemory, Window};

impl Store {
    pub async fn add_memory(&self, memory: StoredMemory) -> Result<()> {
        self.put_quietly(StoredMemory { text: storable(&memory.text), ..memory }, "the memory").await
    }

    /// Newest first.
    #[compiled_once]
    pub async fn memories(&self, owner: &str, agent: Option<&str>, window: Window) -> Result<Vec<StoredMemory>> {
        let query = Entity::find()
            .filter(Column::OwnerId.eq(owner))
            .apply_if(agent, |query, agent| query.filter(Column::AgentId.eq(agent)));
        self.all(window.of(query.order_by_desc(Column::Id))).await
    }

    /// Whether it was there.
    pub async fn remove_memory(&self, owner: &str, id: &str) -> Result<bool> {
        self.delete_quietly(Entity::delete_many().filter(Column::OwnerId.eq(owner)).filter(Column::Id.eq(id))).await
    }
}
