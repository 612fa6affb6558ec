//! Adds a package that a remote executor runs.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolyard_npm::is_usable_name;
use toolyard_store::{Acceptance, Executor, NewTool, NewVersion, SourceIdentity, SourceKind, Verdict};
use toolyard_types::{ContentHash, ErrorKind, Health, Result, Scope, SourceRef};

use crate::catalogue::Listing;
use crate::secrets::check_variable_name;
use crate::{Caller, Registry};

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct RemoteSpec {
    pub url: String,
    /// The name of the stored secret that is its bearer token.
    pub secret: Option<String>,
}

impl Registry {
    pub async fn add_remote(
        &self,
        caller: &Caller,
        wanted: &SourceRef,
        RemoteSpec { url, secret }: RemoteSpec,
    ) -> Result<Listing> {
        let SourceRef::Named { name, version } = wanted else {
            return Err(ErrorKind::Usage.error("an executor runs packages by name, not by path"));
        };
        caller.need(Scope::Install)?;
        secret
            .as_deref()
            .map(|name| check_variable_name(name).and_then(|()| caller.need(Scope::Grants)))
            .transpose()?;
        self.check_may_move_grants(caller, name).await?;
        let executor = Executor { url, secret, may_be_private: caller.has(Scope::Admin) };
        let remote = self.executor(&executor, &self.keeper().open_all(&caller.user).await?)?;
        let (label, mut tools) = remote.describe(name, version.as_deref().unwrap_or("latest")).await?;
        tools.retain(|tool| is_usable_name(&tool.name) && tool.input_schema.is_object());
        if tools.is_empty() {
            return Err(ErrorKind::Package.error(format!("the executor finds no tools in {name}")));
        }
        let identity = SourceIdentity {
            owner: caller.user.clone(),
            kind: SourceKind::Executor,
            origin: executor.url.clone(),
            name: name.clone(),
        };
        let hash = ContentHash::of(serde_json::to_vec(&(&executor, name, &label, &tools)).unwrap_or_default());
        let verdict = Verdict::now(Health::Unknown, Some("it runs on a remote executor".into()));
        let tools = tools
            .into_iter()
            .map(|tool| NewTool { tool, declared: Default::default(), verdict: verdict.clone() })
            .collect();
        let (about, fingerprint, files, warnings) = Default::default();
        let new = NewVersion {
            hash,
            label,
            about,
            executor: Some(executor),
            launch: None,
            fingerprint,
            files,
            warnings,
            tools,
            needs_new_label: false,
        };
        let (source, version) = self.keep(&identity, new, Acceptance::Added).await?;
        self.announce(caller, source, version, &toolyard_types::Silent).await
    }
}
