//! What can be starred, written about or priced. It is stored by a key that a namesake does not share.

use std::sync::Arc;

use toolyard_types::{ErrorKind, Launch, Result, Silent, SourceRef, ToolId, text};

use crate::install::REGISTRY_ORIGIN;
use crate::resolve::Resolved;
use crate::{Caller, Registry};

pub(super) struct Subject {
    pub key: String,
    pub owner: String,
    pub can_be_priced: bool,
}

pub(crate) fn tool_key(source_id: &str, tool: &str) -> String {
    format!("{source_id}::{tool}")
}

impl Registry {
    /// From `tool:ID`, `collection:ID`, `agent:ID` or `idea:ID`, if the caller can see it.
    pub(super) async fn subject(&self, caller: &Caller, typed: &str) -> Result<Subject> {
        let missing =
            || ErrorKind::NotFound.error(format!("there is no {}", text::head(&typed.replacen(':', " ", 1), 200)));
        let is_limited = caller.terms.collection.is_some() || caller.terms.source.is_some();
        match typed.split_once(':') {
            Some(("tool", id)) => {
                let (source, tool) = self.named_tool(caller, id).await?;
                Ok(Subject {
                    key: tool_key(&source.source.id, &tool),
                    owner: source.source.identity.owner.clone(),
                    can_be_priced: source.source.identity.origin != REGISTRY_ORIGIN
                        && !matches!(source.version.launch, Some(Launch::BuiltIn(_))),
                })
            }
            Some(("collection", id)) => {
                self.collection_within_limit(caller, Some(id)).await?;
                let collection = self.visible_collection(caller, id).await?;
                Ok(Subject { key: collection.id, owner: collection.owner_id, can_be_priced: false })
            }
            Some(("agent", id)) => {
                let (viewer, agent) = (self.viewer(caller).await?, self.store.agent(id).await?);
                let agent =
                    agent.filter(|agent| !is_limited && (agent.is_public || viewer.owners.contains(&agent.owner_id)));
                agent
                    .map(|agent| Subject { key: agent.id, owner: agent.owner_id, can_be_priced: true })
                    .ok_or_else(missing)
            }
            Some(("idea", id)) => {
                let idea = self.store.post(id).await?.filter(|post| post.subject.is_empty() && !post.is_hidden);
                idea.map(|idea| Subject { key: idea.id, owner: idea.owner_id, can_be_priced: false })
                    .ok_or_else(missing)
            }
            _ => {
                Err(ErrorKind::Usage.error("a subject is `tool:`, `collection:`, `agent:` or `idea:`, and then its id"))
            }
        }
    }

    /// With the tool's own name, which may not be the one that was typed.
    pub(super) async fn named_tool(&self, caller: &Caller, id: &str) -> Result<(Arc<Resolved>, String)> {
        let ToolId { source: source @ SourceRef::Named { .. }, tool } = id.parse()? else {
            return Err(ErrorKind::Usage.error("in the marketplace, a tool goes by name and not by path"));
        };
        let source = self.look_up(caller, &source, None, &Silent).await?;
        let tool = source.tool(&tool)?.name.clone();
        Ok((source, tool))
    }
}
