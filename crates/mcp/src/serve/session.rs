//! The revisions that start with `initialize`, and what they remember between requests.
//!
//! A client's ids are only echoed. Two requests with one id are two requests.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::json;
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::{CancellationToken, DropGuard};
use toolyard_types::{ErrorKind, Fields, Json, Listener, Result, Wishes, compiled_once};

use super::downgrade::downgrade;
use super::{Backend, LOG_LEVELS, METHODS, Outbox, Route, is_wanted, server_info};
use crate::message::*;

pub(super) const MAX_SUBSCRIPTIONS: usize = 1000;

pub struct Session(Mutex<State>);

struct State {
    revision: &'static str,
    client: Arc<str>,
    capabilities: Fields,
    log_level: String,
    last_number: u64,
    running: HashMap<u64, (Json, CancellationToken)>,
    asked: HashMap<u64, oneshot::Sender<Message>>,
    subscriptions: HashMap<String, DropGuard>,
    /// For what belongs to no request.
    stream: Option<Outbox>,
    is_initialized: bool,
}

pub(super) struct InFlight<'a> {
    session: &'a Session,
    number: u64,
    pub cancelled: CancellationToken,
}

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        self.session.0.lock().running.remove(&self.number);
    }
}

impl Session {
    /// `revision` holds until `initialize` says otherwise.
    pub fn new(revision: Option<&str>) -> Arc<Self> {
        let (capabilities, last_number, running, asked, subscriptions, stream, is_initialized) = Default::default();
        let (revision, client, log_level) = (known_or(revision, STATEFUL[2]), "".into(), "info".into());
        Arc::new(Self(Mutex::new(State {
            revision,
            client,
            capabilities,
            log_level,
            last_number,
            running,
            asked,
            subscriptions,
            stream,
            is_initialized,
        })))
    }

    /// All that a session keeps of the parameters of `initialize`. Its size is bounded.
    pub fn introduction_in(params: &Fields) -> Fields {
        let client: String = params.read::<Fields>("clientInfo").and_then(|info| info.read("name")).unwrap_or_default();
        let mut kept = fields(json!({
            "protocolVersion": known_or(params.read::<String>("protocolVersion").as_deref(), STATEFUL[0]),
            "clientInfo": {"name": toolyard_types::text::head(&client, 100)},
        }));
        params
            .get("capabilities")
            .filter(|all| all.as_str().len() < 16 * 1024)
            .inspect(|all| kept.put("capabilities", all));
        kept
    }

    /// Goes on from an `initialize` that another node answered.
    pub fn resumed(introduction: &Fields) -> Arc<Self> {
        let session = Self::new(None);
        session.0.lock().meet(introduction);
        session
    }

    /// Sends what belongs to no request to `outbox`, for as long as the caller has access.
    pub async fn stream_to(self: &Arc<Self>, backend: &dyn Backend, outbox: Outbox) {
        self.0.lock().stream = Some(outbox);
        backend.watch(&Unasked(Arc::downgrade(self), None)).await;
    }

    pub(super) fn begin(&self, id: &Json) -> InFlight<'_> {
        let (state, cancelled) = (&mut *self.0.lock(), CancellationToken::new());
        state.last_number += 1;
        state.running.insert(state.last_number, (id.clone(), cancelled.clone()));
        InFlight { session: self, number: state.last_number, cancelled }
    }

    /// A notification, or an answer to one of our questions.
    pub(super) fn receive_other(&self, message: Message) -> Option<Message> {
        let mut state = self.0.lock();
        if message.method() == CANCELLED {
            let named = state.running.values().filter(|(id, _)| Some(id) == message.params.get("requestId"));
            // With two of that id, either could be meant.
            if let [(_, only)] = named.collect::<Vec<_>>()[..] {
                only.cancel();
            }
        } else if message.method.is_none() && message.result.is_none() && message.error.is_none() {
            return Some(Message::response(message.id, Err(coded(INVALID_REQUEST, "a request needs a method", None))));
        } else if let Some(asker) = message.id.as_ref().and_then(|id| state.asked.remove(&id.parse()?)) {
            let _ = asker.send(message);
        }
        None
    }

    pub(super) async fn answer(
        self: &Arc<Self>,
        backend: &Arc<dyn Backend>,
        request: Message,
        meta: Fields,
        outbox: &Outbox,
    ) -> Result<Json> {
        let (method, mut params) = (request.method.unwrap_or_default(), request.params);
        params.remove("_meta");
        let text_at = |name: &str| {
            params.read::<String>(name).ok_or_else(|| coded(INVALID_PARAMS, format!("`{name}` is missing"), None))
        };
        match method.as_str() {
            "initialize" => return Box::pin(self.initialize(&**backend, params)).await,
            "ping" => {}
            "logging/setLevel" => {
                let level = Some(text_at("level")?).filter(|level| LOG_LEVELS.contains(&level.as_str()));
                self.0.lock().log_level = level.ok_or_else(|| coded(INVALID_PARAMS, "there is no such level", None))?;
            }
            "resources/subscribe" => Box::pin(self.subscribe(backend.clone(), text_at("uri")?)).await?,
            "resources/unsubscribe" => _ = self.0.lock().subscriptions.remove(&text_at("uri")?),
            method if METHODS.contains(&method) => {
                let (revision, client, route) = {
                    let state = self.0.lock();
                    (
                        state.revision,
                        state.client.clone(),
                        Route::new(outbox, meta, state.capabilities.clone(), Some(state.log_level.clone())),
                    )
                };
                return Ok(downgrade(
                    method,
                    backend.handle(method, params, &client, &Asking(self, route)).await?,
                    revision,
                ));
            }
            other => return Err(no_such_method(other)),
        }
        Ok(Json::default())
    }

    #[compiled_once]
    async fn initialize(&self, backend: &dyn Backend, params: Fields) -> Result<Json> {
        let (introduction, state) = (backend.introduce().await?, &mut *self.0.lock());
        state.meet(&params);
        let mut result = fields(json!({
            "protocolVersion": state.revision,
            "capabilities": introduction.capabilities,
            "serverInfo": server_info(introduction.name),
        }));
        introduction.instructions.iter().for_each(|text| result.put("instructions", text));
        Ok(Json::of(&result))
    }

    async fn subscribe(self: &Arc<Self>, backend: Arc<dyn Backend>, uri: String) -> Result<()> {
        if self.0.lock().subscriptions.len() >= MAX_SUBSCRIPTIONS {
            return Err(ErrorKind::TooMany.error(format!("a session can have {MAX_SUBSCRIPTIONS} subscriptions")));
        }
        let ((begun, mut beginning), stop) = (mpsc::channel(1), CancellationToken::new());
        let (listener, followed, guard) =
            (Unasked(Arc::downgrade(self), Some(begun.clone())), uri.clone(), stop.clone().drop_guard());
        tokio::spawn(
            stop.run_until_cancelled_owned(
                async move { begun.try_send(backend.subscribe(&followed, &listener).await) },
            ),
        );
        beginning.recv().await.transpose()?;
        self.0.lock().subscriptions.insert(uri, guard);
        Ok(())
    }
}

