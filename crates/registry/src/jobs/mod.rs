//! Background work, through one queue in the database. Any process may run any job.

mod import;
mod mail;
mod npm_client;
mod sync;

use std::sync::Arc;
use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};
pub(crate) use mail::Letter;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub use sync::SyncReport;
use toolyard_store::{StoredJob, Window, new_id};
use toolyard_types::{Context, Progress, Result, Silent};

use crate::Registry;
use crate::health::Occasion;

const WORKERS: usize = 2;
/// How soon a job that another process queued is seen.
const POLL_INTERVAL: Duration = Duration::from_secs(2);
const LEASE: Duration = Duration::from_secs(20);
const FIRST_RETRY: TimeDelta = TimeDelta::seconds(30);
const MAX_ATTEMPTS: i64 = 10;
const HEALTH_INTERVAL: TimeDelta = TimeDelta::minutes(5);
/// Of health checks.
const HISTORY: TimeDelta = TimeDelta::days(365);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Job {
    Sync,
    Import { name: String, downloads: Option<i64> },
    ProbeDue,
    Probe { version_id: String },
    Mail(Letter),
    Daily,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct JobSummary {
    pub id: String,
    pub is_running: bool,
    /// When it is due or, if it is running, when its lease ends.
    pub run_at: DateTime<Utc>,
    pub attempts: i64,
    pub last_error: Option<String>,
}

impl Job {
    /// Work that has one id is queued once.
    fn id(&self) -> String {
        match self {
            Self::Sync => "sync".into(),
            Self::Import { name, .. } => format!("{}{name}", import::ID_PREFIX),
            Self::ProbeDue => "health".into(),
            Self::Probe { version_id } => format!("health/{version_id}"),
            Self::Mail(_) => format!("mail/{}", new_id()),
            Self::Daily => "daily".into(),
        }
    }

    fn recurs(&self) -> bool {
        matches!(self, Self::Sync | Self::ProbeDue | Self::Daily)
    }
}

impl Registry {
    pub(crate) async fn queue(&self, job: Job, run_at: DateTime<Utc>) -> Result<()> {
        self.store.queue_job(&job.id(), serde_json::to_string(&job).cannot("queue a job")?, run_at).await?;
        self.job_queued.notify_one();
        Ok(())
    }

    pub async fn jobs(&self, window: Window) -> Result<Vec<JobSummary>> {
        let summary = |StoredJob { id, run_at, lease, attempts, last_error, .. }| JobSummary {
            id,
            is_running: lease.is_some(),
            run_at,
            attempts,
            last_error,
        };
        Ok(self.store.jobs(window).await?.into_iter().map(summary).collect())
    }

    /// Queues the recurring jobs, and runs jobs for as long as the process lasts.
    pub async fn start_jobs(self: &Arc<Self>) {
        while let Err(error) = self.queue_recurring().await {
            tracing::warn!("{error}");
            tokio::time::sleep(POLL_INTERVAL).await;
        }
        for registry in [(); WORKERS].map(|()| self.clone()) {
            tokio::spawn(async move {
                loop {
                    match registry.run_one_job(None, &Silent).await {
                        Ok(Some(_)) => continue,
                        Ok(None) => {}
                        Err(error) => tracing::warn!("{error}"),
                    }
                    let _ = tokio::time::timeout(POLL_INTERVAL, registry.job_queued.notified()).await;
                }
            });
        }
    }

    async fn queue_recurring(&self) -> Result<()> {
        for job in [Job::ProbeDue, Job::Daily] {
            self.queue(job, Utc::now()).await?;
        }
        match self.next_sync().await? {
            Some(due) => self.queue(Job::Sync, due).await,
            None => Ok(()),
        }
    }

    /// `None` means that no job was due. A job that failed is returned with its error, and runs again later.
    async fn run_one_job(&self, prefix: Option<&str>, progress: &dyn Progress) -> Result<Option<(String, Result<()>)>> {
        let Some(claimed) = self.store.claim_job(prefix, Utc::now() + LEASE).await? else { return Ok(None) };
        let job: Result<Job> = serde_json::from_str(&claimed.job).cannot("read a job");
        let recurs = job.as_ref().is_ok_and(Job::recurs);
        let renew = async {
            loop {
                tokio::time::sleep(LEASE / 3).await;
                let _ = self
                    .store
                    .replace_job(&claimed, &StoredJob { run_at: Utc::now() + LEASE, ..claimed.clone() })
                    .await;
            }
        };
        let outcome = tokio::select! {
            outcome = async { Box::pin(self.perform(job?, progress)).await } => outcome,
            never = renew => never,
        };
        metrics::counter!("toolyard_jobs_total", "outcome" => if outcome.is_ok() { "ok" } else { "failed" })
            .increment(1);
        let next = match &outcome {
            Ok(again) => again.map(|run_at| StoredJob { run_at, attempts: 0, last_error: None, ..claimed.clone() }),
            Err(error) => {
                tracing::warn!("the job {} failed: {error}", claimed.id);
                let wait = (FIRST_RETRY * (1 << (claimed.attempts - 1).clamp(0, 9)))
                    .max(TimeDelta::seconds(error.retry_after.unwrap_or(0).into()));
                (recurs || claimed.attempts < MAX_ATTEMPTS).then(|| StoredJob {
                    run_at: Utc::now() + wait,
                    last_error: Some(error.message.clone()),
                    ..claimed.clone()
                })
            }
        };
        match next {
            Some(next) => drop(self.store.replace_job(&claimed, &StoredJob { lease: None, ..next }).await?),
            None => self.store.finish_job(&claimed).await?,
        }
        Ok(Some((claimed.id, outcome.map(drop))))
    }

    /// Returns when it should run again, if it should.
    async fn perform(&self, job: Job, progress: &dyn Progress) -> Result<Option<DateTime<Utc>>> {
        match job {
            Job::Sync => {
                self.discover(progress).await?;
                self.next_sync().await
            }
            Job::Import { name, downloads } => self.import(&name, downloads, progress).await.map(|()| None),
            Job::ProbeDue => {
                self.probe_due().await.map(|has_more| Some(Utc::now() + HEALTH_INTERVAL * i32::from(!has_more)))
            }
            Job::Probe { version_id } => {
                self.probe_versions(vec![version_id], Occasion::FailedCall).await.map(|()| None)
            }
            Job::Mail(letter) => self.send(letter).await.map(|()| None),
            Job::Daily => {
                self.take_snapshot().await?;
                self.store.remove_expired_tokens().await?;
                self.store.remove_expired_cluster_rows().await?;
                let kept = TimeDelta::from_std(self.settings.audit.keep).ok();
                self.store
                    .remove_audit_before(kept.and_then(|it| Utc::now().checked_sub_signed(it)).unwrap_or_default())
                    .await?;
                self.store.remove_verdicts_before(Utc::now() - HISTORY).await?;
                Ok(Some(toolyard_store::Period::Day.end() + TimeDelta::minutes(1)))
            }
        }
    }
}
