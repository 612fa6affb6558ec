//! Serves MCP in every revision, on any transport. A [`Backend`] says what is served.

mod downgrade;
mod session;
mod stateless;
mod stdio;

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::{Value, json};
pub use session::Session;
pub use stateless::check_request;
pub use stdio::unreadable;
use tokio::sync::mpsc;
use toolyard_types::{Fields, Json, Listener, PROGRESS, Result, Wishes};

use crate::message::*;

/// Notices past this, to a client that does not read them, are dropped.
pub const OUTBOX_LENGTH: usize = 10_000;
const LOG_LEVELS: [&str; 8] = ["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"];
const METHODS: [&str; 8] = [
    "tools/list",
    "tools/call",
    "prompts/list",
    "prompts/get",
    "resources/list",
    "resources/templates/list",
    "resources/read",
    "completion/complete",
];

/// Where messages go that lead up to an answer.
pub type Outbox = mpsc::Sender<Message>;

pub struct Introduction {
    pub name: String,
    pub instructions: Option<String>,
    pub capabilities: Value,
}

/// One caller's view of one endpoint.
#[async_trait]
pub trait Backend: Send + Sync {
    /// Differs between callers, and between endpoints.
    fn owner(&self) -> String;
    async fn introduce(&self) -> Result<Introduction>;
    /// `client` is the name that the client gives itself.
    async fn handle(&self, method: &str, params: Fields, client: &str, listener: &dyn Listener) -> Result<Json>;
    /// Tells of changed lists and of log messages, for as long as the caller has access.
    async fn watch(&self, listener: &dyn Listener);
    /// Says that it has begun, and then tells of each change to a resource. It ends only by failing.
    async fn subscribe(&self, uri: &str, listener: &dyn Listener) -> Result<()>;
}

#[derive(Default)]
pub struct Service {
    parked: Arc<stateless::Parked>,
    node: String,
}

impl Service {
    /// Each call that it parks then names that node.
    pub fn on_node(node: &str) -> Self {
        Self { node: node.into(), ..Self::default() }
    }

    /// Of the parked call that a request takes up.
    pub fn node_of(request: &Message) -> Option<String> {
        Some(request.params.read::<String>("requestState")?.split_once('.')?.0.into())
    }

    /// Returns the answer to a request that was not cancelled.
    pub async fn receive(
        &self,
        backend: &Arc<dyn Backend>,
        session: &Arc<Session>,
        mut message: Message,
        outbox: &Outbox,
    ) -> Option<Message> {
        if !message.is_request() {
            return session.receive_other(message);
        }
        let (id, meta) = (message.id.take()?, message.meta());
        let running = session.begin(&id);
        let answer = async {
            match meta.contains_key(VERSION_KEY) || message.method() == "server/discover" {
                true => Box::pin(self.answer_stateless(backend, &id, message, meta, outbox)).await,
                false => session.answer(backend, message, meta, outbox).await,
            }
        };
        let outcome = running.cancelled.run_until_cancelled(answer).await?;
        Some(Message::response(Some(id), outcome))
    }
}

/// How one request's notices reach its client.
struct Route {
    outbox: Outbox,
    progress_token: Option<Json>,
    wishes: Wishes,
}

impl Route {
    fn new(outbox: &Outbox, mut meta: Fields, capabilities: Fields, log_level: Option<String>) -> Self {
        let progress_token = meta.remove("progressToken");
        meta.retain(|key, _| ![VERSION_KEY, CAPABILITIES_KEY, CLIENT_KEY, LOG_LEVEL_KEY].contains(&key.as_str()));
        Self { outbox: outbox.clone(), progress_token, wishes: Wishes { capabilities, log_level, meta } }
    }

    fn notify(&self, method: &str, mut params: Fields) {
        match (method, &self.progress_token) {
            (PROGRESS, Some(token)) => params.put("progressToken", token),
            (LOG, _) if is_wanted(&params, self.wishes.log_level.as_deref()) => {}
            _ => return,
        }
        let _ = self.outbox.try_send(Message::notification(method, params));
    }

    /// Returns a question's method and parameters, if the client can answer it.
    fn check(&self, question: &Json) -> Result<(String, Fields)> {
        let question = question.fields();
        let (method, params) = (
            question.read::<String>("method").unwrap_or_default(),
            question.read::<Fields>("params").unwrap_or_default(),
        );
        let capability = method.split('/').next().unwrap_or_default();
        let feature = match params.read::<String>("mode").as_deref() {
            Some("url") => Some("url"),
            _ => params.contains_key("tools").then_some("tools"),
        };
        let features = self.wishes.capabilities.get(capability).map(Json::fields);
        if features.is_some_and(|features| feature.is_none_or(|feature| features.contains_key(feature))) {
            return Ok((method, params));
        }
        let needed = json!({capability: feature.map_or(json!({}), |feature| json!({feature: {}}))});
        Err(coded(
            MISSING_CAPABILITY,
            format!("this client cannot answer {method}"),
            Some(json!({"requiredCapabilities": needed})),
        ))
    }
}

fn is_wanted(log: &Fields, least: Option<&str>) -> bool {
    let rank = |level: &str| LOG_LEVELS.iter().position(|known| *known == level);
    least.and_then(rank).is_some_and(|least| {
        log.read::<String>("level").and_then(|level| rank(&level)).is_none_or(|level| level >= least)
    })
}

fn server_info(name: String) -> Value {
    json!({"name": name, "version": env!("CARGO_PKG_VERSION")})
}