impl State {
    fn meet(&mut self, introduction: &Fields) {
        let kept = Session::introduction_in(introduction);
        self.revision = known_or(kept.read::<String>("protocolVersion").as_deref(), STATEFUL[0]);
        self.capabilities = kept.read("capabilities").unwrap_or_default();
        let client: Option<String> = kept.read::<Fields>("clientInfo").and_then(|info| info.read("name"));
        (self.client, self.is_initialized) = (client.unwrap_or_default().into(), true);
    }
}

fn known_or(revision: Option<&str>, fallback: &'static str) -> &'static str {
    STATEFUL.into_iter().find(|known| Some(*known) == revision).unwrap_or(fallback)
}

/// Sends on the session's stream. Its second part hears that a subscription has begun.
struct Unasked(Weak<Session>, Option<mpsc::Sender<Result<()>>>);

impl Listener for Unasked {
    fn notify(&self, method: &str, mut params: Fields) {
        let Some(session) = self.0.upgrade() else { return };
        let state = session.0.lock();
        if method == ACKNOWLEDGED {
            let _ = self.1.as_ref().map(|begun| begun.try_send(Ok(())));
        } else if let Some(stream) = state.stream.as_ref().filter(|_| state.is_initialized)
            && (method != LOG || is_wanted(&params, Some(&state.log_level)))
        {
            params.retain(|name, value| name != "_meta" || !value.as_str().contains(SUBSCRIPTION_KEY));
            let _ = stream.try_send(Message::notification(method, params));
        }
    }
}

struct Asking<'a>(&'a Session, Route);

/// Withdraws a question that is dropped before its answer.
struct Asked<'a>(&'a Asking<'a>, u64);

impl Drop for Asked<'_> {
    fn drop(&mut self) {
        if self.0.0.0.lock().asked.remove(&self.1).is_some() {
            let _ = self.0.1.outbox.try_send(Message::notification(CANCELLED, fields(json!({"requestId": self.1}))));
        }
    }
}

#[async_trait]
impl Listener for Asking<'_> {
    fn notify(&self, method: &str, params: Fields) {
        self.1.notify(method, params);
    }

    async fn ask(&self, questions: Fields) -> Result<Fields> {
        let (Self(session, route), mut answers) = (self, Fields::new());
        for (key, question) in questions {
            let ((method, mut params), (asker, answer)) = (route.check(&question)?, oneshot::channel());
            if params.contains_key("url") {
                params.entry("elicitationId".into()).or_insert_with(|| Json::of(&uuid::Uuid::new_v4().to_string()));
            }
            let asked = {
                let state = &mut *session.0.lock();
                state.last_number += 1;
                state.asked.insert(state.last_number, asker);
                Asked(self, state.last_number)
            };
            let gone = || ErrorKind::Cancelled.error("the client cannot be asked");
            route.outbox.send(Message::request(asked.1, &method, params)).await.map_err(|_| gone())?;
            answers.insert(key, answer.await.map_err(|_| gone())?.into_outcome()?);
        }
        Ok(answers)
    }

    fn wishes(&self) -> Wishes {
        self.1.wishes.clone()
    }
}
