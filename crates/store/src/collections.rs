//! Collections, and the tools that they pin.

use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, Condition, EntityTrait, QueryFilter, QueryOrder, QuerySelect, QueryTrait, Select};
use toolyard_types::{ContentHash, Result, compiled_once};

use crate::rows::{upsert, written};
use crate::tables::collection::{Column, Entity};
use crate::tables::{agent, collection_tool as pinned, grant, secret};
use crate::{CollectionTool, Store, StoredAgent, StoredCollection, Window};

const WHAT: &str = "that name for a collection";

impl Store {
    pub async fn add_collection(&self, collection: StoredCollection, tools: Vec<CollectionTool>) -> Result<()> {
        let add = async {
            let change = self.begin_change().await?;
            upsert(&change, collection).await?;
            for tool in tools {
                upsert(&change, tool).await?;
            }
            self.commit_change(change).await
        };
        written(add.await, WHAT)
    }

    pub async fn change_collection(
        &self,
        id: &str,
        change: impl FnOnce(&mut StoredCollection) -> Result<()>,
    ) -> Result<StoredCollection> {
        self.amend(Entity::find_by_id(id), WHAT, change).await
    }

    /// With its grants, and the secrets that are its alone.
    pub async fn remove_collection(&self, StoredCollection { id, owner_id, .. }: &StoredCollection) -> Result<()> {
        let remove = async {
            let change = self.begin_change().await?;
            grant::Entity::delete_many()
                .filter(grant::Column::OwnerId.eq(owner_id))
                .filter(grant::Column::CollectionId.eq(id))
                .exec(&change)
                .await?;
            secret::Entity::delete_many()
                .filter(secret::Column::OwnerId.eq(owner_id))
                .filter(secret::Column::Name.ends_with(format!("@{id}")))
                .exec(&change)
                .await?;
            Entity::delete_by_id(id).exec(&change).await?;
            self.commit_change(change).await
        };
        written(remove.await, WHAT)
    }

    pub async fn collection(&self, id: &str) -> Result<Option<StoredCollection>> {
        self.one(Entity::find_by_id(id)).await
    }

    pub async fn collection_at(&self, owner: &str, slug: &str) -> Result<Option<StoredCollection>> {
        self.one(Entity::find().filter(Column::OwnerId.eq(owner)).filter(Column::Slug.eq(slug))).await
    }

    /// Those of these owners or, with `None`, all public ones. Oldest first.
    pub async fn collections(&self, owners: Option<&[String]>, window: Window) -> Result<Vec<StoredCollection>> {
        self.all(window.of(of_owners(owners))).await
    }

    /// The same, without those that are a part of an agent.
    pub async fn listed_collections(&self, owners: Option<&[String]>, window: Window) -> Result<Vec<StoredCollection>> {
        let own = agent::Entity::find().select_only().column(agent::Column::CollectionId);
        let own = own.filter(agent::Column::CollectionId.is_not_null()).into_query();
        self.all(window.of(of_owners(owners).filter(Column::Id.not_in_subquery(own)))).await
    }

    /// The agent whose own collection it is.
    pub async fn agent_with(&self, collection: &str) -> Result<Option<StoredAgent>> {
        self.one(agent::Entity::find().filter(agent::Column::CollectionId.eq(collection))).await
    }

    /// In the collection's order.
    pub async fn collection_tools(&self, collection: &str) -> Result<Vec<CollectionTool>> {
        let tools = pinned::Entity::find().filter(pinned::Column::CollectionId.eq(collection));
        self.all(tools.order_by_asc(pinned::Column::Position).order_by_asc(pinned::Column::Tool)).await
    }

    /// Where a source is pinned, in anyone's collection.
    pub async fn pins_of(&self, source_id: &str) -> Result<Vec<CollectionTool>> {
        self.all(pinned::Entity::find().filter(pinned::Column::SourceId.eq(source_id))).await
    }

    pub async fn pin_tools(&self, tools: Vec<CollectionTool>) -> Result<()> {
        let pin = async {
            let change = self.begin_change().await?;
            for tool in tools {
                upsert(&change, tool).await?;
            }
            self.commit_change(change).await
        };
        written(pin.await, "the tool")
    }

    /// The collection's grants to a source go with the last of its tools.
    pub async fn unpin_tools(&self, tools: Vec<CollectionTool>) -> Result<()> {
        let unpin = async {
            let change = self.begin_change().await?;
            for CollectionTool { owner_id, collection_id, source_id, tool, .. } in tools {
                let siblings = of_source(&collection_id, &source_id);
                pinned::Entity::delete_many()
                    .filter(siblings.clone().add(pinned::Column::Tool.eq(tool)))
                    .exec(&change)
                    .await?;
                if pinned::Entity::find().filter(siblings).one(&change).await?.is_none() {
                    grant::Entity::delete_by_id((owner_id, collection_id, source_id)).exec(&change).await?;
                }
            }
            self.commit_change(change).await
        };
        written(unpin.await, "the tool")
    }

    /// Moves a source's tools in a collection to another version, and the collection's grants with them.
    #[compiled_once]
    pub async fn move_pin(&self, collection: &str, source_id: &str, version: &ContentHash) -> Result<()> {
        let write = async {
            let (change, version) = (self.begin_change().await?, Expr::value(version.as_str()));
            pinned::Entity::update_many()
                .col_expr(pinned::Column::VersionHash, version.clone())
                .filter(of_source(collection, source_id))
                .exec(&change)
                .await?;
            let grants = grant::Entity::update_many().col_expr(grant::Column::VersionHash, version);
            grants
                .filter(grant::Column::CollectionId.eq(collection))
                .filter(grant::Column::SourceId.eq(source_id))
                .exec(&change)
                .await?;
            self.commit_change(change).await
        };
        written(write.await, "the pin")
    }
}

fn of_source(collection: &str, source_id: &str) -> Condition {
    Condition::all().add(pinned::Column::CollectionId.eq(collection)).add(pinned::Column::SourceId.eq(source_id))
}

fn of_owners(owners: Option<&[String]>) -> Select<Entity> {
    let which = owners.map_or(Column::IsPublic.eq(true), |owners| Column::OwnerId.is_in(owners));
    Entity::find().filter(which).order_by_asc(Column::Id)
}
