//! Calls an executor somewhere else.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use hyper::{Request, header};
use serde::Deserialize;
use serde_json::Value;
use toolyard_egress::{Egress, Gateway};
use toolyard_types::{
    Access, Call, ErrorKind, Host, Json, Limit, Limits, Outcome, Result, Secret, Source, Tool, Traffic, text,
};
use url::Url;

use crate::wire::{self, Description, Export, ToolRequest};

const MAX_TOOLS: usize = 200;
/// Room in a reply for all but the tool's output.
const ENVELOPE_BYTES: u64 = 64 * 1024;

pub struct RemoteExecutor {
    url: Url,
    key: Option<Secret>,
    gateway: Gateway,
    limits: Limits,
}

/// One version of a package there.
pub struct RemotePackage {
    pub executor: RemoteExecutor,
    pub name: String,
    pub version: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Reply {
    #[serde(default)]
    success: bool,
    output: Option<Json>,
    tool: Option<Description>,
    #[serde(default)]
    tools: Vec<Export>,
    version: Option<String>,
    #[serde(default)]
    error: Value,
    error_code: Option<String>,
}

impl RemoteExecutor {
    /// With `may_be_private`, the URL is its own grant.
    pub fn new(
        egress: &Arc<Egress>,
        url: &str,
        may_be_private: bool,
        key: Option<Secret>,
        limits: Limits,
    ) -> Result<Self> {
        let is_plain = |url: &Url| {
            ["http", "https"].contains(&url.scheme())
                && url.username().is_empty()
                && url.password().is_none()
                && url.query().is_none()
        };
        let url = Url::parse(url).ok().filter(is_plain);
        let url = url.ok_or_else(|| {
            ErrorKind::Usage.error("an executor's address is an http or https URL, with no user or query")
        })?;
        let mut access = Access::default();
        if may_be_private {
            access.grants.hosts.insert(
                format!("{}:{}", url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or(443))
                    .parse()?,
            );
        }
        Ok(Self { url, key, gateway: egress.gateway(access.into()), limits })
    }

    /// A package's exact version there, and its tools.
    pub async fn describe(&self, package: &str, version: &str) -> Result<(String, Vec<Tool>)> {
        let request = |name: Option<String>, version: &str| ToolRequest {
            package_name: package.into(),
            name,
            version: Some(version.into()),
            ..Default::default()
        };
        let listed = self.ask("list-exports", &request(None, version), false).await?;
        let (version, mut tools) =
            (listed.version.map_or(version.to_owned(), |label| text::head(&label, 100)), Vec::new());
        for Export { name, .. } in listed.tools.into_iter().filter(|export| export.is_valid_tool).take(MAX_TOOLS) {
            let described = self.ask("load-and-describe", &request(Some(name.clone()), &version), false).await?.tool;
            tools.extend(described.map(|Description { description, input_schema, .. }| Tool {
                name,
                description,
                input_schema,
                ..Tool::default()
            }));
        }
        Ok((version, tools))
    }

    async fn ask(&self, route: &str, request: &ToolRequest, has_secrets: bool) -> Result<Reply> {
        let is_private = self.url.scheme() == "https"
            || self.url.host_str().and_then(Host::parse).is_some_and(|host| host.is_loopback());
        if !is_private && (has_secrets || self.key.is_some()) {
            return Err(ErrorKind::Denied.error(format!("{} does not use HTTPS, so no key is sent to it", self.url)));
        }
        let mut head = Request::post(format!("{}/{route}", self.url.as_str().trim_end_matches('/')))
            .header(header::CONTENT_TYPE, "application/json")
            .header(wire::VERSION_HEADER, wire::VERSION);
        if let Some(key) = &self.key {
            head = head.header(header::AUTHORIZATION, format!("Bearer {}", key.expose()));
        }
        let request = head.body(serde_json::to_vec(request).unwrap_or_default().into());
        let request = request.map_err(|_| ErrorKind::Usage.error("the executor's key cannot go in a header"))?;
        let fetched = self.gateway.fetch(request, self.limits.output.as_u64().saturating_add(ENVELOPE_BYTES) as usize);
        let response =
            tokio::time::timeout(self.limits.time, fetched).await.map_err(|_| self.limits.exceeded(Limit::Time))??;
        let Ok(reply) = serde_json::from_slice::<Reply>(response.body()) else {
            return Err(ErrorKind::Unreachable.error(format!(
                "{} answered {}, and not as an executor",
                self.url,
                response.status()
            )));
        };
        if reply.success {
            return Ok(reply);
        }
        let kind =
            wire::kind_of(reply.error_code.as_deref().or(reply.error["code"].as_str()), response.status().as_u16());
        let message = reply.error.as_str().or(reply.error["message"].as_str()).unwrap_or("it gave no reason");
        Err(kind.error(format!("the executor said: {message}")))
    }
}

#[async_trait]
impl Source for RemotePackage {
    async fn call(&self, Call { tool, input, access, .. }: Call<'_>) -> Outcome {
        // Nothing can swap a placeholder there.
        if let Some((name, _)) = access.grants.secrets.iter().find(|(_, grant)| !grant.raw) {
            let error = ErrorKind::NeedsConfig.error(format!("a remote executor would hold the real value of {name}"));
            return error.hint("to allow that, grant it with --raw").into();
        }
        let secrets = access.values.iter().chain(&access.sent).map(|(name, value)| (name, value.expose()));
        let env: BTreeMap<_, _> =
            access.grants.env.iter().map(|(name, value)| (name, value.as_str())).chain(secrets).collect();
        let request = ToolRequest {
            package_name: self.name.clone(),
            name: Some(tool.into()),
            version: Some(self.version.clone()),
            params: Some(input.clone()),
            env: serde_json::to_value(env).ok().map(Json::from),
        };
        let reply =
            self.executor.ask("execute-tool", &request, !access.values.is_empty() || !access.sent.is_empty()).await;
        Outcome {
            result: reply.map(|reply| reply.output.unwrap_or(Value::Null.into())),
            log: String::new(),
            traffic: Traffic::default(),
        }
    }
}
