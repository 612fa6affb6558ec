//! A user's postings, in the database.

use sea_orm::sea_query::{Expr, ExprTrait, OnConflict};
use sea_orm::{
    ColumnTrait, DatabaseTransaction, EntityTrait, IntoActiveModel, QueryFilter, QuerySelect, TransactionTrait,
};
use serde::Serialize;
use serde_json::Value;
use toolyard_store::{Packed, new_id};
use toolyard_types::{ContentHash, Context, ErrorKind, Result, text};

use crate::Cx;
use crate::document::{Loose, first_day, invalid};
use crate::tables::{board, job, put};

const MAX_JOBS: u64 = 1_000_000;

#[derive(Serialize)]
pub(crate) struct Imported {
    pub added: u64,
    pub updated: u64,
    pub total: u64,
}

/// A board's own ids are short numbers, which another board uses too.
fn id_of(job: &Value) -> String {
    let mut parts = ["company", "title", "id"].map(|key| job.text(key)).to_vec();
    if job.text("id").is_empty() {
        parts.extend(["date", "url", "description"].map(|key| job.text(key)));
        parts.push(job["location"].text("city"));
    }
    ContentHash::of_parts(parts).as_str()[..16].into()
}

/// Two in one file that differ, and have no id to say that they are one, are two.
fn by_id(jobs: Vec<Value>) -> indexmap::IndexMap<String, Value> {
    let mut all = indexmap::IndexMap::new();
    for job in jobs {
        let mut id = id_of(&job);
        if job.text("id").is_empty() && all.get(&id).is_some_and(|other| *other != job) {
            id = ContentHash::of(job.to_string()).as_str()[..16].into();
        }
        all.insert(id, job);
    }
    all
}

/// Its first write takes the board's lock, so revisions commit in order.
async fn begin(cx: &Cx<'_>, is_removal: bool) -> Result<(DatabaseTransaction, i64)> {
    let change = cx.database().begin().await.cannot("change the jobs")?;
    let first = board::Model { owner_id: cx.user().into(), epoch: new_id(), revision: 1, stamp: new_id() };
    let mut next = OnConflict::column(board::Column::OwnerId);
    next.value(board::Column::Revision, Expr::col((board::Entity, board::Column::Revision)).add(1));
    next.update_columns([board::Column::Stamp].into_iter().chain(is_removal.then_some(board::Column::Epoch)));
    let board = board::Entity::insert(first.into_active_model()).on_conflict(next).exec_with_returning(&change).await;
    Ok((change, board.cannot("change the jobs")?.revision))
}

async fn count(change: &DatabaseTransaction, user: &str) -> Result<u64> {
    let own = job::Entity::find().filter(job::Column::OwnerId.eq(user)).select_only();
    let count = own.column_as(job::Column::Id.count(), "count").into_tuple::<i64>().one(change).await;
    Ok(count.cannot("count the jobs")?.unwrap_or(0).unsigned_abs())
}

pub(crate) async fn add(cx: &Cx<'_>, jobs: Vec<Value>) -> Result<Imported> {
    let jobs = by_id(jobs);
    let (given, (change, revision)) = (jobs.len() as u64, begin(cx, false).await?);
    let before = count(&change, cx.user()).await?;
    let row = |(id, job): (String, Value)| job::Model {
        owner_id: cx.user().into(),
        id,
        revision,
        date: job.text("date").into(),
        content: Packed(job),
    };
    put(&change, jobs.into_iter().map(row).collect()).await?;
    let total = count(&change, cx.user()).await?;
    if total > MAX_JOBS {
        let error = ErrorKind::TooLarge.error(format!("a user may keep {MAX_JOBS} jobs"));
        return Err(error.hint("toolyard resume forget-jobs --before DATE"));
    }
    change.commit().await.cannot("keep the jobs")?;
    Ok(Imported { added: total - before, updated: given - (total - before), total })
}

/// With a date, a job that has none stays.
pub(crate) async fn remove(cx: &Cx<'_>, before: Option<&str>) -> Result<u64> {
    let mut removal = job::Entity::delete_many().filter(job::Column::OwnerId.eq(cx.user()));
    if let Some(date) = before {
        first_day(date).ok_or_else(|| invalid("the date must be YYYY, YYYY-MM or YYYY-MM-DD"))?;
        removal = removal.filter(job::Column::Date.ne("")).filter(job::Column::Date.lt(date));
    }
    let (change, _) = begin(cx, true).await?;
    let count = removal.exec(&change).await.cannot("remove the jobs")?.rows_affected;
    change.commit().await.cannot("remove the jobs").map(|()| count)
}

pub(crate) async fn find(cx: &Cx<'_>, id: &str) -> Result<Value> {
    let key = (cx.user().to_owned(), crate::tables::storable(id, 100));
    let found = job::Entity::find_by_id(key).one(cx.database()).await.cannot("read the job")?;
    found.map(|row| row.content.0).ok_or_else(|| {
        ErrorKind::NotFound.error(format!("there is no job {}", text::head(id, 100))).hint("toolyard resume match")
    })
}
