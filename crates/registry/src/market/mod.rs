//! The marketplace: stars, posts, prices and prepaid credit.

mod ledger;
mod metering;
mod posts;
mod subject;

use chrono::{DateTime, TimeDelta, Utc};
pub use ledger::{Issue, LedgerLine};
pub use metering::{Hold, Offering};
pub use posts::{IdeaStatus, Moderation, NewPost, Post, PostKind};
use schemars::JsonSchema;
use serde::Serialize;
pub(crate) use subject::tool_key;
use toolyard_types::{Credit, Result};

use crate::catalogue::{Hit, Order, ToolQuery};
use crate::{Caller, Registry};

const FEATURED: &str = "featured";

/// How a tool, a collection or an agent stands.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Standing {
    pub subject: String,
    pub publisher: String,
    /// It is the caller's, or a team's of theirs. They pay nothing for it, and cannot review it.
    pub is_own: bool,
    /// The caller may change it.
    pub is_managed: bool,
    pub can_be_priced: bool,
    pub stars: i64,
    pub is_starred: bool,
    pub reviews: i64,
    /// The mean, from 1 to 5.
    pub rating: Option<f64>,
    /// Of one call of a tool, or one answer of an agent.
    pub price: Option<Credit>,
    /// The caller has accepted that price, or a higher one.
    pub is_price_accepted: bool,
}

impl Registry {
    pub async fn standing(&self, caller: &Caller, subject: &str) -> Result<Standing> {
        let (found, viewer) = (self.subject(caller, subject).await?, self.viewer(caller).await?);
        let ((stars, is_starred), (reviews, sum), price) = (
            self.store.stars(&caller.user, &found.key).await?,
            self.store.ratings(&found.key).await?,
            self.store.price(&found.key).await?,
        );
        Ok(Standing {
            subject: subject.into(),
            publisher: self.name_of(&found.owner).await?,
            is_own: viewer.owners.contains(&found.owner),
            is_managed: viewer.managed.contains(&found.owner),
            can_be_priced: found.can_be_priced,
            rating: (reviews > 0).then(|| sum as f64 / reviews as f64),
            is_price_accepted: match price {
                Some(price) => self.store.accepted_price(&caller.user, &found.key).await? >= price,
                None => false,
            },
            stars,
            is_starred,
            reviews,
            price,
        })
    }

    pub async fn star(&self, caller: &Caller, subject: &str, is_starred: bool) -> Result<()> {
        self.store.set_star(&caller.user, &self.subject(caller, subject).await?.key, is_starred).await
    }

    /// Makes it the tool of the week, for seven days.
    pub async fn feature(&self, caller: &Caller, tool_id: &str) -> Result<()> {
        let (source, tool) = self.named_tool(caller, tool_id).await?;
        self.store.put_note(FEATURED, &(&source.source.id, tool, Utc::now() + TimeDelta::weeks(1))).await
    }

    /// An admin's choice or else, of those that the caller can see, the one that was used most in the last week.
    pub async fn tool_of_the_week(&self, caller: &Caller) -> Result<Option<Hit>> {
        let first = async |query| {
            Result::<_>::Ok(self.search(caller, query, toolyard_store::Window::first(1)).await?.hits.pop())
        };
        let chosen: Option<(String, String, DateTime<Utc>)> = self.store.note(FEATURED).await?;
        if let Some((source, tool, _)) = chosen.filter(|(_, _, until)| *until > Utc::now())
            && let Some(hit) = first(ToolQuery { among: Some(vec![(source, tool)]), ..ToolQuery::default() }).await?
        {
            return Ok(Some(hit));
        }
        let (popularity, hit) = (
            self.popularity().await?,
            first(ToolQuery { order: Some(Order::Trending), ..ToolQuery::default() }).await?,
        );
        Ok(hit.filter(|hit| popularity.of(hit).weekly_successes > 0))
    }
}
