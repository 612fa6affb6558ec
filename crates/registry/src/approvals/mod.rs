//! The one queue for changes that need a person: propose, check, approve, apply, log, roll back.

mod action;
mod app;
mod applying;
mod held;

pub use action::Action;
pub use app::{Answered, AppChange, Verdict};
pub(crate) use applying::Undo;
use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolyard_store::{Acceptance, StoredApproval, StoredSource, Window};
use toolyard_types::{ContentHash, Context, Error, ErrorKind, Progress, Result, Scope, compiled_once};

use crate::catalogue::starters::STARTERS;
use crate::grants::GrantChange;
use crate::resolve::Resolved;
use crate::{Caller, Registry};

const MAX_PENDING: u64 = 100;
const MAX_GRANT_BYTES: usize = 16 * 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Pending,
    Approved,
    Rejected,
    RolledBack,
    /// A call that was approved has been made.
    Used,
}

impl State {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Approved => "approved",
            Self::Rejected => "rejected",
            Self::RolledBack => "rolled_back",
            Self::Used => "used",
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Approval {
    pub id: String,
    pub requested_by: String,
    pub summary: String,
    pub action: Action,
    pub state: State,
    pub created_at: DateTime<Utc>,
    pub decided_by: Option<String>,
    pub decided_at: Option<DateTime<Utc>>,
    /// Secrets that it grants, and that have no value yet.
    pub unset_secrets: Vec<String>,
}

impl Registry {
    /// Each of these three returns the error that tells the caller what to wait for.
    pub(crate) async fn propose_install(
        &self,
        caller: &Caller,
        name: &str,
        range: Option<&str>,
        progress: &dyn Progress,
    ) -> Error {
        let range = range.unwrap_or("latest");
        let check = async {
            caller.need(Scope::Run)?;
            self.npm_holder(caller, name, Acceptance::Tried).await?;
            let locked = self.npm.lock(name, range, progress).await?;
            let keys = STARTERS.get(name).into_iter().flat_map(|starter| &starter.keys);
            let grants = keys
                .map(|(secret, hosts)| GrantChange {
                    secrets: vec![secret.clone()],
                    hosts: hosts.clone(),
                    ..GrantChange::default()
                })
                .collect();
            Ok(Action::Install {
                name: name.into(),
                range: range.into(),
                version: locked.label,
                hash: locked.version,
                lockfile: locked.lockfile,
                grants,
            })
        };
        self.propose(caller, format!("install {name}@{range}"), check).await
    }

    pub(crate) async fn propose_grant(
        &self,
        caller: &Caller,
        source: &Resolved,
        collection: String,
        grant: GrantChange,
    ) -> Error {
        let (source_id, name) = (source.source.id.clone(), source.source.identity.name.clone());
        let action = Action::Grant {
            source_id,
            name,
            version: source.version.label.clone(),
            hash: source.version.hash.clone(),
            collection,
            grant,
            has_consent: caller.has(Scope::Grants),
        };
        let request = serde_json::to_string(&action).unwrap_or_default();
        if request.len() > MAX_GRANT_BYTES {
            return ErrorKind::TooLarge
                .error(format!("a grant that a person must read passed the limit of {} KiB", MAX_GRANT_BYTES / 1024));
        }
        self.propose(caller, request, async { Ok(action) }).await
    }

    pub(crate) async fn propose_sharing(&self, caller: &Caller, source: &StoredSource) -> Error {
        let action = Action::Share { source_id: source.id.clone(), name: source.identity.name.clone() };
        self.propose(caller, format!("share {}", source.id), async { Ok(action) }).await
    }

    /// Asking again gets the approval that is already waiting, and `check` does not run again.
    pub(crate) async fn propose(
        &self,
        caller: &Caller,
        request: String,
        check: impl Future<Output = Result<Action>>,
    ) -> Error {
        self.file(&caller.user, "", &ContentHash::of(request), MAX_PENDING, check).await.map_or_else(
            |error| error,
            |approval| {
                let who = if approval.action.needs_an_admin() { "an admin" } else { "a person" };
                let error = ErrorKind::Pending.error(format!("{who} must approve this first: {}", approval.summary));
                Error {
                    approval: Some(approval.id.as_str().into()),
                    ..error.hint(format!("toolyard approve {}", approval.id))
                }
            },
        )
    }

