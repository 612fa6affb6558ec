//! The decision log: each choice that an agent made, and why. The database refuses to change it.

use std::collections::BTreeMap;
use std::fs::OpenOptions;
use std::io::Write;
use std::path::PathBuf;

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolyard_registry::Caller;
use toolyard_store::{DecisionFilter, Store, StoredDecision, Window, new_id};
use toolyard_types::{Context, ErrorKind, Result, Scope, compiled_once, text};

use crate::{Agents, from_json, to_json};

const MAX_TEXT_BYTES: usize = 2000;
const EXAMPLES: u32 = 10;
const ARCHIVED_AT_ONCE: u32 = 500;

#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Respond,
    Ignore,
    Route,
    CallTool,
    Propose,
}

#[derive(Clone, Copy)]
pub enum Outcome {
    Success,
    Failure,
    Pending,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Decision {
    pub id: String,
    /// `RESPOND`, `IGNORE`, `ROUTE`, `CALL_TOOL`, `PROPOSE`, a step of tool writing such as `BUILD_TOOL`, or an app's own.
    pub decision_type: String,
    pub reasoning: String,
    pub context: Value,
    /// `SUCCESS`, `FAILURE` or `PENDING`. What becomes of a pending one is a later entry.
    pub outcome: String,
    pub user_id: String,
    pub agent_id: Option<String>,
    pub conversation_id: String,
    pub rating: Option<Rating>,
    pub created_at: DateTime<Utc>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Rating {
    pub is_good: bool,
    /// Such as what it should have done.
    pub note: Option<String>,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct DecisionQuery {
    /// A team that you lead or, for an admin, a user of a chat service, in place of you.
    pub of: Option<String>,
    pub agent: Option<String>,
    pub conversation: Option<String>,
    pub decision_type: Option<String>,
    /// Only those that have been rated.
    pub rated: bool,
    /// Those older than the decision of this id.
    pub before: Option<String>,
}

impl Kind {
    pub fn as_str(self) -> &'static str {
        ["RESPOND", "IGNORE", "ROUTE", "CALL_TOOL", "PROPOSE"][self as usize]
    }
}

pub(crate) fn entry(
    [user, agent, conversation]: [&str; 3],
    kind: &str,
    reasoning: &str,
    context: &Value,
    outcome: Outcome,
) -> StoredDecision {
    StoredDecision {
        id: new_id(),
        owner_id: user.into(),
        agent_id: agent.into(),
        conversation_id: conversation.into(),
        kind: kind.into(),
        reasoning: text::head(reasoning, MAX_TEXT_BYTES),
        context: context.to_string(),
        outcome: ["SUCCESS", "FAILURE", "PENDING"][outcome as usize].into(),
        created_at: Utc::now(),
    }
}

impl Agents {
    async fn read_decisions(&self, filter: DecisionFilter<'_>, window: Window) -> Result<Vec<Decision>> {
        let describe = |(row, rating): (StoredDecision, Option<toolyard_store::Rating>)| {
            Ok(Decision {
                context: from_json(&row.context)?,
                id: row.id,
                decision_type: row.kind,
                reasoning: row.reasoning,
                outcome: row.outcome,
                user_id: row.owner_id,
                agent_id: Some(row.agent_id).filter(|id| !id.is_empty()),
                conversation_id: row.conversation_id,
                rating: rating.map(|rating| Rating { is_good: rating.is_good, note: rating.note }),
                created_at: row.created_at,
            })
        };
        self.store().decisions(filter, window).await?.into_iter().map(describe).collect()
    }

    /// For a step that no turn takes. It is on disk by the time that this returns. `about` has the ids of a user, and of
    /// any agent and conversation.
    #[compiled_once]
    pub async fn record(&self, about: [&str; 3], kind: &str, reasoning: &str, context: &Value, outcome: Outcome) {
        self.journal.log(entry(about, kind, reasoning, context, outcome));
        self.journal.flush().await;
    }

    async fn whose_decisions(&self, caller: &Caller, name: Option<&str>) -> Result<String> {
        let Some(name) = name else { return Ok(caller.user.clone()) };
        match self.store().user_called(name).await? {
            Some(user) if user.id == caller.user || (user.is_guest() && caller.has(Scope::Admin)) => Ok(user.id),
            _ => self.owner_for(caller, Some(name), true).await,
        }
    }

    /// Those made for the caller, newest first.
    pub async fn decisions(&self, caller: &Caller, query: &DecisionQuery, window: Window) -> Result<Vec<Decision>> {
        let (agent, kind) = (
            self.id_of(caller, query.agent.as_deref()).await?,
            query.decision_type.as_ref().map(|kind| kind.to_uppercase()),
        );
        let conversation = match &query.conversation {
            Some(named) => {
                Some(self.find_conversation(caller, agent.as_deref(), named).await?.map_or(named.clone(), |row| row.id))
            }
            None => None,
        };
        self.journal.flush().await;
        let owner = self.whose_decisions(caller, query.of.as_deref()).await?;
        let filter = DecisionFilter {
            id: None,
            owner: Some(&owner),
            agent: agent.as_deref(),
            conversation: conversation.as_deref(),
            kinds: &Vec::from_iter(kind.as_deref()),
            only_rated: query.rated,
            before: query.before.as_deref(),
        };
        self.read_decisions(filter, window).await
    }

    pub async fn rate(&self, caller: &Caller, id: &str, rating: Rating) -> Result<Decision> {
        crate::refuse_limited(caller)?;
        if rating.note.as_ref().is_some_and(|note| note.len() > MAX_TEXT_BYTES) {
            return Err(ErrorKind::Usage.error(format!("a note has at most {MAX_TEXT_BYTES} bytes")));
        }
        let filter = DecisionFilter { id: Some(id), owner: Some(&caller.user), ..DecisionFilter::default() };
        let decision = self.read_decisions(filter, Window::first(1)).await?.pop();
        let decision = decision.ok_or_else(|| {
            ErrorKind::NotFound.error("you have no decision of that id").hint("toolyard agent decisions")
        })?;
        self.store()
            .rate_decision(toolyard_store::Rating {
                decision_id: id.into(),
                is_good: rating.is_good,
                note: rating.note.clone(),
            })
            .await?;
        Ok(Decision { rating: Some(rating), ..decision })
    }

    /// The latest that this user has rated, for a classifier to learn from.
    pub(crate) async fn examples(&self, user: &str, agent: &str, kinds: &[Kind]) -> Result<Vec<Value>> {
        let kinds: Vec<&str> = kinds.iter().map(|kind| kind.as_str()).collect();
        let filter = DecisionFilter {
            owner: Some(user),
            agent: Some(agent),
            kinds: &kinds,
            only_rated: true,
            ..DecisionFilter::default()
        };
        let example = |it: Decision| json!({"decision": it.context, "reason": it.reasoning, "rating": it.rating});
        Ok(self.read_decisions(filter, Window::first(EXAMPLES)).await?.into_iter().map(example).collect())
    }

    fn archive_of(&self, user: &str) -> PathBuf {
        self.folder().join("decisions").join(user)
    }

    /// Moves those past the retention setting to a file for each user and month. They are on disk before they leave.
    pub(crate) async fn archive_decisions(&self) -> Result<()> {
        let keep = self.settings().decisions.keep.and_then(|keep| chrono::TimeDelta::from_std(keep).ok());
        let Some(first_kept) = keep.and_then(|keep| Utc::now().checked_sub_signed(keep)).map(Store::first_decision_at)
        else {
            return Ok(());
        };
        loop {
            let filter = DecisionFilter { before: Some(&first_kept), ..DecisionFilter::default() };
            let mut files = BTreeMap::<_, Vec<Decision>>::new();
            for old in self.read_decisions(filter, Window::first(ARCHIVED_AT_ONCE)).await? {
                files
                    .entry((old.user_id.clone(), old.created_at.format("%Y-%m.jsonl").to_string()))
                    .or_default()
                    .push(old);
            }
            if files.is_empty() {
                return Ok(());
            }
            for ((user, name), decisions) in files {
                let (folder, lines) = (
                    self.archive_of(&user),
                    decisions.iter().map(|decision| to_json(decision) + "\n").collect::<String>(),
                );
                let file = std::fs::create_dir_all(&folder)
                    .and_then(|()| OpenOptions::new().create(true).append(true).open(folder.join(name)));
                file.and_then(|mut file| file.write_all(lines.as_bytes()).and(file.sync_all()))
                    .cannot("archive the decisions")?;
                self.store()
                    .release_decisions(&user, decisions.into_iter().map(|decision| decision.id).collect())
                    .await?;
            }
        }
    }

    /// All that agents keep of a person, the archive included. Only an admin may name another.
    pub async fn erase(&self, caller: &Caller, name: Option<&str>) -> Result<()> {
        let user = match name {
            Some(name) => {
                let user = self.store().user_called(name).await?.map(|user| user.id);
                if user.as_ref() != Some(&caller.user) {
                    caller.need(Scope::Admin)?;
                }
                user.ok_or_else(|| ErrorKind::NotFound.error("there is no user of that name"))?
            }
            None => caller.user.clone(),
        };
        self.journal.flush().await;
        self.store().erase_agent_data(&user).await?;
        self.remove_archive(&user)
    }

    /// With their archive.
    pub async fn remove_user(&self, name: &str) -> Result<()> {
        let user = self.store().user_called(name).await?;
        self.journal.flush().await;
        self.registry.remove_user(name).await?;
        user.map_or(Ok(()), |user| self.remove_archive(&user.id))
    }

    fn remove_archive(&self, user: &str) -> Result<()> {
        match std::fs::remove_dir_all(self.archive_of(user)) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(()),
            removed => removed.cannot("remove the archived decisions"),
        }
    }
}
