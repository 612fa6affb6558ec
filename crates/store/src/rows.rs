//! The reads and writes that are the same for every table.

use sea_orm::sea_query::OnConflict;
use sea_orm::{
    ActiveModelTrait, ConnectionTrait, DbErr, DeleteMany, EntityTrait, IntoActiveModel, Iterable, ModelTrait,
    PrimaryKeyToColumn, QuerySelect, RuntimeErr, Select, SqlErr,
};
use toolyard_types::{Context, ErrorKind, Result};

use crate::Store;

/// A stretch of a list.
#[derive(Clone, Copy, Debug)]
pub struct Window {
    pub offset: u32,
    pub limit: u32,
}

impl Window {
    pub fn first(limit: u32) -> Self {
        Self { offset: 0, limit }
    }

    /// With one row more, which shows whether there is a next page.
    #[must_use]
    pub fn ahead(self) -> Self {
        Self { limit: self.limit + 1, ..self }
    }

    /// Of rows that start at the offset: those in the window, and whether there are more.
    pub fn cut<T>(self, rows: impl IntoIterator<Item = T>) -> (Vec<T>, bool) {
        let mut rows = rows.into_iter().fuse();
        (rows.by_ref().take(self.limit as usize).collect(), rows.next().is_some())
    }

    /// The same, of a whole list.
    pub fn over<T>(self, all: impl IntoIterator<Item = T>) -> (Vec<T>, bool) {
        self.cut(all.into_iter().skip(self.offset as usize))
    }

    pub fn end(self) -> usize {
        self.offset as usize + self.limit as usize
    }

    pub fn of<E: EntityTrait>(self, select: Select<E>) -> Select<E> {
        select.offset(u64::from(self.offset)).limit(u64::from(self.limit))
    }
}

pub trait Row: ModelTrait<Entity: EntityTrait<Model = Self>> + IntoActiveModel<Active<Self>> {}
impl<M: ModelTrait<Entity: EntityTrait<Model = M>> + IntoActiveModel<Active<M>>> Row for M {}
type Active<M> = <<M as ModelTrait>::Entity as EntityTrait>::ActiveModel;

impl Store {
    pub(crate) async fn all<E: EntityTrait>(&self, select: Select<E>) -> Result<Vec<E::Model>> {
        select.all(&self.database).await.cannot("read the database")
    }

    pub(crate) async fn one<E: EntityTrait>(&self, select: Select<E>) -> Result<Option<E::Model>> {
        select.one(&self.database).await.cannot("read the database")
    }

    /// Adds or replaces a row, as one change. `what` names it in an error.
    pub(crate) async fn put<M: Row>(&self, row: M, what: &str) -> Result<()> {
        let put = async {
            let change = self.begin_change().await?;
            upsert(&change, row).await?;
            self.commit_change(change).await
        };
        written(put.await, what)
    }

    /// The same for a row that nothing caches, so that it is no change.
    pub(crate) async fn put_quietly<M: Row>(&self, row: M, what: &str) -> Result<()> {
        written(upsert(&self.database, row).await, what)
    }

    pub(crate) async fn delete_quietly<E: EntityTrait>(&self, rows: DeleteMany<E>) -> Result<bool> {
        Ok(rows.exec(&self.database).await.cannot("write to the database")?.rows_affected > 0)
    }

    /// Changes a row with no other change in between. If `amend` fails, nothing changes.
    pub(crate) async fn amend<M: Row>(
        &self,
        select: Select<M::Entity>,
        what: &str,
        amend: impl FnOnce(&mut M) -> Result<()>,
    ) -> Result<M> {
        let change = written(self.begin_change().await, what)?;
        let mut row = written(select.one(&change).await, what)?
            .ok_or_else(|| ErrorKind::NotFound.error(format!("{what} is gone")))?;
        amend(&mut row)?;
        written(upsert(&change, row.clone()).await, what)?;
        written(self.commit_change(change).await, what).map(|()| row)
    }

    /// Whether there was any row to delete.
    pub(crate) async fn delete<E: EntityTrait>(&self, rows: DeleteMany<E>) -> Result<bool> {
        let delete = async {
            let change = self.begin_change().await?;
            if rows.exec(&change).await?.rows_affected == 0 {
                return Ok(false);
            }
            self.commit_change(change).await.map(|()| true)
        };
        delete.await.cannot("write to the database")
    }
}

pub(crate) async fn upsert<M: Row>(database: &impl ConnectionTrait, row: M) -> Result<(), DbErr> {
    put_all(database, vec![row]).await
}

/// Adds rows, or replaces those that have their keys.
pub async fn put_all<M: Row>(database: &impl ConnectionTrait, rows: Vec<M>) -> Result<(), DbErr> {
    let mut replace =
        OnConflict::columns(<M::Entity as EntityTrait>::PrimaryKey::iter().map(PrimaryKeyToColumn::into_column));
    replace.update_columns(<M::Entity as EntityTrait>::Column::iter());
    write_all(database, rows, Some(replace)).await
}

pub(crate) async fn insert_all<M: Row>(database: &impl ConnectionTrait, rows: Vec<M>) -> Result<(), DbErr> {
    write_all(database, rows, None).await
}

async fn write_all<M: Row>(
    database: &impl ConnectionTrait,
    rows: Vec<M>,
    on_conflict: Option<OnConflict>,
) -> Result<(), DbErr> {
    // Each length is a statement of its own to prepare, and a connection keeps a hundred.
    const MOST_AT_ONCE: usize = 32;
    let mut rows = rows.into_iter();
    while rows.len() > 0 {
        let some = Vec::from_iter(rows.by_ref().take(MOST_AT_ONCE).map(|row| row.into_active_model().reset_all()));
        let mut insert = M::Entity::insert_many(some);
        if let Some(on_conflict) = &on_conflict {
            insert = insert.on_conflict(on_conflict.clone());
        }
        insert.exec_without_returning(database).await?;
    }
    Ok(())
}

/// Tells a clash with another row from a fault of the database.
pub(crate) fn written<T>(outcome: Result<T, DbErr>, what: &str) -> Result<T> {
    match outcome.as_ref().err().and_then(DbErr::sql_err) {
        Some(SqlErr::UniqueConstraintViolation(_)) => Err(ErrorKind::Conflict.error(format!("{what} is taken"))),
        Some(SqlErr::ForeignKeyConstraintViolation(_)) => {
            Err(ErrorKind::NotFound.error(format!("{what} belongs to something that is gone")))
        }
        _ if outcome.as_ref().is_err_and(is_unstorable) => {
            Err(ErrorKind::TooLarge.error(format!("{what} cannot be stored")))
        }
        _ => outcome.cannot(format_args!("store {what}")),
    }
}

/// By PostgreSQL's classes for bad data and for a passed limit, which trying again will not cure.
fn is_unstorable(fault: &DbErr) -> bool {
    let (DbErr::Exec(RuntimeErr::SqlxError(fault)) | DbErr::Query(RuntimeErr::SqlxError(fault))) = fault else {
        return false;
    };
    let code = fault.as_database_error().and_then(|fault| fault.code());
    code.is_some_and(|code| code.len() == 5 && (code.starts_with("22") || code.starts_with("54")))
}
