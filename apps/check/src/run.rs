//! One run, from the rules to its record, for the command and the tool alike.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use chrono::{SecondsFormat, Utc};
use toolyard_app::Platform;
use toolyard_app::off_the_runtime;
use toolyard_registry::Caller;
use toolyard_types::{Access, ContentHash, ErrorKind, Progress, Result, Secret, Silent, ToolId};

use crate::cache::Cache;
use crate::checker::{Basis, Checker};
use crate::plan::{self, Kind};
use crate::project::Project;
use crate::record::{BlockResult, Record, Savings, Spent, Summary};
use crate::validators::domain::{Reviewer, model_name};
use crate::{fix, history};

pub(crate) const USUAL_CONCURRENCY: u16 = 16;
/// Each may take the memory of a whole tool.
const MAX_SANDBOXES: usize = 8;

/// Whom a run is for, and how.
pub(crate) struct Setting<'a> {
    pub platform: &'a Platform,
    /// It may search and run, and no more.
    pub caller: Caller,
    /// What that user has granted to this app.
    pub access: Arc<Access>,
    pub progress: &'a dyn Progress,
    pub options: Options,
}

#[derive(Default)]
pub(crate) struct Options {
    pub concurrency: usize,
    pub model: Option<String>,
    pub is_forced: bool,
    pub has_no_cache: bool,
    pub fixes: bool,
    /// Tools that may run with their grants.
    pub allowed: Vec<String>,
    /// The project's `.env`, if a model's key may come from it.
    pub variables: BTreeMap<String, Secret>,
    /// What the history calls the project, if not its folder.
    pub alias: Option<&'static str>,
}

impl Setting<'_> {
    pub async fn run(&self, project: Arc<Project>, names: Vec<String>, started: Instant) -> Result<Record> {
        if names.is_empty() {
            let error = ErrorKind::Usage.error(format!("{} has no blocks", project.document.name));
            return Err(error.hint("list them under `blocks`"));
        }
        let (model, now) = (model_name(self, &project)?, Utc::now());
        let checker = Checker {
            setting: self,
            basis: Arc::new(self.basis(&project, model.to_string()).await?),
            reviewer: Reviewer::new(self, model).await?,
            sandboxes: tokio::sync::Semaphore::new(self.options.concurrency.min(MAX_SANDBOXES)),
        };
        let (blocks, mut notes) = (checker.check(names, Arc::default()).await?, project.notes.clone());
        let fixes = if self.options.fixes { fix::propose(&checker, &blocks).await } else { Vec::new() };
        let timestamp = now.to_rfc3339_opts(SecondsFormat::Millis, true);
        let mut record = Record {
            version: "1.0",
            id: timestamp.replace([':', '.'], "-"),
            timestamp,
            config_path: project.document.name.clone(),
            project_name: project.config.name.clone().unwrap_or_else(|| "Unknown".into()),
            duration: started.elapsed().as_millis() as u64,
            summary: summary(&blocks, checker.reviewer.spent()),
            blocks,
            fixes,
            notes: Vec::new(),
        };
        let (basis, place) = (checker.basis.clone(), self.place_of(&project));
        let saved = off_the_runtime(move || basis.cache.as_ref().map_or(Ok(()), Cache::save));
        let (saved, kept) = tokio::join!(saved, history::keep(self.platform, &self.caller.user, place, &record));
        notes.extend([saved, kept].into_iter().filter_map(Result::err).map(|error| error.message));
        record.notes = notes;
        Ok(record)
    }

    fn place_of(&self, project: &Project) -> String {
        self.options.alias.map_or_else(|| project.root.display().to_string(), str::to_owned)
    }

    async fn basis(&self, project: &Arc<Project>, model: String) -> Result<Basis> {
        let (place, project) = (self.cache_file(project)?, project.clone());
        let is_forced = self.options.is_forced;
        let mut basis = off_the_runtime(move || {
            let steps = plan::steps(&project, &model);
            let cache = place.map(|(file, is_named)| Cache::open(file, is_named)).transpose()?;
            Ok(Basis { project, steps, cache, is_forced, matchers: Default::default() })
        })
        .await?;
        for step in basis.steps.iter_mut().filter(|step| matches!(step.kind, Kind::Tool { .. })) {
            // One that cannot be found fails when it is called, and says why.
            if let Ok(ToolId { source, .. }) = step.id.parse()
                && let Ok(listing) = self.platform.show(&self.caller, &source, None, &Silent).await
            {
                step.rest_on(listing.package.hash.as_ref().map_or("", ContentHash::as_str));
            }
        }
        Ok(basis)
    }

    /// In the project if that may be written, and otherwise in the home. Also tells whether the rules named it.
    fn cache_file(&self, project: &Project) -> Result<Option<(PathBuf, bool)>> {
        if self.options.has_no_cache {
            return Ok(None);
        }
        let named = project.config.cache.as_ref().and_then(|cache| cache.path.as_deref());
        let own = ContentHash::of_parts([&self.caller.user, &self.place_of(project)]);
        Ok(Some(match project.cache_file().filter(|file| project.reach.writes(file)) {
            Some(file) => (file, named.is_some()),
            None => (self.platform.folder().join(crate::NAME).join(own.short()).with_extension("json"), false),
        }))
    }
}

fn summary(blocks: &[BlockResult], ai: Option<Spent>) -> Summary {
    let failed = blocks.iter().filter(|block| block.has_errors).count();
    let warnings = blocks.iter().filter(|block| block.has_warnings && !block.has_errors).count();
    let savings = blocks.iter().filter_map(|block| Some(block.cache.as_ref()?.savings));
    let cached = savings.reduce(|sum, more| Savings {
        validators_skipped: sum.validators_skipped + more.validators_skipped,
        validators_run: sum.validators_run + more.validators_run,
        time_saved_ms: sum.time_saved_ms + more.time_saved_ms,
    });
    Summary { total_blocks: blocks.len(), passed: blocks.len() - failed - warnings, failed, warnings, cached, ai }
}
