//! MCP servers in the catalogue: what they offer, how they are doing, and what else they can be asked.

mod requests;
mod upkeep;

use std::sync::Arc;

use async_trait::async_trait;
pub use requests::ServerRequest;
use toolyard_mcp::client::{Authorization, LoginStore, McpSource, OAuthClient, ServerSpec, Servers, Status};
use toolyard_store::{NewTool, SourceKind, StoredVersion, Verdict};
use toolyard_types::{
    Declared, ErrorKind, Health, Launch, Progress, Result, Scope, Secret, Silent, SourceRef, Tool, compiled_once,
};

use crate::resolve::Resolved;
use crate::secrets::Keeper;
use crate::{Caller, Registry};

pub(crate) fn login_name(source_id: &str) -> String {
    format!("login@{source_id}")
}

struct Login {
    keeper: Keeper,
    user: String,
    name: String,
}

#[async_trait]
impl LoginStore for Login {
    async fn load(&self) -> Result<Option<Secret>> {
        self.keeper.open_all(&self.user).await?.remove(&self.name).transpose()
    }

    async fn save(&self, login: Secret) -> Result<()> {
        self.keeper.seal(&self.user, &[(self.name.clone(), login)].into()).await
    }
}

impl Resolved {
    pub(crate) fn server(&self) -> Result<&Arc<McpSource>> {
        self.server
            .as_ref()
            .ok_or_else(|| ErrorKind::Usage.error(format!("{} is not an MCP server", self.source.identity.name)))
    }

    /// Why it cannot start, if that is known without trying.
    pub(crate) fn obstacle(&self) -> Result<()> {
        let whole = Tool { name: self.source.identity.name.clone(), ..Tool::default() };
        let wanted = SourceRef::Named { name: whole.name.clone(), version: None };
        crate::call::authorise::access(&wanted, self, &whole, Default::default()).map(drop)
    }
}

impl Registry {
    pub fn servers(&self) -> &Servers {
        &self.servers
    }

    pub(crate) fn mcp_source(
        &self,
        caller: &Caller,
        resolved: &Resolved,
        launch: &Launch,
        approved: Vec<Tool>,
    ) -> Arc<McpSource> {
        let identity = &resolved.source.identity;
        self.servers.source(ServerSpec {
            identity: format!("{:?}", (&identity.owner, &identity.origin, &identity.name)),
            name: identity.name.clone(),
            grantee: resolved.grantee(),
            version: resolved.version.hash.clone(),
            label: resolved.version.label.clone(),
            launch: launch.clone(),
            approved,
            caller: caller.user.clone(),
            collection: resolved.collection.as_ref().map(|collection| collection.id.clone()),
            access: resolved.access.clone(),
            may_start: resolved.obstacle().is_ok(),
            scrubber: resolved.scrubber.clone(),
            recipes: Box::new(self.recipe_of(&resolved.version)),
            logins: Box::new(Login {
                keeper: self.keeper(),
                user: caller.user.clone(),
                name: login_name(&resolved.source.id),
            }),
        })
    }

    /// Starts a server and reads its lists. Its first tools are taken as they are, and so are all if
    /// `accepts_changes`. Otherwise a change is an error that says how to approve it.
    #[compiled_once]
    pub(crate) async fn read_lists(
        &self,
        caller: &Caller,
        source: &Resolved,
        accepts_changes: bool,
        progress: &dyn Progress,
    ) -> Result<()> {
        let server = source.server()?;
        source.obstacle()?;
        let (mut outcome, live) = server.live_tools(progress).await;
        crate::call::finish(&mut outcome, source, "");
        outcome.result?;
        server.live_offer().await?;
        let approved = &server.spec.approved;
        let is_same = toolyard_schema::exact_diff(approved, &live.tools).is_empty();
        if is_same && live.warnings == source.version.warnings {
            return Ok(());
        }
        let is_first =
            approved.is_empty() && self.check_manages(caller, &source.source.identity.owner, "it").await.is_ok();
        if !is_first && !accepts_changes && !is_same {
            return Err(self.hold_changes(caller, source, live).await);
        }
        self.redefine(&source.version, live.tools.clone(), Some(live.warnings.clone())).await?;
        self.index_if_possible(&source.source.id, progress).await
    }

