//! The table of built-in tools. Each service is a source of its own, so that a key for one opens nothing else.

mod code;
mod forge;
mod hackernews;
pub(crate) mod image;
mod postgres;
mod sql;
mod todo;
pub(crate) mod topic;
mod valtown;
mod web;
mod x;

use std::sync::{Arc, LazyLock};

use base64::prelude::{BASE64_STANDARD, Engine};
use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use toolyard_app::Platform;
use toolyard_egress::Service;
use toolyard_registry::{Caller, Post};
use toolyard_types::{Access, Call, EnvNeed, ErrorKind, Json, Result, Secret, Tool};

use crate::settings::Settings;

type Handler = Box<dyn Fn(Cx, &Call<'_>) -> Result<BoxFuture<'static, Result<Value>>> + Send + Sync>;

pub(crate) struct Entry {
    source: &'static str,
    tool: Tool,
    handler: Handler,
}

#[derive(Default)]
pub(crate) struct Table(Vec<Entry>);

/// Whom a tool runs for, and with what.
pub(crate) struct Cx {
    platform: Arc<Platform>,
    pub user: String,
    pub access: Arc<Access>,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let mut table = Table::default();
    let groups = [
        crate::abc::add_to,
        crate::comics::add_to,
        crate::memory::add_to,
        code::add_to,
        forge::add_to,
        hackernews::add_to,
        image::add_to,
        sql::add_to,
        todo::add_to,
        topic::add_to,
        valtown::add_to,
        web::add_to,
        x::add_to,
    ];
    groups.iter().for_each(|add_to| add_to(&mut table));
    table
});

pub(crate) fn sources() -> Vec<(String, Vec<Tool>)> {
    let source = |entries: &[Entry]| {
        (format!("{}-{}", crate::NAME, entries[0].source), entries.iter().map(|entry| entry.tool.clone()).collect())
    };
    TABLE.0.chunk_by(|left, right| left.source == right.source).map(source).collect()
}

pub(crate) async fn call(platform: &Arc<Platform>, call: Call<'_>) -> Result<Json> {
    let entry = TABLE
        .0
        .iter()
        .find(|entry| entry.tool.name == call.tool)
        .ok_or_else(|| ErrorKind::NotFound.error("this Toolyard has no such tool"))?;
    let cx = Cx { platform: platform.clone(), user: call.caller.into(), access: call.access.clone() };
    (entry.handler)(cx, &call)?.await.map(Json::from)
}

/// In the form that the registry stores as a file of the run.
pub(crate) fn file(media_type: &str, content: &[u8]) -> Value {
    json!({"mediaType": media_type, "data": BASE64_STANDARD.encode(content)})
}

impl Table {
    /// No two tools of the app have one name.
    pub fn add<I, F>(
        &mut self,
        source: &'static str,
        name: &str,
        description: &str,
        handler: fn(Cx, I) -> F,
    ) -> &mut Entry
    where
        I: DeserializeOwned + JsonSchema + 'static,
        F: Future<Output = Result<Value>> + Send + 'static,
    {
        let handler: Handler = Box::new(move |cx, call| Ok(Box::pin(handler(cx, toolyard_app::input(call)?))));
        self.0.push_mut(Entry { source, tool: toolyard_app::tool::<I>(name, description), handler })
    }
}

impl Entry {
    pub fn asks_first(&mut self) -> &mut Self {
        self.tool.asks_first = true;
        self
    }

    pub fn needs(&mut self, secrets: &[&str]) -> &mut Self {
        let need =
            |name: &&str| EnvNeed { name: (*name).into(), description: String::new(), required: true, default: None };
        self.tool.env.extend(secrets.iter().map(need));
        self
    }
}

impl std::ops::Deref for Cx {
    type Target = Platform;

    fn deref(&self) -> &Platform {
        &self.platform
    }
}

impl Cx {
    pub fn service(&self, name: &str) -> Service {
        self.platform.service(name, &self.access)
    }

    /// For a protocol that cannot take a placeholder. The secret must have been granted for that host.
    pub fn secret_for(&self, name: &str, host: &str) -> Result<Secret> {
        let is_for_it = |grant: &toolyard_types::SecretGrant| {
            toolyard_types::Host::parse(host).is_some_and(|host| grant.hosts.iter().any(|rule| rule.covers_host(&host)))
        };
        let granted =
            self.access.values.get(name).filter(|_| self.access.grants.secrets.get(name).is_some_and(is_for_it));
        granted.cloned().ok_or_else(|| {
            ErrorKind::NeedsConfig
                .error(format!("{name} is not granted for {host}"))
                .hint("docs/bot-tools.md has each tool's grant")
        })
    }

    /// The bot's team if the caller is in it, and otherwise the caller.
    pub async fn patron(&self) -> Result<String> {
        let (team, viewer) =
            (Settings::of(self)?.team(self).await?, self.viewer(&Caller::with_scopes(&self.user, [])).await?);
        Ok(team.filter(|team| viewer.owners.contains(team)).unwrap_or(self.user.clone()))
    }

    /// From the default model, at the caller's cost.
    pub async fn ask_model<T: DeserializeOwned + JsonSchema>(
        &self,
        instructions: &str,
        input: &Value,
        check: impl Fn(&T) -> Result<(), String>,
    ) -> Result<T> {
        self.platform.ask_model(&self.user, Some(&self.patron().await?), instructions, input, check).await
    }

    /// The same post is sent once in a day, and never again by itself after an unknown outcome.
    pub async fn post(
        &self,
        account: &str,
        limits: &[(u32, i64)],
        what: &str,
        send: impl Future<Output = Result<Value>>,
    ) -> Result<Value> {
        let post = Post { user: &self.user, key: what, is_by_content: true, what, account, limits };
        self.post_once(post, async { Ok(None) }, send).await
    }
}
