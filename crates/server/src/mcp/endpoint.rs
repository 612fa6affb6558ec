//! One caller's view of one endpoint.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde_json::{Value, json};
use toolyard_mcp::headers::{Marked, Mirrored};
use toolyard_mcp::message::{FieldsExt, LISTS, Message, no_such_method};
use toolyard_mcp::serve::{Backend, Introduction};
use toolyard_registry::catalogue::{Extent, Shelf, Shelved};
use toolyard_registry::{CallRequest, Caller, Registry};
use toolyard_schema::Dialect;
use toolyard_types::{ErrorKind, Fields, Json, Listener, Result, Scope, Silent, SourceRef, ToolId, text};

use super::content;
use crate::tpmjs::parse_env;

const WATCH_INTERVAL: Duration = Duration::from_millis(300);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Manner {
    Own,
    Tpmjs,
    /// TPMJS's, with no `env` or `category`.
    Connected,
}

#[derive(Clone)]
pub(super) struct Endpoint {
    pub registry: Arc<Registry>,
    pub caller: Arc<Caller>,
    pub extent: Extent,
    pub manner: Manner,
    pub dialect: Option<Dialect>,
}

impl Endpoint {
    /// What a server offers is known first on the node that it lives on.
    async fn catch_up_with_nodes(&self) -> Result<()> {
        if self.registry.node().is_some() {
            let shelf = self.shelf().await?;
            futures_util::future::join_all(shelf.servers.iter().map(|server| server.catch_up_with_its_node())).await;
        }
        Ok(())
    }

    pub async fn shelf(&self) -> Result<Arc<Shelf>> {
        self.registry.shelf(&self.caller, &self.extent).await
    }

    /// The headers that a stateless call must have for its arguments.
    pub async fn mirrored(&self, request: &Message) -> Mirrored {
        let (name, shelf) = (request.params.read::<String>("name").unwrap_or_default(), self.shelf().await);
        let tool = shelf.as_ref().ok().and_then(|shelf| shelf.tool(&name)).filter(|_| request.method() == "tools/call");
        let client = request
            .meta()
            .read::<Fields>(toolyard_mcp::message::CLIENT_KEY)
            .and_then(|info| info.read::<String>("name"));
        // That form of a schema has no marks.
        let tool = tool.filter(|_| self.dialect_for(&client.unwrap_or_default()) != Dialect::Gemini);
        let marked = tool.and_then(|shelved| Marked::in_schema(&shelved.tool.input_schema).ok());
        marked
            .zip(request.params.get("arguments"))
            .map(|(marked, arguments)| marked.of_arguments(arguments))
            .unwrap_or_default()
    }

    fn dialect_for(&self, client: &str) -> Dialect {
        self.dialect.unwrap_or_else(|| Dialect::for_client(client))
    }

    async fn list_tools(&self, dialect: Dialect) -> Result<Json> {
        self.caller.need(Scope::Search).or(self.caller.need(Scope::Run))?;
        let shelf = self.shelf().await?;
        let definition = |Shelved { name, tool, .. }: &Shelved| {
            let mut definition = json!({"name": name, "description": tool.description, "inputSchema": dialect.adapt(&tool.input_schema)});
            // Only a server's results come with the structured form that an output schema promises.
            if let Some((definition, rest)) = definition.as_object_mut().zip(tool.mcp.clone()) {
                definition.extend(
                    rest.into_iter().chain(tool.output_schema.clone().map(|schema| ("outputSchema".into(), schema))),
                );
            }
            definition
        };
        let tools: Vec<Value> = match (&self.extent, self.manner) {
            (Extent::Everything, Manner::Own) => super::finder::tools(&shelf),
            (Extent::Everything, manner) => super::tpmjs::tools(manner),
            _ => shelf.tools.iter().map(definition).collect(),
        };
        Ok(json!({"tools": tools}).into())
    }

