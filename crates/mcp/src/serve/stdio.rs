//! MCP on a stream of lines.

use std::sync::Arc;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use toolyard_types::{Limit, Limits};

use super::{Backend, OUTBOX_LENGTH, Service, Session};
use crate::message::{ENVELOPE_BYTES, INVALID_REQUEST, Message, PARSE_ERROR, coded};
use crate::{LineReader, write_lines};

/// For the requests in hand when the input ends, as when a few are piped in.
const DRAIN_TIME: Duration = Duration::from_secs(10);

impl Service {
    pub async fn serve_lines(
        self: Arc<Self>,
        backend: Arc<dyn Backend>,
        input: impl AsyncRead + Unpin,
        output: impl AsyncWrite + Unpin + Send + 'static,
        limits: &Limits,
    ) {
        let (session, (outbox, queue), mut requests) =
            (Session::new(None), mpsc::channel(OUTBOX_LENGTH), JoinSet::new());
        let (written, mut lines) = (
            tokio::spawn(write_lines(queue, output)),
            LineReader::new(input, limits.input.as_u64().saturating_add(ENVELOPE_BYTES)),
        );
        let read = async {
            loop {
                let messages = match lines.next().await {
                    Ok(None) => return,
                    Ok(Some(line)) if line.trim_ascii().is_empty() => continue,
                    Ok(Some(line)) => Message::parse(line).map_err(|fault| unreadable(&fault)),
                    Err(_) => {
                        lines.skip_line().await;
                        Err(limits.exceeded(Limit::Input))
                    }
                };
                while requests.try_join_next().is_some() {}
                match messages {
                    Err(error) => _ = outbox.send(Message::response(None, Err(error))).await,
                    Ok(messages) => messages.into_iter().for_each(|message| {
                        let (service, backend, session, outbox) =
                            (self.clone(), backend.clone(), session.clone(), outbox.clone());
                        requests.spawn(async move {
                            outbox.send(service.receive(&backend, &session, message, &outbox).await?).await.ok()
                        });
                    }),
                }
            }
        };
        tokio::select! {
            () = read => {}
            () = session.stream_to(&*backend, outbox.clone()) => {}
        }
        let _ = tokio::time::timeout(DRAIN_TIME, requests.join_all()).await;
        drop((session, outbox));
        let _ = tokio::time::timeout(Duration::from_secs(1), written).await;
    }
}

pub fn unreadable(fault: &serde_json::Error) -> toolyard_types::Error {
    match fault.is_data() {
        true => coded(INVALID_REQUEST, "that is JSON, but not a JSON-RPC message", None),
        false => coded(PARSE_ERROR, format!("that is not JSON: {fault}"), None),
    }
}
