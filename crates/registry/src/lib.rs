//! The call path and the catalogue. Every front end comes through here.

mod call;
mod catalogue;
mod grants;
mod home;
mod install;
mod recorder;
mod resolve;
mod secrets;
mod settings;

use std::sync::Arc;

pub use call::Reply;
pub use catalogue::{Entry, Listing};
pub use grants::{Evidence, GrantChange, Suggestion};
pub use home::Home;
pub use secrets::{DotEnv, KeyPlace, MAX_DOTENV_BYTES, MAX_SECRET_BYTES, SecretSummary, check_variable_name};
pub use settings::Settings;
use toolyard_npm::Npm;
use toolyard_store::{OWNER_ID, Store};
use toolyard_types::Result;

pub struct Registry {
    settings: Settings,
    key_place: KeyPlace,
    store: Arc<Store>,
    npm: Arc<Npm>,
    resolved: resolve::Cache,
    recorder: recorder::Recorder,
}

/// Who is asking.
#[derive(Clone, Debug)]
pub struct Caller {
    pub user: String,
    /// May install packages from the npm registry.
    pub may_install: bool,
    /// May name this machine's own paths.
    pub is_admin: bool,
}

impl Caller {
    /// The home's owner, at the local command line.
    pub fn owner() -> Self {
        Self { user: OWNER_ID.into(), may_install: true, is_admin: true }
    }
}

impl Registry {
    /// `npm` is made apart, so that a worker can boot while the database opens.
    pub async fn open(home: &Home, npm: Arc<Npm>) -> Result<Self> {
        let store = Arc::new(Store::open(home.database.clone()).await?);
        let recorder = recorder::Recorder::start(store.clone(), home.settings.runs.keep);
        Ok(Self {
            settings: home.settings.clone(),
            key_place: home.key_place.clone(),
            store,
            npm,
            resolved: resolve::Cache::default(),
            recorder,
        })
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    /// Writes the run records that are still waiting.
    pub async fn close(&self) -> Result<()> {
        self.recorder.flush().await?;
        self.store.tidy().await;
        Ok(())
    }
}
