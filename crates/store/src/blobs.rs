//! The content-addressed blob store. Equal content is kept once for each owner, with a count of its uses.

use sea_orm::sea_query::{Expr, ExprTrait};
use sea_orm::{ColumnTrait, Condition, DatabaseTransaction, DbErr, EntityTrait, IntoActiveModel, QueryFilter};
use toolyard_types::{ContentHash, Context, ErrorKind, Result};

use crate::Store;
use crate::tables::blob::{Column, Entity, Model};

impl Store {
    pub async fn blob(&self, owner: &str, hash: &ContentHash) -> Result<Vec<u8>> {
        let row = Entity::find().filter(one(owner, hash)).one(&self.database).await.cannot("read a blob")?;
        match row {
            Some(row) if ContentHash::of(&row.content) == *hash => Ok(row.content),
            Some(_) => Err(ErrorKind::System.error(format!("the stored blob {hash} is damaged"))),
            None => Err(ErrorKind::NotFound.error(format!("there is no blob {hash}"))),
        }
    }
}

pub(crate) async fn keep(change: &DatabaseTransaction, owner: &str, content: Vec<u8>) -> Result<ContentHash, DbErr> {
    let hash = ContentHash::of(&content);
    if !count_use(change, owner, &hash, 1).await? {
        let row = Model { owner_id: owner.to_owned(), hash: hash.to_string(), uses: 1, content };
        Entity::insert(row.into_active_model()).exec_without_returning(change).await?;
    }
    Ok(hash)
}

pub(crate) async fn release(change: &DatabaseTransaction, owner: &str, hash: &ContentHash) -> Result<(), DbErr> {
    count_use(change, owner, hash, -1).await?;
    Entity::delete_many().filter(one(owner, hash).add(Column::Uses.lte(0))).exec(change).await.map(drop)
}

/// Whether the blob was there to count.
async fn count_use(change: &DatabaseTransaction, owner: &str, hash: &ContentHash, uses: i64) -> Result<bool, DbErr> {
    let update =
        Entity::update_many().col_expr(Column::Uses, Expr::col(Column::Uses).add(uses)).filter(one(owner, hash));
    Ok(update.exec(change).await?.rows_affected > 0)
}

fn one(owner: &str, hash: &ContentHash) -> Condition {
    Condition::all().add(Column::OwnerId.eq(owner)).add(Column::Hash.eq(hash.as_str()))
}
