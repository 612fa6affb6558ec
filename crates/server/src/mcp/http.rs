//! Streamable HTTP, and the SSE transport that came before it, on the same addresses.

use std::sync::Arc;

use axum::extract::{FromRequestParts, RawPathParams, Request};
use axum::http::request::Parts;
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use bytesize::ByteSize;
use futures_util::future::{BoxFuture, join_all};
use serde::Deserialize;
use serde_json::json;
use tokio::sync::mpsc;
use toolyard_mcp::headers;
use toolyard_mcp::message::*;
use toolyard_mcp::serve::{Backend, OUTBOX_LENGTH, Service, Session, check_request, unreadable};
use toolyard_registry::catalogue::Extent;
use toolyard_schema::Dialect;
use toolyard_types::{Error, ErrorKind, Fields, Json, Result};

use super::endpoint::{Endpoint, Manner};
use super::roaming::Found;
use super::sessions::Open;
use crate::answer::{json, status_and_code};
use crate::events::{self, AsEvent};
use crate::load::Place;
use crate::request::{read_body, refuse_nul};
use crate::{Server, oauth};

const MAX_BATCH: usize = 100;
/// TPMJS's code for an address or a session that is not known.
const NOT_HERE: i64 = -32001;

#[derive(Default, Deserialize)]
struct Query {
    schemas: Option<Dialect>,
    /// On the old transport.
    session: Option<String>,
}

struct Exchange<'a> {
    server: Arc<Server>,
    head: &'a Parts,
    endpoint: Arc<Endpoint>,
    /// At TPMJS's `…/sse`, even a lone answer is an event.
    always_streams: bool,
}

pub(super) async fn serve(server: Arc<Server>, manner: Manner, request: Request) -> Response {
    let (mut head, body) = request.into_parts();
    let mut response = match admit(server.clone(), manner, &mut head).await {
        Ok((exchange, session)) => exchange.answer(session, body).await,
        Err(error) => Err(error),
    }
    .unwrap_or_else(|error| {
        let mut response = refusal(None, &error);
        if error.kind == ErrorKind::Unauthenticated {
            response
                .headers_mut()
                .extend(oauth::challenge(&server, &head).map(|challenge| (header::WWW_AUTHENTICATE, challenge)));
        }
        response
    });
    response.headers_mut().insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response
}

fn refusal(id: Option<Json>, error: &Error) -> Response {
    let mut response = match error.kind {
        ErrorKind::NotFound => json(404, &Message::response(id, Err(coded(NOT_HERE, error.in_full(), None)))),
        kind => json(status_and_code(kind).0, &Message::response(id, Err(error.clone()))),
    };
    response.headers_mut().extend(error.retry_after.map(|seconds| (header::RETRY_AFTER, seconds.into())));
    response
}

async fn admit(server: Arc<Server>, manner: Manner, head: &mut Parts) -> Result<(Exchange<'_>, Option<String>)> {
    let params = RawPathParams::from_request_parts(head, &())
        .await
        .map_err(|_| ErrorKind::Usage.error("the path is not UTF-8"))?;
    let param = |name: &str| params.iter().find(|(known, _)| *known == name).map(|(_, value)| value);
    refuse_nul(params.iter().any(|(_, value)| value.contains('\0')))?;
    let extent = match (param("source"), param("user").zip(param("slug"))) {
        (Some(source), _) => Extent::Source(source.trim_end_matches('/').into()),
        (_, Some((user, slug))) => Extent::Collection(format!("{user}/{slug}")),
        _ => Extent::Everything,
    };
    let caller = server.admit_to_mcp(head, manner == Manner::Tpmjs && extent == Extent::Everything).await?;
    if param("transport").is_some_and(|transport| transport != "http" && transport != "sse") {
        return Err(coded(NOT_HERE, "the transport is `http` or `sse`", None));
    }
    let Query { schemas, session } = serde_urlencoded::from_str(head.uri.query().unwrap_or_default())
        .map_err(|_| ErrorKind::Usage.error("`schemas` is original, portable or gemini"))?;
    let (registry, always_streams) = (server.registry.clone(), param("transport") == Some("sse"));
    let endpoint =
        Arc::new(Endpoint { dialect: schemas.or(registry.settings().mcp.schemas), registry, caller, extent, manner });
    if endpoint.extent != Extent::Everything {
        endpoint.shelf().await?;
    }
    Ok((Exchange { server, head, endpoint, always_streams }, session))
}

