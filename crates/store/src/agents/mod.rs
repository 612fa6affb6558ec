//! Agents, and all that they leave behind. Only a change to an agent itself raises the change count.

mod conversations;
mod decisions;
mod memories;
mod scenarios;
mod schedules;

pub use conversations::{Batch, Save};
pub use decisions::DecisionFilter;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder};
use toolyard_types::Result;

use crate::rows::written;
use crate::tables::agent::{Column, Entity};
use crate::tables::{conversation, memory};
use crate::{Store, StoredAgent, Window};

impl Store {
    pub async fn put_agent(&self, agent: StoredAgent) -> Result<()> {
        let what = format!("the agent name {}", agent.uid);
        self.put(agent, &what).await
    }

    pub async fn agent(&self, id: &str) -> Result<Option<StoredAgent>> {
        self.one(Entity::find_by_id(id)).await
    }

    pub async fn agent_at(&self, owner: &str, uid: &str) -> Result<Option<StoredAgent>> {
        self.one(Entity::find().filter(Column::OwnerId.eq(owner)).filter(Column::Uid.eq(uid))).await
    }

    /// With no owners, the public ones.
    pub async fn agents(&self, owners: Option<&[String]>, window: Window) -> Result<Vec<StoredAgent>> {
        let wanted = owners.map_or(Column::IsPublic.eq(true), |owners| Column::OwnerId.is_in(owners));
        self.all(window.of(Entity::find().filter(wanted).order_by_asc(Column::Uid).order_by_asc(Column::Id))).await
    }

    /// Its conversations, memories and schedules go with it. Its decisions stay.
    pub async fn remove_agent(&self, id: &str) -> Result<()> {
        let remove = async {
            let change = self.begin_change().await?;
            conversation::Entity::delete_many().filter(conversation::Column::AgentId.eq(id)).exec(&change).await?;
            memory::Entity::delete_many().filter(memory::Column::AgentId.eq(id)).exec(&change).await?;
            Entity::delete_by_id(id).exec(&change).await?;
            self.commit_change(change).await
        };
        written(remove.await, "the agent")
    }
}
