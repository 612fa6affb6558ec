//! Stored resumes. Each change is a new version, and none is ever written over.

use chrono::Utc;
use sea_orm::sea_query::{Expr, ExprTrait};
use sea_orm::{
    ColumnTrait, EntityTrait, IntoActiveModel, QueryFilter, QueryOrder, QuerySelect, Select, SqlErr, TransactionTrait,
};
use serde_json::Value;
use toolyard_store::{Packed, Window};
use toolyard_types::{Context, Error, ErrorKind, Result, text};

use crate::Cx;
use crate::document::{check_size, invalid, pretty, schema};
use crate::tables::{chat, resume, rewrite, storable, version};

pub(crate) const USUAL_NAME: &str = "resume";
const MAX_RESUMES: usize = 200;

/// Names have no case, and may be written as their gist's file is.
pub(crate) fn name(written: &str) -> Result<String> {
    let name = written.trim().to_lowercase();
    let name = name.strip_suffix(".json").unwrap_or(&name);
    let is_plain = name.chars().all(|it| it.is_ascii_alphanumeric() || it == '-' || it == '_');
    match is_plain && (1..=64).contains(&name.len()) {
        true => Ok(name.into()),
        false => Err(invalid(format!(
            "`{}` cannot name a resume: use up to 64 letters, digits, - and _",
            text::head(written, 80)
        ))),
    }
}

fn missing(name: &str) -> Error {
    ErrorKind::NotFound
        .error(format!("you have no stored resume called {name}"))
        .hint(format!("toolyard resume import FILE --as {name}"))
}

pub(crate) async fn list(cx: &Cx<'_>) -> Result<Vec<resume::Model>> {
    let own = resume::Entity::find().filter(resume::Column::OwnerId.eq(cx.user())).order_by_asc(resume::Column::Name);
    own.all(cx.database()).await.cannot("read the resumes")
}

pub(crate) async fn find(cx: &Cx<'_>, name: &str) -> Result<Option<resume::Model>> {
    resume::Entity::find_by_id((cx.user().to_owned(), self::name(name)?))
        .one(cx.database())
        .await
        .cannot("read the resume")
}

fn versions(cx: &Cx<'_>, name: &str) -> Result<Select<version::Entity>> {
    let own = version::Entity::find().filter(version::Column::OwnerId.eq(cx.user()));
    Ok(own.filter(version::Column::Name.eq(self::name(name)?)).order_by_desc(version::Column::Number))
}

pub(crate) async fn latest(cx: &Cx<'_>, name: &str) -> Result<Option<version::Model>> {
    versions(cx, name)?.one(cx.database()).await.cannot("read the resume")
}

pub(crate) async fn current(cx: &Cx<'_>, name: &str) -> Result<version::Model> {
    latest(cx, name).await?.ok_or_else(|| missing(name))
}

pub(crate) async fn version(cx: &Cx<'_>, name: &str, number: i64) -> Result<version::Model> {
    let found = versions(cx, name)?.filter(version::Column::Number.eq(number)).one(cx.database()).await;
    found.cannot("read the resume")?.ok_or_else(|| {
        ErrorKind::NotFound
            .error(format!("{name} has no version {number}"))
            .hint(format!("toolyard resume history {name}"))
    })
}

/// The newest first.
pub(crate) async fn history(cx: &Cx<'_>, name: &str, Window { offset, limit }: Window) -> Result<Vec<version::Model>> {
    let found = versions(cx, name)?.offset(u64::from(offset)).limit(u64::from(limit)).all(cx.database()).await;
    Some(found.cannot("read the history")?).filter(|all| !all.is_empty() || offset > 0).ok_or_else(|| missing(name))
}

/// Returns the number of the version that has `content`. `last` is the version that it was made from.
pub(crate) async fn save(
    cx: &Cx<'_>,
    name: &str,
    last: Option<&version::Model>,
    content: Value,
    note: &str,
) -> Result<i64> {
    let written = pretty(&content);
    match last {
        Some(last) if pretty(&last.content) == written => return Ok(last.number),
        None if list(cx).await?.len() >= MAX_RESUMES => {
            return Err(ErrorKind::TooLarge
                .error(format!("a user may store {MAX_RESUMES} resumes"))
                .hint("toolyard resume remove NAME"));
        }
        _ => {}
    }
    check_size(content.to_string().len()).and(schema::check(&content))?;
    let number = last.map_or(0, |last| last.number);
    append(cx, &self::name(name)?, (number + 1, number), content, note).await
}

