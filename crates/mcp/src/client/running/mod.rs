//! A server that this process has started or connected to, from its start to its end.

mod task;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::json;
use tokio::sync::{OwnedRwLockReadGuard, RwLock, broadcast, mpsc};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use toolyard_egress::Gateway;
use toolyard_types::{Access, ContentHash, ErrorKind, Fields, Json, Listener, Result, Silent, compiled_once};

pub(super) use self::task::{Done, Task};
use super::connection::{Connection, Request};
use super::offer::{Digest, ToolList};
use super::peer::{Waiting, stopped};
use super::slot::Claim;
use super::wire::Wire;
use super::{McpSource, News};
use crate::headers::Marked;
use crate::message::*;

/// A remote server can be deployed again under us, and say nothing.
const REMOTE_LIST_LIFE: Duration = Duration::from_secs(60);
const PING_TIME: Duration = Duration::from_secs(2);
/// Keeps the other lists out of the first call's way.
const OFFER_DELAY: Duration = Duration::from_millis(200);

struct LiveTools {
    list: Arc<ToolList>,
    digest: Digest,
    marked: HashMap<String, Marked>,
    listed_at: Instant,
}

pub(super) struct Running {
    pub source: Arc<McpSource>,
    pub connection: Arc<Connection>,
    /// Each call holds it to read, so that stopping can wait for them all.
    calls: Arc<RwLock<()>>,
    last_used: Mutex<Instant>,
    tools: tokio::sync::Mutex<Option<Arc<LiveTools>>>,
    are_tools_stale: AtomicBool,
    offer_changed: tokio::sync::Notify,
    has_answered: AtomicBool,
    /// How many callers follow each resource.
    followers: Mutex<HashMap<String, usize>>,
    updates: broadcast::Sender<Fields>,
    retire: CancellationToken,
    gone: CancellationToken,
}

/// Keeps the server from stopping.
pub(super) struct Busy(pub Arc<Running>, OwnedRwLockReadGuard<()>);

impl Running {
    pub fn new(source: Arc<McpSource>, connection: Connection) -> Arc<Self> {
        let (calls, tools, are_tools_stale, offer_changed, has_answered, followers, retire, gone) = Default::default();
        let (connection, last_used, updates) =
            (Arc::new(connection), Mutex::new(Instant::now()), broadcast::Sender::new(256));
        Arc::new(Self {
            source,
            connection,
            calls,
            last_used,
            tools,
            are_tools_stale,
            offer_changed,
            has_answered,
            followers,
            updates,
            retire,
            gone,
        })
    }

    pub fn enter(self: &Arc<Self>) -> Option<Busy> {
        let is_up = !self.retire.is_cancelled() && !self.connection.peer.ended.is_cancelled();
        Some(Busy(self.clone(), self.calls.clone().try_read_owned().ok().filter(|_| is_up)?))
    }

    pub fn serves(&self, version: &ContentHash, access: &Arc<Access>) -> bool {
        let own = &self.connection.access;
        self.source.spec.version == *version && (Arc::ptr_eq(own, access) || own == access)
    }

    pub fn last_used(&self) -> Instant {
        *self.last_used.lock()
    }

    #[compiled_once]
    pub async fn stop(&self) {
        self.retire.cancel();
        self.gone.cancelled().await;
    }

    /// Looks after it until it ends, idles or is stopped. Its claim on the data folder goes last.
    pub async fn supervise(self: Arc<Self>, claim: Option<Claim>, ready_at: std::time::SystemTime) {
        let (peer, slot) = (&self.connection.peer, &self.source.slot);
        let watch = async {
            self.watch_for_data(ready_at).await;
            std::future::pending().await
        };
        tokio::select! {
            () = watch => {}
            () = self.retire.cancelled() => {}
            () = peer.ended.cancelled() => {}
            () = self.idle() => {}
            () = self.keep_offer() => {}
            () = self.hear_of_changes() => {}
            () = super::relay::serve(&self, claim.as_ref()) => {}
        }
        self.retire.cancel();
        if peer.ended.is_cancelled() && claim.is_some() {
            slot.note_failure(&self.source, &self.connection.access, self.cleaned(peer.cause()));
        }
        let _no_calls = self.calls.write().await;
        peer.end(stopped());
        self.connection.wire.close().await;
        let _ = self.anchor_if_written(ready_at).await;
        slot.vacate();
        drop(claim);
        self.gone.cancel();
    }

