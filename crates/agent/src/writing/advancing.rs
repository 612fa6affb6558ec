//! Takes a proposal from each stage to the next, as people answer.

use chrono::Utc;
use serde_json::json;
use toolyard_registry::Caller;
use toolyard_registry::approvals::{Action, State};
use toolyard_types::{ErrorKind, Progress, Result, Scope};

use super::{Case, Proposal, Purpose, Stage};
use crate::Agents;
use crate::decisions::Outcome;

impl Agents {
    async fn move_to(
        &self,
        case: &Case,
        stage: Stage,
        (approval_id, seen): (&str, State),
        failure: String,
    ) -> Result<Case> {
        let changed = self.store().change_proposal(&case.row.id, |row| {
            (row.state, row.approval_id, row.seen) = (stage.as_str().into(), approval_id.into(), seen.as_str().into());
            (row.failure, row.updated_at) = (failure, Utc::now());
        });
        Case::of(changed.await?)
    }

    /// Puts its idea in the approval queue.
    pub(super) async fn ask_about(&self, mut case: Case) -> Result<Case> {
        let (proposal, name, reason) = (case.row.id.clone(), case.tool_id(), case.brief.reason.clone());
        let action = match case.purpose {
            Purpose::Retire => {
                let source_id = self
                    .written_source(&case.row.owner_id, &case.row.name)
                    .await?
                    .map(|source| source.id)
                    .unwrap_or_default();
                Action::Retire { proposal, source_id, name, reason }
            }
            purpose => {
                let verb = ["write", "change", "mend"][purpose as usize].into();
                Action::Write { proposal, verb, name, reason, spec: json!(case.brief.spec) }
            }
        };
        case.row.approval_id = self.ask_for(&case.row.owner_id, &format!("idea {}", case.row.id), action).await?;
        self.log_step(&case, "PROPOSE_TOOL", &case.brief.reason, Outcome::Pending).await;
        let asked = self.store().change_proposal(&case.row.id, |row| {
            // Another process may have done the same, and gone further.
            if row.approval_id.is_empty() {
                (row.approval_id, row.seen) = (case.row.approval_id.clone(), State::Pending.as_str().into());
            }
        });
        Case::of(asked.await?)
    }

    /// Returns false if another process is at it.
    pub(crate) async fn advance(&self, id: &str, progress: &dyn Progress) -> Result<bool> {
        let steps = async {
            let mut next = self.case(id).await?;
            while let Some(case) = next {
                next = Box::pin(self.step(case, progress)).await?;
            }
            Ok(())
        };
        Ok(self.alone(&format!("proposal {id}"), steps).await?.is_some())
    }

    /// `None` if it waits, or has ended.
    async fn step(&self, case: Case, progress: &dyn Progress) -> Result<Option<Case>> {
        if case.row.approval_id.is_empty() {
            return self.ask_about(case).await.map(Some);
        }
        let approval = self.approval(&Caller::with_scopes(&case.row.owner_id, []), &case.row.approval_id).await?;
        let (answer, by) = ((&*approval.id, approval.state), approval.decided_by.as_deref().unwrap_or_default());
        let (stage, kind, deed) = match (case.stage, approval.state) {
            (Stage::Building, State::Approved) => return self.finish_building(case, progress).await.map(Some),
            (_, state) if state.as_str() == case.row.seen => return Ok(None),
            (Stage::Proposed, State::Approved) if case.purpose == Purpose::Retire => {
                (Stage::Retired, "RETIRE_TOOL", "approved")
            }
            (Stage::Proposed, State::Approved) => (Stage::Building, "APPROVE_TOOL", "approved"),
            (Stage::Review, State::Approved) => (Stage::Live, "RELEASE_TOOL", "approved"),
            (Stage::Review | Stage::Live | Stage::Retired, State::RolledBack) => {
                (Stage::RolledBack, "ROLL_BACK_TOOL", "rolled back")
            }
            _ => (Stage::Rejected, "REJECT_TOOL", "rejected"),
        };
        let outcome = if stage == Stage::Rejected { Outcome::Failure } else { Outcome::Success };
        self.log_step(&case, kind, &format!("{by} {deed} the request to {}.", approval.summary), outcome).await;
        let failure =
            if (case.stage, stage) == (Stage::Review, Stage::Rejected) { "its code was rejected" } else { "" };
        self.move_to(&case, stage, answer, failure.into()).await.map(Some)
    }

    async fn finish_building(&self, case: Case, progress: &dyn Progress) -> Result<Case> {
        let (owner, request) = (&case.row.owner_id, format!("release {}", case.row.id));
        let build = async {
            match self.approval_for(owner, &request).await? {
                Some(asked) => Ok(asked.id),
                None => {
                    self.ask_for(owner, &request, Action::Release(Box::new(self.build(&case, progress).await?))).await
                }
            }
        };
        match build.await {
            Ok(asked) => self.move_to(&case, Stage::Review, (&asked, State::Pending), String::new()).await,
            Err(error) => {
                self.log_step(&case, "BUILD_TOOL", &format!("It gave up: {error}"), Outcome::Failure).await;
                self.move_to(&case, Stage::Failed, (&case.row.approval_id, State::Approved), error.bounded().in_full())
                    .await
            }
        }
    }

    /// Does now what a server would do for it in the background. One whose build has failed is built again.
    pub async fn advance_proposal(&self, caller: &Caller, id: &str, progress: &dyn Progress) -> Result<Proposal> {
        caller.need(Scope::Approve)?;
        let case = self.visible_case(caller, id).await?;
        self.check_manages(caller, &case.row.owner_id, "this proposal").await?;
        if case.stage == Stage::Failed {
            self.move_to(&case, Stage::Building, (&case.row.approval_id, State::Approved), String::new()).await?;
        }
        if !self.advance(id, progress).await? {
            return Err(ErrorKind::Conflict
                .error("another Toolyard is at work on it")
                .hint(format!("toolyard proposal show {id}")));
        }
        self.proposal(caller, id).await
    }
}
