//! From a source's name to a version that is ready to call.

mod load;
mod resolved;

use std::sync::Arc;

use nodejs_semver::{Range, Version};
pub(crate) use resolved::{Resolved, ResolvedTool, accept};
use toolyard_store::{Acceptance, StoredSource, StoredVersion};
use toolyard_types::{Error, ErrorKind, Progress, Result, Scope, SourceRef, compiled_once, text};

use crate::install::REGISTRY_ORIGIN;
use crate::{Caller, Registry};

/// A user, a collection as it was named, and a source.
pub(crate) type Key = (String, Option<String>, SourceRef);

impl Registry {
    /// Finds the source, and installs it if it is missing and the caller may.
    pub(crate) async fn resolve(
        &self,
        caller: &Caller,
        wanted: &SourceRef,
        collection: Option<&str>,
        progress: &dyn Progress,
    ) -> Result<Arc<Resolved>> {
        match (self.find(caller, wanted, collection, progress).await?, wanted) {
            (Some(resolved), _) => Ok(resolved),
            (None, SourceRef::Named { name, version }) if caller.has(Scope::Install) => {
                let (source, version) =
                    self.install_published(caller, name, version.as_deref(), None, Acceptance::Tried, progress).await?;
                self.load(caller, source, version, None).await
            }
            (None, _) => Err(self.not_installed(caller, wanted).await),
        }
    }

    /// An installed source, or a local one as it is now.
    pub(crate) async fn look_up(
        &self,
        caller: &Caller,
        wanted: &SourceRef,
        collection: Option<&str>,
        progress: &dyn Progress,
    ) -> Result<Arc<Resolved>> {
        match self.find(caller, wanted, collection, progress).await? {
            Some(resolved) => Ok(resolved),
            None => Err(self.not_installed(caller, wanted).await),
        }
    }

    /// `None` means that npm may have it.
    #[compiled_once]
    pub(crate) async fn find(
        &self,
        caller: &Caller,
        wanted: &SourceRef,
        collection: Option<&str>,
        progress: &dyn Progress,
    ) -> Result<Option<Arc<Resolved>>> {
        let collection = self.collection_within_limit(caller, collection).await?;
        let (name, range) = match wanted {
            SourceRef::Named { name, version } => (name, version.as_deref()),
            SourceRef::Path(_) if collection.is_some() => {
                return Err(ErrorKind::Usage.error("a collection's tools go by name, not by path"));
            }
            SourceRef::Path(path) => {
                let (source, version) =
                    Box::pin(self.install_local(caller, path, Acceptance::Edited, progress)).await?;
                return self.load(caller, source, version, None).await.map(Some);
            }
        };
        if let Some(only) = caller.terms.source.as_ref().filter(|only| *only != name) {
            return Err(ErrorKind::Denied.error(format!("this key reaches only {only}")));
        }
        let (change_count, key) =
            (self.store.change_count().await?, (caller.user.clone(), collection.map(str::to_owned), wanted.clone()));
        if let Some(resolved) = self.resolved.get(change_count, &key) {
            return Ok(Some(resolved));
        }
        // Boxed, so that a call that hits the cache does not carry these large futures.
        let found = match collection {
            Some(collection) => Some(Box::pin(self.find_pinned(caller, collection, name, range)).await?),
            None => Box::pin(self.find_installed(caller, name, range)).await?,
        };
        // Putting a lost key back changes no count.
        Ok(found.map(
            |found| if found.locked_secret.is_some() { found } else { self.resolved.put(change_count, key, found) },
        ))
    }

    async fn find_installed(&self, caller: &Caller, name: &str, range: Option<&str>) -> Result<Option<Arc<Resolved>>> {
        let Some(source) = self.source_named(caller, name).await? else { return Ok(None) };
        let granted = self.viewer(caller).await?.granted.get(&source.id).map(|(version, _)| version.clone());
        match choose(self.store.versions(&source).await?, granted.as_deref().unwrap_or(source.accepted.as_str()), range)
        {
            Some(version) => self.load(caller, source, version, None).await.map(Some),
            None if source.identity.origin == REGISTRY_ORIGIN => Ok(None),
            // A private name never falls through to npm.
            None => Err(ErrorKind::NotFound
                .error(format!("{name} is not from npm, and has no version {}", range.unwrap_or_default()))
                .hint(format!("toolyard versions {}", text::shell_word(name)))),
        }
    }

