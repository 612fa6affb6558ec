//! Reading the catalogue and the runs, and removing sources.

use std::sync::Arc;

use toolyard_store::{Run, RunFilter, StoredSource};
use toolyard_types::{ErrorKind, Health, Progress, Result, SourceRef, Tool, ToolId, text};

use crate::grants::missing_variables;
use crate::install::REGISTRY_ORIGIN;
use crate::resolve::{Resolved, ResolvedTool, choose};
use crate::{Caller, Registry};

/// One version of a source, with its tools.
pub struct Listing {
    pub name: String,
    pub version: String,
    pub description: Option<String>,
    /// Where a local package was read from.
    pub path: Option<String>,
    pub warnings: Vec<String>,
    pub holds_grants: bool,
    pub entries: Vec<Entry>,
}

pub struct Entry {
    pub id: String,
    pub tool: Tool,
    pub health: Health,
}

impl Resolved {
    pub(crate) fn listing(&self) -> Listing {
        self.listing_of(self.tools.iter())
    }

    fn listing_of<'a>(&self, tools: impl Iterator<Item = &'a ResolvedTool>) -> Listing {
        let entry = |ResolvedTool { tool, health, .. }: &ResolvedTool| {
            let health = if missing_variables(self, tool).is_some() { Health::NeedsConfig } else { *health };
            Entry { id: self.tool_id(tool), tool: tool.clone(), health }
        };
        Listing {
            name: self.source.identity.name.clone(),
            version: self.version.label.clone(),
            description: self.version.description.clone(),
            path: Some(self.source.identity.origin.clone()).filter(|origin| origin != REGISTRY_ORIGIN),
            warnings: self.version.warnings.clone(),
            holds_grants: !self.access.grants.is_empty(),
            entries: tools.map(entry).collect(),
        }
    }
}

impl Registry {
    /// The accepted version of each source that can be called.
    pub async fn list(&self, caller: &Caller) -> Result<Vec<Listing>> {
        let mut listings = Vec::new();
        for source in self.store.sources(&caller.user).await? {
            let is_reachable = source.holds_name || source.identity.origin != REGISTRY_ORIGIN;
            if let Some(version) = choose(&source, self.store.versions(&source).await?, None).filter(|_| is_reachable) {
                listings.push(self.load(source, version).await?.listing());
            }
        }
        listings.sort_by(|left, right| left.name.cmp(&right.name));
        Ok(listings)
    }

    /// An installed source, or a local one as it is now, with all of its tools or just one.
    pub async fn show(
        &self,
        caller: &Caller,
        wanted: &SourceRef,
        tool: Option<&str>,
        progress: &dyn Progress,
    ) -> Result<Listing> {
        let source = self.look_up(caller, wanted, progress).await?;
        Ok(match tool {
            Some(tool) => source.listing_of([source.tool(tool)?].into_iter()),
            None => source.listing(),
        })
    }

    pub(crate) async fn look_up(
        &self,
        caller: &Caller,
        wanted: &SourceRef,
        progress: &dyn Progress,
    ) -> Result<Arc<Resolved>> {
        self.resolve(&Caller { may_install: false, ..caller.clone() }, wanted, progress).await
    }

    /// Removes every version of a source, and returns its name. Its runs stay on record.
    pub async fn remove(&self, caller: &Caller, wanted: &SourceRef) -> Result<String> {
        if let SourceRef::Named { name, version: Some(_) } = wanted {
            let error = ErrorKind::Usage.error("a source is removed with all of its versions");
            return Err(error.hint(format!("toolyard remove {}", text::shell_word(name))));
        }
        let Some(source) = self.stored_source(caller, wanted).await? else {
            return Err(self.not_installed(caller, wanted).await.hint("toolyard list"));
        };
        self.store.remove_source(&source).await?.iter().for_each(|version| self.npm.discard(version));
        Ok(source.identity.name)
    }

    /// The caller's latest runs, newest first. `about` is a run's id, a tool's id or a source.
    pub async fn runs(&self, caller: &Caller, about: Option<&str>, limit: u32) -> Result<Vec<Run>> {
        self.recorder.flush().await?;
        let Some(about) = about else { return self.store.runs(&caller.user, RunFilter::default(), limit).await };
        let by_id = self.store.runs(&caller.user, RunFilter { id: Some(about), ..RunFilter::default() }, 1).await?;
        if !by_id.is_empty() {
            return Ok(by_id);
        }
        let (wanted, mut tool) = match about.parse::<ToolId>() {
            Ok(id) => (id.source, Some(id.tool)),
            Err(_) => (about.parse()?, None),
        };
        let name = match (self.stored_source(caller, &wanted).await?, &wanted) {
            (Some(source), _) => source.identity.name,
            (None, SourceRef::Named { name, .. }) => name.clone(),
            (None, SourceRef::Path(_)) => return Ok(Vec::new()),
        };
        // Runs are recorded under a tool's own name, and it may have been asked for by another.
        if let (Some(tool), Ok(Some(source))) = (&mut tool, self.find_installed(caller, &name, None).await)
            && let Ok(found) = source.tool(tool)
        {
            tool.clone_from(&found.tool.name);
        }
        self.store.runs(&caller.user, RunFilter { id: None, source: Some(&name), tool: tool.as_deref() }, limit).await
    }

    /// Reads no files, so it also finds a source whose folder has gone.
    pub(crate) async fn stored_source(&self, caller: &Caller, wanted: &SourceRef) -> Result<Option<StoredSource>> {
        match wanted {
            SourceRef::Named { name, .. } => self.store.source_named(&caller.user, name).await,
            SourceRef::Path(path) => {
                let origin = path.canonicalize().or_else(|_| std::path::absolute(path)).unwrap_or_default();
                Ok(self.store.sources_from(&caller.user, &origin.display().to_string()).await?.pop())
            }
        }
    }
}
