//! Tools that agents write: propose, approve the idea, build, approve the code, go live, roll back.
//!
//! A proposal's row says where it stands, and each step can be taken again, so a crash loses nothing.

mod advancing;
mod building;
mod labels;
mod mirror;
mod screening;
mod spec;
mod upkeep;

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
pub use spec::Spec;
use toolyard_registry::Caller;
use toolyard_store::{StoredProposal, Window};
use toolyard_types::{ErrorKind, Result, Scope};

use crate::decisions::Outcome;
use crate::{Agents, from_json, refuse_limited, to_json};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    New,
    Change,
    Fix,
    Retire,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// Its idea waits for a person.
    Proposed,
    Building,
    /// Its code waits for a person.
    Review,
    Live,
    Retired,
    Rejected,
    Failed,
    RolledBack,
}

/// The part of a proposal that never changes. This is also its stored form.
#[derive(Clone, Serialize, Deserialize)]
struct Brief {
    spec: Spec,
    /// Why it was proposed, for the person who decides.
    reason: String,
    /// A user's id. It is empty if nobody asked.
    requester: String,
    agent_id: String,
    /// The name of the conversation in which its tool was asked for.
    place: Option<String>,
    model: Option<String>,
    /// The approval of the version to start from, and an error that a caller got from that.
    base: Option<String>,
    failure: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Proposal {
    pub id: String,
    pub owner: String,
    pub tool_id: String,
    pub purpose: Purpose,
    pub stage: Stage,
    pub spec: Spec,
    pub reason: String,
    /// The name of the conversation in which its tool was asked for.
    pub place: Option<String>,
    /// Its last request to a person.
    pub approval_id: String,
    /// Why it could not be built.
    pub failure: Option<String>,
    pub votes: i64,
    pub has_voted: bool,
    /// This and the next are numbers on the forge.
    pub issue: Option<i64>,
    pub pull: Option<i64>,
    pub updated_at: DateTime<Utc>,
}

impl Purpose {
    pub fn as_str(self) -> &'static str {
        ["new", "change", "fix", "retire"][self as usize]
    }
}

impl Stage {
    pub fn as_str(self) -> &'static str {
        ["proposed", "building", "review", "live", "retired", "rejected", "failed", "rolled_back"][self as usize]
    }

    pub fn is_open(self) -> bool {
        [Self::Proposed, Self::Building, Self::Review].contains(&self)
    }
}

/// A proposal's row, read.
#[derive(Clone)]
struct Case {
    row: StoredProposal,
    purpose: Purpose,
    stage: Stage,
    brief: Brief,
}

impl Case {
    fn of(row: StoredProposal) -> Result<Self> {
        Ok(Self {
            purpose: from_json(&to_json(&row.kind))?,
            stage: from_json(&to_json(&row.state))?,
            brief: from_json(&row.brief)?,
            row,
        })
    }

    fn tool_id(&self) -> String {
        format!("{}::{}", self.row.name, self.brief.spec.name)
    }

    fn subject(&self) -> String {
        format!("proposal:{}", self.row.id)
    }
}

impl Agents {
    async fn case(&self, id: &str) -> Result<Option<Case>> {
        self.store().proposal(id).await?.map(Case::of).transpose()
    }

    async fn cases(&self, owners: Option<&[String]>, window: Window) -> Result<Vec<Case>> {
        self.store().proposals(owners, window).await?.into_iter().map(Case::of).collect()
    }

    async fn visible_case(&self, caller: &Caller, id: &str) -> Result<Case> {
        refuse_limited(caller)?;
        let viewer = self.viewer(caller).await?;
        let case =
            self.case(id).await?.filter(|case| caller.has(Scope::Admin) || viewer.owners.contains(&case.row.owner_id));
        case.ok_or_else(|| ErrorKind::NotFound.error("there is no proposal of that id").hint("toolyard proposal list"))
    }

    async fn open_case(&self, id: String, owner: &str, purpose: Purpose, brief: Brief) -> Result<Case> {
        let ((failure, approval_id, seen, issue, pull, head, mirrored), now) = (Default::default(), Utc::now());
        let (owner_id, name, kind, state) =
            (owner.into(), brief.spec.source_name(), purpose.as_str().into(), Stage::Proposed.as_str().into());
        let row = StoredProposal {
            id,
            owner_id,
            name,
            kind,
            state,
            brief: to_json(&brief),
            failure,
            approval_id,
            seen,
            issue,
            pull,
            head,
            mirrored,
            created_at: now,
            updated_at: now,
        };
        self.store().add_proposal(row.clone()).await?;
        Case::of(row)
    }

    /// Each step goes in the decision log of the tool's owner, under the proposal's id as its conversation.
    async fn log_step(&self, case: &Case, kind: &str, reasoning: &str, outcome: Outcome) {
        let context = json!({"tool": case.tool_id(), "proposal": case.row.id, "approval": case.row.approval_id});
        self.record([&case.row.owner_id, &case.brief.agent_id, &case.row.id], kind, reasoning, &context, outcome).await;
    }

    async fn describe_case(&self, caller: &Caller, case: Case) -> Result<Proposal> {
        let ((votes, has_voted), tool_id) = (self.store().stars(&caller.user, &case.subject()).await?, case.tool_id());
        let Case { row, purpose, stage, brief } = case;
        Ok(Proposal {
            owner: self.name_of(&row.owner_id).await?,
            failure: (stage == Stage::Failed).then_some(row.failure),
            id: row.id,
            tool_id,
            purpose,
            stage,
            spec: brief.spec,
            reason: brief.reason,
            place: brief.place,
            approval_id: row.approval_id,
            votes,
            has_voted,
            issue: row.issue,
            pull: row.pull,
            updated_at: row.updated_at,
        })
    }

    /// The caller's and their teams', or everyone's for an admin. The last to have changed comes first.
    pub async fn proposals(&self, caller: &Caller, window: Window) -> Result<Vec<Proposal>> {
        refuse_limited(caller)?;
        let (viewer, mut all) = (self.viewer(caller).await?, Vec::new());
        for case in self.cases((!caller.has(Scope::Admin)).then_some(&viewer.owners), window).await? {
            all.push(self.describe_case(caller, case).await?);
        }
        Ok(all)
    }

    pub async fn proposal(&self, caller: &Caller, id: &str) -> Result<Proposal> {
        self.describe_case(caller, self.visible_case(caller, id).await?).await
    }

    pub async fn vote(&self, caller: &Caller, id: &str, is_for: bool) -> Result<Proposal> {
        let case = self.visible_case(caller, id).await?;
        self.store().set_star(&caller.user, &case.subject(), is_for).await?;
        self.describe_case(caller, case).await
    }
}
