//! How the versions of a written source fare: the share of calls that each gets, and the fall of one that fails.

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::Duration;

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolyard_store::{RECENT_CALLS, StoredRelease, StoredSource, StoredVersion};
use toolyard_types::{ErrorKind, Outcome, Result, Scope, Silent, Snag, SourceRef, text};

use super::is_written;
use crate::approvals::State;
use crate::resolve::Resolved;
use crate::{Caller, Registry};

/// A version's trouble, until a fix has been proposed.
pub const FAILING: &str = "failing";
/// The model that writes a tool is told to start such errors so.
const EXCUSES: [&str; 2] = ["invalid input:", "unavailable:"];
const FAILURES_IN_A_ROW: u32 = 3;
/// Among the recent calls, this many ask for a fix.
const RECURRING_FAILURES: u32 = 5;
/// Who has answered an approval that no person has.
const ITSELF: &str = "Toolyard";

/// Calls that name no version are shared between the newest and the one before.
pub(crate) struct Split {
    share: u64,
    pub earlier: StoredVersion,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Faring {
    pub version: String,
    /// Of a hundred calls.
    pub share: u64,
    pub is_withdrawn: bool,
    pub calls: i64,
    pub failures: i64,
    pub mean_ms: f64,
    pub used_at: DateTime<Utc>,
}

fn is_failing(release: &StoredRelease) -> bool {
    release.recent.trailing_ones() >= FAILURES_IN_A_ROW || i64::from(release.recent.count_ones()) * 2 >= RECENT_CALLS
}

impl Registry {
    async fn newest_release(&self, source: &StoredSource) -> Result<Option<(StoredRelease, StoredVersion)>> {
        let version = self.store.versions(source).await?.into_iter().find(|version| version.hash == source.accepted);
        let mut releases = self.store.releases(&source.id).await?.into_iter();
        Ok(version.and_then(|version| Some((releases.find(|release| release.version_id == version.id)?, version))))
    }

    pub(crate) async fn split_of(&self, source: &StoredSource) -> Result<Option<Split>> {
        let Some((release, version)) = self.newest_release(source).await?.filter(|(release, _)| release.share < 100)
        else {
            return Ok(None);
        };
        Ok(self.heir_of(source, &version).await?.map(|earlier| Split { share: release.share.unsigned_abs(), earlier }))
    }

    /// The newest version, or the earlier one for the calls that fall to it.
    pub(crate) async fn take_turns(&self, caller: &Caller, newest: Arc<Resolved>) -> Result<Arc<Resolved>> {
        // A collection's own grants are for the very version that it has pinned.
        let is_shared = newest.version.hash == newest.source.accepted && newest.access.collection.is_empty();
        let falls_back = |split: &&Split| is_shared && RandomState::new().hash_one(()) % 100 >= split.share;
        let Some(Split { earlier, .. }) = newest.split.as_ref().filter(falls_back) else { return Ok(newest) };
        let Some(collection) = newest.collection.clone() else {
            let (name, version) = (newest.source.identity.name.clone(), Some(earlier.label.clone()));
            return self.look_up(caller, &SourceRef::Named { name, version }, None, &Silent).await;
        };
        let tools = newest.tools.iter().map(|tool| tool.name.clone()).collect();
        self.load(caller, newest.source.clone(), earlier.clone(), Some((collection, tools))).await
    }

    async fn written_named(&self, caller: &Caller, wanted: &SourceRef) -> Result<StoredSource> {
        let source = self.look_up(caller, wanted, None, &Silent).await?.source.clone();
        Some(source)
            .filter(is_written)
            .ok_or_else(|| ErrorKind::Usage.error(format!("{wanted} was not written by an agent")))
    }

    /// The newest first.
    pub async fn compare_versions(&self, caller: &Caller, wanted: &SourceRef) -> Result<Vec<Faring>> {
        let source = self.written_named(caller, wanted).await?;
        let (versions, split) = (self.store.versions(&source).await?, self.split_of(&source).await?);
        let faring = |release: StoredRelease| {
            let version = versions.iter().find(|version| version.id == release.version_id)?;
            let share = match &split {
                _ if version.hash == source.accepted => split.as_ref().map_or(100, |split| split.share),
                Some(split) if split.earlier.id == version.id => 100 - split.share,
                _ => 0,
            };
            let StoredRelease { label, calls, failures, micros, used_at, .. } = release;
            let mean_ms = (micros / calls.max(1)) as f64 / 1000.0;
            Some(Faring {
                version: label,
                share,
                is_withdrawn: version.is_withdrawn,
                calls,
                failures,
                mean_ms,
                used_at,
            })
        };
        Ok(self.store.releases(&source.id).await?.into_iter().rev().filter_map(faring).collect())
    }

    /// Gives the newest version `share` calls in a hundred, and the one before it the rest.
    pub async fn split_calls(&self, caller: &Caller, wanted: &SourceRef, share: u8) -> Result<Vec<Faring>> {
        caller.need(Scope::Approve)?;
        let source = self.written_named(caller, wanted).await?;
        self.check_manages(caller, &source.identity.owner, &source.identity.name).await?;
        let (release, version) =
            self.newest_release(&source).await?.ok_or_else(|| ErrorKind::NotFound.error("it has no version"))?;
        match share {
            101.. => return Err(ErrorKind::Usage.error("a share is from 0 to 100")),
            0..=99 if self.heir_of(&source, &version).await?.is_none() => {
                return Err(ErrorKind::Conflict.error(format!("{wanted} has only one version")));
            }
            0..=99 if release.adds_grants => {
                return Err(
                    ErrorKind::Conflict.error("the newest version has grants that the one before was not approved for")
                );
            }
            _ => self.store.change_release(&version.id, |release| release.share = share.into()).await?,
        };
        self.compare_versions(caller, wanted).await
    }

    /// A version that keeps failing is rolled back, if there is one to go back to.
    pub(crate) async fn tally_written(&self, source: &Resolved, outcome: &Outcome, took: Duration) -> Result<()> {
        let is_own_fault =
            |kind| [ErrorKind::Tool, ErrorKind::Package, ErrorKind::Timeout, ErrorKind::Limit].contains(&kind);
        // A caller's mistake, or another service's outage, says nothing of this code.
        let is_excused = outcome.traffic.snags.iter().any(|snag| matches!(snag, Snag::Unreachable { .. }))
            || outcome.result.as_ref().is_err_and(|error| EXCUSES.iter().any(|excuse| error.message.contains(excuse)));
        let error = match &outcome.result {
            Ok(_) => None,
            Err(error) if is_own_fault(error.kind) && !is_excused => Some(text::head(&error.in_full(), 1000)),
            Err(_) => return Ok(()),
        };
        let tallied = self.store.tally_release(&source.version.id, took.as_micros() as i64, error.as_deref()).await?;
        let Some(release) = tallied.filter(|_| error.is_some() && source.version.hash == source.source.accepted) else {
            return Ok(());
        };
        if release.trouble.is_empty() && (is_failing(&release) || release.recent.count_ones() >= RECURRING_FAILURES) {
            self.store.change_release(&release.version_id, |release| release.trouble = FAILING.into()).await?;
        }
        if is_failing(&release) && self.heir_of(&source.source, &source.version).await?.is_some() {
            let itself = Caller { has_admin_role: true, ..Caller::with_scopes(ITSELF, [Scope::Approve, Scope::Admin]) };
            match self.decide(&itself, &release.approval_id, State::RolledBack, &Silent).await {
                // Another call has just done it.
                Err(error) if error.kind != ErrorKind::Conflict => return Err(error),
                _ => {}
            }
        }
        Ok(())
    }
}
