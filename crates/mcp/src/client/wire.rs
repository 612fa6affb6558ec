//! What carries messages to a server: a sandbox's standard input, or HTTP.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::mpsc;
use tokio::time::timeout;
use toolyard_egress::Gateway;
use toolyard_npm::{Confined, Started};
use toolyard_types::{ErrorKind, Json, Limit, Outcome, Result, text};

use super::http::Http;
use super::peer::{Peer, stopped};
use crate::headers::Mirrored;
use crate::message::Message;
use crate::{LineReader, write_lines};

const QUEUE_LENGTH: usize = 256;
/// For a server to save its work and end, once its input has closed.
const GRACE: Duration = Duration::from_millis(500);

pub(super) enum Wire {
    Pipe { confined: Arc<Confined>, queue: Mutex<Option<mpsc::Sender<Message>>> },
    Http(Arc<Http>),
}

impl Wire {
    pub fn pipe((confined, channel): Started, peer: &Arc<Peer>) -> Self {
        let (confined, (reader, writer), (queue, queued)) =
            (Arc::new(confined), channel.into_split(), mpsc::channel(QUEUE_LENGTH));
        tokio::spawn(write_lines(queued, writer));
        let (mut lines, server, peer) = (LineReader::new(reader, peer.max_bytes()), confined.clone(), peer.clone());
        tokio::spawn(peer.ended.clone().run_until_cancelled_owned(async move {
            loop {
                match lines.next().await {
                    Ok(Some(line)) if peer.receive(line, None) => {}
                    // A banner or a prompt with no line end can come just before a message.
                    Ok(Some(line)) => match line.iter().position(|byte| *byte == b'{').filter(|start| *start > 0) {
                        Some(start) if peer.receive(&line[start..], None) => {}
                        _ => server.note(line),
                    },
                    Ok(None) => break,
                    Err(_) => return peer.end(peer.limits.exceeded(Limit::Output)),
                }
            }
            let error = match timeout(GRACE, server.ended()).await {
                Ok(Ok(exit)) => ErrorKind::Tool.error(format!("the server ended with {exit}")),
                Ok(Err(error)) => error,
                Err(_) => ErrorKind::Tool.error("the server closed its output"),
            };
            peer.end(error.detail(text::tail(&server.last_words(), 10)));
        }));
        Self::Pipe { confined, queue: Mutex::new(Some(queue)) }
    }

    /// Over HTTP this also reads the answer.
    pub async fn send(&self, message: Message, headers: &Mirrored) -> Result<()> {
        match self {
            Self::Pipe { queue, .. } => {
                let queue = queue.lock().clone().ok_or_else(stopped)?;
                // If the server has gone, its reader says why.
                let _ = queue.send(message).await;
                Ok(())
            }
            Self::Http(http) => Box::pin(http.post(message, headers)).await,
        }
    }

    pub fn send_later(&self, message: Message) {
        match self {
            Self::Pipe { queue, .. } => _ = queue.lock().as_ref().map(|queue| queue.try_send(message)),
            Self::Http(http) => {
                let http = http.clone();
                tokio::spawn(timeout(Duration::from_secs(30), async move { http.post(message, &Vec::new()).await }));
            }
        }
    }

    pub fn gateway(&self) -> Option<&Gateway> {
        match self {
            Self::Pipe { confined, .. } => confined.gateway(),
            Self::Http(http) => Some(&http.gateway),
        }
    }

    pub fn outcome(&self, result: Result<Json>) -> Outcome {
        match self {
            Self::Pipe { confined, .. } => confined.outcome(result),
            Self::Http(http) => http.outcome(result),
        }
    }

    pub async fn close(&self) {
        match self {
            Self::Pipe { confined, queue } => {
                queue.lock().take();
                let _ = timeout(GRACE, confined.ended()).await;
                confined.kill().await;
            }
            Self::Http(http) => _ = timeout(GRACE, http.end_session()).await,
        }
    }
}
