//! Hands each message from a server to the request that it belongs to. The ids are always ours.

use std::collections::BTreeMap;

use parking_lot::Mutex;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;
use toolyard_types::{Error, ErrorKind, Json, Limit, Limits, PROGRESS, Result};

use crate::message::{ENVELOPE_BYTES, LOG, Message, SUBSCRIPTION_KEY};

const MAX_UNASKED: usize = 1024;

pub(super) struct Peer {
    state: Mutex<State>,
    unasked: mpsc::Sender<Message>,
    pub limits: Limits,
    /// Stops all of the connection's tasks.
    pub ended: CancellationToken,
}

#[derive(Default)]
struct State {
    last_id: u64,
    waiting: BTreeMap<u64, Waiter>,
    end: Option<Error>,
}

struct Waiter {
    sender: mpsc::UnboundedSender<Result<Message>>,
    kind: Waiting,
    received: u64,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Waiting {
    /// Someone is there to read its logs and answer its questions.
    Call,
    Own,
    /// It has no end, and so no limits.
    Subscription,
}

impl Peer {
    /// Also returns the messages that belong to no request.
    pub fn new(limits: Limits) -> (Self, mpsc::Receiver<Message>) {
        let (unasked, receiver) = mpsc::channel(MAX_UNASKED);
        (Self { state: Mutex::default(), unasked, limits, ended: CancellationToken::new() }, receiver)
    }

    pub fn max_bytes(&self) -> u64 {
        self.limits.output.as_u64().saturating_add(ENVELOPE_BYTES)
    }

    pub fn expect(&self, kind: Waiting) -> Result<(u64, mpsc::UnboundedReceiver<Result<Message>>)> {
        let (state, (sender, receiver)) = (&mut *self.state.lock(), mpsc::unbounded_channel());
        if let Some(end) = &state.end {
            return Err(end.clone());
        }
        state.last_id += 1;
        state.waiting.insert(state.last_id, Waiter { sender, kind, received: 0 });
        Ok((state.last_id, receiver))
    }

    pub fn forget(&self, id: u64) {
        self.state.lock().waiting.remove(&id);
    }

    pub fn is_waiting(&self, id: u64) -> bool {
        self.state.lock().waiting.contains_key(&id)
    }

    pub fn oldest_call(&self) -> Option<u64> {
        self.state.lock().waiting.iter().find(|(_, waiter)| waiter.kind == Waiting::Call).map(|(id, _)| *id)
    }

    /// `related` is the request on whose stream it came. Returns whether `text` was messages.
    pub fn receive(&self, text: &[u8], related: Option<u64>) -> bool {
        let Ok(mut messages) = Message::parse(text) else { return false };
        // A logger's line of JSON may have an `id` or a `method` too.
        let says_so = || memchr::memmem::find(text, b"\"jsonrpc\"").is_some();
        messages.retain(|message| message.result.is_some() || says_so());
        let size = text.len() / messages.len().max(1);
        messages.into_iter().map(|message| self.deliver(message, size, related)).count() > 0
    }

    pub fn deliver(&self, message: Message, size: usize, related: Option<u64>) {
        let mut state = self.state.lock();
        // A stream of lines does not say which call a question is about. All are one caller's.
        let newest_call = || state.waiting.iter().rfind(|(_, waiter)| waiter.kind == Waiting::Call).map(|(id, _)| *id);
        let owner = match message.method.as_deref() {
            None => message.id.as_ref().and_then(own_id).or(related),
            Some(PROGRESS) => message.params.get("progressToken").and_then(own_id),
            Some("ping" | "roots/list") => None,
            Some(method) if method == LOG || message.is_request() => related.or_else(newest_call),
            Some(_) => message.meta().get(SUBSCRIPTION_KEY).and_then(own_id),
        };
        let Some((id, waiter)) = owner.and_then(|id| Some((id, state.waiting.get_mut(&id)?))) else {
            let _ = self.unasked.try_send(message);
            return;
        };
        waiter.received += if waiter.kind == Waiting::Subscription { 0 } else { size as u64 };
        let (is_last, is_too_much) = (message.method.is_none(), waiter.received > self.max_bytes());
        let _ = waiter.sender.send(if is_too_much { Err(self.limits.exceeded(Limit::Output)) } else { Ok(message) });
        if is_last || is_too_much {
            state.waiting.remove(&id);
        }
    }

    /// Fails every request, now and from now on. The first cause stands.
    pub fn end(&self, cause: Error) {
        let mut state = self.state.lock();
        let cause = state.end.get_or_insert(cause).clone();
        std::mem::take(&mut state.waiting).into_values().for_each(|waiter| _ = waiter.sender.send(Err(cause.clone())));
        self.ended.cancel();
    }

    pub fn cause(&self) -> Error {
        self.state.lock().end.clone().unwrap_or_else(stopped)
    }
}

pub(super) fn stopped() -> Error {
    ErrorKind::Cancelled.error("the server was stopped")
}

/// Some servers turn a number into a string, or into a float.
fn own_id(id: &Json) -> Option<u64> {
    id.as_str().trim_matches('"').trim_end_matches(".0").parse().ok()
}
