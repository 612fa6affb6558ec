//! What one caller finds at one endpoint, under names that every model provider accepts.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use toolyard_mcp::client::McpSource;
use toolyard_schema::portable_name;
use toolyard_store::{CATALOGUE_ID, Permission};
use toolyard_types::{ContentHash, Result, Silent, SourceRef, Tool};

use crate::resolve::Resolved;
use crate::{Caller, Registry};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Extent {
    /// Its tools are found by search, so none is listed.
    Everything,
    Source(String),
    Collection(String),
}

/// A user, what their key is limited to, and what they asked for.
pub(crate) type Key = (String, [Option<String>; 2], Extent);

#[derive(Default)]
pub struct Shelf {
    pub title: String,
    pub description: Option<String>,
    /// The id of the collection that its calls go through.
    pub collection: Option<String>,
    /// The names of its sources, those that were added by hand first.
    pub sources: Vec<String>,
    pub tools: Vec<Shelved>,
    /// The MCP servers whose prompts and resources it has.
    pub servers: Vec<Arc<McpSource>>,
    places: HashMap<String, usize>,
}

pub struct Shelved {
    pub name: String,
    pub source: String,
    pub tool: Tool,
}

impl Shelf {
    pub fn tool(&self, name: &str) -> Option<&Shelved> {
        self.places.get(name).map(|place| &self.tools[*place])
    }

    /// It changes when a client should list the tools again.
    pub fn signature(&self) -> ContentHash {
        let tools: Vec<_> = self.tools.iter().map(|shelved| (&shelved.name, &shelved.tool)).collect();
        ContentHash::of(serde_json::to_vec(&(&self.sources, tools)).unwrap_or_default())
    }

    fn add(&mut self, source: &Resolved, tool: &str, has_prefix: bool) {
        let (Ok(tool), name) = (source.tool(tool), &source.source.identity.name) else { return };
        if tool.permission != Permission::Deny {
            let shelved = Shelved {
                name: portable_name(has_prefix.then_some(name), &tool.name),
                source: name.clone(),
                tool: Tool::clone(tool),
            };
            self.places.insert(shelved.name.clone(), self.tools.len());
            self.tools.push(shelved);
        }
    }
}

impl Registry {
    /// It starts no server.
    pub async fn shelf(&self, caller: &Caller, extent: &Extent) -> Result<Arc<Shelf>> {
        let limits = [caller.terms.collection.clone(), caller.terms.source.clone()];
        let (change_count, key) = (self.store.change_count().await?, (caller.user.clone(), limits, extent.clone()));
        match self.shelves.get(change_count, &key) {
            Some(shelf) => Ok(shelf),
            None => Ok(self.shelves.put(change_count, key, Box::pin(self.fill_shelf(caller, extent)).await?.into())),
        }
    }

    async fn fill_shelf(&self, caller: &Caller, extent: &Extent) -> Result<Shelf> {
        let (mut shelf, named) = (Shelf::default(), |name: &str| SourceRef::Named { name: name.into(), version: None });
        let sources = match extent {
            Extent::Everything => {
                shelf.title = "toolyard".into();
                let mut sources = match self.within_limit(caller).await? {
                    Some(pinned) => pinned.iter().map(|pinned| pinned.source.clone()).collect(),
                    None => self.reachable_sources(caller).await?,
                };
                sources.sort_by_key(|source| source.identity.owner == CATALOGUE_ID);
                shelf.sources =
                    sources.into_iter().filter(|source| source.holds_name).map(|source| source.identity.name).collect();
                self.reachable_servers(caller).await?
            }
            Extent::Source(name) => {
                let source = self.look_up(caller, &named(name), None, &Silent).await?;
                (shelf.title, shelf.sources) = (name.clone(), vec![name.clone()]);
                source.tools.iter().for_each(|tool| shelf.add(&source, &tool.name, false));
                vec![source]
            }
            Extent::Collection(wanted) => {
                self.collection_within_limit(caller, Some(wanted)).await?;
                let (collection, mut sources) = (self.visible_collection(caller, wanted).await?, BTreeMap::new());
                for (pin, source) in self.usable_pins(caller, &collection).await? {
                    let name = source.identity.name;
                    if !sources.contains_key(&name) {
                        // One source that cannot be had must not take the others with it.
                        sources.insert(
                            name.clone(),
                            self.look_up(caller, &named(&name), Some(&collection.id), &Silent).await,
                        );
                    }
                    sources[&name].iter().for_each(|source| shelf.add(source, &pin.tool, true));
                }
                (shelf.title, shelf.description, shelf.collection) =
                    (collection.name, collection.description, Some(collection.id));
                shelf.sources = sources.keys().cloned().collect();
                sources.into_values().flatten().collect()
            }
        };
        let is_open =
            |source: &&Arc<Resolved>| source.is_whole() && source.permission("resources/list") != Permission::Deny;
        shelf.servers = sources.iter().filter(is_open).filter_map(|source| source.server.clone()).collect();
        Ok(shelf)
    }
}
