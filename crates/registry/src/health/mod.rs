//! Whether each tool works: from probes, and from real calls.

mod probe;

use std::sync::atomic::Ordering;
use std::time::Duration;

use chrono::{TimeDelta, Utc};
use futures_util::{StreamExt, TryStreamExt, stream};
pub(crate) use probe::{Prober, describe_failure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolyard_store::{StoredSource, StoredTool, StoredVersion, Verdict, Window};
use toolyard_types::{ErrorKind, Health, Outcome, Progress, Result, SourceRef};

use crate::jobs::Job;
use crate::resolve::{Resolved, ResolvedTool};
use crate::{Caller, Registry};

/// For one tool.
pub(crate) const PROBE_TIME: Duration = Duration::from_secs(20);
const PARALLEL_PROBES: usize = 4;
const VERSIONS_PER_ROUND: u32 = 200;
/// Failed calls bring a probe forward, to no sooner than this after the last.
const RECHECK_AFTER_FAILURE: TimeDelta = TimeDelta::minutes(1);

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HealthHistory {
    /// With its version.
    pub tool: String,
    /// Newest first.
    pub checks: Vec<Verdict>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Occasion {
    Due,
    Asked,
    FailedCall,
}

impl Registry {
    /// A page of the tools of one source or, with none, of all that the caller can see.
    pub async fn health(
        &self,
        caller: &Caller,
        wanted: Option<&SourceRef>,
        tools: Window,
        checks: Window,
        progress: &dyn Progress,
    ) -> Result<Vec<HealthHistory>> {
        let (versions, mut histories) = (self.versions_in_view(caller, wanted, progress).await?, Vec::new());
        let viewer = self.viewer(caller).await?;
        let all = versions.iter().flat_map(|(source, version, tools)| {
            let id =
                move |stored: &StoredTool| format!("{}@{}::{}", source.identity.name, version.label, stored.tool.name);
            tools.iter().map(move |stored| (id(stored), source, stored))
        });
        for (tool, source, stored) in all.skip(tools.offset as usize).take(tools.limit as usize).collect::<Vec<_>>() {
            let mut checks = self.store.verdicts(&stored.id, checks).await?;
            let provides =
                |name: &str| viewer.granted.get(&source.id).is_some_and(|(_, provided)| provided.contains(name));
            if stored.tool.env.iter().any(|need| provides(&need.name)) && stored.tool.required_env().all(provides) {
                for check in checks.iter_mut().filter(|check| check.health == Health::NeedsConfig) {
                    (check.health, check.detail) =
                        (Health::Unknown, Some("probes run without the keys that you granted".into()));
                }
            }
            histories.push(HealthHistory { tool, checks });
        }
        Ok(histories)
    }

    /// Probes them now.
    pub async fn check_health(
        &self,
        caller: &Caller,
        wanted: Option<&SourceRef>,
        progress: &dyn Progress,
    ) -> Result<()> {
        let versions = self.versions_in_view(caller, wanted, progress).await?;
        progress.step("Calling each tool");
        self.probe_versions(versions.into_iter().map(|(_, version, _)| version.id).collect(), Occasion::Asked).await
    }

    async fn versions_in_view(
        &self,
        caller: &Caller,
        wanted: Option<&SourceRef>,
        progress: &dyn Progress,
    ) -> Result<Vec<(StoredSource, StoredVersion, Vec<StoredTool>)>> {
        let found = match (wanted, self.within_limit(caller).await?) {
            (Some(wanted), _) => vec![self.look_up(caller, wanted, None, progress).await?],
            (None, Some(pinned)) => pinned,
            (None, None) => return self.store.accepted_versions(self.reachable_sources(caller).await?).await,
        };
        Ok(found
            .iter()
            .map(|found| {
                (
                    found.source.clone(),
                    found.version.clone(),
                    found.tools.iter().map(|tool| tool.stored.clone()).collect(),
                )
            })
            .collect())
    }

    /// Returns whether more may be due.
    pub(crate) async fn probe_due(&self) -> Result<bool> {
        let due = self.store.versions_due(VERSIONS_PER_ROUND).await?;
        let is_full = due.len() == VERSIONS_PER_ROUND as usize;
        self.probe_versions(due, Occasion::Due).await.map(|()| is_full)
    }

    pub(crate) async fn probe_versions(&self, ids: Vec<String>, occasion: Occasion) -> Result<()> {
        stream::iter(ids)
            .map(|id| self.probe_version(id, occasion))
            .buffer_unordered(PARALLEL_PROBES)
            .try_collect()
            .await
    }

    async fn probe_version(&self, id: String, occasion: Occasion) -> Result<()> {
        let Some(version) = self.store.version(&id).await? else { return Ok(()) };
        let Some(source) = self.store.source(&version.source_id).await? else { return Ok(()) };
        let mut tools = self.store.tools(&version).await?;
        tools.retain(|tool| occasion != Occasion::Due || tool.next_check_at <= Utc::now());
        let prober = Prober::new(self.local_runner(&source, &version), PROBE_TIME * tools.len().min(15) as u32);
        let mut verdicts = Vec::new();
        for stored in &tools {
            // What cannot or must not be run here keeps its verdict.
            let verdict = match version.executor.is_some() || version.launch.is_some() || version.is_withdrawn {
                true => Verdict { checked_at: Utc::now(), ..stored.verdict.clone() },
                false => prober.probe(&stored.tool, &stored.declared).await,
            };
            // One caller's failures do not undo what other calls have shown.
            if occasion != Occasion::FailedCall || verdict.health == Health::Broken {
                verdicts.push((stored, verdict));
            }
        }
        self.store.add_verdicts(&version, verdicts).await
    }

    /// A success marks a tool as working. A failure may be the caller's input or key, so it only asks for a probe.
    pub(crate) async fn learn_from_call(&self, source: &Resolved, tool: &ResolvedTool, outcome: &Outcome) {
        let verdict = &tool.stored.verdict;
        let is_news = match &outcome.result {
            Ok(_) => verdict.health != Health::Working && outcome.traffic.snags.is_empty(),
            Err(error) => {
                verdict.health != Health::Broken
                    && [ErrorKind::Tool, ErrorKind::Package, ErrorKind::Timeout].contains(&error.kind)
            }
        };
        let is_elsewhere = source.collection.as_ref().is_some_and(|collection| collection.executor.is_some());
        if !is_news
            || is_elsewhere
            || source.version.is_draft
            || tool.has_reported[usize::from(outcome.result.is_ok())].swap(true, Ordering::Relaxed)
        {
            return;
        }
        let learn = async {
            match &outcome.result {
                Ok(output) if probe::returned_failure(&output.to_value().unwrap_or_default()).is_some() => Ok(()),
                Ok(_) => {
                    self.store
                        .add_verdicts(&source.version, vec![(&tool.stored, Verdict::now(Health::Working, None))])
                        .await
                }
                Err(_) => {
                    self.queue(
                        Job::Probe { version_id: source.version.id.clone() },
                        verdict.checked_at + RECHECK_AFTER_FAILURE,
                    )
                    .await
                }
            }
        };
        if let Err(error) = Box::pin(learn).await {
            tracing::warn!("{error}");
        }
    }
}
