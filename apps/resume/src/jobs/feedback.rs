//! What a user has decided about jobs.

use schemars::JsonSchema;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder};
use serde::Deserialize;
use toolyard_types::{Context, Result};

use super::board;
use crate::Cx;
use crate::document::{Loose, joined};
use crate::tables::feedback::{Column, Entity, Model};
use crate::tables::{put, storable};

pub(crate) const DISMISSED: &str = "dismissed";

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Verdict {
    Interested,
    Applied,
    /// The job is left out of matches.
    Dismissed,
    /// Forgets an earlier verdict.
    Undecided,
}

pub(crate) async fn save(cx: &Cx<'_>, job_id: &str, verdict: Verdict, reason: &str) -> Result<()> {
    let (owner_id, job_id) = (cx.user().to_owned(), storable(job_id, 100));
    let Some(verdict) = ["interested", "applied", DISMISSED].get(verdict as usize).map(ToString::to_string) else {
        return Entity::delete_by_id((owner_id, job_id)).exec(cx.database()).await.cannot("forget it").map(drop);
    };
    let job = board::find(cx, &job_id).await?;
    let (title, reason) =
        (storable(&joined([job.text("title"), job.text("company")], ", "), 400), storable(reason, 2000));
    put(cx.database(), vec![Model { owner_id, job_id, verdict, reason, title, created_at: chrono::Utc::now() }]).await
}

/// The newest first.
pub(crate) async fn all(cx: &Cx<'_>) -> Result<Vec<Model>> {
    let own = Entity::find().filter(Column::OwnerId.eq(cx.user())).order_by_desc(Column::CreatedAt);
    own.all(cx.database()).await.cannot("read the decisions")
}
