//! Streamable HTTP to a remote server, and the SSE transport that came before it.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use bytes::Bytes;
use futures_util::{Stream, StreamExt};
use http_body_util::BodyExt;
use hyper::{Method, Response, StatusCode, header};
use parking_lot::Mutex;
use sse_stream::{Sse, SseStream};
use toolyard_egress::{Body, Gateway, read_reply};
use toolyard_types::{Error, ErrorKind, Json, Limit, Outcome, Remote, Result, compiled_once, text};
use url::Url;

use super::oauth::Login;
use super::peer::Peer;
use crate::headers::{self, Mirrored};
use crate::message::Message;

const EVENTS: &str = "text/event-stream";
const MAX_REDIRECTS: usize = 3;
const MAX_RESUMPTIONS: usize = 100;
const USUAL_RETRY: Duration = Duration::from_secs(1);
/// The kind of an error that shows that the request did not run, and may be sent again.
pub(super) const SESSION_LOST: ErrorKind = ErrorKind::Conflict;

pub(super) struct Http {
    pub gateway: Gateway,
    remote: Remote,
    url: Url,
    peer: Arc<Peer>,
    login: Arc<Login>,
    /// The session and the revision, once they are known.
    standing: Mutex<Mirrored>,
    /// Where messages go, on the old transport.
    mailbox: OnceLock<Url>,
}

/// Where a stream of events left off.
#[derive(Default)]
struct Bookmark {
    id: Option<String>,
    retry: Option<Duration>,
}

impl Http {
    pub fn new(gateway: Gateway, remote: &Remote, peer: &Arc<Peer>, login: Arc<Login>) -> Result<Arc<Self>> {
        let url = Url::parse(&gateway.fill(&remote.url)?)
            .map_err(|_| ErrorKind::Usage.error("the server's URL is not valid"))?;
        let (standing, mailbox) = Default::default();
        Ok(Arc::new(Self { gateway, remote: remote.clone(), url, peer: peer.clone(), login, standing, mailbox }))
    }

    pub fn outcome(&self, result: Result<Json>) -> Outcome {
        let mut outcome = Outcome { result, log: String::new(), traffic: Default::default() };
        self.gateway.end_call(&mut outcome, Vec::new());
        self.login.scrubber().outcome(&mut outcome);
        outcome
    }

    pub async fn post(&self, message: Message, mirrored: &Mirrored) -> Result<()> {
        let id = message.id.as_ref().filter(|_| message.is_request()).and_then(Json::parse::<u64>);
        let mut headers = headers::of_message(&message);
        headers.extend(mirrored.iter().filter(|_| !headers.is_empty()).cloned().collect::<Vec<_>>());
        let (url, had_session) = (self.mailbox.get().unwrap_or(&self.url), self.has_session());
        let response =
            self.exchange(Method::POST, url, headers, serde_json::to_vec(&message).unwrap_or_default().into()).await?;
        let (status, session) = (response.status(), response.headers().get(headers::SESSION));
        if let Some(session) = session.and_then(|id| id.to_str().ok()).filter(|_| message.method() == "initialize") {
            self.standing.lock().push((headers::SESSION.into(), session.into()));
        }
        if status.is_success() && is_event_stream(&response) {
            return self.follow_to_answer(response.into_body(), id).await;
        }
        let body = read_reply(response.into_body(), self.peer.max_bytes() as usize).await?;
        if status.is_success() {
            // After a 202 the answer comes on the other stream.
            let is_coming = id.is_none() || status == StatusCode::ACCEPTED || self.mailbox.get().is_some();
            return if self.peer.receive(&body, id) || is_coming { Ok(()) } else { Err(not_mcp(status, &body)) };
        }
        let is_about_session = String::from_utf8_lossy(&body).to_lowercase().contains("session");
        if had_session && (status == StatusCode::NOT_FOUND || (status == StatusCode::BAD_REQUEST && is_about_session)) {
            return Err(SESSION_LOST.error("the server has ended its session"));
        }
        match serde_json::from_slice::<Message>(&body).ok().filter(|answer| answer.error_code().is_some()) {
            Some(answer) => answer.into_outcome().map(drop),
            None => Err(not_mcp(status, &body)),
        }
    }

