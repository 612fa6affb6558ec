//! One installed version of an npm package, as a source of tools.

use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use toolyard_sandbox::Shown;
use toolyard_types::{Call, ContentHash, ErrorKind, Outcome, Progress, Result, Source};

use crate::build::Build;
use crate::cache::Hold;
use crate::hosting::granted_folders;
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
        let resident = pool
            .take_resident(&tenant, call.access)
            .and_then(|worker| Some((worker.loaded.as_ref()?.0.clone(), worker)));
        let is_fresh = resident.is_none();
        let (build, mut worker) = match resident {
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
            env: declared_defaults(&build).chain(worker.granted_env()).collect(),
        });
        let request = Request::Call { locator, input: call.input, max_output_bytes: limits.output.as_u64(), load };
        let outcome = worker.call(&request, call.listener).await;
        pool.put_back(tenant, call.access, worker);
        outcome
    }

    fn release(&self, caller: &str) {
        self.npm.pool.retire(|tenant| tenant.version == self.version && tenant.caller == caller);
    }
}

impl NpmSource {
    async fn fresh_worker(&self, call: &Call<'_>) -> Result<(Arc<Build>, Worker)> {
        let (build, hold) = self.present_build(call.progress).await?;
        let mut paths = vec![Shown::public(self.npm.cache.package(&self.version))];
        paths.extend(build.bundle().map(Shown::public));
        paths.extend(granted_folders(&self.name, &call.access.grants)?);
        let machine = self.npm.machine(call.progress).await?;
        let mut worker = self.npm.pool.take_fresh(&machine, paths, call.access).await?;
        worker.loaded = Some((build.clone(), hold));
        Ok((build, worker))
    }

    /// The build, made again from the recipe if the cache was emptied or Node has changed.
    async fn present_build(&self, progress: &dyn Progress) -> Result<(Arc<Build>, Option<Hold>)> {
        let _restoring = self.restoring.lock().await;
        let hold = self.npm.held(&self.name, &self.version, &*self.recipes, progress).await?;
        if let Some(build) = self.build.lock().clone().filter(|build| build.is_present()) {
            return Ok((build, hold));
        }
        let build = Arc::new(self.npm.build(&self.name, &self.version, progress).await?);
        *self.build.lock() = Some(build.clone());
        Ok((build, hold))
    }
}

fn declared_defaults(build: &Build) -> impl Iterator<Item = (String, String)> {
    let needs = build.tools.iter().flat_map(|tool| &tool.env);
    needs.filter_map(|need| Some((need.name.clone(), need.default.clone()?)))
}
