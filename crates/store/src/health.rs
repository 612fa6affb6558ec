//! What is known of whether each tool works, and how that came to be.

use chrono::{DateTime, TimeDelta, Utc};
use schemars::JsonSchema;
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect, TransactionTrait};
use serde::{Deserialize, Serialize};
use toolyard_types::{Context, Health, Result};

use crate::rows::{upsert, written};
use crate::tables::{health_check as check, tool};
use crate::{Packed, Store, StoredTool, StoredVersion, Window, changes, first_id_at, new_id};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Verdict {
    pub health: Health,
    /// The error, the missing variables, or why nothing is known.
    pub detail: Option<String>,
    pub checked_at: DateTime<Utc>,
    /// How many checks before this one had the same result.
    pub repeats: u32,
}

impl Verdict {
    pub fn now(health: Health, detail: Option<String>) -> Self {
        Self { health, detail, checked_at: Utc::now(), repeats: 0 }
    }

    /// Each repeat doubles the wait. The tool's id spreads checks that would fall together.
    pub(crate) fn next_check(&self, tool_id: &str) -> DateTime<Utc> {
        let (first, longest) = match self.health {
            Health::Working | Health::NeedsConfig => (TimeDelta::days(7), TimeDelta::days(7)),
            Health::Broken => (TimeDelta::days(1), TimeDelta::days(7)),
            Health::Unknown => (TimeDelta::minutes(15), TimeDelta::days(7)),
        };
        let wait = (first * (1 << self.repeats.min(10))).min(longest);
        self.checked_at + wait + wait / 100 * (tool_id.bytes().map(i32::from).sum::<i32>() % 10)
    }
}

impl Store {
    /// Only a verdict that says something new counts as a change.
    pub async fn add_verdicts(&self, version: &StoredVersion, verdicts: Vec<(&StoredTool, Verdict)>) -> Result<()> {
        let is_repeat = |tool: &StoredTool, verdict: &Verdict| {
            (tool.verdict.health, &tool.verdict.detail) == (verdict.health, &verdict.detail)
        };
        let is_news = verdicts.iter().any(|(tool, verdict)| !is_repeat(tool, verdict));
        let add = async {
            let transaction = if is_news { self.begin_change().await? } else { self.database.begin().await? };
            for (tool, mut verdict) in verdicts {
                verdict.repeats = if tool.verdict.health == verdict.health { tool.verdict.repeats + 1 } else { 0 };
                let update = tool::Entity::update_many()
                    .col_expr(tool::Column::Verdict, Expr::value(Packed(verdict.clone())))
                    .col_expr(tool::Column::NextCheckAt, Expr::value(verdict.next_check(&tool.id)));
                update.filter(tool::Column::Id.eq(&tool.id)).exec(&transaction).await?;
                upsert(
                    &transaction,
                    check::Model {
                        id: new_id(),
                        owner_id: version.owner.clone(),
                        tool_id: tool.id.clone(),
                        verdict: Packed(verdict),
                    },
                )
                .await?;
            }
            if !is_news {
                return transaction.commit().await;
            }
            changes::touch(&transaction, &version.source_id).await?;
            self.commit_change(transaction).await
        };
        written(add.await, "the health check")
    }

    /// Newest first.
    pub async fn verdicts(&self, tool_id: &str, window: Window) -> Result<Vec<Verdict>> {
        let rows = self
            .all(
                window.of(check::Entity::find()
                    .filter(check::Column::ToolId.eq(tool_id))
                    .order_by_desc(check::Column::Id)),
            )
            .await?;
        Ok(rows.into_iter().map(|row| row.verdict.0).collect())
    }

    /// The ids of versions that have a tool whose check is due.
    pub async fn versions_due(&self, limit: u32) -> Result<Vec<String>> {
        let due = tool::Entity::find()
            .filter(tool::Column::NextCheckAt.lte(Utc::now()))
            .select_only()
            .column(tool::Column::VersionId)
            .distinct();
        due.limit(u64::from(limit)).into_tuple().all(&self.database).await.cannot("read the tools")
    }

    pub async fn remove_verdicts_before(&self, time: DateTime<Utc>) -> Result<()> {
        check::Entity::delete_many()
            .filter(check::Column::Id.lt(first_id_at(time)))
            .exec(&self.database)
            .await
            .cannot("remove old checks")
            .map(drop)
    }
}