    /// `asker` is empty for the owner's own requests. Each asker has `room` of their own, so none crowds out another.
    async fn file(
        &self,
        owner: &str,
        asker: &str,
        request: &ContentHash,
        room: u64,
        check: impl Future<Output = Result<Action>>,
    ) -> Result<Approval> {
        let (request, pending) = (format!("{asker}{request}"), State::Pending.as_str());
        if let Some(waiting) = self.store.approval_of(owner, &request, Some(pending)).await? {
            return self.describe_approval(waiting).await;
        }
        if self.store.count_approvals(owner, asker, pending).await? >= room {
            let error = ErrorKind::Conflict.error(format!("{room} of your requests are already waiting"));
            return Err(error.hint(if asker.is_empty() { "toolyard approve" } else { "wait until some are answered" }));
        }
        let row = StoredApproval {
            id: ContentHash::of(toolyard_store::new_id()).as_str()[..12].to_owned(),
            owner_id: owner.into(),
            request,
            action: serde_json::to_string(&check.await?).cannot("file the request")?,
            state: pending.into(),
            decided_by: None,
            undo: String::new(),
            created_at: Utc::now(),
            decided_at: None,
        };
        self.store.add_approval(row.clone()).await?;
        self.describe_approval(row).await
    }

    /// The last that was made of this request, in whatever state.
    pub async fn approval_for(&self, owner: &str, request: &str) -> Result<Option<Approval>> {
        match self.store.approval_of(owner, ContentHash::of(request).as_str(), None).await? {
            Some(row) => self.describe_approval(row).await.map(Some),
            None => Ok(None),
        }
    }

    /// Files a request for a user or a team, unless it ever has been, and returns its approval's id.
    pub async fn ask_for(&self, owner: &str, request: &str, action: Action) -> Result<String> {
        if let Some(earlier) = self.approval_for(owner, request).await? {
            return Ok(earlier.id);
        }
        let error = self.propose(&Caller::with_scopes(owner, []), request.into(), async { Ok(action) }).await;
        error.approval.clone().map(String::from).ok_or(error)
    }

    /// A user whom the settings name as an approver, answering from another service.
    pub async fn acting_as(&self, name: &str) -> Result<Caller> {
        let user = self.person(name).await?;
        Ok(Caller { has_admin_role: user.is_admin, ..Caller::with_scopes(&user.id, [Scope::Approve, Scope::Admin]) })
    }

    /// The caller's and those of the teams that they lead, or everyone's for an admin. Newest first.
    pub async fn approvals(&self, caller: &Caller, state: Option<State>, window: Window) -> Result<Vec<Approval>> {
        let (is_admin, mut approvals) = (caller.has(Scope::Admin), Vec::new());
        for row in self
            .store
            .approvals(&self.viewer(caller).await?.managed, is_admin, state.map(State::as_str), window)
            .await?
        {
            approvals.push(self.describe_approval(row).await?);
        }
        Ok(approvals)
    }

    pub async fn has_pending_approvals(&self, caller: &Caller) -> Result<bool> {
        let (is_admin, pending) = (caller.has(Scope::Admin), Some(State::Pending.as_str()));
        Ok(!self
            .store
            .approvals(&self.viewer(caller).await?.managed, is_admin, pending, Window::first(1))
            .await?
            .is_empty())
    }

    #[compiled_once]
    pub async fn approval(&self, caller: &Caller, id: &str) -> Result<Approval> {
        self.describe_approval(self.visible_approval(caller, id).await?).await
    }

    /// Approves or rejects what is pending, or rolls back what was approved.
    #[compiled_once]
    pub async fn decide(
        &self,
        caller: &Caller,
        id: &str,
        decision: State,
        progress: &dyn Progress,
    ) -> Result<Approval> {
        caller.need(Scope::Approve)?;
        let settle = Box::pin(self.settle_approval(caller, id, decision, progress));
        if !matches!(self.approval(caller, id).await?.action, Action::Release(_) | Action::App(_)) {
            return settle.await;
        }
        // These take long enough for another answer to come in the middle.
        let settled = self.alone(&format!("approval {id}"), settle).await?;
        settled.ok_or_else(|| ErrorKind::Conflict.error("that request is being answered now"))
    }

