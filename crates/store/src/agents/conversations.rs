//! Conversations, and the one write that keeps all that runs have done.

use chrono::Utc;
use sea_orm::sea_query::{Expr, ExprTrait, OnConflict};
use sea_orm::{
    ActiveModelTrait, ColumnTrait, DatabaseTransaction, DbErr, EntityTrait, IntoActiveModel, QueryFilter, QueryOrder,
    QueryTrait, TransactionTrait,
};
use toolyard_types::{Result, compiled_once};

use crate::columns::storable;
use crate::rows::{insert_all, written};
use crate::tables::conversation::{Column, Entity};
use crate::tables::{message, model_usage};
use crate::{ModelUsage, Store, StoredConversation, StoredDecision, StoredMessage, Window};

/// A conversation as it now is, and the messages that it has gained.
#[derive(Clone)]
pub struct Save {
    pub row: StoredConversation,
    pub messages: Vec<StoredMessage>,
    /// The writer and length that the stored row must still have. With none, there must be no row.
    pub follows: Option<(String, i64)>,
}

#[derive(Clone, Default)]
pub struct Batch {
    pub saves: Vec<Save>,
    pub decisions: Vec<StoredDecision>,
    /// To be added to what is there.
    pub usage: Vec<ModelUsage>,
}

impl Store {
    /// Returns, for each save, whether it was made. One is not if another writer came first.
    pub async fn write_batch(&self, Batch { saves, mut decisions, usage }: Batch) -> Result<Vec<bool>> {
        let write = async {
            let (transaction, mut made, mut messages) = (self.database.begin().await?, Vec::new(), Vec::new());
            for mut save in saves {
                if *made.push_mut(put_row(&transaction, save.row, save.follows).await?) {
                    messages.append(&mut save.messages);
                }
            }
            insert_all(&transaction, messages).await?;
            decisions.iter_mut().for_each(|decision| decision.reasoning = storable(&decision.reasoning));
            insert_all(&transaction, decisions).await?;
            for row in usage {
                add_usage(&transaction, row).await?;
            }
            transaction.commit().await.map(|()| made)
        };
        written(write.await, "the conversation")
    }

    /// Shows other processes that these are still being written.
    pub async fn touch_conversations(&self, ids: Vec<String>) -> Result<()> {
        let update =
            Entity::update_many().col_expr(Column::UpdatedAt, Expr::value(Utc::now())).filter(Column::Id.is_in(ids));
        written(update.exec(&self.database).await, "the conversation").map(drop)
    }

    /// The one with that id, or else those with that name.
    pub async fn conversations_called(&self, owner: &str, named: &str) -> Result<Vec<StoredConversation>> {
        // Two searches by key, which SQLite would otherwise make one scan of the owner's rows.
        let by_name = Column::OwnerId.eq(owner).and(Column::Name.eq(named));
        let mut rows = self.all(Entity::find().filter(Column::Id.eq(named).or(by_name))).await?;
        rows.retain(|row| row.owner_id == owner);
        Ok(rows.iter().find(|row| row.id == named).cloned().map_or(rows, |row| vec![row]))
    }

    /// The most lately changed first.
    pub async fn conversations(
        &self,
        owner: &str,
        agent: Option<&str>,
        window: Window,
    ) -> Result<Vec<StoredConversation>> {
        let query = Entity::find()
            .filter(Column::OwnerId.eq(owner))
            .apply_if(agent, |query, agent| query.filter(Column::AgentId.eq(agent)));
        self.all(window.of(query.order_by_desc(Column::UpdatedAt))).await
    }

    pub async fn conversations_in_state(&self, state: &str) -> Result<Vec<StoredConversation>> {
        self.all(Entity::find().filter(Column::State.eq(state))).await
    }

    #[compiled_once]
    pub async fn messages(&self, conversation: &str, numbers: std::ops::Range<i64>) -> Result<Vec<StoredMessage>> {
        let query = message::Entity::find()
            .filter(message::Column::ConversationId.eq(conversation))
            .filter(message::Column::Number.between(numbers.start, numbers.end - 1));
        self.all(query.order_by_asc(message::Column::Number)).await
    }

    pub async fn remove_conversation(&self, id: &str) -> Result<()> {
        self.delete_quietly(Entity::delete_many().filter(Column::Id.eq(id))).await.map(drop)
    }

    /// From that day on, the latest first.
    pub async fn model_usage(&self, owner: Option<&str>, first_day: &str, window: Window) -> Result<Vec<ModelUsage>> {
        use model_usage::{Column, Entity};
        let query = Entity::find()
            .filter(Column::Day.gte(first_day))
            .apply_if(owner, |query, owner| query.filter(Column::OwnerId.eq(owner)));
        self.all(window.of(query.order_by_desc(Column::Day).order_by_asc(Column::OwnerId).order_by_asc(Column::Model)))
            .await
    }
}

async fn put_row(
    transaction: &DatabaseTransaction,
    mut row: StoredConversation,
    follows: Option<(String, i64)>,
) -> Result<bool, DbErr> {
    row.title = storable(&row.title);
    let (id, row) = (row.id.clone(), row.into_active_model().reset_all());
    let count = match follows {
        Some((writer, length)) => {
            let unchanged = Column::Id.eq(id).and(Column::Writer.eq(writer)).and(Column::Length.eq(length));
            // Setting a key, even to what it is, makes SQLite look through the messages that refer to it.
            let row = crate::tables::conversation::ActiveModel {
                id: Default::default(),
                owner_id: Default::default(),
                ..row
            };
            Entity::update_many().set(row).filter(unchanged).exec(transaction).await?.rows_affected
        }
        None => {
            Entity::insert(row)
                .on_conflict(OnConflict::column(Column::Id).do_nothing().to_owned())
                .exec_without_returning(transaction)
                .await?
        }
    };
    Ok(count > 0)
}

async fn add_usage(transaction: &DatabaseTransaction, row: ModelUsage) -> Result<(), DbErr> {
    use model_usage::{Column, Entity};
    let mut add = OnConflict::columns([Column::OwnerId, Column::Day, Column::Model]);
    for column in [Column::Requests, Column::InputTokens, Column::OutputTokens, Column::Nanodollars] {
        add.value(column, Expr::col((Entity, column)).add(Expr::col(("excluded", column))));
    }
    add.update_column(Column::IsPriced);
    Entity::insert(row.into_active_model()).on_conflict(add).exec_without_returning(transaction).await.map(drop)
}

impl crate::ModelUsage {
    pub fn dollars(&self) -> f64 {
        self.nanodollars as f64 / 1e9
    }
}
