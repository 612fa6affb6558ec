//! The marketplace. Only a price raises the change count.

mod ledger;
mod posts;

pub use ledger::Posting;
pub use posts::PostFilter;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QuerySelect};
use toolyard_types::{Context, Credit, Result, compiled_once};

use crate::Store;
use crate::tables::{accepted_price, price, star};

impl Store {
    pub async fn set_star(&self, user: &str, subject: &str, is_starred: bool) -> Result<()> {
        if is_starred {
            return self.put_quietly(star::Model { subject: subject.into(), owner_id: user.into() }, "the star").await;
        }
        let of_subject = star::Entity::delete_many().filter(star::Column::Subject.eq(subject));
        self.delete_quietly(of_subject.filter(star::Column::OwnerId.eq(user))).await.map(drop)
    }

    /// How many it has, and whether one is the user's.
    pub async fn stars(&self, user: &str, subject: &str) -> Result<(i64, bool)> {
        let count = star::Entity::find().filter(star::Column::Subject.eq(subject)).select_only();
        let count = count.expr(star::Column::OwnerId.count()).into_tuple().one(&self.database).await;
        let own = self.one(star::Entity::find_by_id((subject.to_owned(), user.to_owned()))).await?;
        Ok((count.cannot("count the stars")?.unwrap_or(0), own.is_some()))
    }

    /// Zero makes it free. What users have accepted falls with it, so any later rise needs their word again.
    pub async fn set_price(&self, seller: &str, subject: &str, Credit(amount): Credit) -> Result<()> {
        let lower = accepted_price::Entity::update_many()
            .col_expr(accepted_price::Column::Amount, sea_orm::sea_query::Expr::value(amount))
            .filter(accepted_price::Column::Subject.eq(subject))
            .filter(accepted_price::Column::Amount.gt(amount));
        lower.exec(&self.database).await.cannot("store the price")?;
        if amount == 0 {
            return self
                .delete(price::Entity::delete_many().filter(price::Column::Subject.eq(subject)))
                .await
                .map(drop);
        }
        self.put(price::Model { subject: subject.into(), owner_id: seller.into(), amount }, "the price").await
    }

    pub async fn price(&self, subject: &str) -> Result<Option<Credit>> {
        Ok(self.one(price::Entity::find_by_id(subject)).await?.map(|row| Credit(row.amount)))
    }

    #[compiled_once]
    pub async fn accept_price(&self, user: &str, subject: &str, Credit(amount): Credit) -> Result<()> {
        self.put_quietly(accepted_price::Model { owner_id: user.into(), subject: subject.into(), amount }, "the price")
            .await
    }

    /// Zero if the user has accepted none.
    #[compiled_once]
    pub async fn accepted_price(&self, user: &str, subject: &str) -> Result<Credit> {
        let row = self.one(accepted_price::Entity::find_by_id((user.to_owned(), subject.to_owned()))).await?;
        Ok(Credit(row.map_or(0, |row| row.amount)))
    }
}