    async fn call_tool(&self, mut params: Fields, client: &str, listener: &dyn Listener) -> Result<Json> {
        let name: String = params.read("name").ok_or_else(|| ErrorKind::Usage.error("`name` is missing"))?;
        let input = params.remove("arguments").filter(|input| input.as_str() != "null").unwrap_or_default();
        if !input.as_str().starts_with('{') {
            return Err(ErrorKind::Usage.error("`arguments` is a JSON object"));
        }
        let (source, tool, collection) = match &self.extent {
            Extent::Everything => {
                return Box::pin(self.call_fixed(&name, &input, self.dialect_for(client), listener)).await;
            }
            Extent::Source(source) => {
                // Its own name works too, and so does that of a tool that it has only just gained.
                let shelf = self.shelf().await?;
                (source.clone(), shelf.tool(&name).map_or(name, |shelved| shelved.tool.name.clone()), None)
            }
            Extent::Collection(_) => {
                let shelf = self.shelf().await?;
                let shelved = shelf
                    .tool(&name)
                    .or_else(|| super::tpmjs::find(&shelf, &name))
                    .ok_or_else(|| no_such_tool(&name))?;
                (shelved.source.clone(), shelved.tool.name.clone(), shelf.collection.clone())
            }
        };
        let (id, env) = (
            ToolId { source: SourceRef::Named { name: source, version: None }, tool },
            parse_env(params.remove("env"))?,
        );
        let reply = self
            .registry
            .call_with(&self.caller, CallRequest { collection, env, ..CallRequest::new(id, input) }, &Silent, listener)
            .await;
        match &reply.result {
            Err(error) if error.kind == ErrorKind::NotFound || toolyard_mcp::message::code_of(error).is_some() => {
                reply.result
            }
            _ => Ok(content::of_reply(reply, self.manner != Manner::Own)),
        }
    }
}

pub(super) fn no_such_tool(name: &str) -> toolyard_types::Error {
    ErrorKind::NotFound.error(format!("there is no tool {} here", text::head(name, 200)))
}

#[async_trait]
impl Backend for Endpoint {
    fn owner(&self) -> String {
        format!("{:?}", (&self.caller.user, &self.caller.key, &self.extent))
    }

    async fn introduce(&self) -> Result<Introduction> {
        if self.extent != Extent::Everything {
            self.catch_up_with_nodes().await?;
        }
        let (shelf, mut capabilities) = (self.shelf().await?, json!({"tools": {"listChanged": true}, "logging": {}}));
        if self.extent == Extent::Everything || !shelf.servers.is_empty() {
            capabilities["prompts"] = json!({"listChanged": true});
            capabilities["resources"] = json!({"listChanged": true, "subscribe": true});
            capabilities["completions"] = json!({});
        }
        let servers = shelf.servers.iter().filter(|_| self.extent != Extent::Everything);
        let advice = servers.filter_map(|server| server.remembered_offer()?.hello.instructions);
        let instructions: Vec<String> = shelf.description.clone().into_iter().chain(advice).collect();
        Ok(Introduction {
            name: shelf.title.clone(),
            instructions: Some(instructions.join("\n\n")).filter(|text| !text.is_empty()),
            capabilities,
        })
    }

    async fn handle(&self, method: &str, params: Fields, client: &str, listener: &dyn Listener) -> Result<Json> {
        if !method.starts_with("tools/") {
            Box::pin(self.catch_up_with_nodes()).await?;
        }
        match method {
            "tools/call" => self.call_tool(params, client, listener).await,
            "tools/list" => Box::pin(self.list_tools(self.dialect_for(client))).await,
            "prompts/list" | "resources/list" | "resources/templates/list" => Box::pin(self.list_extras(method)).await,
            "prompts/get" | "resources/read" | "completion/complete" => {
                Box::pin(self.pass_on(method, params, listener)).await
            }
            other => Err(no_such_method(other)),
        }
    }

    async fn watch(&self, listener: &dyn Listener) {
        let (mut news, mut ticks) = (self.registry.servers().news(), tokio::time::interval(WATCH_INTERVAL));
        let mut seen: Option<Arc<Shelf>> = None;
        loop {
            tokio::select! {
                biased;
                _ = ticks.tick() => {}
                Ok(news) = news.recv() => {
                    let is_here = seen.iter().flat_map(|shelf| &shelf.servers).any(|server| server.spec.name == news.source);
                    if is_here && news.caller == self.caller.user && self.caller.has(Scope::Run) {
                        listener.notify(news.message.method(), news.message.params.clone());
                    }
                    continue;
                }
            }
            // The same shelf comes back until something in the database changes.
            let now = self.shelf().await.unwrap_or_default();
            let before = seen.replace(now.clone()).filter(|before| !Arc::ptr_eq(before, &now));
            let has_expired = self.caller.expires_at.is_some_and(|end| end <= chrono::Utc::now());
            if has_expired || (before.is_some() && self.registry.still_admits(&self.caller).await == Ok(false)) {
                return;
            }
            if let Some(before) = before.filter(|before| before.signature() != now.signature()) {
                let lists = if before.servers.is_empty() && now.servers.is_empty() { &LISTS[..1] } else { &LISTS };
                lists.iter().for_each(|(_, notice, _)| listener.notify(notice, Fields::new()));
            }
        }
    }

    async fn subscribe(&self, uri: &str, listener: &dyn Listener) -> Result<()> {
        self.follow(uri, listener).await
    }
}