    fn has_session(&self) -> bool {
        self.standing.lock().iter().any(|(name, _)| name == headers::SESSION) || self.mailbox.get().is_some()
    }

    pub fn agree_on(&self, revision: &str) {
        self.standing.lock().push((headers::VERSION.into(), revision.into()));
    }

    pub async fn end_session(&self) {
        if self.has_session() && self.mailbox.get().is_none() {
            let _ = self.exchange(Method::DELETE, &self.url, Vec::new(), Bytes::new()).await;
        }
    }

    /// A stream that breaks is taken up where it left off. The request itself is never sent again.
    async fn follow_to_answer(&self, mut body: Body, id: Option<u64>) -> Result<()> {
        let mut bookmark = Bookmark::default();
        for _ in 0..MAX_RESUMPTIONS {
            self.follow(self.events(body), id, &mut bookmark).await?;
            if !id.is_some_and(|id| self.peer.is_waiting(id)) {
                return Ok(());
            }
            if bookmark.id.is_none() {
                break;
            }
            tokio::time::sleep(bookmark.retry.unwrap_or(USUAL_RETRY)).await;
            body = self.open_stream(&bookmark).await?;
        }
        Err(ErrorKind::Unreachable.error("the server closed the connection before it answered"))
    }

    /// Hears what the server says unasked, if it has a stream for that. `opened` is dropped once it is known.
    pub async fn listen(self: Arc<Self>, opened: tokio::sync::oneshot::Sender<()>) {
        let (mut bookmark, mut opened) = (Bookmark::default(), Some(opened));
        while self.mailbox.get().is_none()
            && let Ok(body) = self.open_stream(&bookmark).await
        {
            opened.take();
            let _ = self.follow(self.events(body), None, &mut bookmark).await;
            tokio::time::sleep(bookmark.retry.unwrap_or(USUAL_RETRY).max(Duration::from_millis(100))).await;
        }
    }

    /// Changes to the old transport, on which all answers come down one stream.
    pub async fn fall_back(self: &Arc<Self>) -> Result<()> {
        let mut events = self.events(self.open_stream(&Bookmark::default()).await?);
        let named = loop {
            match events.next().await.transpose()? {
                Some(event) if event.event.as_deref() != Some("endpoint") => {}
                event => break event.and_then(|event| self.url.join(event.data?.trim()).ok()),
            }
        };
        let mailbox = named.filter(|url| url.origin() == self.url.origin());
        let _ = self
            .mailbox
            .set(mailbox.ok_or_else(|| ErrorKind::Unreachable.error("the server named no endpoint of its own"))?);
        let http = self.clone();
        tokio::spawn(self.peer.ended.clone().run_until_cancelled_owned(async move {
            let end = http.follow(events, None, &mut Bookmark::default()).await.err();
            http.peer.end(end.unwrap_or_else(|| ErrorKind::Unreachable.error("the server closed its stream")));
        }));
        Ok(())
    }

    async fn open_stream(&self, bookmark: &Bookmark) -> Result<Body> {
        let resumed = bookmark.id.iter().map(|id| ("last-event-id".into(), id.clone())).collect();
        let response = self.exchange(Method::GET, &self.url, resumed, Bytes::new()).await?;
        match response.status().is_success() && is_event_stream(&response) {
            true => Ok(response.into_body()),
            false => Err(not_mcp(response.status(), b"")),
        }
    }

