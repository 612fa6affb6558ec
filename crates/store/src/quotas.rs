//! Quotas on a team's grants. They are counted in the database, so they are exact across processes.

use chrono::{DateTime, Datelike, Months, NaiveTime, Utc};
use schemars::JsonSchema;
use sea_orm::sea_query::{Expr, ExprTrait, OnConflict};
use sea_orm::{ColumnTrait, EntityTrait, IntoActiveModel, QueryFilter, QueryOrder, TransactionTrait};
use serde::{Deserialize, Serialize};
use toolyard_types::{Context, Result};

use crate::tables::quota::{Column, Entity};
use crate::tables::quota_use as used;
use crate::{Store, StoredQuota};

/// It counts the calls that match all that it names.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct QuotaRule {
    pub calls: u32,
    pub per: Period,
    /// A member's name, or `*` to count each member apart. With none, the members share it.
    pub member: Option<String>,
    /// A tool's id, or a source's name.
    pub tool: Option<String>,
    pub secret: Option<String>,
}

/// In UTC.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Period {
    Day,
    Month,
}

impl Period {
    /// When the current one ends.
    pub fn end(self) -> DateTime<Utc> {
        let today = Utc::now().date_naive();
        let end = match self {
            Self::Day => today.succ_opt(),
            Self::Month => today.with_day(1).and_then(|first| first.checked_add_months(Months::new(1))),
        };
        end.unwrap_or(today).and_time(NaiveTime::MIN).and_utc()
    }

    fn name(self) -> String {
        self.end().date_naive().to_string()
    }
}

impl Store {
    pub async fn quotas(&self, team: &str) -> Result<Vec<StoredQuota>> {
        self.all(Entity::find().filter(Column::OwnerId.eq(team)).order_by_asc(Column::Id)).await
    }

    pub async fn put_quota(&self, quota: StoredQuota) -> Result<()> {
        self.put(quota, "the quota").await
    }

    pub async fn remove_quota(&self, team: &str, id: &str) -> Result<bool> {
        self.delete(Entity::delete_many().filter(Column::OwnerId.eq(team)).filter(Column::Id.eq(id))).await
    }

    /// The most that any of its counters has reached in this period.
    pub async fn quota_used(&self, quota: &StoredQuota) -> Result<i64> {
        let counters = used::Entity::find()
            .filter(used::Column::QuotaId.eq(&quota.id))
            .filter(used::Column::Period.eq(quota.rule.per.name()));
        Ok(self.one(counters.order_by_desc(used::Column::Used)).await?.map_or(0, |counter| counter.used))
    }

    /// Counts one call against all of them, or against none and returns the one that is used up.
    pub async fn spend_quotas<'a>(&self, quotas: &[&'a StoredQuota], user: &str) -> Result<Option<&'a StoredQuota>> {
        let transaction = self.relaxed().await?.begin().await.cannot("count the call")?;
        for quota in quotas {
            let user_id = if quota.rule.member.is_some() { user } else { "" }.to_owned();
            let first = used::Model {
                owner_id: quota.owner_id.clone(),
                quota_id: quota.id.clone(),
                period: quota.rule.per.name(),
                user_id,
                used: 1,
            };
            let mut next = OnConflict::columns([used::Column::QuotaId, used::Column::Period, used::Column::UserId]);
            next.value(used::Column::Used, Expr::col((used::Entity, used::Column::Used)).add(1));
            let counter = used::Entity::insert(first.into_active_model())
                .on_conflict(next)
                .exec_with_returning(&transaction)
                .await;
            if counter.cannot("count the call")?.used > quota.rule.calls.into() {
                return Ok(Some(quota));
            }
        }
        transaction.commit().await.cannot("count the call").map(|()| None)
    }
}
