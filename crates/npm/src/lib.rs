//! Gets Node; installs, bundles, describes and runs npm tools.

mod build;
mod cache;
mod collect;
mod confined;
mod hosting;
mod hosts;
mod install;
mod machine;
mod manifest;
mod node;
mod pool;
mod readme;
mod review;
mod scaffold;
mod self_test;
mod server;
mod settings;
mod source;
mod worker;

use std::path::PathBuf;
use std::sync::Arc;

pub use build::{Build, Problem, is_usable_name};
pub use cache::Stage;
pub use confined::Confined;
pub use hosting::{Executable, Started, Surroundings};
pub use hosts::MentionedHosts;
pub use install::{Installed, LocalPackage, Locked, NpmRegistry, Pinned, Recipe, Request, Unbuilt, check_name};
pub use machine::Checkup;
pub use manifest::{FieldFault, check_field, is_rich};
pub use review::{Finding, Severity};
pub use scaffold::scaffold;
pub use settings::{CacheSettings, NodeSettings, PoolSettings, SandboxSettings};
pub use source::RecipeStore;
use tokio::sync::Mutex;
use toolyard_types::{ContentHash, Limits, Progress, Result, compiled_once};
#[cfg(feature = "fuzzing")]
pub use worker::fuzzing;

pub struct Config {
    pub cache: PathBuf,
    pub cache_settings: CacheSettings,
    /// Folders that no tool may see, besides the cache.
    pub hidden: Vec<PathBuf>,
    /// The program that launches sandboxes.
    pub launcher: PathBuf,
    pub limits: Limits,
    pub network: toolyard_egress::NetworkSettings,
    pub node: NodeSettings,
    pub pool: PoolSettings,
    pub sandbox: SandboxSettings,
}

/// Everything about npm tools on this machine. Dropping it stops all workers.
pub struct Npm {
    config: Config,
    cache: cache::Cache,
    machine: Mutex<Option<Arc<machine::Machine>>>,
    pool: Arc<pool::Pool>,
}

impl Npm {
    pub fn new(config: Config) -> Result<Arc<Self>> {
        toolyard_sandbox::raise_open_file_limit();
        let cache = cache::Cache::open(&config.cache)?;
        let pool = pool::Pool::new(config.pool, config.limits);
        Ok(Arc::new(Self { config, cache, machine: Mutex::default(), pool }))
    }

    /// Node and the sandbox, found and tested on first use, and again if the cache is emptied.
    #[compiled_once]
    async fn machine(&self, progress: &dyn Progress) -> Result<Arc<machine::Machine>> {
        let mut known = self.machine.lock().await;
        if let Some(machine) = known.clone().filter(|machine| machine.is_present()) {
            return Ok(machine);
        }
        cache::Cache::open(self.cache.root())?;
        let machine = Arc::new(machine::Machine::prepare(&self.config, &self.cache, progress).await?);
        self.pool.move_to(&machine);
        Ok(known.insert(machine).clone())
    }

    /// The folders that no tool may see.
    pub fn hidden(&self) -> impl Iterator<Item = &std::path::Path> {
        self.config.hidden.iter().map(PathBuf::as_path).chain([self.cache.root()])
    }

    /// Boots one worker for a call that is about to come, if that needs no setting up.
    pub async fn boot_ahead(&self) {
        if let Some(machine) = machine::Machine::remembered(&self.config, &self.cache).map(Arc::new) {
            *self.machine.lock().await = Some(machine.clone());
            self.pool.boot_ahead(&machine).await;
        }
    }

    /// Fills the pool of spares, and keeps it full from now on. For processes that serve many calls.
    pub async fn keep_spares(&self, progress: &dyn Progress) -> Result<()> {
        self.pool.keep_spares(&self.machine(progress).await?).await
    }

    /// Waits until the caller may have one more process of that name.
    pub async fn turn_for(&self, caller: &str, name: &str) -> impl Send + use<> {
        self.pool.turn(&pool::Tenant { version: ContentHash::of(name), caller: caller.into() }, name).await
    }

    /// How many workers wait for a call.
    pub fn idle_workers(&self) -> usize {
        self.pool.resident_count()
    }

    pub fn stop_idle_workers(&self) {
        self.pool.retire(|_| true);
    }

    /// Stops a version's idle workers and frees its disk space. It is rebuilt if anyone calls it again.
    pub fn discard(&self, version: &ContentHash) {
        self.pool.retire(|tenant| tenant.version == *version);
        self.cache.discard(version);
    }
}
