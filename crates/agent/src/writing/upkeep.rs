//! What a server does for written tools: builds what is approved, and proposes fixes and retirements.

use std::sync::Arc;
use std::time::Duration;

use chrono::Utc;
use toolyard_registry::written::FAILING;
use toolyard_store::{StoredRelease, Window};
use toolyard_types::{ContentHash, Result, Silent};

use super::{Brief, Purpose, Stage};
use crate::Agents;
use crate::tending::Chores;

const TICK: Duration = Duration::from_millis(200);
/// Takes up what a dead process has left.
const TICKS_BETWEEN_SWEEPS: u64 = 15;
const TICKS_BETWEEN_RETIREMENTS: u64 = 5 * 60 * 60;

impl Agents {
    pub(crate) async fn tend_writing(self: Arc<Self>) {
        let (mut chores, mut seen) = (Chores::default(), None);
        for tick in 0..u64::MAX {
            let count = self.store().change_count().await.ok();
            if std::mem::replace(&mut seen, count) != count || tick % TICKS_BETWEEN_SWEEPS == 0 {
                for row in self.store().proposals_due(Stage::Building.as_str()).await.unwrap_or_default() {
                    let agents = self.clone();
                    chores.start(format!("the proposal {}", row.id), async move {
                        agents.advance(&row.id, &Silent).await.map(drop)
                    });
                }
                chores.start("proposing fixes".into(), self.clone().propose_fixes());
            }
            if tick % TICKS_BETWEEN_RETIREMENTS == 0 {
                chores.start("proposing retirements".into(), self.clone().propose_retirements());
            }
            tokio::time::sleep(TICK).await;
        }
    }

    async fn propose_fixes(self: Arc<Self>) -> Result<()> {
        for release in self.store().releases_in_trouble(FAILING).await? {
            let reason =
                format!("Version {} has failed {} of its {} calls.", release.label, release.failures, release.calls);
            if self.propose_for(&release, Purpose::Fix, reason).await? {
                self.store().change_release(&release.version_id, |release| release.trouble = "told".into()).await?;
            }
        }
        Ok(())
    }

    async fn propose_retirements(self: Arc<Self>) -> Result<()> {
        let unused_for = chrono::TimeDelta::from_std(self.settings().writing.retire_after).ok();
        let Some(since) = unused_for.and_then(|time| Utc::now().checked_sub_signed(time)) else { return Ok(()) };
        for release in self.store().releases_unused_since(since).await? {
            let all = self.store().releases(&release.source_id).await?;
            let is_named = self.store().source(&release.source_id).await?.is_some_and(|source| source.holds_name);
            if is_named && all.iter().all(|other| other.used_at <= release.used_at) {
                let reason = format!("Nobody has called it since {}.", release.used_at.date_naive());
                self.propose_for(&release, Purpose::Retire, reason).await?;
            }
        }
        Ok(())
    }

    /// Once for each version and purpose. False means not yet, as another proposal for the tool is open.
    async fn propose_for(&self, release: &StoredRelease, purpose: Purpose, reason: String) -> Result<bool> {
        let (id, owner) = (
            ContentHash::of_parts([purpose.as_str(), &release.version_id]).as_str()[..12].to_owned(),
            &release.owner_id,
        );
        let propose = async {
            let cases = self.cases(Some(std::slice::from_ref(owner)), Window::first(u32::MAX)).await?;
            let origin = cases.iter().find(|case| case.row.approval_id == release.approval_id);
            let Some(origin) = origin.filter(|_| cases.iter().all(|case| case.row.id != id)) else { return Ok(true) };
            if cases.iter().any(|case| case.row.name == origin.row.name && case.stage.is_open()) {
                return Ok(false);
            }
            let (base, failure) = (Some(release.approval_id.clone()), Some(release.last_error.clone()));
            let brief = Brief { reason, requester: String::new(), base, failure, ..origin.brief.clone() };
            self.open_case(id.clone(), owner, purpose, brief).await.map(|_| true)
        };
        Ok(self.alone(&format!("proposal {id}"), propose).await?.unwrap_or(false))
    }
}
