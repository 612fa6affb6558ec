//! Making, finding, changing and deleting agents.

use std::sync::Arc;

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use toolyard_registry::Caller;
use toolyard_registry::collections::{CollectionChange, NewCollection, NewPin, PROFILE_LENGTH};
use toolyard_store::{StoredAgent, Window, new_id};
use toolyard_types::{ErrorKind, Progress, Result, SourceRef, compiled_once, text};

use crate::{Agents, Definition, as_tool, from_json, refuse_limited, to_json};

const MAX_AGENTS: u32 = 1000;
const MAX_UID_BYTES: usize = 50;

pub(crate) struct Defined {
    pub row: StoredAgent,
    pub definition: Definition,
    /// It is neither the caller's nor a team's of theirs.
    pub is_strangers: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Agent {
    pub id: String,
    pub owner: String,
    /// Its name in addresses and commands.
    pub uid: String,
    pub is_public: bool,
    #[serde(flatten)]
    pub definition: Definition,
    pub tool_ids: Vec<String>,
    /// The collection that pins those, and holds the grants that are this agent's alone.
    pub own_collection_id: Option<String>,
    /// The tool that asks it.
    pub tool_id: String,
    pub created_at: DateTime<Utc>,
}

/// What is left out stays as it is.
#[derive(Default)]
pub struct AgentChange {
    /// Fields of its [`Definition`]. Null puts one back to its default.
    pub fields: Map<String, Value>,
    pub is_public: Option<bool>,
    /// Each a source and one of its tools, or all of them.
    pub tools: Option<Vec<(SourceRef, Option<String>)>>,
    /// Its variables and executor.
    pub surroundings: CollectionChange,
}

fn uid_of(name: &str) -> Result<String> {
    let lower = name.to_lowercase();
    let words = lower.split(|it: char| !it.is_ascii_alphanumeric() && it != '_').filter(|word| !word.is_empty());
    let uid = words.collect::<Vec<_>>().join("-");
    match (1..=MAX_UID_BYTES).contains(&uid.len()) {
        true => Ok(uid),
        false => Err(ErrorKind::Usage.error(format!(
            "an agent's uid, or else its name, has 1 to {MAX_UID_BYTES} Latin letters, digits and hyphens"
        ))),
    }
}

impl Agents {
    pub async fn create_agent(
        &self,
        caller: &Caller,
        uid: Option<&str>,
        team: Option<&str>,
        change: AgentChange,
        progress: &dyn Progress,
    ) -> Result<Agent> {
        let (owner_id, name) =
            (self.owner_for(caller, team, true).await?, change.fields.get("name").and_then(Value::as_str));
        let uid = uid_of(uid.or(name).unwrap_or_default())?;
        if self.store().agent_at(&owner_id, &uid).await?.is_some() {
            return Err(ErrorKind::Conflict
                .error(format!("there is already an agent called {uid}"))
                .hint(format!("toolyard agent change {uid}")));
        }
        if !self
            .store()
            .agents(Some(std::slice::from_ref(&owner_id)), Window { offset: MAX_AGENTS - 1, limit: 1 })
            .await?
            .is_empty()
        {
            return Err(ErrorKind::Conflict.error(format!("one owner can have {MAX_AGENTS} agents")));
        }
        let definition = to_json(&Definition { name: uid.clone(), ..Definition::default() });
        let mut row = StoredAgent {
            id: new_id(),
            owner_id,
            uid,
            definition,
            collection_id: None,
            is_public: false,
            created_at: Utc::now(),
        };
        let made = self.apply(caller, &mut row, change, progress).await;
        if let Some(collection) = row.collection_id.as_ref().filter(|_| made.is_err()) {
            self.discard_collection(caller, collection).await?;
        }
        made
    }

    pub async fn change_agent(
        &self,
        caller: &Caller,
        named: &str,
        change: AgentChange,
        progress: &dyn Progress,
    ) -> Result<Agent> {
        let mut row = self.managed(caller, named).await?;
        // What a schedule runs outlasts any key.
        if self.store().has_schedules(&row.id).await? {
            caller.need(toolyard_types::Scope::Approve)?;
        }
        let (before, changed) = (row.clone(), self.apply(caller, &mut row, change, progress).await);
        if changed.is_err() && row.collection_id != before.collection_id {
            self.store().put_agent(StoredAgent { collection_id: row.collection_id, ..before }).await?;
        }
        changed
    }

