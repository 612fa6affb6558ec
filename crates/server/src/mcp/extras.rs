//! The prompts and resources of an endpoint's servers. A resource keeps its URI, since results link to it.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use futures_util::future::join_all;
use serde_json::json;
use toolyard_mcp::client::{McpSource, Offer};
use toolyard_mcp::message::{ACKNOWLEDGED, FieldsExt, NO_SUCH_RESOURCE, coded};
use toolyard_registry::catalogue::{Extent, Shelf};
use toolyard_registry::servers::ServerRequest;
use toolyard_schema::portable_name;
use toolyard_types::{ErrorKind, Fields, Json, Listener, Result, Scope, text};

use super::endpoint::Endpoint;

/// A server that is slower than this is listed as it was remembered.
const REFRESH_TIME: Duration = Duration::from_secs(2);
const RESUBSCRIBE_PAUSE: Duration = Duration::from_secs(1);

impl Endpoint {
    fn is_one_source(&self) -> bool {
        matches!(self.extent, Extent::Source(_))
    }

    /// Only a server that is running is asked, unless it is the only one and nothing is known of it.
    async fn offer(&self, server: &McpSource) -> Offer {
        let remembered = server.remembered_offer();
        let fresh = match remembered {
            None if self.is_one_source() => server.live_offer().await.ok(),
            _ if server.is_running() => {
                tokio::time::timeout(REFRESH_TIME, server.live_offer()).await.ok().and_then(Result::ok)
            }
            _ => None,
        };
        fresh.or(remembered).unwrap_or_default()
    }

    fn prompt_name(&self, server: &McpSource, own: &str) -> String {
        if self.is_one_source() { own.into() } else { portable_name(Some(&server.spec.name), own) }
    }

    pub(super) async fn list_extras(&self, method: &str) -> Result<Json> {
        let (shelf, mut items, mut seen) = (self.shelf().await?, Vec::new(), HashSet::new());
        let (field, key) = match method {
            "prompts/list" => ("prompts", "name"),
            "resources/list" => ("resources", "uri"),
            _ => ("resourceTemplates", "uriTemplate"),
        };
        let servers = shelf.servers.iter().filter(|server| self.caller.has(Scope::Run) && server.spec.may_start);
        for (server, offer) in join_all(servers.map(async |server| (server, self.offer(server).await))).await {
            let own = match key {
                "name" => offer.prompts,
                "uri" => offer.resources,
                _ => offer.templates,
            };
            for mut item in own.iter().map(Json::fields) {
                let Some(id) = item.read::<String>(key) else { continue };
                let id = if key == "name" { self.prompt_name(server, &id) } else { id };
                item.retain(|_, value| value.as_str() != "null");
                item.put(key, &id);
                items.extend(seen.insert(id).then_some(item));
            }
        }
        Ok(Json::of(&Fields::from([(field.into(), Json::of(&items))])))
    }

    pub(super) async fn pass_on(&self, method: &str, mut params: Fields, listener: &dyn Listener) -> Result<Json> {
        let (shelf, mut reference) = (self.shelf().await?, params.read::<Fields>("ref"));
        let subject = reference.as_mut().unwrap_or(&mut params);
        let source = match subject.read::<String>("uri") {
            Some(uri) => self.holder_of(&shelf, &uri)?,
            None => {
                let (source, own_name) = self.author_of(&shelf, &subject.read::<String>("name").unwrap_or_default())?;
                subject.put("name", &own_name);
                source
            }
        };
        reference.iter().for_each(|reference| params.put("ref", reference));
        let server = shelf.servers.iter().find(|server| server.spec.name == source);
        let cannot_complete = || {
            server.and_then(|server| server.remembered_offer()).is_some_and(|offer| {
                !offer.hello.capabilities.contains_key("completions") && offer.hello.revision.as_str() > "2024-11-05"
            })
        };
        if method == "completion/complete" && cannot_complete() {
            return Ok(json!({"completion": {"values": []}}).into());
        }
        let request = ServerRequest { source: &source, collection: shelf.collection.as_deref(), method, params };
        self.registry.request(&self.caller, request, listener).await
    }

    /// A subscription that has begun is made again whenever its server has stopped.
    pub(super) async fn follow(&self, uri: &str, listener: &dyn Listener) -> Result<()> {
        struct Begun<'a>(&'a dyn Listener, AtomicBool);
        impl Listener for Begun<'_> {
            fn notify(&self, method: &str, params: Fields) {
                self.1.fetch_or(method == ACKNOWLEDGED, Relaxed);
                self.0.notify(method, params);
            }
        }
        let begun = Begun(listener, AtomicBool::new(false));
        loop {
            let shelf = self.shelf().await?;
            let (source, params) = (self.holder_of(&shelf, uri)?, [("uri".into(), Json::of(uri))].into());
            let request = ServerRequest {
                source: &source,
                collection: shelf.collection.as_deref(),
                method: "resources/subscribe",
                params,
            };
            let ended = self.registry.request(&self.caller, request, &begun).await;
            if !begun.1.load(Relaxed) {
                return ended.map(drop);
            }
            tokio::time::sleep(RESUBSCRIBE_PAUSE).await;
        }
    }

    /// The server that lists it, or else the one whose resources start most like it. No other hears of it.
    fn holder_of(&self, shelf: &Shelf, uri: &str) -> Result<String> {
        if let (true, [only]) = (self.is_one_source(), &shelf.servers[..]) {
            return Ok(only.spec.name.clone());
        }
        let likeness = |known: String| match known == uri {
            true => usize::MAX,
            false => Some(known.bytes().zip(uri.bytes()).take_while(|(a, b)| a == b).count())
                .filter(|shared| uri.as_bytes()[..*shared].contains(&b':'))
                .unwrap_or(0),
        };
        let offers = shelf.servers.iter().filter_map(|server| Some((server, server.remembered_offer()?)));
        let offers: Vec<_> = offers.filter(|(_, offer)| offer.hello.capabilities.contains_key("resources")).collect();
        let scored = offers.iter().rev().map(|(server, offer)| {
            let known = offer.resources.iter().chain(&offer.templates).map(Json::fields);
            (
                known.filter_map(|item| item.read("uri").or(item.read("uriTemplate"))).map(likeness).max().unwrap_or(0),
                server,
            )
        });
        let best = scored.filter(|(score, _)| *score > 0 || offers.len() == 1).max_by_key(|(score, _)| *score);
        best.map(|(_, server)| server.spec.name.clone())
            .ok_or_else(|| coded(NO_SUCH_RESOURCE, "no server here has that resource", Some(json!({"uri": uri}))))
    }

    fn author_of(&self, shelf: &Shelf, name: &str) -> Result<(String, String)> {
        let own_name = |server: &McpSource| match self.is_one_source() {
            true => Some(name.to_owned()),
            false => server
                .remembered_offer()?
                .prompts
                .iter()
                .filter_map(|prompt| prompt.fields().read::<String>("name"))
                .find(|own| self.prompt_name(server, own) == name),
        };
        let found = shelf.servers.iter().find_map(|server| Some((server.spec.name.clone(), own_name(server)?)));
        found.ok_or_else(|| ErrorKind::NotFound.error(format!("there is no prompt {} here", text::head(name, 200))))
    }
}
