//! A response that is a stream of server-sent events.

use std::convert::Infallible;
use std::time::Duration;

use axum::body::Body;
use axum::http::{HeaderName, header};
use axum::response::{IntoResponse, Response};
use futures_util::future::BoxFuture;
use futures_util::{StreamExt, stream};
use tokio::sync::mpsc;
use toolyard_mcp::message::Message;

/// Proxies drop a connection that says nothing.
pub(crate) const KEEP_ALIVE: Duration = Duration::from_secs(15);

/// The work goes on before an event is written, and events that come close together share one write.
const GATHERING_TIME: Duration = Duration::from_millis(1);

pub(crate) trait AsEvent: Send + 'static {
    fn as_event(&self) -> String;
}

impl AsEvent for Message {
    fn as_event(&self) -> String {
        format!("event: message\ndata: {}\n\n", serde_json::to_string(self).unwrap_or_default())
    }
}

/// `first`, then what is queued while `work` runs, and then its answers. If the client goes, `work` is dropped.
pub(crate) fn respond<T: AsEvent>(
    first: String,
    queue: mpsc::Receiver<T>,
    work: BoxFuture<'static, Vec<T>>,
) -> Response {
    let next = async |(mut queue, work): (mpsc::Receiver<T>, Option<BoxFuture<'static, Vec<T>>>)| {
        let mut work = work?;
        let mut answers = None;
        let mut ready = tokio::select! {
            biased;
            Some(next) = queue.recv() => vec![next],
            done = &mut work => {
                answers = Some(done);
                Vec::new()
            }
            () = tokio::time::sleep(KEEP_ALIVE) => return Some((":\n\n".into(), (queue, Some(work)))),
        };
        if answers.is_none() {
            answers = tokio::time::timeout(GATHERING_TIME, &mut work).await.ok();
        }
        let work = answers.is_none().then_some(work);
        ready.extend(std::iter::from_fn(|| queue.try_recv().ok()).chain(answers.into_iter().flatten()));
        Some((ready.iter().map(T::as_event).collect::<String>(), (queue, work)))
    };
    let events = stream::iter([first]).chain(stream::unfold((queue, Some(work)), next)).map(Ok::<_, Infallible>);
    let headers = [(header::CONTENT_TYPE, "text/event-stream"), (HeaderName::from_static("x-accel-buffering"), "no")];
    (headers, Body::from_stream(events)).into_response()
}
