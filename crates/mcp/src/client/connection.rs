//! Requests to one server, in whichever revision it speaks.

use std::sync::{Arc, OnceLock};

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use serde_json::json;
use toolyard_types::{
    Access, Clock, ErrorKind, Fields, Json, Listener, PROGRESS, Result, Silent, Wishes, compiled_once,
};

use super::handshake::Hello;
use super::peer::{Peer, Waiting, stopped};
use super::wire::Wire;
use crate::headers::Mirrored;
use crate::message::*;

const MAX_ROUNDS: usize = 100;

pub(super) struct Connection {
    pub peer: Arc<Peer>,
    pub wire: Wire,
    pub access: Arc<Access>,
    /// How `toolyard grant` names it.
    pub grantee: String,
    pub hello: OnceLock<Hello>,
}

pub(super) struct Request<'a> {
    pub method: &'a str,
    pub params: Fields,
    pub headers: Mirrored,
    pub listener: &'a dyn Listener,
    pub waiting: Waiting,
}

impl<'a> Request<'a> {
    pub fn own(method: &'a str, params: Fields) -> Self {
        Self { method, params, headers: Vec::new(), listener: &Silent, waiting: Waiting::Own }
    }

    pub fn call(method: &'a str, params: Fields, listener: &'a dyn Listener) -> Self {
        Self { listener, waiting: Waiting::Call, ..Self::own(method, params) }
    }
}

/// Cancels its request if it is dropped before the answer.
struct Pending<'a> {
    connection: &'a Connection,
    id: u64,
    should_cancel: bool,
}

impl Drop for Pending<'_> {
    fn drop(&mut self) {
        self.connection.peer.forget(self.id);
        if self.should_cancel {
            self.connection.wire.send_later(Message::notification(CANCELLED, fields(json!({"requestId": self.id}))));
        }
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.peer.end(stopped());
    }
}

impl Connection {
    pub fn is_stateless(&self) -> bool {
        self.hello.get().is_some_and(|hello| hello.revision == STATELESS)
    }

    /// A stateless server asks its questions by answering early, and is then asked again with the answers.
    #[compiled_once]
    pub async fn request<'a>(&'a self, mut request: Request<'a>) -> Result<Json> {
        let mut clock = Clock::start(&self.peer.limits);
        if !self.is_stateless() {
            return self.exchange(&request, false, &mut clock).await;
        }
        for _ in 0..MAX_ROUNDS {
            let mut result = self.exchange(&request, true, &mut clock).await?.fields();
            if result.remove("resultType").is_none_or(|kind| kind.as_str() != "\"input_required\"") {
                return Ok(Json::of(&result));
            }
            request.params.retain(|name, _| name != "requestState" && name != "inputResponses");
            request.params.extend(result.remove_entry("requestState"));
            if let Some(questions) = result.read::<Fields>("inputRequests").filter(|questions| !questions.is_empty()) {
                let answers =
                    tokio::time::timeout_at(clock.total_end().into(), self.answer(questions, request.listener)).await;
                clock.progressed();
                request.params.put("inputResponses", &answers.map_err(|_| clock.exceeded())??);
            }
        }
        Err(ErrorKind::Tool.error(format!("the server asked for more input {MAX_ROUNDS} times")))
    }

    #[compiled_once]
    pub async fn exchange<'a>(&'a self, request: &Request<'a>, is_stateless: bool, clock: &mut Clock) -> Result<Json> {
        let (id, mut events) = self.peer.expect(request.waiting)?;
        // A stateless server hears of a cancellation over HTTP by the connection closing.
        let should_cancel = self.hello.get().is_some() && !(is_stateless && matches!(self.wire, Wire::Http(_)));
        let mut pending = Pending { connection: self, id, should_cancel };
        let message = Message::request(id, request.method, self.params_of(request, id, is_stateless));
        let (mut sending, mut is_sent) = (std::pin::pin!(self.wire.send(message, &request.headers)), false);
        let mut questions = FuturesUnordered::new();
        loop {
            // A person may take a while to answer.
            let deadline = if questions.is_empty() { clock.deadline() } else { clock.total_end() };
            tokio::select! {
                biased;
                event = events.recv() => {
                    let mut message = event.unwrap_or_else(|| Err(stopped()))?;
                    if message.method.is_none() {
                        pending.should_cancel = false;
                        return message.into_outcome();
                    } else if message.is_request() {
                        questions.push(Box::pin(self.respond(message, request.listener)));
                    } else {
                        message.params.remove("progressToken").inspect(|_| clock.progressed());
                        request.listener.notify(message.method.as_deref().unwrap_or(PROGRESS), message.params);
                    }
                }
                sent = &mut sending, if !is_sent => {
                    pending.should_cancel &= sent.is_ok();
                    is_sent = sent.map(|()| true)?;
                }
                Some(()) = questions.next() => clock.progressed(),
                () = tokio::time::sleep_until(deadline.into()), if request.waiting != Waiting::Subscription => return Err(clock.exceeded()),
            }
        }
    }

    fn params_of(&self, request: &Request<'_>, id: u64, is_stateless: bool) -> Fields {
        let (mut params, Wishes { capabilities, log_level, mut meta }) =
            (request.params.clone(), request.listener.wishes());
        if request.waiting == Waiting::Call {
            // Even if the caller wants no progress, it shows that the call is alive.
            meta.put("progressToken", &id);
        }
        if is_stateless {
            meta.put(VERSION_KEY, STATELESS);
            meta.put(CLIENT_KEY, &own_info());
            let capabilities = if request.waiting == Waiting::Call { capabilities } else { Self::all_capabilities() };
            meta.put(CAPABILITIES_KEY, &self.allowed(capabilities));
            log_level.iter().for_each(|level| meta.put(LOG_LEVEL_KEY, level));
        }
        if !meta.is_empty() {
            params.put("_meta", &meta);
        }
        params
    }
}
