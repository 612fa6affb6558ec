//! What rewriting keeps: answers, counts and the gallery.

use std::collections::HashMap;

use chrono::{TimeDelta, Utc};
use sea_orm::sea_query::{Expr, ExprTrait, OnConflict};
use sea_orm::{ColumnTrait, EntityTrait, IntoActiveModel, QueryFilter, QueryOrder, QuerySelect};
use toolyard_store::{Packed, Window};
use toolyard_types::{ContentHash, Context, ErrorKind, Result};

use super::{Change, Request};
use crate::Cx;
use crate::tables::{passage, put, rate, rewrite, storable};

const KEPT_FOR: TimeDelta = TimeDelta::days(90);
const HOUR: i64 = 3600;

pub(super) async fn cached(cx: &Cx<'_>, keys: &[String]) -> Result<HashMap<String, Vec<String>>> {
    let rows =
        passage::Entity::find().filter(passage::Column::OwnerId.eq(cx.user())).filter(passage::Column::Key.is_in(keys));
    Ok(rows.all(cx.database()).await.cannot("read the cache")?.into_iter().map(|row| (row.key, row.texts.0)).collect())
}

pub(super) async fn forget(cx: &Cx<'_>, keys: &[String]) -> Result<()> {
    let own = passage::Entity::delete_many().filter(passage::Column::OwnerId.eq(cx.user()));
    own.filter(passage::Column::Key.is_in(keys)).exec(cx.database()).await.cannot("clear the cache").map(drop)
}

pub(super) async fn keep_passage(cx: &Cx<'_>, key: &str, texts: &[String]) -> Result<()> {
    let row = passage::Model {
        owner_id: cx.user().into(),
        key: key.into(),
        texts: Packed(texts.into()),
        created_at: Utc::now(),
    };
    put(cx.database(), vec![row]).await
}

/// In the database, so that the limit holds across processes. A rewrite that fails counts too.
pub(super) async fn count_use(cx: &Cx<'_>, is_for_visitor: bool) -> Result<()> {
    let (settings, now) = (cx.options()?, Utc::now().timestamp());
    let (audience, most) = match is_for_visitor {
        true => ("visitor_rewrites_per_hour", settings.visitor_rewrites_per_hour),
        false => ("rewrites_per_hour", settings.rewrites_per_hour),
    };
    let first = rate::Model { owner_id: cx.user().into(), audience: audience.into(), hour: now / HOUR, used: 1 };
    let mut next = OnConflict::columns([rate::Column::OwnerId, rate::Column::Audience, rate::Column::Hour]);
    next.value(rate::Column::Used, Expr::col((rate::Entity, rate::Column::Used)).add(1));
    let counted =
        rate::Entity::insert(first.into_active_model()).on_conflict(next).exec_with_returning(cx.database()).await;
    match counted.cannot("count the rewrite")?.used {
        used if used > most.into() => Err(ErrorKind::TooMany
            .error(format!("the limit of {most} rewrites in an hour is used up"))
            .hint(format!("wait, or raise `{audience}` under [apps.resume]"))
            .retry_after(std::time::Duration::from_secs((HOUR - now % HOUR).unsigned_abs()))),
        1 => tidy(cx, now / HOUR).await.cannot("remove old rewrites"),
        _ => Ok(()),
    }
}

async fn tidy(cx: &Cx<'_>, hour: i64) -> Result<(), sea_orm::DbErr> {
    let old = Utc::now() - KEPT_FOR;
    rate::Entity::delete_many().filter(rate::Column::Hour.lt(hour)).exec(cx.database()).await?;
    passage::Entity::delete_many().filter(passage::Column::CreatedAt.lt(old)).exec(cx.database()).await?;
    rewrite::Entity::delete_many().filter(rewrite::Column::CreatedAt.lt(old)).exec(cx.database()).await.map(drop)
}

pub(super) async fn add_to_gallery(
    cx: &Cx<'_>,
    request: &Request<'_>,
    id: ContentHash,
    changes: &[Change],
) -> Result<()> {
    let row = rewrite::Model {
        owner_id: cx.user().into(),
        id: id.to_string(),
        name: storable(request.name, 200),
        instruction: storable(request.instruction, 1000),
        changes: Packed(changes.into()),
        created_at: Utc::now(),
    };
    put(cx.database(), vec![row]).await
}

/// The newest first.
pub(crate) async fn gallery(cx: &Cx<'_>, Window { offset, limit }: Window) -> Result<Vec<rewrite::Model>> {
    let own = rewrite::Entity::find()
        .filter(rewrite::Column::OwnerId.eq(cx.user()))
        .order_by_desc(rewrite::Column::CreatedAt);
    own.offset(u64::from(offset)).limit(u64::from(limit)).all(cx.database()).await.cannot("read the gallery")
}