    async fn apply(
        &self,
        caller: &Caller,
        row: &mut StoredAgent,
        change: AgentChange,
        progress: &dyn Progress,
    ) -> Result<Agent> {
        let mut fields: Map<String, Value> = from_json(&row.definition)?;
        fields.extend(change.fields);
        fields.retain(|_, value| !value.is_null());
        let mut definition: Definition = serde_path_to_error::deserialize(Value::Object(fields))
            .map_err(|fault| ErrorKind::Usage.error(fault.to_string()))?;
        definition.check(self.models())?;
        let earlier = from_json::<Definition>(&row.definition)?.collection_ids;
        for collection in definition.collection_ids.iter_mut().filter(|id| !earlier.contains(id)) {
            *collection = self.collection(caller, collection).await?.id;
        }
        row.is_public = change.is_public.unwrap_or(row.is_public);
        let has_surroundings = change.surroundings.variables.is_some() || change.surroundings.executor.is_some();
        let is_wanted = has_surroundings || change.tools.as_ref().is_some_and(|tools| !tools.is_empty());
        if let Some(collection) = self.own_collection(caller, row, is_wanted).await? {
            if let Some(tools) = change.tools {
                self.pin_exactly(caller, &collection, tools, progress).await?;
            }
            self.change_collection(
                caller,
                &collection,
                CollectionChange { is_public: Some(row.is_public), ..change.surroundings },
            )
            .await?;
        }
        if !self
            .put_built_in(
                &row.owner_id,
                &as_tool::source_name(row),
                as_tool::built_in(row),
                vec![as_tool::tool(&definition)],
            )
            .await?
        {
            return Err(ErrorKind::Conflict.error(format!(
                "a source is already called {}, as this agent's tool would be",
                as_tool::source_name(row)
            )));
        }
        row.definition = to_json(&definition);
        self.store().put_agent(row.clone()).await?;
        self.describe(caller, row.clone()).await
    }

    async fn own_collection(&self, caller: &Caller, row: &mut StoredAgent, is_wanted: bool) -> Result<Option<String>> {
        if let Some(id) = &row.collection_id
            && self.store().collection(id).await?.is_none()
        {
            row.collection_id = None;
        }
        if row.collection_id.is_none() && is_wanted {
            let team = if row.owner_id == caller.user { None } else { Some(self.name_of(&row.owner_id).await?) };
            let (name, description) = (as_tool::source_name(row), Some(format!("The tools of the agent {}", row.uid)));
            row.collection_id = Some(
                self.create_collection(caller, NewCollection { name, description, is_public: false, team }, None)
                    .await?
                    .id,
            );
        }
        Ok(row.collection_id.clone())
    }

    async fn pin_exactly(
        &self,
        caller: &Caller,
        collection: &str,
        tools: Vec<(SourceRef, Option<String>)>,
        progress: &dyn Progress,
    ) -> Result<()> {
        for (source, tool) in tools.clone() {
            self.pin(caller, collection, NewPin { source, tool, note: None, position: None }, progress).await?;
        }
        for offer in self.offers_of_collection(caller, collection, false).await? {
            let is_wanted = tools.iter().any(|(source, tool)| {
                matches!(source, SourceRef::Named { name, .. } if *name == offer.source)
                    && tool.as_ref().is_none_or(|tool| offer.tool.answers_to(tool))
            });
            if !is_wanted {
                self.unpin(caller, collection, &offer.source, Some(&offer.tool.name)).await?;
            }
        }
        Ok(())
    }

    pub async fn delete_agent(&self, caller: &Caller, named: &str) -> Result<()> {
        let mut row = self.managed(caller, named).await?;
        if let Some(collection) = self.own_collection(caller, &mut row, false).await? {
            self.discard_collection(caller, &collection).await?;
        }
        self.remove_built_in(&row.owner_id, &as_tool::built_in(&row)).await?;
        self.journal.flush().await;
        self.store().remove_agent(&row.id).await
    }