    /// It ends where the connection does, and fails only at an event that is too large.
    fn events(&self, body: Body) -> impl Stream<Item = Result<Sse>> + Unpin + use<> {
        let (size, max_bytes, limits) = (Arc::new(AtomicU64::new(0)), self.peer.max_bytes(), self.peer.limits);
        let counted = size.clone();
        let chunks = body.into_data_stream().map(move |chunk| {
            let chunk = chunk?;
            let is_within = counted.fetch_add(chunk.len() as u64, Relaxed) <= max_bytes;
            is_within.then_some(chunk).ok_or(std::io::Error::from(std::io::ErrorKind::FileTooLarge))
        });
        SseStream::from_bytes_stream(chunks).scan((), move |(), event| {
            let is_too_large = size.swap(0, Relaxed) > max_bytes;
            std::future::ready(if is_too_large {
                Some(Err(limits.exceeded(Limit::Output)))
            } else {
                event.ok().map(Ok)
            })
        })
    }

    async fn follow(
        &self,
        mut events: impl Stream<Item = Result<Sse>> + Unpin,
        related: Option<u64>,
        bookmark: &mut Bookmark,
    ) -> Result<()> {
        while let Some(Sse { data, id, retry, .. }) = events.next().await.transpose()? {
            bookmark.id = id.or(bookmark.id.take());
            bookmark.retry = retry.map(Duration::from_millis).or(bookmark.retry);
            self.peer.receive(data.unwrap_or_default().as_bytes(), related);
        }
        Ok(())
    }

    /// Signs in, and follows redirects that keep the method and stay on the server.
    #[compiled_once]
    async fn exchange(&self, method: Method, url: &Url, headers: Mirrored, body: Bytes) -> Result<Response<Body>> {
        let (mut url, mut token, mut may_refresh) = (url.clone(), self.login.token(None).await?, true);
        for _ in 0..=MAX_REDIRECTS + 1 {
            let mut request = self.gateway.request_to(&self.remote, method.clone(), url.as_str())?;
            request = match method {
                Method::GET => request.header(header::ACCEPT, EVENTS),
                _ => request
                    .header(header::ACCEPT, "application/json, text/event-stream")
                    .header(header::CONTENT_TYPE, "application/json"),
            };
            for (name, value) in self.standing.lock().iter().chain(&headers) {
                request = request.header(name, headers::encode(value));
            }
            if let Some(token) = &token {
                request = request.header(header::AUTHORIZATION, format!("Bearer {}", token.expose()));
            }
            let request = request
                .body(body.clone())
                .map_err(|fault| ErrorKind::Usage.error(format!("cannot write the request: {fault}")))?;
            let response = self.gateway.send(request).await?;
            let headers = response.headers();
            let header = |name| headers.get(name).and_then(|value| value.to_str().ok());
            let challenge = header(header::WWW_AUTHENTICATE).unwrap_or_default();
            match response.status().as_u16() {
                307 | 308
                    if let Some(next) = header(header::LOCATION)
                        .and_then(|next| url.join(next).ok())
                        .filter(|next| next.origin() == url.origin()) =>
                {
                    url = next
                }
                401 if std::mem::take(&mut may_refresh)
                    && let Some(fresh) = self.login.token(Some(token.as_ref())).await? =>
                {
                    token = Some(fresh)
                }
                401 => return Err(self.login.refused(challenge)),
                403 if challenge.contains("insufficient_scope") => return Err(self.login.refused(challenge)),
                _ => return Ok(response),
            }
        }
        Err(ErrorKind::Unreachable.error("the server redirects without end"))
    }
}

fn is_event_stream(response: &Response<Body>) -> bool {
    response
        .headers()
        .get(header::CONTENT_TYPE)
        .is_some_and(|kind| kind.as_bytes().to_ascii_lowercase().starts_with(EVENTS.as_bytes()))
}

fn not_mcp(status: StatusCode, body: &[u8]) -> Error {
    ErrorKind::Unreachable
        .error(format!("the server answered {status}, and not in MCP"))
        .detail(text::head(&String::from_utf8_lossy(body), 300))
}
