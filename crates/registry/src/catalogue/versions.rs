//! A source's versions, how they differ, and moving to a newer one.

use chrono::{DateTime, Utc};
use nodejs_semver::Version;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolyard_schema::Change;
use toolyard_store::{
    Acceptance, CATALOGUE_ID, GrantHolder, StoredCollection, StoredGrants, StoredSource, StoredVersion, Window,
};
use toolyard_types::{ContentHash, ErrorKind, Grants, Progress, Result, Scope, SourceRef, text};

use crate::install::{PUBLISHED_ORIGIN, REGISTRY_ORIGIN};
use crate::resolve::choose;
use crate::{Caller, Registry};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct VersionSummary {
    pub version: String,
    pub hash: ContentHash,
    pub added_at: DateTime<Utc>,
    pub is_accepted: bool,
    pub deprecated: Option<String>,
    pub is_withdrawn: bool,
    /// From the version before.
    pub changes: Vec<Change>,
}

/// A pin that can move, or has moved.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Move {
    pub source: String,
    /// The collection that has the pin. With none, it is the version that the name means to you.
    pub collection: Option<String>,
    pub from: String,
    pub to: String,
    pub changes: Vec<Change>,
    /// All of these carry over, and none is gained.
    pub grants: Grants,
    /// Why it cannot move, if it cannot.
    pub obstacle: Option<String>,
}

struct Pin {
    source: StoredSource,
    collection: Option<StoredCollection>,
    version: String,
    /// The collection's tools of this source.
    tools: Vec<String>,
}

impl Registry {
    /// The highest first.
    pub async fn versions(&self, caller: &Caller, wanted: &SourceRef) -> Result<Vec<VersionSummary>> {
        let source = match caller.terms.collection.is_some() || caller.terms.source.is_some() {
            true => self.look_up(caller, wanted, None, &toolyard_types::Silent).await?.source.clone(),
            false => self.stored_source(caller, wanted).await?,
        };
        let (mut versions, mut summaries) = (self.store.versions(&source).await?, Vec::new());
        versions.sort_by_cached_key(|version| Version::parse(&version.label).ok());
        for (place, version) in versions.iter().enumerate().rev() {
            summaries.push(VersionSummary {
                version: version.label.clone(),
                hash: version.hash.clone(),
                added_at: version.created_at,
                is_accepted: version.hash == source.accepted,
                deprecated: version.deprecated.clone(),
                is_withdrawn: version.is_withdrawn,
                changes: self.changes_between(versions[..place].last(), version).await?,
            });
        }
        Ok(summaries)
    }

    pub(crate) async fn changes_between(
        &self,
        old: Option<&StoredVersion>,
        new: &StoredVersion,
    ) -> Result<Vec<Change>> {
        let Some(old) = old else { return Ok(Vec::new()) };
        let [old, new] = [self.store.tools(old).await?, self.store.tools(new).await?]
            .map(|tools| tools.into_iter().map(|stored| stored.tool).collect::<Vec<_>>());
        Ok(toolyard_schema::diff(&old, &new))
    }

    /// The caller's pins that are behind or, with `wanted` at a version, not at it. With `apply`, moves them.
    pub async fn update(
        &self,
        caller: &Caller,
        wanted: Option<&SourceRef>,
        collection: Option<&str>,
        apply: bool,
        progress: &dyn Progress,
    ) -> Result<Vec<Move>> {
        let mut pins = self.pins(caller, collection).await?;
        let range = match wanted {
            Some(wanted) => {
                let name = match (wanted, collection) {
                    (SourceRef::Named { name, .. }, Some(_)) => name.clone(),
                    _ => self.stored_source(caller, wanted).await?.identity.name,
                };
                pins.retain(|pin| pin.source.identity.name == name);
                if let SourceRef::Named { version, .. } = wanted { version.as_deref() } else { None }
            }
            None => None,
        };
        let mut moves = Vec::new();
        for pin in pins {
            let Some(old) = choose(self.store.versions(&pin.source).await?, &pin.version, None) else { continue };
            // A collection with no grants of its own runs with the caller's.
            let mut held = self.store.grants(&GrantHolder::user(&caller.user), &pin.source.id).await?;
            if let Some(collection) = &pin.collection {
                held = self
                    .store
                    .grants(
                        &GrantHolder { owner: collection.owner_id.clone(), collection: collection.id.clone() },
                        &pin.source.id,
                    )
                    .await?
                    .or(held);
            }
            let grants = held.as_ref().map(|row| row.grants.0.clone()).unwrap_or_default();
            let (source, collection) =
                (pin.source.identity.name.clone(), pin.collection.as_ref().map(|collection| collection.slug.clone()));
            let mut found = Move {
                source,
                collection,
                from: old.label.clone(),
                to: "?".into(),
                changes: Vec::new(),
                grants,
                obstacle: None,
            };
            match self.newest(caller, &pin.source, range, progress).await {
                Err(error) => found.obstacle = Some(error.message),
                Ok(new)
                    if new.hash == old.hash
                        || (range.is_none()
                            && !old.is_withdrawn
                            && Version::parse(&new.label).ok() < Version::parse(&old.label).ok()) =>
                {
                    continue;
                }
                Ok(new) => {
                    (found.to, found.changes) = (new.label.clone(), self.changes_between(Some(&old), &new).await?);
                    let tools = self.store.tools(&new).await?;
                    let lost = pin.tools.iter().find(|name| !tools.iter().any(|stored| stored.tool.answers_to(name)));
                    found.obstacle =
                        lost.map(|tool| format!("it no longer has {tool}; take that out of the collection first"));
                    if !tools.is_empty()
                        && tools.iter().all(|stored| stored.verdict.health == toolyard_types::Health::Broken)
                    {
                        found.obstacle = Some("that version is broken".into());
                    }
                    if apply && found.obstacle.is_none() {
                        found.obstacle =
                            self.move_pin(caller, &pin, &new, held.as_ref()).await.err().map(|error| error.message);
                    }
                }
            }
            moves.push(found);
        }
        Ok(moves)
    }

