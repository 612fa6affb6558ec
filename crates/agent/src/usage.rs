//! What each user spends on models.

use std::sync::Arc;

use chrono::{NaiveDate, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolyard_model::{Budget, Caps, Usage};
use toolyard_registry::Caller;
use toolyard_store::{ModelUsage, Window};
use toolyard_types::{Result, Scope, compiled_once};

use crate::Agents;

const NANO: f64 = 1e9;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Spending {
    /// In UTC.
    pub day: String,
    pub user: String,
    pub model: String,
    pub requests: i64,
    #[serde(flatten)]
    pub usage: Usage,
}

fn usage_of(row: &ModelUsage) -> Usage {
    let (input_tokens, output_tokens) = (row.input_tokens.cast_unsigned(), row.output_tokens.cast_unsigned());
    let cost = row.is_priced.then_some(row.dollars());
    Usage { input_tokens, output_tokens, total_tokens: input_tokens + output_tokens, cost }
}

fn today() -> String {
    Utc::now().date_naive().to_string()
}

impl Agents {
    /// In UTC.
    pub async fn spent_today(&self, user: &str) -> Result<Usage> {
        let (rows, mut spent) =
            (self.store().model_usage(Some(user), &today(), Window::first(u32::MAX)).await?, Usage::default());
        rows.iter().for_each(|row| spent += usage_of(row));
        Ok(spent)
    }

    /// For one piece of work, under the settings' caps for a run.
    pub async fn run_budget(&self, user: &str) -> Result<Arc<Budget>> {
        let models = &self.settings().models;
        let caps = Caps { tokens: Some(models.run_tokens), cost: Some(models.run_cost) };
        Ok(self.daily_budget(user).await?.for_run(caps, Usage::default()))
    }

    /// All that is spent under it is counted for the user.
    #[compiled_once]
    pub async fn daily_budget(&self, user: &str) -> Result<Arc<Budget>> {
        let cap = self.settings().models.daily_cost;
        let spent = if cap.is_some() { self.spent_today(user).await? } else { Usage::default() };
        // Runs that overlap share one, or each could spend all that is left.
        let mut in_use = self.daily_budgets.lock();
        in_use.retain(|_, budget| budget.strong_count() > 0);
        let shared = in_use.entry((user.to_owned(), today())).or_default();
        if let Some(budget) = shared.upgrade() {
            budget.catch_up(spent);
            return Ok(budget);
        }
        let (user, ledger) = (user.to_owned(), self.journal.ledger());
        let budget = Budget::daily(cap, spent, move |model, usage| {
            ledger(ModelUsage {
                owner_id: user.clone(),
                day: today(),
                model: model.into(),
                requests: 1,
                input_tokens: usage.input_tokens.cast_signed(),
                output_tokens: usage.output_tokens.cast_signed(),
                nanodollars: (usage.cost.unwrap_or(0.0) * NANO).round() as i64,
                is_priced: usage.cost.is_some(),
            });
        });
        *shared = Arc::downgrade(&budget);
        Ok(budget)
    }

    /// The caller's, or everyone's for an admin. The latest day first.
    pub async fn spending(&self, caller: &Caller, since: NaiveDate, window: Window) -> Result<Vec<Spending>> {
        self.journal.flush().await;
        let (user, mut all) = ((!caller.has(Scope::Admin)).then_some(caller.user.as_str()), Vec::new());
        for row in self.store().model_usage(user, &since.to_string(), window).await? {
            all.push(Spending {
                usage: usage_of(&row),
                user: self.name_of(&row.owner_id).await?,
                day: row.day,
                model: row.model,
                requests: row.requests,
            });
        }
        Ok(all)
    }
}