    async fn find_pinned(
        &self,
        caller: &Caller,
        collection: &str,
        name: &str,
        range: Option<&str>,
    ) -> Result<Arc<Resolved>> {
        let collection = self.visible_collection(caller, collection).await?;
        let mut pins = self.usable_pins(caller, &collection).await?;
        pins.retain(|(_, source)| source.identity.name == name);
        let Some((pin, source)) = pins.first().cloned() else {
            let error = ErrorKind::NotFound.error(format!("the collection {} has no tool of {name}", collection.slug));
            return Err(error.hint(format!("toolyard collection show {}", collection.id)));
        };
        let mut versions = self.store.versions(&source).await?;
        versions.retain(|version| version.hash.as_str() == pin.version_hash);
        let version = choose(versions, &pin.version_hash, range);
        let version = version.ok_or_else(|| {
            ErrorKind::NotFound.error(format!("the collection {} pins another version of {name}", collection.slug))
        })?;
        self.load(caller, source, version, Some((collection, pins.into_iter().map(|(pin, _)| pin.tool).collect())))
            .await
    }

    /// The caller's own source of this name, or else a team's, or else a public one.
    pub(crate) async fn source_named(&self, caller: &Caller, name: &str) -> Result<Option<StoredSource>> {
        let viewer = self.viewer(caller).await?;
        Ok(self
            .store
            .visible_sources(&viewer.owners, Some(&[name]))
            .await?
            .into_iter()
            .min_by_key(|source| viewer.precedence(source)))
    }

    /// Reads no files, so it also finds a source whose folder has gone.
    pub(crate) async fn stored_source(&self, caller: &Caller, wanted: &SourceRef) -> Result<StoredSource> {
        let found = match wanted {
            SourceRef::Named { name, .. } => match self.source_named(caller, name).await? {
                Some(source) => Some(source),
                None => self.store.namesakes(&caller.user, name).await?.pop(),
            },
            SourceRef::Path(path) => {
                caller.need(Scope::Admin)?;
                let origin = path.canonicalize().or_else(|_| std::path::absolute(path)).unwrap_or_default();
                self.store.sources_from(&caller.user, &origin.display().to_string()).await?.pop()
            }
        };
        match found {
            Some(source) => Ok(source),
            None => Err(self.not_installed(caller, wanted).await.hint("toolyard list")),
        }
    }

    pub(crate) async fn not_installed(&self, caller: &Caller, wanted: &SourceRef) -> Error {
        let sources = self.store.sources(&caller.user).await.unwrap_or_default();
        let wanted = text::head(&wanted.to_string(), 300);
        let names = sources
            .iter()
            .map(|source| source.identity.name.as_str())
            .filter(|name| !wanted.starts_with(&format!("{name}@")));
        let hint = match closest(&wanted, names) {
            Some(closest) => format!("did you mean {closest}?"),
            None => format!("toolyard add {}", text::shell_word(&wanted)),
        };
        ErrorKind::NotFound.error(format!("{wanted} is not installed")).hint(hint)
    }
}

/// The preferred version if it is in the range, or else the highest that is. A tag matches none.
pub(crate) fn choose(versions: Vec<StoredVersion>, preferred: &str, range: Option<&str>) -> Option<StoredVersion> {
    let is_preferred = |version: &StoredVersion| version.hash.as_str() == preferred;
    let Some(range) = range else { return versions.into_iter().find(is_preferred) };
    let parsed = Range::parse(range).ok();
    let number = |version: &StoredVersion| Version::parse(&version.label).ok();
    let is_in_range = |version: &StoredVersion| {
        version.label == range
            || parsed.as_ref().zip(number(version)).is_some_and(|(range, number)| range.satisfies(&number))
    };
    let candidates = versions.into_iter().filter(|version| !version.is_draft && is_in_range(version));
    candidates.max_by_key(|version| (!version.is_withdrawn, is_preferred(version), number(version)))
}

fn closest<'a>(typed: &str, names: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let typed = text::head(typed, 300).to_lowercase();
    let scored = names.map(|name| (strsim::normalized_damerau_levenshtein(&typed, &name.to_lowercase()), name));
    scored.filter(|(score, _)| *score > 0.75).max_by(|left, right| left.0.total_cmp(&right.0)).map(|(_, name)| name)
}