    /// The caller's and their teams', or else the public ones.
    pub async fn agents(&self, caller: &Caller, public: bool, window: Window) -> Result<Vec<Agent>> {
        refuse_limited(caller)?;
        let (viewer, mut agents) = (self.viewer(caller).await?, Vec::new());
        for row in self.store().agents((!public).then_some(&viewer.owners), window).await? {
            agents.push(self.describe(caller, row).await?);
        }
        Ok(agents)
    }

    pub async fn public_agents_of(&self, caller: &Caller, owner: &str) -> Result<Vec<Agent>> {
        refuse_limited(caller)?;
        let (all, mut agents) =
            (self.store().agents(Some(&[owner.into()]), Window::first(MAX_AGENTS)).await?, Vec::new());
        for row in all.into_iter().filter(|row| row.is_public).take(PROFILE_LENGTH) {
            agents.push(self.describe(caller, row).await?);
        }
        Ok(agents)
    }

    pub async fn agent(&self, caller: &Caller, named: &str) -> Result<Agent> {
        self.describe(caller, self.defined(caller, named).await?.row.clone()).await
    }

    pub async fn definition(&self, caller: &Caller, named: &str) -> Result<Definition> {
        Ok(self.defined(caller, named).await?.definition.clone())
    }

    /// By its id, as `owner/uid`, or by its uid alone if it is the caller's or a team's.
    #[compiled_once]
    pub(crate) async fn defined(&self, caller: &Caller, named: &str) -> Result<Arc<Defined>> {
        refuse_limited(caller)?;
        let (change_count, key) = (self.store().change_count().await?, (caller.user.clone(), named.to_owned()));
        if let Some(defined) = self.found.get(change_count, &key) {
            return Ok(defined);
        }
        let viewer = self.viewer(caller).await?;
        let (owners, uid) = match named.split_once('/') {
            Some((owner, uid)) => (
                Vec::from_iter(self.store().user_called(owner.trim_start_matches('@')).await?.map(|user| user.id)),
                uid,
            ),
            None => (viewer.owners.clone(), named),
        };
        let mut found = self.store().agent(named).await?;
        for owner in owners {
            if found.is_none() {
                found = self.store().agent_at(&owner, &uid_of(uid).unwrap_or_default()).await?;
            }
        }
        let row = found.filter(|row| row.is_public || viewer.owners.contains(&row.owner_id));
        let row = row.ok_or_else(|| {
            ErrorKind::NotFound
                .error(format!("there is no agent {}", text::head(named, 200)))
                .hint("toolyard agent list")
        })?;
        let defined = Defined {
            definition: from_json(&row.definition)?,
            is_strangers: !viewer.owners.contains(&row.owner_id),
            row,
        };
        Ok(self.found.put(change_count, key, Arc::new(defined)))
    }

    /// The id of that agent, if one is named.
    pub(crate) async fn id_of(&self, caller: &Caller, named: Option<&str>) -> Result<Option<String>> {
        match named {
            Some(named) => Ok(Some(self.defined(caller, named).await?.row.id.clone())),
            None => refuse_limited(caller).map(|()| None),
        }
    }

    async fn managed(&self, caller: &Caller, named: &str) -> Result<StoredAgent> {
        let row = self.defined(caller, named).await?.row.clone();
        match self.viewer(caller).await?.managed.contains(&row.owner_id) {
            true => Ok(row),
            false => Err(ErrorKind::Denied.error(format!("only its owner may change the agent {}", row.uid))),
        }
    }

    async fn describe(&self, caller: &Caller, row: StoredAgent) -> Result<Agent> {
        let own = match &row.collection_id {
            Some(id) => self.collection(caller, id).await.ok(),
            None => None,
        };
        Ok(Agent {
            owner: self.name_of(&row.owner_id).await?,
            definition: from_json(&row.definition)?,
            tool_ids: own.iter().flat_map(|own| &own.tools).map(|pinned| pinned.tool_id.clone()).collect(),
            own_collection_id: own.map(|own| own.id),
            tool_id: format!("{}::{}", as_tool::source_name(&row), as_tool::TOOL),
            id: row.id,
            uid: row.uid,
            is_public: row.is_public,
            created_at: row.created_at,
        })
    }
}
