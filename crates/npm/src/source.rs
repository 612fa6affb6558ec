//! One installed version of an npm package, as a source of tools.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::Value;
use toolyard_sandbox::Shown;
use toolyard_types::{Call, ContentHash, ErrorKind, Outcome, Progress, Result, Source};

use crate::build::Build;
use crate::pool::Tenant;
use crate::worker::Worker;
use crate::worker::protocol::{Load, Request};
use crate::{Npm, Recipe};

/// Where a version's recipe is kept, for when the cache has lost the version.
#[async_trait]
pub trait RecipeStore: Send + Sync {
    async fn recipe(&self) -> Result<Recipe>;
}

struct NpmSource {
    npm: Arc<Npm>,
    name: String,
    version: ContentHash,
    recipes: Box<dyn RecipeStore>,
    build: Mutex<Option<Arc<Build>>>,
    /// Held while the version is put back in the cache, so that a crowd of calls does that once.
    restoring: tokio::sync::Mutex<()>,
}

impl Npm {
    pub fn source(
        self: &Arc<Self>,
        name: String,
        version: ContentHash,
        recipes: Box<dyn RecipeStore>,
    ) -> Arc<dyn Source> {
        let (build, restoring) = Default::default();
        Arc::new(NpmSource { npm: self.clone(), name, version, recipes, build, restoring })
    }
}

#[async_trait]
impl Source for NpmSource {
    async fn call(&self, call: Call<'_>) -> Outcome {
        let pool = &self.npm.pool;
        let tenant = Tenant { version: self.version.clone(), caller: call.caller.to_owned() };
        let _turn = pool.turn(&tenant, call.tool).await;
        let known_build = self.build.lock().clone();
        let resident = known_build.and_then(|build| Some((pool.take_resident(&tenant, call.access)?, build)));
        let is_fresh = resident.is_none();
        let (mut worker, build) = match resident {
            Some(resident) => resident,
            None => match self.fresh_worker(&call).await {
                Ok(fresh) => fresh,
                Err(error) => return error.into(),
            },
        };
        let Some(locator) = build.locators.get(call.tool) else {
            let message = format!("{} no longer has the tool {} when built for this Node", self.name, call.tool);
            return ErrorKind::Package.error(message).into();
        };
        let limits = &self.npm.config.limits;
        let root = self.npm.cache.package(&self.version);
        let code_cache = is_fresh.then(|| build.code_cache()).flatten();
        let load = is_fresh.then(|| Load {
            root: &root,
            name: &self.name,
            build: build.bundle(),
            code_cache: code_cache.as_deref(),
            env: environment(&build, &call),
        });
        let request = Request::Call { locator, input: call.input, max_output_bytes: limits.output.as_u64(), load };
        let result = worker.ask::<Value>(&request, limits.time).await;
        let log = worker.take_log();
        pool.put_back(tenant, call.access, worker);
        Outcome { result, log }
    }
}

impl NpmSource {
    async fn fresh_worker(&self, call: &Call<'_>) -> Result<(Worker, Arc<Build>)> {
        let build = self.present_build(call.progress).await?;
        let mut paths = vec![Shown::public(self.npm.cache.package(&self.version))];
        paths.extend(build.bundle().map(Shown::public));
        let worker = self.npm.pool.take_fresh(self.npm.machine(call.progress).await?, paths).await?;
        Ok((worker, build))
    }

    /// The build, made again from the recipe if the cache was emptied or Node has changed.
    async fn present_build(&self, progress: &dyn Progress) -> Result<Arc<Build>> {
        let _restoring = self.restoring.lock().await;
        if !self.npm.cache.package(&self.version).is_dir() {
            self.npm.restore(&self.name, &self.version, self.recipes.recipe().await?, progress).await?;
        }
        if let Some(build) = self.build.lock().clone().filter(|build| build.is_present()) {
            return Ok(build);
        }
        let build = Arc::new(self.npm.build(&self.name, &self.version, progress).await?);
        *self.build.lock() = Some(build.clone());
        Ok(build)
    }
}

/// The package's declared defaults, under what the caller gave.
fn environment<'a>(build: &'a Build, call: &Call<'a>) -> BTreeMap<&'a str, &'a str> {
    let needs = build.tools.iter().flat_map(|tool| &tool.env);
    let defaults = needs.filter_map(|need| Some((need.name.as_str(), need.default.as_deref()?)));
    defaults.chain(call.access.env.iter().map(|(name, value)| (name.as_str(), value.as_str()))).collect()
}
