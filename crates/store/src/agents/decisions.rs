//! The decision log. Nothing here, or anywhere, can change an entry.

use chrono::{DateTime, Utc};
use sea_orm::sea_query::Query;
use sea_orm::{
    ColumnTrait, DatabaseTransaction, DbErr, EntityTrait, QueryFilter, QueryOrder, QueryTrait, TransactionTrait,
};
use toolyard_types::Result;

use crate::rows::{upsert, written};
use crate::tables::decision::{Column, Entity};
use crate::tables::{conversation, decision_release, memory, rating, schedule};
use crate::{Rating, Store, StoredDecision, Window};

#[derive(Clone, Copy, Default)]
pub struct DecisionFilter<'a> {
    pub id: Option<&'a str>,
    pub owner: Option<&'a str>,
    pub agent: Option<&'a str>,
    pub conversation: Option<&'a str>,
    /// With none, all.
    pub kinds: &'a [&'a str],
    pub only_rated: bool,
    /// Those whose ids are less.
    pub before: Option<&'a str>,
}

impl Store {
    /// Newest first.
    pub async fn decisions(
        &self,
        filter: DecisionFilter<'_>,
        window: Window,
    ) -> Result<Vec<(StoredDecision, Option<Rating>)>> {
        let mut query = Entity::find().apply_if(filter.before, |query, id| query.filter(Column::Id.lt(id)));
        let exact = [
            (Column::Id, filter.id),
            (Column::OwnerId, filter.owner),
            (Column::AgentId, filter.agent),
            (Column::ConversationId, filter.conversation),
        ];
        for (column, value) in exact {
            query = query.apply_if(value, |query, value| query.filter(column.eq(value)));
        }
        if !filter.kinds.is_empty() {
            query = query.filter(Column::Kind.is_in(filter.kinds.iter().copied()));
        }
        if filter.only_rated {
            query = query.filter(
                Column::Id.in_subquery(Query::select().column(rating::Column::DecisionId).from(rating::Entity).take()),
            );
        }
        let decisions = self.all(window.of(query.order_by_desc(Column::Id))).await?;
        let ids = decisions.iter().map(|decision| decision.id.as_str());
        let ratings = self.all(rating::Entity::find().filter(rating::Column::DecisionId.is_in(ids))).await?;
        let rated = |decision: StoredDecision| {
            let rating = ratings.iter().find(|rating| rating.decision_id == decision.id).cloned();
            (decision, rating)
        };
        Ok(decisions.into_iter().map(rated).collect())
    }

    /// The least id that a decision made at that time can have.
    pub fn first_decision_at(time: DateTime<Utc>) -> String {
        crate::first_id_at(time)
    }

    pub async fn rate_decision(&self, rating: Rating) -> Result<()> {
        self.put_quietly(rating, "the rating").await
    }

    /// For those that are now in an archive.
    pub async fn release_decisions(&self, owner: &str, ids: Vec<String>) -> Result<()> {
        let remove = async {
            let transaction = self.database.begin().await?;
            release(&transaction, owner, Some(ids)).await?;
            transaction.commit().await
        };
        written(remove.await, "the decisions")
    }

    /// All that agents keep of a person: decisions, conversations, memories and schedules.
    pub async fn erase_agent_data(&self, owner: &str) -> Result<()> {
        let erase = async {
            let transaction = self.database.begin().await?;
            release(&transaction, owner, None).await?;
            conversation::Entity::delete_many()
                .filter(conversation::Column::OwnerId.eq(owner))
                .exec(&transaction)
                .await?;
            memory::Entity::delete_many().filter(memory::Column::OwnerId.eq(owner)).exec(&transaction).await?;
            schedule::Entity::delete_many().filter(schedule::Column::OwnerId.eq(owner)).exec(&transaction).await?;
            transaction.commit().await
        };
        written(erase.await, "the person's data")?;
        self.empty_log().await;
        Ok(())
    }
}

async fn release(transaction: &DatabaseTransaction, owner: &str, ids: Option<Vec<String>>) -> Result<(), DbErr> {
    upsert(transaction, decision_release::Model { owner_id: owner.into() }).await?;
    let rows = Entity::delete_many()
        .filter(Column::OwnerId.eq(owner))
        .apply_if(ids, |rows, ids| rows.filter(Column::Id.is_in(ids)));
    rows.exec(transaction).await?;
    decision_release::Entity::delete_by_id(owner).exec(transaction).await.map(drop)
}
