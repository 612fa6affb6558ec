//! How much everyone uses each tool. Adding that up takes seconds on a large home, so it is done in the background.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use toolyard_store::{Store, UsageColumn, UsageOf};
use toolyard_types::Result;

use super::usage::{Usage, by_day, since};
use crate::Registry;
use crate::catalogue::{Hit, Order};

const WEEK: u16 = 7;
const MONTH: u16 = 30;
/// Past this place in an order, tools go by quality.
const MAX_RANKED: usize = 1000;
/// What took less than this is added up again for every reader.
const QUICK: Duration = Duration::from_millis(5);
/// What took longer is kept for this many times as long as it took.
const PATIENCE: u32 = 100;

#[derive(Clone, Copy, Default)]
pub struct ToolUse {
    pub weekly_successes: i64,
    /// This and the next are for the last 30 days.
    pub calls: i64,
    pub median_ms: f64,
    /// Most of its calls failed, so its speed says nothing.
    is_failing: bool,
}

pub struct Popularity {
    tools: HashMap<(String, String), ToolUse>,
    /// For each [`Order`], the search index's labels.
    ranked: [Arc<[String]>; 3],
    /// Everyone's calls on each of the last 30 days, oldest first.
    pub days: Vec<Usage>,
    made_at: Instant,
    cost: Duration,
}

/// The lock is held while the figures are being added up.
#[derive(Default)]
pub(crate) struct Kept(parking_lot::Mutex<Option<Arc<Popularity>>>, Arc<tokio::sync::Mutex<()>>);

impl Popularity {
    pub fn of(&self, Hit { package, entry }: &Hit) -> ToolUse {
        self.tools.get(&(package.source_id.clone(), entry.tool.name.clone())).copied().unwrap_or_default()
    }

    pub(crate) fn ranked(&self, order: Order) -> Arc<[String]> {
        self.ranked[order as usize].clone()
    }

    /// A home with few tools in use shows each call at once, unless that would hold its pages up.
    fn is_worth_keeping(&self) -> bool {
        self.cost > if self.tools.len() > MAX_RANKED / 10 { QUICK } else { QUICK * PATIENCE }
    }

    async fn add_up(store: &Store) -> Result<Self> {
        let started = Instant::now();
        let (week, month) = (
            store.usage(UsageOf::Everyone, UsageColumn::Tool, since(WEEK)).await?,
            store.usage(UsageOf::Everyone, UsageColumn::Tool, since(MONTH)).await?,
        );
        let tools = month.into_iter().map(|(key, tally)| {
            let weekly_successes = week.get(&key).map_or(0, |tally| tally.calls - tally.failures);
            let (median_ms, is_failing) = (tally.quantile_ms(0.5), tally.failures * 2 > tally.calls);
            (key, ToolUse { weekly_successes, calls: tally.calls, median_ms, is_failing })
        });
        let tools: HashMap<_, _> = tools.collect();
        let rank = |merit: fn(&ToolUse) -> Option<i64>| {
            let mut ranked: Vec<_> =
                tools.iter().filter_map(|(key, used)| Some((Reverse(merit(used)?), key))).collect();
            ranked.sort_unstable();
            ranked.iter().take(MAX_RANKED).map(|(_, (source, tool))| format!("tool:{source}::{tool}")).collect()
        };
        let ranked = [
            rank(|used| Some(used.weekly_successes).filter(|successes| *successes > 0)),
            rank(|used| Some(used.calls)),
            rank(|used| (!used.is_failing).then_some((used.median_ms * -1000.0) as i64)),
        ];
        let days = by_day(store, UsageOf::Everyone, MONTH).await?;
        Ok(Self { tools, ranked, days, made_at: Instant::now(), cost: started.elapsed() })
    }
}

impl Registry {
    pub async fn popularity(&self) -> Result<Arc<Popularity>> {
        let (kept, store) = (self.popularity.clone(), self.store.clone());
        let last = kept.0.lock().clone();
        let adding = kept.1.clone();
        let renew = async move {
            let fresh = Arc::new(Popularity::add_up(&store).await?);
            *kept.0.lock() = Some(fresh.clone());
            Ok(fresh)
        };
        if let Some(last) = last.filter(|last| last.is_worth_keeping()) {
            if last.made_at.elapsed() > last.cost * PATIENCE
                && let Ok(adding) = adding.try_lock_owned()
            {
                tokio::spawn(async move { (renew.await.map(drop), adding) });
            }
            return Ok(last);
        }
        self.recorder.flush().await?;
        renew.await
    }
}