    #[compiled_once]
    async fn settle_approval(
        &self,
        caller: &Caller,
        id: &str,
        decision: State,
        progress: &dyn Progress,
    ) -> Result<Approval> {
        let (row, expected) = (
            self.visible_approval(caller, id).await?,
            if decision == State::RolledBack { State::Approved } else { State::Pending },
        );
        let check_state = |row: &StoredApproval| match row.state == expected.as_str() {
            true => Ok(()),
            false => Err(ErrorKind::Conflict.error(format!("that request is {}", row.state.replace('_', " ")))),
        };
        check_state(&row)?;
        let (action, mut undo): (Action, _) =
            (serde_json::from_str(&row.action).cannot("read the request")?, row.undo.clone());
        match decision {
            _ if let Action::App(change) = &action => {
                let verdict = match decision {
                    State::Approved => Verdict::Apply,
                    State::RolledBack => Verdict::TakeBack(serde_json::from_str(&undo).cannot("read the request")?),
                    State::Rejected | State::Pending | State::Used => Verdict::Discard,
                };
                let answered = Answered { id, owner: &row.owner_id, decider: caller, change };
                undo = self.tell_app(answered, verdict).await?.to_string();
            }
            State::Approved => {
                if action.needs_an_admin() {
                    caller.need(Scope::Admin)?;
                }
                if let Action::Redefine { source_id, name, .. } = &action
                    && let Some(source) = self.store.source(source_id).await?
                {
                    self.check_manages(caller, &source.identity.owner, name).await?;
                }
                if matches!(action, Action::Pay { .. }) && row.owner_id != caller.user {
                    return Err(ErrorKind::Denied.error("only the user who would pay may accept a price"));
                }
                let has_consent = self.viewer(caller).await?.managed.contains(&row.owner_id)
                    || matches!(action, Action::Grant { has_consent: true, .. });
                if !has_consent && action.grants().iter().any(|grant| !grant.secrets.is_empty()) {
                    return Err(ErrorKind::Denied.error("only a secret's owner may approve its use"));
                }
                undo = serde_json::to_string(&self.apply(&row.owner_id, id, &action, progress).await?)
                    .cannot("log the change")?;
            }
            State::RolledBack => self.take_back(serde_json::from_str(&undo).cannot("read the request")?).await?,
            State::Rejected if let Action::Release(release) = &action => {
                self.refuse_release(&row.owner_id, release).await?
            }
            State::Rejected | State::Pending | State::Used => {}
        }
        let log = |row: &mut StoredApproval| {
            check_state(row)?;
            (row.state, row.undo, row.decided_by, row.decided_at) =
                (decision.as_str().into(), undo, Some(caller.user.clone()), Some(Utc::now()));
            Ok(())
        };
        self.describe_approval(self.store.change_approval(id, log).await?).await
    }

    async fn visible_approval(&self, caller: &Caller, id: &str) -> Result<StoredApproval> {
        let viewer = self.viewer(caller).await?;
        let row = self
            .store
            .approval(id)
            .await?
            .filter(|row| viewer.managed.contains(&row.owner_id) || caller.has(Scope::Admin));
        row.ok_or_else(|| ErrorKind::NotFound.error("there is no request of that id").hint("toolyard approve"))
    }

    #[compiled_once]
    async fn describe_approval(&self, row: StoredApproval) -> Result<Approval> {
        let action: Action = serde_json::from_str(&row.action).cannot("read the request")?;
        let stored = self.store.secrets(&row.owner_id).await?;
        let unset = action
            .grants()
            .iter()
            .flat_map(|grant| &grant.secrets)
            .filter(|name| stored.iter().all(|secret| secret.name != **name));
        Ok(Approval {
            requested_by: match &action {
                Action::App(change) if change.asker.is_empty() => "a visitor".into(),
                Action::App(change) => self.name_of(&change.asker).await?,
                _ => self.name_of(&row.owner_id).await?,
            },
            summary: action.summary(),
            unset_secrets: unset.cloned().collect(),
            state: serde_json::from_value(row.state.into()).cannot("read the request")?,
            decided_by: match row.decided_by {
                Some(user) => Some(self.name_of(&user).await?),
                None => None,
            },
            id: row.id,
            action,
            created_at: row.created_at,
            decided_at: row.decided_at,
        })
    }
}