    async fn idle(&self) {
        let settings = &self.source.servers.settings;
        if settings.keep_alive.contains(&self.source.spec.name) {
            return std::future::pending().await;
        }
        loop {
            let rest = settings.idle_timeout.saturating_sub(self.last_used.lock().elapsed());
            if rest.is_zero() && self.followers.lock().is_empty() && self.calls.try_write().is_ok() {
                return;
            }
            tokio::time::sleep(rest.max(Duration::from_millis(100))).await;
        }
    }

    async fn keep_offer(&self) {
        loop {
            tokio::time::sleep(OFFER_DELAY).await;
            let _ = self.refresh_offer().await;
            self.offer_changed.notified().await;
        }
    }

    async fn refresh_offer(&self) -> Result<Json> {
        let _in_call = self.connection.wire.gateway().map(Gateway::begin_call);
        let offer = self.list_offer().await?;
        if let Some(earlier) = self.source.slot.remember(&offer) {
            let changes = [
                earlier.prompts != offer.prompts,
                earlier.resources != offer.resources || earlier.templates != offer.templates,
            ];
            for ((_, notice, _), _) in LISTS[1..].iter().zip(changes).filter(|(_, has_changed)| *has_changed) {
                self.announce(Message::notification(notice, Fields::new()));
            }
        }
        Ok(Json::of(&offer))
    }

