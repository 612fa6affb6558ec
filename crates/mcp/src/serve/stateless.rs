//! The revision 2026-07-28, in which each request stands alone.
//!
//! A server cannot ask such a client anything in mid-request. So a call that has a question is
//! parked, the question goes out as the answer, and the client's next request takes the call up again.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures_util::future::{BoxFuture, join_all};
use parking_lot::Mutex;
use serde_json::json;
use tokio::sync::{mpsc, oneshot};
use toolyard_types::{ContentHash, Error, ErrorKind, Fields, Json, Listener, Original, Result, Wishes};

use super::session::MAX_SUBSCRIPTIONS;
use super::{Backend, METHODS, Outbox, Route, Service, server_info};
use crate::message::*;

const PARKING_TIME: Duration = Duration::from_secs(30 * 60);
const MAX_PARKED_EACH: usize = 100;

pub(super) type Parked = Mutex<HashMap<String, Call>>;

pub(super) struct Call {
    owner: String,
    /// Of the method and its parameters.
    request: ContentHash,
    work: BoxFuture<'static, Result<Json>>,
    listener: Arc<Rounds>,
    questions: mpsc::UnboundedReceiver<Question>,
    /// What it waits on.
    question: Option<Question>,
}

struct Question {
    open: Fields,
    answers: Fields,
    asker: oneshot::Sender<Fields>,
}

struct Rounds {
    /// That of the request that is being answered.
    route: Mutex<Route>,
    questions: mpsc::UnboundedSender<Question>,
}

#[async_trait]
impl Listener for Rounds {
    fn notify(&self, method: &str, params: Fields) {
        self.route.lock().notify(method, params);
    }

    async fn ask(&self, mut open: Fields) -> Result<Fields> {
        for question in open.values_mut() {
            let (method, mut params) = self.route.lock().check(question)?;
            params.remove("elicitationId");
            *question =
                Json::of(&Fields::from([("method".into(), Json::of(&method)), ("params".into(), Json::of(&params))]));
        }
        let (asker, answers) = oneshot::channel();
        let _ = self.questions.send(Question { open, answers: Fields::new(), asker });
        answers.await.map_err(|_| ErrorKind::Cancelled.error("the client did not answer"))
    }

    fn wishes(&self) -> Wishes {
        self.route.lock().wishes.clone()
    }
}

/// `meta` is the request's `_meta`.
pub fn check_request(meta: &Fields) -> Result<()> {
    let missing = |key: &str| coded(INVALID_PARAMS, format!("`_meta` needs {key}"), None);
    let version: String = meta.read(VERSION_KEY).ok_or_else(|| missing(VERSION_KEY))?;
    if version != STATELESS {
        let data = json!({"supported": supported(), "requested": version});
        return Err(coded(UNSUPPORTED_VERSION, format!("only {STATELESS} works without `initialize`"), Some(data)));
    }
    meta.read::<Fields>(CAPABILITIES_KEY).map(drop).ok_or_else(|| missing(CAPABILITIES_KEY))
}

fn supported() -> Vec<&'static str> {
    [STATELESS].into_iter().chain(STATEFUL).collect()
}

impl Service {
    pub(super) async fn answer_stateless(
        &self,
        backend: &Arc<dyn Backend>,
        id: &Json,
        request: Message,
        meta: Fields,
        outbox: &Outbox,
    ) -> Result<Json> {
        check_request(&meta)?;
        let (method, mut params, mut own_meta) = (request.method.unwrap_or_default(), request.params, Fields::new());
        params.remove("_meta");
        let mut result = match method.as_str() {
            "server/discover" => {
                let introduction = backend.introduce().await?;
                own_meta.put(SERVER_KEY, &server_info(introduction.name));
                let mut result =
                    fields(json!({"supportedVersions": supported(), "capabilities": introduction.capabilities}));
                introduction.instructions.iter().for_each(|text| result.put("instructions", text));
                result
            }
            "subscriptions/listen" => {
                listen(&**backend, id, params.read("notifications").unwrap_or_default(), outbox).await?;
                own_meta.put(SUBSCRIPTION_KEY, id);
                Fields::new()
            }
            known if METHODS.contains(&known) => {
                self.run(backend, &method, params, meta, outbox).await.map_err(renumbered)?
            }
            other => return Err(no_such_method(other)),
        };
        let is_complete =
            result.entry("resultType".into()).or_insert_with(|| Json::of("complete")).as_str() == "\"complete\"";
        if is_complete && (method.ends_with("/list") || method == "resources/read" || method == "server/discover") {
            // What a caller sees depends on their grants, which can change at any moment.
            result.entry("ttlMs".into()).or_insert_with(|| Json::of(&0));
            result.put("cacheScope", "private");
        }
        own_meta.entry(SERVER_KEY.into()).or_insert_with(|| own_info().into());
        let mut result_meta: Fields = result.read("_meta").unwrap_or_default();
        result_meta.append(&mut own_meta);
        result.put("_meta", &result_meta);
        Ok(Json::of(&result))
    }

