//! Counts and latency, for a user, a team or the whole home.

use std::collections::BTreeMap;

use chrono::{Days, NaiveDate, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolyard_store::{Purpose, Tally, UsageColumn, UsageOf, Window};
use toolyard_types::{Health, Result, Scope};

use crate::catalogue::{Hit, ToolQuery};
use crate::{Caller, Registry};

const SNAPSHOTS: &str = "snapshot/";
const TRENDING_DAYS: u16 = 7;
const MAX_TRENDING: usize = 1000;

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

fn since(days: u16) -> NaiveDate {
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
        let usage = |(name, tally): (String, Tally)| {
            let Tally { calls, failures, micros, .. } = tally;
            Usage {
                name,
                calls,
                failures,
                mean_ms: (micros / calls.max(1)) as f64 / 1000.0,
                p50_ms: tally.quantile_ms(0.5),
                p95_ms: tally.quantile_ms(0.95),
            }
        };
        let mut rows: Vec<Usage> = totals.into_iter().map(usage).collect();
        rows.sort_by_key(|row| if matches!(by, UsageBy::Day) { 0 } else { -row.calls });
        Ok(rows)
    }

    /// The tools that the caller can see, by their successful calls of the last week.
    pub async fn trending(&self, caller: &Caller) -> Result<Vec<(Hit, i64)>> {
        self.recorder.flush().await?;
        let usage = self.store.usage(UsageOf::Everyone, UsageColumn::Tool, since(TRENDING_DAYS)).await?;
        let calls = |key: &(String, String)| usage.get(key).map_or(0, |tally| tally.calls - tally.failures);
        let mut used: Vec<_> = usage.keys().filter(|key| calls(key) > 0).cloned().collect();
        used.sort_by_key(|key| -calls(key));
        used.truncate(MAX_TRENDING);
        let hits = self
            .search(caller, ToolQuery { among: Some(used), ..ToolQuery::default() }, Window::first(MAX_TRENDING as u32))
            .await?
            .hits;
        let mut hits: Vec<_> = hits
            .into_iter()
            .map(|hit| (calls(&(hit.package.source_id.clone(), hit.entry.tool.name.clone())), hit))
            .collect();
        hits.sort_by_key(|(calls, _)| -calls);
        Ok(hits.into_iter().map(|(calls, hit)| (hit, calls)).collect())
    }

    pub async fn stats(&self, caller: &Caller) -> Result<Stats> {
        self.recorder.flush().await?;
        self.stats_of(caller, Utc::now().date_naive()).await
    }

    async fn stats_of(&self, caller: &Caller, day: NaiveDate) -> Result<Stats> {
        let mut tools_by_health = BTreeMap::new();
        for health in [Health::Working, Health::NeedsConfig, Health::Broken, Health::Unknown] {
            let query = ToolQuery { health: vec![health], only_installed: true, ..ToolQuery::default() };
            tools_by_health
                .insert(health.as_str().to_owned(), self.search(caller, query, Window::first(0)).await?.total);
        }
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
