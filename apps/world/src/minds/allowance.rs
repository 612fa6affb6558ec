//! What the world may spend on models in a day. A share is set aside, and saved, before each use.

use chrono::{NaiveDate, Utc};
use serde::{Deserialize, Serialize};
use toolyard_agent::Agents;
use toolyard_model::Usage;
use toolyard_types::Result;

use crate::host::Host;

const NOTE: &str = "what the world has spent";
/// The most for one thought or drawing.
const SHARE: (f64, u64) = (0.05, 40_000);

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Spent {
    pub day: NaiveDate,
    /// In US dollars.
    pub cost: f64,
    pub tokens: u64,
}

/// Its lock makes a read and its write one step.
#[derive(Default)]
pub(crate) struct Allowance(tokio::sync::Mutex<()>);

impl Allowance {
    pub async fn spent(&self, agents: &Agents) -> Result<Spent> {
        let (day, noted) = (Utc::now().date_naive(), agents.store().note::<Spent>(NOTE).await?);
        Ok(noted.filter(|spent| spent.day == day).unwrap_or(Spent { day, ..Spent::default() }))
    }
}

impl Host {
    /// `None` means that it is used up. What nobody is waiting for gets only the first half, so that talk goes on.
    /// A share that is never settled stays spent.
    pub(super) async fn set_aside(&self, is_awaited: bool, has_price: bool) -> Result<Option<Spent>> {
        let (_turn, part) = (self.allowance.0.lock().await, if is_awaited { 1_u8 } else { 2 });
        let spent = self.allowance.spent(&self.agents).await?;
        let cost = (self.settings.daily_cost / f64::from(part) - spent.cost).min(SHARE.0);
        let tokens = (self.settings.daily_tokens / u64::from(part)).saturating_sub(spent.tokens).min(SHARE.1);
        if cost <= 0.0 || tokens == 0 {
            return Ok(None);
        }
        let share = Spent { cost: if has_price { cost } else { 0.0 }, tokens, ..spent };
        let total = Spent { cost: spent.cost + share.cost, tokens: spent.tokens + tokens, ..spent };
        self.agents.store().put_note(NOTE, &total).await.map(|()| Some(share))
    }

    pub(super) async fn settle(&self, share: Spent, usage: Usage) -> Result<()> {
        let _turn = self.allowance.0.lock().await;
        let mut spent = self.allowance.spent(&self.agents).await?;
        let share = if share.day == spent.day { share } else { Spent::default() };
        spent.cost = (spent.cost - share.cost).max(0.0) + usage.cost.unwrap_or(0.0);
        spent.tokens = spent.tokens.saturating_sub(share.tokens) + usage.total_tokens;
        self.agents.store().put_note(NOTE, &spent).await
    }
}
