//! `toolyard mcp` for a server elsewhere: each line of standard input is posted there.

use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use parking_lot::Mutex;
use reqwest::{Method, Response, StatusCode};
use sse_stream::SseStream;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use toolyard_mcp::message::{ENVELOPE_BYTES, Message};
use toolyard_mcp::serve::{OUTBOX_LENGTH, unreadable};
use toolyard_mcp::{LineReader, headers, write_lines};
use toolyard_types::{Context, ErrorKind, Limit, Limits, Result};

use crate::Api;

const RETRY_PAUSE: Duration = Duration::from_secs(1);

struct Bridge {
    api: Api,
    path: String,
    outbox: mpsc::Sender<Message>,
    /// Its id, and the request that began it.
    session: Mutex<Option<(String, Message)>>,
}

pub async fn bridge(api: Api, path: String) {
    let ((outbox, queue), limits, mut tasks) = (mpsc::channel(OUTBOX_LENGTH), Limits::default(), JoinSet::new());
    let (bridge, written) = (
        Arc::new(Bridge { api, path, outbox, session: Mutex::default() }),
        tokio::spawn(write_lines(queue, tokio::io::stdout())),
    );
    let (mut lines, listening) = (
        LineReader::new(tokio::io::stdin(), limits.input.as_u64() + ENVELOPE_BYTES),
        tokio::spawn(bridge.clone().listen()),
    );
    let mut in_flight = Vec::<(Option<toolyard_types::Json>, tokio::task::AbortHandle)>::new();
    loop {
        let messages = match lines.next().await {
            Ok(None) => break,
            Ok(Some(line)) => Message::parse(line).map_err(|fault| unreadable(&fault)),
            Err(_) => Err((lines.skip_line().await, limits.exceeded(Limit::Input)).1),
        };
        for message in
            messages.unwrap_or_else(|error| (bridge.outbox.try_send(Message::response(None, Err(error))), Vec::new()).1)
        {
            while tasks.try_join_next().is_some() {}
            in_flight.retain(|(_, task)| !task.is_finished());
            // Closing its connection cancels a request in every revision.
            let cancelled =
                message.params.get("requestId").filter(|_| message.method() == toolyard_mcp::message::CANCELLED);
            in_flight
                .iter()
                .filter(|(id, _)| id.is_some() && id.as_ref() == cancelled)
                .for_each(|(_, task)| task.abort());
            match message.method() == "initialize" {
                true => bridge.clone().forward(message).await,
                false => in_flight.push((
                    message.id.clone().filter(|_| message.is_request()),
                    tasks.spawn(bridge.clone().forward(message)),
                )),
            }
        }
    }
    let _ = tokio::time::timeout(Duration::from_secs(10), async { while tasks.join_next().await.is_some() {} }).await;
    listening.abort();
    drop((bridge, tasks));
    let _ = tokio::time::timeout(RETRY_PAUSE, written).await;
}

impl Bridge {
    async fn forward(self: Arc<Self>, message: Message) {
        let exchange = async {
            let (mut response, session) = (self.send(Some(&message)).await?, self.session.lock().clone());
            // The server has restarted, and did not run the request.
            if let Some((_, first)) = session.filter(|_| response.status() == StatusCode::NOT_FOUND) {
                self.send(Some(&first)).await?;
                response = self.send(Some(&message)).await?;
            }
            self.relay(response, &message).await
        };
        if let (Err(error), true) = (exchange.await, message.is_request()) {
            let _ = self.outbox.send(Message::response(message.id, Err(error))).await;
        }
    }

    async fn listen(self: Arc<Self>) {
        loop {
            let has_session = self.session.lock().is_some();
            if has_session
                && let Ok(response) = self.send(None).await
                && response.status().is_success()
            {
                let _ = self.relay(response, &Message::default()).await;
            }
            tokio::time::sleep(RETRY_PAUSE / if has_session { 1 } else { 10 }).await;
        }
    }

    async fn send(&self, message: Option<&Message>) -> Result<Response> {
        let mut request = self.api.request(if message.is_some() { Method::POST } else { Method::GET }, &self.path)?;
        let session = self.session.lock().as_ref().map(|(id, _)| (headers::SESSION.into(), id.clone()));
        for (name, value) in message.map(headers::of_message).unwrap_or_default().into_iter().chain(session) {
            request = request.header(name, headers::encode(&value));
        }
        let body = message.map(serde_json::to_vec).transpose().cannot("write the request")?.unwrap_or_default();
        let response = request
            .header("accept", "application/json, text/event-stream")
            .body(body)
            .send()
            .await
            .cannot("reach the server")?;
        if let Some((id, first)) = response.headers().get(headers::SESSION).and_then(|id| id.to_str().ok()).zip(message)
        {
            *self.session.lock() = Some((id.into(), first.clone()));
        }
        Ok(response)
    }

    async fn relay(&self, response: Response, request: &Message) -> Result<()> {
        let is_stream = response.headers().get("content-type").is_some_and(|kind| kind == "text/event-stream");
        let mut texts = match is_stream {
            true => SseStream::from_bytes_stream(response.bytes_stream())
                .scan((), |(), event| std::future::ready(event.ok().map(|event| event.data.unwrap_or_default())))
                .boxed(),
            false => futures_util::stream::iter(
                response.bytes().await.map(|body| String::from_utf8_lossy(&body).into_owned()),
            )
            .boxed(),
        };
        while let Some(text) = texts.next().await {
            for mut message in Message::parse(text.as_bytes()).unwrap_or_default() {
                // A refusal that came before the body was read has no id.
                let is_answer = message.method.is_none();
                message.id = if is_answer { request.id.clone() } else { message.id };
                if (!is_answer || request.is_request()) && (self.outbox.send(message).await.is_err() || is_answer) {
                    return Ok(());
                }
            }
        }
        Err(ErrorKind::Unreachable.error("the server ended the connection before it answered"))
    }
}