impl Exchange<'_> {
    fn header(&self, name: &str) -> Option<&str> {
        self.head.headers.get(name)?.to_str().ok()
    }

    fn takes_events(&self) -> bool {
        self.header("accept").is_some_and(|accepted| accepted.contains("text/event-stream"))
    }

    async fn answer(self, in_query: Option<String>, body: axum::body::Body) -> Result<Response> {
        let named = self
            .header(headers::SESSION)
            .filter(|_| self.header(headers::VERSION) != Some(STATELESS))
            .or(in_query.as_deref());
        let limit = self.server.registry.settings().limits.input.as_u64().saturating_add(ENVELOPE_BYTES);
        let place =
            self.server.load.enter(&self.endpoint.caller.user, self.server.registry.settings().server.max_requests)?;
        let (body, owner) = (read_body(body, ByteSize(limit)).await?, || self.endpoint.owner());
        let mut open = named.map(|id| self.server.sessions.get(id, &owner()));
        if let Some((id, None)) = named.zip(open.as_ref()) {
            match Box::pin(self.server.find_session(id, &owner(), self.head, &body)).await? {
                Found::Answered(response) => return Ok(response),
                Found::TakenOver(introduction) => {
                    open = Some(Some(self.keep(id, Session::resumed(&introduction), None).await?))
                }
                Found::Nowhere => {}
            }
        }
        let unknown = || ErrorKind::NotFound.error("that session has ended").hint("start another with `initialize`");
        match (&self.head.method, open.map(|open| open.ok_or_else(unknown))) {
            (&Method::POST, open) => self.post(open, &body, place).await,
            (&Method::GET, Some(open)) => Ok(self.stream(open?, ":\n\n".into(), mpsc::channel(OUTBOX_LENGTH))),
            (&Method::GET, None) if self.takes_events() && self.header(headers::VERSION) != Some(STATELESS) => {
                Box::pin(self.open_old()).await
            }
            (&Method::GET, None) if self.endpoint.manner != Manner::Own => {
                let (shelf, path) = (self.endpoint.shelf().await?, self.head.uri.path());
                let transport = if self.always_streams { "sse" } else { "http" };
                Ok(json(
                    200,
                    &json!({"name": shelf.title, "description": shelf.description, "protocol": "mcp", "transport": transport, "endpoint": path}),
                ))
            }
            (&Method::DELETE, Some(open)) => {
                open?.ended.cancel();
                self.server.forget_sessions(&Vec::from_iter(named.map(String::from))).await?;
                Ok(StatusCode::OK.into_response())
            }
            _ => {
                let error = coded(INVALID_REQUEST, "this is an MCP endpoint, which takes JSON-RPC by POST", None);
                Ok((StatusCode::METHOD_NOT_ALLOWED, [(header::ALLOW, "GET, POST, DELETE")], refusal(None, &error))
                    .into_response())
            }
        }
    }

    async fn new_session(
        &self,
        stream: Option<mpsc::Sender<Message>>,
        introduction: Option<Fields>,
    ) -> Result<(String, Open)> {
        let id = uuid::Uuid::new_v4().simple().to_string();
        self.server.note_session(&id, &self.endpoint.owner(), introduction).await?;
        self.keep(&id, Session::new(None), stream).await.map(|open| (id, open))
    }

    async fn keep(&self, id: &str, session: Arc<Session>, stream: Option<mpsc::Sender<Message>>) -> Result<Open> {
        let open = Open { session, stream, ended: self.server.stopping.child_token() };
        let (open, ended) = self.server.sessions.open(id, self.endpoint.owner(), open);
        // A node that is stopping ends its sessions, and leaves them for the others.
        let ended = if self.server.stopping.is_cancelled() { &[][..] } else { &ended };
        Box::pin(self.server.forget_sessions(ended)).await.map(|()| open)
    }

    async fn open_old(&self) -> Result<Response> {
        let (outbox, queue) = mpsc::channel(OUTBOX_LENGTH);
        let ((id, open), uri) = (self.new_session(Some(outbox.clone()), None).await?, &self.head.uri);
        let query = uri.query().map(|query| format!("{query}&")).unwrap_or_default();
        Ok(self.stream(open, format!("event: endpoint\ndata: {}?{query}session={id}\n\n", uri.path()), (outbox, queue)))
    }

    fn stream(
        &self,
        open: Open,
        first: String,
        (outbox, queue): (mpsc::Sender<Message>, mpsc::Receiver<Message>),
    ) -> Response {
        // On the old transport, a session is its stream.
        let (endpoint, ends_session) =
            (self.endpoint.clone(), open.stream.is_some().then(|| open.ended.clone().drop_guard()));
        let work = async move {
            open.ended.run_until_cancelled(open.session.stream_to(&*endpoint, outbox)).await;
            drop(ends_session);
            Vec::new()
        };
        events::respond(first, queue, Box::pin(work))
    }

    async fn post(&self, open: Option<Result<Open>>, body: &bytes::Bytes, place: Place) -> Result<Response> {
        let messages = Message::parse(body).map_err(|fault| unreadable(&fault))?;
        let Some(first) = messages.first().filter(|_| messages.len() <= MAX_BATCH) else {
            return Err(coded(INVALID_REQUEST, format!("a batch has 1 to {MAX_BATCH} messages"), None));
        };
        let version = self.header(headers::VERSION);
        let is_stateless =
            first.method() != "initialize" && version.is_some_and(|version| !STATEFUL.contains(&version));
        let is_stateless = is_stateless
            || messages.iter().any(|message| {
                message.params.get("_meta").is_some_and(|meta| meta.as_str().contains("protocolVersion"))
            });
        if is_stateless && let Err(error) = Box::pin(self.check_stateless(&messages)).await {
            return Ok(refusal(first.id.clone(), &error));
        }
        if let Some(node) = Service::node_of(first)
            && let Some(response) = Box::pin(self.server.forward(&node, self.head, body)).await?
        {
            return Ok(response);
        }
        let (id, open) = match open {
            Some(Ok(open)) if open.stream.is_some() => (None, Some(open)),
            _ if first.method() == "initialize" && !is_stateless => {
                Some(Box::pin(self.new_session(None, Some(Session::introduction_in(&first.params)))).await?).unzip()
            }
            open => (None, open.transpose()?),
        };
        let (session, stream, ended) = match open {
            Some(Open { session, stream, ended }) => (session, stream, Some(ended)),
            None => (Session::new(version), None, None),
        };
        let (outbox, mut queue) = mpsc::channel(OUTBOX_LENGTH);
        let (is_endless, has_request) =
            (first.method() == "subscriptions/listen", messages.iter().any(Message::is_request));
        let (server, backend, outbox) =
            (self.server.clone(), self.endpoint.clone() as Arc<dyn Backend>, stream.clone().unwrap_or(outbox));
        let mut work: BoxFuture<Vec<Message>> = Box::pin(async move {
            let _place = (!is_endless).then_some(place);
            let answers = join_all(
                messages.into_iter().map(|message| server.service.receive(&backend, &session, message, &outbox)),
            );
            let answers =
                if is_endless { server.stopping.run_until_cancelled(answers).await } else { Some(answers.await) };
            answers.into_iter().flatten().flatten().collect()
        });
        if let Some((stream, ended)) = stream.zip(ended) {
            tokio::spawn(ended.run_until_cancelled_owned(async move {
                join_all(work.await.into_iter().map(|answer| stream.send(answer))).await
            }));
            return Ok(StatusCode::ACCEPTED.into_response());
        }
        let takes_events = self.takes_events() || self.always_streams;
        if !takes_events {
            queue.close();
        }
        // Most answers come with nothing before them, and go as plain JSON.
        let mut response = tokio::select! {
            biased;
            answers = &mut work => match &answers[..] {
                [] if !has_request => StatusCode::ACCEPTED.into_response(),
                _ if takes_events && (self.always_streams || answers.is_empty() || !queue.is_empty()) => {
                    events::respond(String::new(), queue, Box::pin(std::future::ready(answers)))
                }
                [only] if !body.trim_ascii_start().starts_with(b"[") => json(status_of(only, is_stateless), only),
                _ => json(200, &answers),
            },
            Some(message) = queue.recv(), if takes_events => events::respond(message.as_event(), queue, work),
            () = tokio::time::sleep(events::KEEP_ALIVE), if takes_events => events::respond(":\n\n".into(), queue, work),
        };
        response
            .headers_mut()
            .extend(id.and_then(|id| Some((header::HeaderName::from_static(headers::SESSION), id.parse().ok()?))));
        Ok(response)
    }

    async fn check_stateless(&self, messages: &[Message]) -> Result<()> {
        let [message] = messages else {
            return Err(coded(INVALID_REQUEST, format!("{STATELESS} has no batches"), None));
        };
        if message.is_request() {
            headers::check(&self.head.headers, &headers::of_message(message))?;
            check_request(&message.meta())?;
            headers::check(&self.head.headers, &self.endpoint.mirrored(message).await)?;
        }
        Ok(())
    }
}

fn status_of(answer: &Message, is_stateless: bool) -> u16 {
    match answer.error_code() {
        Some(NO_SUCH_METHOD) if is_stateless => 404,
        Some(MISSING_CAPABILITY) if is_stateless => 400,
        _ => 200,
    }
}
