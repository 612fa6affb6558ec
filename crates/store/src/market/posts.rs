//! What users write, and reports of it.

use sea_orm::sea_query::{Expr, ExprTrait, Query};
use sea_orm::{ColumnTrait, Condition, EntityTrait, Order, QueryFilter, QueryOrder, QuerySelect};
use toolyard_types::{Context, Result};

use crate::tables::post::{Column, Entity};
use crate::tables::{report, star};
use crate::{PostReport, Store, StoredPost, Window};

#[derive(Clone, Copy, Default)]
pub struct PostFilter<'a> {
    pub subject: Option<&'a str>,
    pub kind: Option<&'a str>,
    pub parent: Option<&'a str>,
    pub author: Option<&'a str>,
    /// Hidden posts are left out, but for this user's own.
    pub reader: Option<&'a str>,
    /// Only those that are reported or hidden.
    pub for_moderation: bool,
    pub by_votes: bool,
}

impl Store {
    pub async fn put_post(&self, post: StoredPost) -> Result<()> {
        self.put_quietly(post, "the post").await
    }

    pub async fn post(&self, id: &str) -> Result<Option<StoredPost>> {
        self.one(Entity::find_by_id(id)).await
    }

    /// With its answers, reports and votes.
    pub async fn remove_post(&self, id: &str) -> Result<()> {
        self.delete_quietly(star::Entity::delete_many().filter(star::Column::Subject.eq(id))).await?;
        self.delete_quietly(Entity::delete_many().filter(Column::Id.eq(id))).await.map(drop)
    }

    /// Newest first.
    pub async fn posts(&self, filter: PostFilter<'_>, window: Window) -> Result<Vec<StoredPost>> {
        let reported = Query::select().column(report::Column::PostId).from(report::Entity).take();
        let wanted = Condition::all()
            .add_option(filter.subject.map(|subject| Column::Subject.eq(subject)))
            .add_option(filter.kind.map(|kind| Column::Kind.eq(kind)))
            .add_option(filter.parent.map(|parent| Column::ParentId.eq(parent)))
            .add_option(filter.author.map(|author| Column::OwnerId.eq(author)))
            .add_option(filter.reader.map(|reader| Column::IsHidden.eq(false).or(Column::OwnerId.eq(reader))))
            .add_option(filter.for_moderation.then(|| Column::IsHidden.eq(true).or(Column::Id.in_subquery(reported))));
        let mut posts = Entity::find().filter(wanted);
        if filter.for_moderation {
            posts = posts.order_by_asc(Column::IsHidden);
        }
        if filter.by_votes {
            let votes = Expr::cust("(SELECT COUNT(*) FROM stars WHERE stars.subject = posts.id)");
            posts = posts.order_by(votes, Order::Desc);
        }
        self.all(window.of(posts.order_by_desc(Column::CreatedAt).order_by_asc(Column::Id))).await
    }

    /// How many shown reviews it has, and the sum of their ratings.
    pub async fn ratings(&self, subject: &str) -> Result<(i64, i64)> {
        let reviews = Entity::find().filter(Column::Subject.eq(subject)).filter(Column::IsHidden.eq(false));
        let sums = reviews.select_only().exprs([Column::Rating.count(), Column::Rating.sum().cast_as("BIGINT")]);
        let sums: Option<(i64, Option<i64>)> =
            sums.into_tuple().one(&self.database).await.cannot("read the ratings")?;
        Ok(sums.map_or((0, 0), |(count, sum)| (count, sum.unwrap_or(0))))
    }

    pub async fn put_report(&self, report: PostReport) -> Result<()> {
        self.put_quietly(report, "the report").await
    }

    pub async fn reports(&self, post: &str, window: Window) -> Result<Vec<PostReport>> {
        let reports = report::Entity::find().filter(report::Column::PostId.eq(post));
        self.all(window.of(reports.order_by_asc(report::Column::OwnerId))).await
    }

    pub async fn remove_reports(&self, post: &str) -> Result<()> {
        self.delete_quietly(report::Entity::delete_many().filter(report::Column::PostId.eq(post))).await.map(drop)
    }
}