    /// Those of one collection, or else the caller's own and those of all the collections that they manage.
    async fn pins(&self, caller: &Caller, collection: Option<&str>) -> Result<Vec<Pin>> {
        let (viewer, mut pins) = (self.viewer(caller).await?, Vec::new());
        let collections = match collection {
            Some(collection) => vec![self.managed_collection(caller, collection).await?],
            None => {
                for source in self.reachable_sources(caller).await?.into_iter().filter(|source| source.holds_name) {
                    let granted = viewer.granted.get(&source.id).map(|(version, _)| version.clone());
                    let version =
                        granted.or_else(|| (source.identity.owner == caller.user).then(|| source.accepted.to_string()));
                    pins.extend(version.map(|version| Pin { source, collection: None, version, tools: Vec::new() }));
                }
                self.store.collections(Some(&viewer.managed), Window::first(u32::MAX)).await?
            }
        };
        for collection in collections {
            let mut its_own = std::collections::BTreeMap::new();
            for (tool, source) in self.usable_pins(caller, &collection).await? {
                let pin =
                    Pin { source, collection: Some(collection.clone()), version: tool.version_hash, tools: Vec::new() };
                its_own.entry(tool.source_id).or_insert(pin).tools.push(tool.tool);
            }
            pins.extend(its_own.into_values());
        }
        Ok(pins)
    }

    /// npm is asked if the caller may install, unless `sync` keeps the source current.
    async fn newest(
        &self,
        caller: &Caller,
        source: &StoredSource,
        range: Option<&str>,
        progress: &dyn Progress,
    ) -> Result<StoredVersion> {
        let is_synced = source.identity.owner == CATALOGUE_ID && range.is_none();
        if source.identity.origin == REGISTRY_ORIGIN && caller.has(Scope::Install) && !is_synced {
            let label = match range.filter(|range| Version::parse(range).is_ok()) {
                Some(exact) => exact.to_owned(),
                None => self.npm.lock(&source.identity.name, range.unwrap_or("latest"), progress).await?.label,
            };
            return Ok(self
                .install_from_npm(&source.identity, Some(&label), None, Acceptance::Tried, progress)
                .await?
                .1);
        }
        if caller.has(Scope::Install)
            && self.check_manages(caller, &source.identity.owner, &source.identity.name).await.is_ok()
            && let Some(version) = Box::pin(self.newer_server(source, range, progress)).await?
        {
            return Ok(version);
        }
        let newest = choose(
            self.store.versions(source).await?,
            if range.is_some() { "" } else { source.accepted.as_str() },
            range,
        );
        newest.filter(|version| !version.is_withdrawn).ok_or_else(|| {
            ErrorKind::NotFound
                .error(format!("{} has no such version that can be called", text::shell_word(&source.identity.name)))
        })
    }

    async fn move_pin(
        &self,
        caller: &Caller,
        pin: &Pin,
        new: &StoredVersion,
        held: Option<&StoredGrants>,
    ) -> Result<()> {
        held.map(|_| caller.need(Scope::Grants)).transpose()?;
        let identity = &pin.source.identity;
        if pin.collection.is_none() && identity.owner == caller.user && identity.origin != PUBLISHED_ORIGIN {
            caller.need(Scope::Install)?;
            return self.store.accept_version(identity, &new.hash, Acceptance::Added).await.map(drop);
        }
        if held.is_some_and(|held| held.collection_id.is_empty()) {
            let pins = self.store.pins_of(&pin.source.id).await?;
            let follow = |row: &mut StoredGrants| {
                match &pin.collection {
                    Some(collection) => _ = row.other_pins.0.insert(collection.id.clone(), new.hash.to_string()),
                    None => row.move_to(&new.hash, pins),
                }
                Ok(())
            };
            self.store.change_grants(&GrantHolder::user(&caller.user), &pin.source.id, follow).await?;
        }
        match &pin.collection {
            Some(collection) => self.store.move_pin(&collection.id, &pin.source.id, &new.hash).await,
            None => Ok(()),
        }
    }
}
