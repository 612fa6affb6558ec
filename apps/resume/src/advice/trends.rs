//! Which skills a user's postings ask for, and how that is moving.

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;
use toolyard_search::{Filter, Query};
use toolyard_types::Result;

use crate::Cx;
use crate::jobs::index::{self, MONTH, SKILL};
use crate::jobs::skills::{self, Skills};

/// The latest months are compared with as many before them.
const MONTHS_COMPARED: usize = 3;
const SKILLS_SHOWN: usize = 30;
/// Standard errors. A smaller move may well be chance.
const SIGNIFICANT: f64 = 2.0;

#[derive(Serialize)]
pub(crate) struct Trends {
    pub jobs: usize,
    pub remote: usize,
    pub months: BTreeMap<String, Month>,
    pub earlier: Vec<String>,
    pub recent: Vec<String>,
    pub skills: Vec<Demand>,
}

#[derive(Serialize)]
pub(crate) struct Month {
    pub jobs: usize,
    pub remote: usize,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Demand {
    pub skill: String,
    pub jobs: usize,
    /// Percentages of the postings of those months.
    pub earlier_share: f64,
    pub recent_share: f64,
    /// `rising`, `falling` or `steady`.
    pub trend: &'static str,
    pub is_on_resume: bool,
}

async fn count(cx: &Cx<'_>, facet: &'static str, filters: Vec<Filter>) -> Result<toolyard_search::Found> {
    index::search(cx, &Query { facet: Some(facet), filters, ..Query::default() }).await
}

/// How many postings there are in those months, or in all, and by a skill's key its name and postings.
pub(crate) async fn demand(
    cx: &Cx<'_>,
    months: Option<&[String]>,
) -> Result<(usize, HashMap<String, (String, usize)>)> {
    let filter = months.map(|months| Filter::AnyOf(months.iter().map(|month| format!("{MONTH}{month}")).collect()));
    let (found, mut counts) = (count(cx, SKILL, filter.into_iter().collect()).await?, HashMap::new());
    for (name, count) in found.facets {
        counts.entry(skills::key(&name)).or_insert((name, 0)).1 += count;
    }
    Ok((found.total, counts))
}

pub(crate) async fn of(cx: &Cx<'_>, own: &Skills) -> Result<Trends> {
    let remote = count(cx, MONTH, vec![index::only_remote()]).await?;
    let month = |(name, jobs): (String, usize)| {
        (name.clone(), Month { jobs, remote: remote.facets.get(&name).copied().unwrap_or(0) })
    };
    let months: BTreeMap<_, _> = count(cx, MONTH, Vec::new()).await?.facets.into_iter().map(month).collect();
    let names: Vec<String> = months.keys().cloned().collect();
    let (before, recent) = names.split_at(names.len() - MONTHS_COMPARED.min(names.len() / 2));
    let earlier = &before[before.len().saturating_sub(MONTHS_COMPARED)..];
    let ((jobs, all), then, now) =
        (demand(cx, None).await?, demand(cx, Some(earlier)).await?, demand(cx, Some(recent)).await?);
    let mut all: Vec<_> = all.into_iter().collect();
    all.sort_by(|(left_key, left), (right_key, right)| right.1.cmp(&left.1).then(left_key.cmp(right_key)));
    let demand = |(key, (skill, jobs)): (String, (String, usize))| {
        let [(hits_then, size_then), (hits_now, size_now)] =
            [&then, &now].map(|(size, counts)| (counts.get(&key).map_or(0.0, |it| it.1 as f64), *size as f64));
        let pooled = (hits_then + hits_now) / (size_then + size_now);
        let error = (pooled * (1.0 - pooled) * (1.0 / size_then + 1.0 / size_now)).sqrt();
        let trend = match (hits_now / size_now - hits_then / size_then) / error {
            moved if moved >= SIGNIFICANT => "rising",
            moved if moved <= -SIGNIFICANT => "falling",
            _ => "steady",
        };
        let share = |hits: f64, size: f64| (1000.0 * hits / size.max(1.0)).round() / 10.0;
        let (earlier_share, recent_share) = (share(hits_then, size_then), share(hits_now, size_now));
        Demand { is_on_resume: own.has(&skill), skill, jobs, earlier_share, recent_share, trend }
    };
    let skills = all.into_iter().take(SKILLS_SHOWN).map(demand).collect();
    Ok(Trends { jobs, remote: remote.total, months, earlier: earlier.into(), recent: recent.into(), skills })
}
