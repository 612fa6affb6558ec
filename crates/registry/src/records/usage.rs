//! Counts and latency, for a user, a team or the whole home.

use std::collections::BTreeMap;

use chrono::{Days, NaiveDate, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolyard_store::{Purpose, Store, Tally, UsageColumn, UsageOf, Window};
use toolyard_types::{Health, Result, Scope};

use crate::catalogue::{Facet, Hit, Order, ToolQuery};
use crate::{Caller, Registry};

const SNAPSHOTS: &str = "snapshot/";

#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum UsageBy {
    #[default]
    Tool,
    Key,
    Member,
    Secret,
    Day,
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct UsageQuery {
    #[serde(default)]
    pub by: UsageBy,
    /// How many days, today included. The default is 30.
    pub days: Option<u16>,
    /// Count the calls that borrowed this team's grants, in place of your own.
    pub team: Option<String>,
}

/// The percentiles are right to within a tenth.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Usage {
    pub name: String,
    pub calls: i64,
    pub failures: i64,
    pub mean_ms: f64,
    pub p50_ms: f64,
    pub p95_ms: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Stats {
    pub day: NaiveDate,
    pub tools: usize,
    pub tools_by_health: BTreeMap<String, usize>,
    /// On that day. An admin sees everyone's, and anyone else their own.
    pub calls: i64,
    pub failures: i64,
}

impl Usage {
    fn of(name: String, tally: &Tally) -> Self {
        let Tally { calls, failures, micros, .. } = *tally;
        let (p50_ms, p95_ms) = (tally.quantile_ms(0.5), tally.quantile_ms(0.95));
        Self { name, calls, failures, mean_ms: (micros / calls.max(1)) as f64 / 1000.0, p50_ms, p95_ms }
    }
}

/// A row for each day, even one with no calls. Oldest first.
pub(crate) async fn by_day(store: &Store, of: UsageOf<'_>, days: u16) -> Result<Vec<Usage>> {
    let mut tallies = store.usage(of, UsageColumn::Day, since(days)).await?;
    let row = |day: String| Usage::of(day.clone(), &tallies.remove(&(day, String::new())).unwrap_or_default());
    Ok(since(days).iter_days().take(days.into()).map(|day| day.to_string()).map(row).collect())
}

pub(super) fn since(days: u16) -> NaiveDate {
    Utc::now().date_naive() - Days::new(days.saturating_sub(1).into())
}

impl Registry {
    /// The most used first, or by day.
    pub async fn usage(&self, caller: &Caller, UsageQuery { by, days, team }: UsageQuery) -> Result<Vec<Usage>> {
        self.recorder.flush().await?;
        let owner = self.owner_for(caller, team.as_deref(), true).await?;
        let column = match by {
            UsageBy::Tool => UsageColumn::Tool,
            UsageBy::Key => UsageColumn::Key,
            UsageBy::Member => UsageColumn::Caller,
            UsageBy::Secret => UsageColumn::Secrets,
            UsageBy::Day => UsageColumn::Day,
        };
        let of = if team.is_some() { UsageOf::Lender(&owner) } else { UsageOf::Caller(&owner) };
        let (keys, mut totals) =
            (self.store.tokens(&caller.user, Purpose::Key).await?, BTreeMap::<String, Tally>::new());
        for ((first, second), tally) in self.store.usage(of, column, since(days.unwrap_or(30))).await? {
            let names = match by {
                UsageBy::Tool => vec![format!(
                    "{}::{second}",
                    self.store.source(&first).await?.map_or("(removed)".into(), |source| source.identity.name)
                )],
                UsageBy::Key if first.is_empty() => vec!["(command line)".into()],
                UsageBy::Key => vec![
                    keys.iter().find(|key| key.id == first).map_or(first, |key| format!("{} ({})", key.name, key.id)),
                ],
                UsageBy::Member => vec![self.name_of(&first).await?],
                UsageBy::Secret | UsageBy::Day => first.split_whitespace().map(str::to_owned).collect(),
            };
            names.into_iter().for_each(|name| totals.entry(name).or_default().add(&tally));
        }
        let mut rows: Vec<Usage> = totals.into_iter().map(|(name, tally)| Usage::of(name, &tally)).collect();
        rows.sort_by_key(|row| if matches!(by, UsageBy::Day) { 0 } else { -row.calls });
        Ok(rows)
    }

    /// The tools that the caller can see, by their successful calls of the last week.
    pub async fn trending(&self, caller: &Caller, window: Window) -> Result<Vec<(Hit, i64)>> {
        let query = ToolQuery { order: Some(Order::Trending), ..ToolQuery::default() };
        let (hits, popularity) = (self.search(caller, query, window).await?.hits, self.popularity().await?);
        let counted = hits.into_iter().map(|hit| (popularity.of(&hit).weekly_successes, hit));
        Ok(counted.filter(|(calls, _)| *calls > 0).map(|(calls, hit)| (hit, calls)).collect())
    }

    /// Of the installed tools that the caller can see.
    pub async fn tools_by_health(&self, caller: &Caller) -> Result<BTreeMap<String, usize>> {
        let query = ToolQuery { only_installed: true, facet: Some(Facet::Health), ..ToolQuery::default() };
        let mut counts = self.search(caller, query, Window::first(0)).await?.facets;
        for health in [Health::Working, Health::NeedsConfig, Health::Broken, Health::Unknown] {
            counts.entry(health.as_str().into()).or_default();
        }
        Ok(counts)
    }

    pub async fn stats(&self, caller: &Caller) -> Result<Stats> {
        self.recorder.flush().await?;
        self.stats_of(caller, Utc::now().date_naive()).await
    }

    async fn stats_of(&self, caller: &Caller, day: NaiveDate) -> Result<Stats> {
        let tools_by_health = self.tools_by_health(caller).await?;
        let of = if caller.has(Scope::Admin) { UsageOf::Everyone } else { UsageOf::Caller(&caller.user) };
        let Tally { calls, failures, .. } = self
            .store
            .usage(of, UsageColumn::Day, day)
            .await?
            .remove(&(day.to_string(), String::new()))
            .unwrap_or_default();
        Ok(Stats { day, tools: tools_by_health.values().sum(), tools_by_health, calls, failures })
    }

    /// Keeps yesterday's figures, as the home's owner sees them.
    pub(crate) async fn take_snapshot(&self) -> Result<()> {
        let stats = self.stats_of(&Caller::owner(), since(2)).await?;
        let name = format!("{SNAPSHOTS}{}", stats.day);
        if self.store.note::<Stats>(&name).await?.is_some() {
            return Ok(());
        }
        self.store.put_note(&name, &stats).await
    }

    /// Newest first.
    pub async fn snapshots(&self, window: Window) -> Result<Vec<Stats>> {
        self.store.notes(SNAPSHOTS, window).await
    }
}
