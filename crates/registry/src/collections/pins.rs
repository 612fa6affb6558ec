//! The tools in a collection.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolyard_store::{CollectionTool, StoredCollection, StoredSource};
use toolyard_types::{ErrorKind, Progress, Result, Scope, SourceRef, text};

use super::check_text;
use crate::install::REGISTRY_ORIGIN;
use crate::resolve::choose;
use crate::{Caller, Registry};

const MAX_TOOLS: usize = 2000;

pub struct NewPin {
    pub source: SourceRef,
    /// With none, all of the source's tools.
    pub tool: Option<String>,
    pub note: Option<String>,
    pub position: Option<i32>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PinnedTool {
    pub tool_id: String,
    pub version: String,
    pub note: Option<String>,
    pub position: i64,
}

impl Registry {
    /// Returns how many were added, and how many were there already.
    pub async fn pin(
        &self,
        caller: &Caller,
        named: &str,
        new: NewPin,
        progress: &dyn Progress,
    ) -> Result<(usize, usize)> {
        check_text(new.note.as_deref())?;
        let collection = self.managed_collection(caller, named).await?;
        let SourceRef::Named { name, version: range } = &new.source else {
            return Err(ErrorKind::Usage
                .error("a collection's tools go by name")
                .hint("add the folder first, and then name its package"));
        };
        let pins = self.usable_pins(caller, &collection).await?;
        // A source is in a collection at one version.
        let resolved = match pins.iter().find(|(_, source)| source.identity.name == *name) {
            Some((pin, source)) => {
                let version = choose(self.store.versions(source).await?, &pin.version_hash, range.as_deref());
                let Some(version) = version.filter(|version| version.hash.as_str() == pin.version_hash) else {
                    let command = format!(
                        "toolyard update {} --collection {}",
                        text::shell_word(&new.source.to_string()),
                        collection.id
                    );
                    return Err(ErrorKind::Conflict
                        .error(format!("the collection pins another version of {name}"))
                        .hint(command));
                };
                self.load(caller, source.clone(), version, None).await?
            }
            None => self.resolve(caller, &new.source, None, progress).await?,
        };
        let source = &resolved.source;
        if collection.owner_id != caller.user && !is_open(source) && source.identity.owner != collection.owner_id {
            let error = ErrorKind::Denied.error(format!("{name} is private, so the team's members could not use it"));
            return Err(error.hint("toolyard publish ./folder --team TEAM"));
        }
        // Each tool of the source gets the collection's grants to it.
        if self.holds_grants(&collection, Some(&source.id)).await? {
            caller.need(Scope::Grants)?;
        }
        let wanted = match &new.tool {
            Some(tool) => vec![resolved.tool(tool)?],
            None => resolved.tools.iter().collect(),
        };
        let is_new = |name: &&str| !pins.iter().any(|(pin, _)| pin.source_id == source.id && pin.tool == *name);
        let added: Vec<&str> = wanted.iter().map(|tool| tool.name.as_str()).filter(is_new).collect();
        if pins.len() + added.len() > MAX_TOOLS {
            return Err(ErrorKind::Conflict.error(format!("a collection holds at most {MAX_TOOLS} tools")));
        }
        let first = new.position.map_or_else(|| pins.last().map_or(0, |(pin, _)| pin.position + 1), i64::from);
        let pinned = added.iter().zip(first..).map(|(tool, position)| CollectionTool {
            owner_id: collection.owner_id.clone(),
            collection_id: collection.id.clone(),
            source_id: source.id.clone(),
            tool: (*tool).to_owned(),
            version_hash: resolved.version.hash.to_string(),
            note: new.note.clone(),
            position,
        });
        self.store.pin_tools(pinned.collect()).await.map(|()| (added.len(), wanted.len() - added.len()))
    }

    /// Takes out one tool, or all of a source's. The grants to a source go with its last tool.
    pub async fn unpin(&self, caller: &Caller, named: &str, source: &str, tool: Option<&str>) -> Result<()> {
        let collection = self.managed_collection(caller, named).await?;
        let mut pins = self.pins_with_sources(&collection).await?;
        pins.retain(|(pin, found)| found.identity.name == source && tool.is_none_or(|tool| tool == pin.tool));
        if pins.is_empty() {
            return Err(ErrorKind::NotFound
                .error("the collection has no such tool")
                .hint(format!("toolyard collection show {}", collection.id)));
        }
        if self.holds_grants(&collection, Some(&pins[0].0.source_id)).await? {
            caller.need(Scope::Grants)?;
        }
        self.store.unpin_tools(pins.into_iter().map(|(pin, _)| pin).collect()).await
    }

    pub(super) async fn pinned_tools(&self, caller: &Caller, collection: &StoredCollection) -> Result<Vec<PinnedTool>> {
        let (mut labels, mut tools) = (HashMap::new(), Vec::new());
        for (CollectionTool { tool, version_hash, note, position, .. }, source) in
            self.usable_pins(caller, collection).await?
        {
            if !labels.contains_key(&version_hash) {
                labels.extend(
                    self.store
                        .versions(&source)
                        .await?
                        .into_iter()
                        .map(|version| (version.hash.to_string(), version.label)),
                );
            }
            let version = labels.get(&version_hash).cloned().unwrap_or_default();
            tools.push(PinnedTool { tool_id: format!("{}::{tool}", source.identity.name), version, note, position });
        }
        Ok(tools)
    }

    /// A collection never shows one user's private package to another.
    pub(crate) async fn usable_pins(
        &self,
        caller: &Caller,
        collection: &StoredCollection,
    ) -> Result<Vec<(CollectionTool, StoredSource)>> {
        let (viewer, mut pins) = (self.viewer(caller).await?, self.pins_with_sources(collection).await?);
        pins.retain(|(_, source)| viewer.sees(source) || is_open(source));
        Ok(pins)
    }

    async fn pins_with_sources(&self, collection: &StoredCollection) -> Result<Vec<(CollectionTool, StoredSource)>> {
        let pins = self.store.collection_tools(&collection.id).await?;
        let sources =
            self.store.sources_with_ids(&pins.iter().map(|pin| pin.source_id.clone()).collect::<Vec<_>>()).await?;
        let sources: HashMap<&str, &StoredSource> = sources.iter().map(|source| (source.id.as_str(), source)).collect();
        Ok(pins
            .into_iter()
            .filter_map(|pin| sources.get(pin.source_id.as_str()).map(|source| (pin, (*source).clone())))
            .collect())
    }
}

/// What is on npm, anyone here could install.
fn is_open(source: &StoredSource) -> bool {
    source.is_public || source.identity.origin == REGISTRY_ORIGIN
}