async fn append(cx: &Cx<'_>, name: &str, (number, undoes_to): (i64, i64), content: Value, note: &str) -> Result<i64> {
    let (owner_id, name, now) = (cx.user().to_owned(), name.to_owned(), Utc::now());
    let (is_published, allows_rewrites) = (false, false);
    let head = resume::Model {
        owner_id: owner_id.clone(),
        name: name.clone(),
        version: number,
        is_published,
        allows_rewrites,
        updated_at: now,
    };
    let row = version::Model {
        owner_id,
        name,
        number,
        undoes_to,
        note: storable(note, 300),
        content: Packed(content),
        created_at: now,
    };
    let mut moved = sea_orm::sea_query::OnConflict::columns([resume::Column::OwnerId, resume::Column::Name]);
    moved.update_columns([resume::Column::Version, resume::Column::UpdatedAt]);
    let write = async {
        let change = cx.database().begin().await?;
        version::Entity::insert(row.into_active_model()).exec_without_returning(&change).await?;
        resume::Entity::insert(head.into_active_model()).on_conflict(moved).exec_without_returning(&change).await?;
        change.commit().await
    };
    match write.await {
        Err(fault) if matches!(fault.sql_err(), Some(SqlErr::UniqueConstraintViolation(_))) => Err(ErrorKind::Conflict
            .error("the resume was changed meanwhile, so this change was not made")
            .hint("try again")),
        written => written.cannot("store the resume").map(|()| number),
    }
}

/// Each undo goes one change further back. With `to`, that version comes back, as a change that can be undone.
pub(crate) async fn undo(cx: &Cx<'_>, name: &str, to: Option<i64>) -> Result<i64> {
    let last = current(cx, name).await?;
    if to.is_none() && last.undoes_to == 0 {
        return Err(ErrorKind::Conflict.error(format!("{name} has no change to undo")));
    }
    let wanted = version(cx, name, to.unwrap_or(last.undoes_to)).await?;
    let undoes_to = if to.is_some() { last.number } else { wanted.undoes_to };
    append(
        cx,
        &last.name,
        (last.number + 1, undoes_to),
        wanted.content.0,
        &format!("Back to version {}", wanted.number),
    )
    .await
}

pub(crate) async fn publish(cx: &Cx<'_>, name: &str, is_published: bool, allows_rewrites: bool) -> Result<()> {
    let change = (resume::Entity::update_many().col_expr(resume::Column::IsPublished, Expr::value(is_published)))
        .col_expr(resume::Column::AllowsRewrites, Expr::value(is_published && allows_rewrites))
        .filter(resume::Column::OwnerId.eq(cx.user()).and(resume::Column::Name.eq(self::name(name)?)));
    let changed = change.exec(cx.database()).await.cannot("publish the resume")?.rows_affected;
    if changed == 0 { Err(missing(name)) } else { Ok(()) }
}

/// With its history, its chat and its rewrites. The cache of passages cannot be told apart by resume, so all of it goes.
pub(crate) async fn remove(cx: &Cx<'_>, name: &str) -> Result<()> {
    use crate::tables::passage;
    let (user, name) = (cx.user(), current(cx, name).await?.name);
    let remove = async {
        let change = cx.database().begin().await?;
        resume::Entity::delete_by_id((user.to_owned(), name.clone())).exec(&change).await?;
        chat::Entity::delete_by_id((user.to_owned(), name.clone())).exec(&change).await?;
        let versions = version::Entity::delete_many().filter(version::Column::OwnerId.eq(user));
        versions.filter(version::Column::Name.eq(&name)).exec(&change).await?;
        let rewrites = rewrite::Entity::delete_many().filter(rewrite::Column::OwnerId.eq(user));
        rewrites.filter(rewrite::Column::Name.eq(&name)).exec(&change).await?;
        passage::Entity::delete_many().filter(passage::Column::OwnerId.eq(user)).exec(&change).await?;
        change.commit().await
    };
    remove.await.cannot("remove the resume")
}
