//! Reading the catalogue, and sharing and removing sources.

mod detail;
mod document;
mod evaluate;
mod finder;
mod lending;
mod listing;
mod offers;
mod search;
mod shelf;
pub(crate) mod starters;
mod versions;

use std::collections::BTreeSet;
use std::sync::Arc;

pub use detail::Detail;
pub use evaluate::Evaluation;
pub(crate) use finder::Finder;
pub use listing::{Entry, Hit, Listing, Package};
pub use offers::Offer;
pub use search::{Facet, Found, Order, ToolQuery};
pub(crate) use shelf::Key as ShelfKey;
pub use shelf::{Extent, Shelf, Shelved};
use toolyard_store::{SourceKind, StoredSource, Window};
use toolyard_types::{ErrorKind, Progress, Result, Scope, Silent, SourceRef, compiled_once, text};
pub use versions::{Move, VersionSummary};

use crate::built_in::is_app;
use crate::install::{PUBLISHED_ORIGIN, REGISTRY_ORIGIN};
use crate::resolve::Resolved;
use crate::{Caller, Registry};

impl Registry {
    /// Each installed source that the caller can call, by name.
    pub async fn list(&self, caller: &Caller, window: Window) -> Result<Vec<Listing>> {
        if let Some(pinned) = self.within_limit(caller).await? {
            return Ok(pinned
                .iter()
                .skip(window.offset as usize)
                .take(window.limit as usize)
                .map(|source| source.listing())
                .collect());
        }
        let (viewer, mut listings) = (self.viewer(caller).await?, Vec::new());
        let sources = self
            .reachable_sources(caller)
            .await?
            .into_iter()
            .skip(window.offset as usize)
            .take(window.limit as usize)
            .collect();
        for (source, version, tools) in self.store.accepted_versions(sources).await? {
            if let Some((granted, _)) = viewer.granted.get(&source.id) {
                let version =
                    crate::resolve::choose(self.store.versions(&source).await?, granted, None).unwrap_or(version);
                listings.push(self.load(caller, source, version, None).await?.listing());
                continue;
            }
            let package = Package::of(&source, &version);
            let reference = if source.holds_name { &package.name } else { &package.origin };
            let tools = tools.iter().map(|tool| Entry::of(&package, reference, tool).given(|_| false)).collect();
            listings.push(Listing { package, warnings: version.warnings, holds_grants: false, tools });
        }
        Ok(listings)
    }

    /// Those that a name means, but for the apps, and the caller's folders, which a path reaches.
    pub(crate) async fn reachable_sources(&self, caller: &Caller) -> Result<Vec<StoredSource>> {
        let viewer = self.viewer(caller).await?;
        let (shadowed, mut sources) =
            (self.shadowed(&viewer).await?, self.store.visible_sources(&viewer.owners, None).await?);
        sources.retain(|source| match source.holds_name {
            true => !shadowed.contains(&source.id),
            false => source.identity.origin.starts_with('/') && source.identity.owner == caller.user,
        });
        sources.retain(|source| {
            caller.terms.source.as_ref().map_or(!is_app(source), |only| *only == source.identity.name)
        });
        Ok(sources)
    }

    /// For a key that is limited to a collection, that collection's sources as it pins them.
    pub(crate) async fn within_limit(&self, caller: &Caller) -> Result<Option<Vec<Arc<Resolved>>>> {
        let Some(collection) = &caller.terms.collection else { return Ok(None) };
        let pins = self.usable_pins(caller, &self.visible_collection(caller, collection).await?).await?;
        let mut sources = Vec::new();
        for name in pins.into_iter().map(|(_, source)| source.identity.name).collect::<BTreeSet<_>>() {
            sources.extend(self.look_up(caller, &SourceRef::Named { name, version: None }, None, &Silent).await);
        }
        Ok(Some(sources))
    }

    /// An installed source, or a local one as it is now, with all of its tools or just one.
    pub async fn show(
        &self,
        caller: &Caller,
        wanted: &SourceRef,
        tool: Option<&str>,
        progress: &dyn Progress,
    ) -> Result<Listing> {
        let source = self.look_up(caller, wanted, None, progress).await?;
        let (mut listing, tool) = (source.listing(), tool.map(|tool| source.tool(tool)).transpose()?);
        listing.tools.retain(|entry| tool.is_none_or(|tool| tool.name == entry.tool.name));
        Ok(listing)
    }

