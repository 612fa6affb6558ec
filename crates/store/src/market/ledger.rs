//! Prepaid credit. Whatever reads a balance in order to change it first locks that account.

use chrono::{DateTime, Utc};
use sea_orm::sea_query::OnConflict;
use sea_orm::{
    ColumnTrait, DatabaseTransaction, DbErr, EntityTrait, IntoActiveModel, QueryFilter, QueryOrder, TransactionTrait,
};
use toolyard_types::{Context, Credit, Result, compiled_once};

use crate::rows::upsert;
use crate::tables::{account, hold, ledger};
use crate::{LedgerEntry, Store, Window, new_id};

/// One account's side of a movement.
#[derive(Clone)]
pub struct Posting {
    pub account: String,
    pub kind: &'static str,
    pub amount: Credit,
    pub other: String,
    pub what: String,
    pub reference: String,
}

#[compiled_once]
async fn lock(transaction: &DatabaseTransaction, id: &str) -> Result<account::Model, DbErr> {
    let mut touch = OnConflict::column(account::Column::Id);
    touch.update_column(account::Column::Id);
    let empty = account::Model { id: id.into(), balance: 0, entries: 0 };
    account::Entity::insert(empty.into_active_model()).on_conflict(touch).exec_with_returning(transaction).await
}

async fn held(transaction: &DatabaseTransaction, account: &str) -> Result<i64, DbErr> {
    let own = || hold::Column::Account.eq(account);
    hold::Entity::delete_many().filter(own()).filter(hold::Column::ExpiresAt.lt(Utc::now())).exec(transaction).await?;
    Ok(hold::Entity::find().filter(own()).all(transaction).await?.iter().map(|hold| hold.amount).sum())
}

impl Store {
    pub async fn balance(&self, account: &str) -> Result<Credit> {
        Ok(Credit(self.one(account::Entity::find_by_id(account)).await?.map_or(0, |row| row.balance)))
    }

    /// Sets credit aside, and returns the hold's id. None means that the account has too little.
    pub async fn hold(&self, account: &str, amount: Credit, expires_at: DateTime<Utc>) -> Result<Option<String>> {
        let database = self.relaxed().await?;
        let hold = async {
            let transaction = database.begin().await?;
            if lock(&transaction, account).await?.balance - held(&transaction, account).await? < amount.0 {
                return Ok(None);
            }
            let row = hold::Model { id: new_id(), account: account.into(), amount: amount.0, expires_at };
            upsert(&transaction, row.clone()).await?;
            transaction.commit().await.map(|()| Some(row.id))
        };
        hold.await.cannot("set the credit aside")
    }

    pub async fn release(&self, hold: &str) -> Result<()> {
        self.delete_quietly(hold::Entity::delete_many().filter(hold::Column::Id.eq(hold))).await.map(drop)
    }

    /// Ends the hold and makes all of the postings. False means that one would overdraw or overflow, so none was made.
    pub async fn post_to_ledger(&self, hold: Option<&str>, mut postings: Vec<Posting>) -> Result<bool> {
        // In one order, so that two processes cannot each wait for an account that the other holds.
        postings.sort_by(|left, right| left.account.cmp(&right.account));
        let post = async {
            let transaction = self.database.begin().await?;
            for Posting { account, kind, amount: Credit(amount), other, what, reference } in postings {
                let row = lock(&transaction, &account).await?;
                let mut least = 0;
                if amount < 0 {
                    hold::Entity::delete_by_id(hold.unwrap_or_default()).exec(&transaction).await?;
                    least = held(&transaction, &account).await?;
                }
                let Some(balance) = row.balance.checked_add(amount).filter(|balance| *balance >= least) else {
                    return Ok(false);
                };
                let (number, kind, created_at) = (row.entries + 1, kind.into(), Utc::now());
                upsert(&transaction, account::Model { balance, entries: number, ..row }).await?;
                let entry = LedgerEntry { account, number, kind, amount, balance, other, what, reference, created_at };
                ledger::Entity::insert(entry.into_active_model()).exec_without_returning(&transaction).await?;
            }
            transaction.commit().await.map(|()| true)
        };
        post.await.cannot("write to the ledger")
    }

    /// Newest first or, with `after`, oldest first from after the entry of that number.
    pub async fn ledger(&self, account: &str, after: Option<i64>, window: Window) -> Result<Vec<LedgerEntry>> {
        let own = ledger::Entity::find().filter(ledger::Column::Account.eq(account));
        self.all(window.of(match after {
            Some(number) => own.filter(ledger::Column::Number.gt(number)).order_by_asc(ledger::Column::Number),
            None => own.order_by_desc(ledger::Column::Number),
        }))
        .await
    }
}