    /// A stateless server tells of changes only those who ask.
    async fn hear_of_changes(&self) {
        struct Unasked<'a>(&'a Running);
        impl Listener for Unasked<'_> {
            fn notify(&self, method: &str, _: Fields) {
                self.0.hear(Message::notification(method, Fields::new()));
            }
        }
        let hello = self.connection.hello.get().filter(|_| self.connection.is_stateless());
        let changing = LISTS.iter().filter(|(list, ..)| hello.is_some_and(|hello| hello.can(list, "listChanged")));
        let wanted: serde_json::Map<_, _> = changing.map(|(.., wish)| ((*wish).into(), true.into())).collect();
        while !wanted.is_empty() && self.listen(json!(wanted), &Unasked(self)).await.is_ok() {
            tokio::time::sleep(Duration::from_secs(5)).await;
        }
        std::future::pending().await
    }

    async fn listen(&self, notifications: serde_json::Value, listener: &dyn Listener) -> Result<Json> {
        let request = Request::call("subscriptions/listen", fields(json!({"notifications": notifications})), listener);
        self.connection.request(Request { waiting: Waiting::Subscription, ..request }).await
    }

    pub async fn hear_unasked(self: Arc<Self>, mut unasked: mpsc::Receiver<Message>) {
        while let Some(message) = unasked.recv().await {
            if message.is_request() { self.connection.respond(message, &Silent).await } else { self.hear(message) }
        }
    }

    fn hear(&self, mut message: Message) {
        message.params = message.params.into_iter().map(|(name, value)| (name, self.scrubbed(value))).collect();
        match message.method() {
            UPDATED => _ = self.updates.send(message.params),
            LOG | "notifications/elicitation/complete" => self.announce(message),
            method if method == LISTS[0].1 => {
                self.are_tools_stale.store(true, SeqCst);
                if self.has_answered.load(SeqCst) {
                    self.announce(message);
                }
            }
            method if method.ends_with("/list_changed") => self.offer_changed.notify_one(),
            _ => {}
        }
    }

    fn announce(&self, message: Message) {
        let spec = &self.source.spec;
        let _ = self.source.servers.news.send(Arc::new(News {
            caller: spec.caller.clone(),
            source: spec.name.clone(),
            message,
        }));
    }

    pub fn scrubbed(&self, mut json: Json) -> Json {
        self.connection.wire.gateway().inspect(|gateway| gateway.scrubber().value(&mut json));
        self.source.spec.scrubber.value(&mut json);
        json
    }

    /// Fit to be kept in a file.
    pub fn cleaned(&self, mut error: toolyard_types::Error) -> toolyard_types::Error {
        self.connection.wire.gateway().inspect(|gateway| gateway.scrubber().error(&mut error));
        self.source.spec.scrubber.error(&mut error);
        error
    }

    async fn live_tools(&self) -> Result<Arc<LiveTools>> {
        let mut known = self.tools.lock().await;
        let is_old = |tools: &LiveTools| {
            matches!(self.connection.wire, Wire::Http(_)) && tools.listed_at.elapsed() > REMOTE_LIST_LIFE
        };
        if self.are_tools_stale.swap(false, SeqCst) {
            known.take();
        }
        if let Some(tools) = known.clone().filter(|tools| !is_old(tools)) {
            return Ok(tools);
        }
        let list = Box::pin(self.list_tools()).await?;
        let marked = list.tools.iter().filter(|_| self.connection.is_stateless());
        let marked =
            marked.filter_map(|tool| Some((tool.name.clone(), Marked::in_schema(&tool.input_schema).ok()?))).collect();
        let tools =
            LiveTools { digest: Digest::of(&list.tools), list: Arc::new(list), marked, listed_at: Instant::now() };
        Ok(known.insert(Arc::new(tools)).clone())
    }

    async fn subscribe(&self, uri: String, listener: &dyn Listener) -> Result<Json> {
        struct Following<'a>(&'a Running, &'a str);
        impl Drop for Following<'_> {
            fn drop(&mut self) {
                let (connection, mut followers) = (&self.0.connection, self.0.followers.lock());
                followers.entry(self.1.into()).and_modify(|count| *count -= 1);
                followers.retain(|_, count| *count > 0);
                if !followers.contains_key(self.1) && !connection.is_stateless() {
                    // No request has this id, so the answer is dropped.
                    connection.wire.send_later(Message::request(
                        u32::MAX.into(),
                        "resources/unsubscribe",
                        fields(json!({"uri": self.1})),
                    ));
                }
            }
        }
        *self.followers.lock().entry(uri.clone()).or_default() += 1;
        let _following = Following(self, &uri);
        if self.connection.is_stateless() {
            return self.listen(json!({"resourceSubscriptions": [uri]}), listener).await;
        }
        let mut updates = self.updates.subscribe();
        self.connection.request(Request::own("resources/subscribe", fields(json!({"uri": uri})))).await?;
        listener.notify(ACKNOWLEDGED, Fields::new());
        while let Some(update) = self.connection.peer.ended.run_until_cancelled(updates.recv()).await {
            let is_wanted =
                |update: &Fields| update.read::<String>("uri").is_some_and(|updated| updated.starts_with(&uri));
            update.into_iter().filter(is_wanted).for_each(|update| listener.notify(UPDATED, update));
        }
        Err(self.connection.peer.cause())
    }

    /// One that spins after a call has timed out would fail every later call too.
    async fn check_pulse(self: Arc<Self>) {
        let method = if self.connection.is_stateless() { "server/discover" } else { "ping" };
        // It may be busy with that one, whose own time limit will bring it back here.
        let earlier_call = self.connection.peer.oldest_call();
        let is_silent = match timeout(PING_TIME, self.connection.request(Request::own(method, Fields::new()))).await {
            Ok(answer) => answer.is_err_and(|error| error.kind == ErrorKind::Timeout),
            Err(_) => true,
        };
        if is_silent && !earlier_call.is_some_and(|id| self.connection.peer.is_waiting(id)) {
            self.connection.peer.end(ErrorKind::Timeout.error("the server stopped answering"));
        }
    }
}
