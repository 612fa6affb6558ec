//! Copying an agent.

use serde_json::Value;
use toolyard_registry::Caller;
use toolyard_types::{Progress, Result, ToolId};

use crate::{Agent, AgentChange, Agents, Definition, from_json, to_json};

impl Agents {
    /// The copy is private. It has no grants, and nothing that would let it do or spend more than a new agent.
    pub async fn fork_agent(
        &self,
        caller: &Caller,
        named: &str,
        name: Option<String>,
        progress: &dyn Progress,
    ) -> Result<Agent> {
        let Agent { uid, mut definition, tool_ids, .. } = self.agent(caller, named).await?;
        for id in std::mem::take(&mut definition.collection_ids) {
            definition.collection_ids.extend(self.collection(caller, &id).await.map(|collection| collection.id));
        }
        definition.tool_permissions.keep_only_restrictions();
        let (uid, name) = (name.clone().unwrap_or(uid), name.unwrap_or(definition.name.clone()));
        let definition = Definition { name, max_tokens: None, max_cost: None, ..definition };
        let tools = tool_ids.iter().map(|id| ToolId::or_source(id)).collect::<Result<_>>()?;
        let fields: serde_json::Map<String, Value> = from_json(&to_json(&definition))?;
        let change = AgentChange { fields, tools: Some(tools), ..AgentChange::default() };
        self.create_agent(caller, Some(&uid), None, change, progress).await
    }
}