    #[compiled_once]
    pub(crate) async fn redefine(
        &self,
        version: &StoredVersion,
        tools: Vec<Tool>,
        warnings: Option<Vec<String>>,
    ) -> Result<()> {
        let new = |tool| NewTool { tool, declared: Declared::default(), verdict: Verdict::now(Health::Working, None) };
        self.store.replace_tools(version, tools.into_iter().map(new).collect(), warnings).await
    }

    /// The MCP servers that the caller can reach.
    pub(crate) async fn reachable_servers(&self, caller: &Caller) -> Result<Vec<Arc<Resolved>>> {
        let mut found = match self.within_limit(caller).await? {
            Some(pinned) => pinned,
            None => {
                let mut found = Vec::new();
                for source in self
                    .reachable_sources(caller)
                    .await?
                    .into_iter()
                    .filter(|source| source.identity.kind == SourceKind::Mcp)
                {
                    found.extend(
                        self.look_up(
                            caller,
                            &SourceRef::Named { name: source.identity.name, version: None },
                            None,
                            &Silent,
                        )
                        .await,
                    );
                }
                found
            }
        };
        found.retain(|source| source.server.is_some());
        Ok(found)
    }

    /// Tries again the servers that have never started, now that they have been given something.
    pub(crate) async fn discover_waiting(
        &self,
        caller: &Caller,
        was_given: impl Fn(&Resolved) -> bool,
        progress: &dyn Progress,
    ) -> Result<()> {
        for source in self.reachable_servers(caller).await? {
            if was_given(&source) {
                source.server()?.reset(false).await;
            }
            if was_given(&source) && source.tools.is_empty() && source.obstacle().is_ok() {
                let name = &source.source.identity.name;
                progress.notice(&match Box::pin(self.read_lists(caller, &source, false, progress)).await {
                    Ok(()) => format!("{name} now starts; its tools: toolyard list {}", source.grantee()),
                    Err(error) => format!("{name} still does not start: {}", error.in_full()),
                });
            }
        }
        Ok(())
    }

    /// With `restart`, each is first started afresh.
    pub async fn server_statuses(
        &self,
        caller: &Caller,
        wanted: Option<&SourceRef>,
        restart: bool,
        progress: &dyn Progress,
    ) -> Result<Vec<ServerStatus>> {
        let sources = match wanted {
            Some(wanted) => vec![self.look_up(caller, wanted, None, progress).await?],
            None => self.reachable_servers(caller).await?,
        };
        let status_of = async |source: &Arc<Resolved>| {
            let (server, mut obstacle) = (source.server()?, source.obstacle().err());
            if restart {
                server.reset(true).await;
                obstacle = self.read_lists(caller, source, false, progress).await.err();
            }
            let Status { source: name, is_running, failure, data_folder } = server.status().await;
            let (failures, error) = failure.map_or((0, None), |failure| (failure.count, Some(failure.error)));
            let tools = self.store.tools(&source.version).await?.len();
            let data_folder = data_folder.filter(|_| caller.has(Scope::Admin));
            Ok(ServerStatus { source: name, is_running, tools, failures, error: obstacle.or(error), data_folder })
        };
        futures_util::future::try_join_all(sources.iter().map(status_of)).await
    }

    pub async fn begin_login(&self, caller: &Caller, wanted: &SourceRef, client: OAuthClient) -> Result<Authorization> {
        self.look_up(caller, wanted, None, &Silent).await?.server()?.authorize(client).await
    }
}

#[derive(Clone, Debug, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ServerStatus {
    pub source: String,
    pub is_running: bool,
    pub tools: usize,
    /// Since it last answered.
    pub failures: u32,
    /// What it lacks, or how it last failed.
    pub error: Option<toolyard_types::Error>,
    /// Only an admin sees it.
    pub data_folder: Option<std::path::PathBuf>,
}