    pub async fn show_or_install(
        &self,
        caller: &Caller,
        wanted: &SourceRef,
        progress: &dyn Progress,
    ) -> Result<Listing> {
        Ok(self.resolve(caller, wanted, None, progress).await?.listing())
    }

    /// Removes every version of a source, and returns its name. Its runs stay on record.
    pub async fn remove(&self, caller: &Caller, wanted: &SourceRef) -> Result<String> {
        if let SourceRef::Named { name, version: Some(_) } = wanted {
            let error = ErrorKind::Usage.error("a source is removed with all of its versions");
            return Err(error.hint(format!("toolyard remove {}", text::shell_word(name))));
        }
        let source = self.stored_source(caller, wanted).await?;
        let name = &source.identity.name;
        refuse_app(&source)?;
        self.check_manages(caller, &source.identity.owner, name).await?;
        if source.identity.origin == PUBLISHED_ORIGIN && !caller.has(Scope::Admin) {
            let error = ErrorKind::Denied.error("only an admin may remove what has been published");
            return Err(error.hint(format!("toolyard withdraw {}@VERSION", text::shell_word(name))));
        }
        let (viewer, pins) = (self.viewer(caller).await?, self.store.pins_of(&source.id).await?);
        if let Some(pin) = pins.iter().find(|pin| viewer.owners.contains(&pin.owner_id)) {
            let command = format!("toolyard collection remove {} {}", pin.collection_id, text::shell_word(name));
            return Err(ErrorKind::Conflict
                .error(format!("{name} is in a collection, so it was not removed"))
                .hint(command));
        }
        match (pins.is_empty(), source.identity.origin == REGISTRY_ORIGIN) {
            (false, true) => self.store.retire_source(&source).await?,
            (false, false) if source.is_public => {
                let error =
                    ErrorKind::Conflict.error(format!("{name} is in other users' collections, so it was not removed"));
                return Err(error.hint(format!(
                    "to take it from them all the same: toolyard share {} --stop",
                    text::shell_word(name)
                )));
            }
            _ => self.remove_source(&source).await?,
        }
        Ok(source.identity.name)
    }

    #[compiled_once]
    pub(crate) async fn remove_source(&self, source: &StoredSource) -> Result<()> {
        if source.identity.kind == SourceKind::Mcp {
            self.store.remove_secret_everywhere(&crate::servers::login_name(&source.id)).await?;
        }
        self.store.remove_source(source).await?.iter().for_each(|version| self.npm.discard(version));
        Ok(())
    }

    /// A public source takes its name for everyone who has none of that name, so an admin decides.
    pub async fn share(&self, caller: &Caller, wanted: &SourceRef, is_public: bool) -> Result<()> {
        let source = self.stored_source(caller, wanted).await?;
        refuse_app(&source)?;
        self.check_manages(caller, &source.identity.owner, &source.identity.name).await?;
        if source.identity.kind == SourceKind::Executor || !source.holds_name {
            return Err(ErrorKind::Conflict.error("only a source that was added, and that runs here, can be shared"));
        }
        if is_public && !caller.has(Scope::Admin) {
            return Err(self.propose_sharing(caller, &source).await);
        }
        self.set_public(&source, is_public).await
    }

    pub(crate) async fn set_public(&self, source: &StoredSource, is_public: bool) -> Result<()> {
        let name = &source.identity.name;
        let is_rival = |other: &StoredSource| {
            other.id != source.id
                && (other.identity.origin != REGISTRY_ORIGIN || source.identity.origin != REGISTRY_ORIGIN)
        };
        if is_public && self.store.visible_sources(&[], Some(&[name])).await?.iter().any(is_rival) {
            return Err(ErrorKind::Conflict.error(format!("another public source is called {name}")));
        }
        self.store.change_source(&source.id, |source| source.is_public = is_public).await
    }
}

fn refuse_app(source: &StoredSource) -> Result<()> {
    let name = &source.identity.name;
    match is_app(source) {
        true => Err(ErrorKind::Conflict
            .error(format!("{name} is an app, and comes with Toolyard"))
            .hint(format!("to hide its tools: toolyard rule deny {name}"))),
        false => Ok(()),
    }
}
