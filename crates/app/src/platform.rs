//! The registry and its agents, with the apps that stand on them.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::task::JoinSet;
use toolyard_agent::Agents;
use toolyard_registry::approvals::{Answered, Verdict};
use toolyard_registry::{APP_KIND, BuiltIns, Registry};
use toolyard_types::{Call, ContentHash, Context, ErrorKind, Json, Outcome, Result, compiled_once, text};

use crate::App;

/// By app, a hash of the tools and migrations that the home has from it.
const INSTALLED: &str = "installed apps";
/// Among those, the program that last looked.
const BINARY: &str = "";
const TICK: Duration = Duration::from_secs(1);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(30);

pub struct Platform {
    agents: Arc<Agents>,
    apps: &'static [&'static dyn App],
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AppStatus {
    pub name: String,
    pub summary: String,
    /// Whether a server shows its pages, and runs its jobs. Its tools and commands work either way.
    pub is_enabled: bool,
    pub tools: Vec<String>,
}

impl std::ops::Deref for Platform {
    type Target = Arc<Agents>;

    fn deref(&self) -> &Arc<Agents> {
        &self.agents
    }
}

fn switch_of(app: &dyn App) -> String {
    format!("the app {} is enabled", app.name())
}

impl Platform {
    /// The apps are tools of the registry for as long as this is kept.
    #[compiled_once]
    pub async fn open(registry: Registry, apps: &'static [&'static dyn App]) -> Result<Arc<Self>> {
        let platform = Arc::new(Self { agents: Agents::new(registry), apps });
        platform.register(APP_KIND, Arc::downgrade(&(platform.clone() as Arc<dyn BuiltIns>)));
        let mut installed: BTreeMap<String, ContentHash> = platform.store().note(INSTALLED).await?.unwrap_or_default();
        // Building every app's schemas takes milliseconds, which only another binary makes worthwhile.
        let binary = std::env::current_exe().and_then(|file| file.metadata()).cannot("read this program")?;
        let stamp = ContentHash::of(format!("{} {:?}", binary.len(), binary.modified()));
        if installed.insert(BINARY.into(), stamp.clone()) == Some(stamp) {
            return Ok(platform);
        }
        for app in apps {
            let (sources, migrations) = (app.sources(), app.migrations());
            let hash = ContentHash::of(Json::of(&(&sources, migrations.len())).as_str());
            if installed.insert(app.name().into(), hash.clone()) != Some(hash) {
                platform.store().migrate_app(app.name(), migrations).await?;
                for (name, tools) in sources {
                    Box::pin(platform.put_app(&name, tools)).await?;
                }
            }
        }
        platform.store().put_note(INSTALLED, &installed).await.map(|()| platform)
    }

    pub fn built_in(&self) -> &'static [&'static dyn App] {
        self.apps
    }

    pub fn app(&self, name: &str) -> Result<&'static dyn App> {
        self.apps.iter().copied().find(|app| app.name().eq_ignore_ascii_case(name)).ok_or_else(|| {
            ErrorKind::NotFound.error(format!("there is no app {}", text::head(name, 100))).hint("toolyard app list")
        })
    }

    pub async fn is_enabled(&self, app: &dyn App) -> Result<bool> {
        Ok(self.store().note(&switch_of(app)).await?.unwrap_or(false))
    }

    pub async fn enable(&self, name: &str, is_enabled: bool) -> Result<AppStatus> {
        let app = self.app(name)?;
        self.store().put_note(&switch_of(app), &is_enabled).await?;
        self.status(app).await
    }

    pub async fn apps(&self) -> Result<Vec<AppStatus>> {
        let mut all = Vec::new();
        for app in self.apps {
            all.push(self.status(*app).await?);
        }
        Ok(all)
    }

    async fn status(&self, app: &dyn App) -> Result<AppStatus> {
        Ok(AppStatus {
            name: app.name().into(),
            summary: app.summary().into(),
            is_enabled: self.is_enabled(app).await?,
            tools: app
                .sources()
                .iter()
                .flat_map(|(source, tools)| tools.iter().map(move |tool| format!("{source}::{}", tool.name)))
                .collect(),
        })
    }

    /// A server's work in the background: its agents', and that of each app while it is enabled.
    pub async fn tend(self: Arc<Self>) {
        let (mut tasks, mut running) = (JoinSet::new(), HashMap::new());
        tasks.spawn(self.agents.clone().tend());
        loop {
            for &app in self.apps {
                match self.is_enabled(app).await {
                    Ok(true) => _ = running.entry(app.name()).or_insert_with(|| tasks.spawn(self.clone().serve(app))),
                    Ok(false) => running.remove(app.name()).iter().for_each(|task| task.abort()),
                    Err(_) => {}
                }
            }
            while tasks.try_join_next().is_some() {}
            running.retain(|_, task| !task.is_finished());
            tokio::time::sleep(TICK).await;
        }
    }

    async fn serve(self: Arc<Self>, app: &dyn App) {
        if let Err(error) = app.serve(&self).await {
            tracing::warn!("the app {} stopped: {}", app.name(), error.in_full().escape_debug());
        }
        tokio::time::sleep(PAUSE_AFTER_FAILURE).await;
    }
}

#[async_trait]
impl BuiltIns for Platform {
    async fn call(self: Arc<Self>, id: &str, call: Call<'_>) -> Outcome {
        let result = async { self.app(id.split('-').next().unwrap_or(id))?.call(&self, call).await };
        Outcome { result: result.await, log: String::new(), traffic: Default::default() }
    }

    async fn settle(self: Arc<Self>, answered: Answered<'_>, verdict: Verdict) -> Result<serde_json::Value> {
        match (self.app(&answered.change.app), verdict) {
            (app, Verdict::Apply) => return app?.apply(&self, answered).await,
            (app, Verdict::TakeBack(undo)) => app?.take_back(&self, answered, undo).await?,
            (Ok(app), Verdict::Discard) => app.discard(&self, answered).await?,
            // What an app left behind can be refused by a Toolyard that was built without it.
            (Err(_), Verdict::Discard) => {}
        }
        Ok(serde_json::Value::Null)
    }
}