    async fn run(
        &self,
        backend: &Arc<dyn Backend>,
        method: &str,
        mut params: Fields,
        meta: Fields,
        outbox: &Outbox,
    ) -> Result<Fields> {
        let invalid = |cause: &str| coded(INVALID_PARAMS, cause, None);
        let (state, given) = (params.remove("requestState"), params.remove("inputResponses"));
        let given = given.map(|given| given.parse::<Fields>().ok_or_else(|| invalid("`inputResponses` is an object")));
        let mut given = given.transpose()?.unwrap_or_default();
        let client: String = meta.read::<Fields>(CLIENT_KEY).and_then(|info| info.read("name")).unwrap_or_default();
        let (capabilities, log_level) = (meta.read(CAPABILITIES_KEY).unwrap_or_default(), meta.read(LOG_LEVEL_KEY));
        let route = Route::new(outbox, meta, capabilities, log_level);
        let named = ["name", "uri"].map(|name| params.read::<String>(name).unwrap_or_default());
        let request = ContentHash::of_parts([method, &named[0], &named[1]]);
        let mut call = match state {
            Some(state) => {
                let (key, mut parked) = (state.parse::<String>().unwrap_or_default(), self.parked.lock());
                let is_theirs =
                    parked.get(&key).is_some_and(|call| call.owner == backend.owner() && call.request == request);
                let call = is_theirs.then(|| parked.remove(&key)).flatten();
                let call = call
                    .ok_or_else(|| invalid("that `requestState` is not this request's, or has been used or expired"))?;
                *call.listener.route.lock() = route;
                call
            }
            None => {
                let (asking, questions) = mpsc::unbounded_channel();
                let listener = Arc::new(Rounds { route: Mutex::new(route), questions: asking });
                let (backend, method, rounds) = (backend.clone(), method.to_owned(), listener.clone());
                let work = Box::pin(async move { backend.handle(&method, params, &client, &*rounds).await });
                Call { owner: String::new(), request, work, listener, questions, question: None }
            }
        };
        loop {
            let mut question = match call.question.take() {
                Some(question) => question,
                None => tokio::select! {
                    biased;
                    result = &mut call.work => return Ok(result?.fields()),
                    Some(question) = call.questions.recv() => question,
                },
            };
            let is_answer =
                |key: &String, answer: &mut Json| question.open.contains_key(key) && answer.as_str().starts_with('{');
            question.answers.extend(given.extract_if(.., is_answer));
            question.open.retain(|key, _| !question.answers.contains_key(key));
            if !question.open.is_empty() {
                let mut result = fields(json!({"resultType": "input_required"}));
                result.put("inputRequests", &question.open);
                result.put(
                    "requestState",
                    &self.park(Call {
                        owner: backend.owner(),
                        question: Some(question),
                        work: kept_going(call.work),
                        ..call
                    })?,
                );
                return Ok(result);
            }
            let _ = question.asker.send(question.answers);
        }
    }

    fn park(&self, call: Call) -> Result<String> {
        let (key, mut parked) = (format!("{}.{}", self.node, uuid::Uuid::new_v4().simple()), self.parked.lock());
        if parked.values().filter(|other| other.owner == call.owner).count() >= MAX_PARKED_EACH {
            return Err(
                ErrorKind::TooMany.error(format!("{MAX_PARKED_EACH} of your calls are already waiting for answers"))
            );
        }
        parked.insert(key.clone(), call);
        let (parked, expired) = (Arc::downgrade(&self.parked), key.clone());
        tokio::spawn(async move {
            tokio::time::sleep(PARKING_TIME).await;
            let _given_up = parked.upgrade().and_then(|parked| parked.lock().remove(&expired));
        });
        Ok(key)
    }
}

/// Its time limit must run while nothing waits for it. Dropping what is returned still cancels it.
fn kept_going(work: BoxFuture<'static, Result<Json>>) -> BoxFuture<'static, Result<Json>> {
    let (mut done, result) = oneshot::channel();
    tokio::spawn(async move {
        tokio::select! {
            result = work => drop(done.send(result)),
            () = done.closed() => {}
        }
    });
    Box::pin(async { result.await.unwrap_or_else(|_| Err(ErrorKind::Cancelled.error("Toolyard is stopping"))) })
}

/// This revision has no code of its own for a resource that is not there.
fn renumbered(error: Error) -> Error {
    if code_of(&error) != Some(NO_SUCH_RESOURCE) {
        return error;
    }
    let mut original = error_json(&error).fields();
    original.put("code", &INVALID_PARAMS);
    error.original(Original::Error(Json::of(&original)))
}

struct Subscription<'a> {
    id: &'a Json,
    outbox: &'a Outbox,
    notices: Vec<&'a str>,
}

impl Subscription<'_> {
    fn send(&self, method: &str, mut params: Fields) {
        let mut meta: Fields = params.read("_meta").unwrap_or_default();
        meta.put(SUBSCRIPTION_KEY, self.id);
        params.put("_meta", &meta);
        let _ = self.outbox.try_send(Message::notification(method, params));
    }
}

impl Listener for Subscription<'_> {
    fn notify(&self, method: &str, params: Fields) {
        if self.notices.contains(&method) {
            self.send(method, params);
        }
    }
}

async fn listen(backend: &dyn Backend, id: &Json, mut wanted: Fields, outbox: &Outbox) -> Result<()> {
    let uris: Vec<String> = wanted.read("resourceSubscriptions").unwrap_or_default();
    if uris.len() > MAX_SUBSCRIPTIONS {
        return Err(ErrorKind::TooLarge.error(format!("one request can follow {MAX_SUBSCRIPTIONS} resources")));
    }
    let lists: Vec<_> = LISTS.iter().filter(|(.., wish)| wanted.read(wish) == Some(true)).collect();
    wanted.retain(|name, _| name == "resourceSubscriptions" || lists.iter().any(|(.., wish)| wish == name));
    let subscription =
        Subscription { id, outbox, notices: lists.iter().map(|(_, notice, _)| *notice).chain([UPDATED]).collect() };
    subscription.send(ACKNOWLEDGED, [("notifications".into(), Json::of(&wanted))].into());
    let resources = async {
        join_all(uris.iter().map(|uri| backend.subscribe(uri, &subscription))).await;
        std::future::pending().await
    };
    tokio::select! {
        () = backend.watch(&subscription) => Ok(()),
        () = resources => Ok(()),
    }
}
