//! Carries text between a WebSocket and an app. The request has passed the gate, as any page's does.

use std::time::Duration;

use axum::extract::FromRequestParts;
use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade};
use futures_util::{SinkExt, StreamExt};
use toolyard_app::Socket;
use toolyard_types::{ErrorKind, Result};

use super::frame::Screen;
use crate::request::Cx;

const MAX_MESSAGE_BYTES: usize = 64 * 1024;
/// Access is checked only when a socket opens.
const LIFETIME: Duration = Duration::from_secs(10 * 60);

pub(super) async fn open(cx: &Cx, app: Socket) -> Result<Screen> {
    let refusal = || ErrorKind::Usage.error("this address takes only a WebSocket");
    let mut head = cx.visit.as_ref().and_then(|visit| visit.upgrade.clone()).ok_or_else(refusal)?;
    let upgrade = WebSocketUpgrade::from_request_parts(&mut head, &()).await.map_err(|_| refusal())?;
    let (upgrade, stopping) =
        (upgrade.max_message_size(MAX_MESSAGE_BYTES).max_frame_size(MAX_MESSAGE_BYTES), cx.server.stopping.clone());
    Ok(Screen::Upgraded(Box::new(upgrade.on_upgrade(async move |client| {
        stopping.run_until_cancelled(tokio::time::timeout(LIFETIME, carry(client, app))).await;
    }))))
}

async fn carry(client: WebSocket, Socket { outgoing, mut incoming }: Socket) {
    let (mut sink, mut stream) = client.split();
    let to_client = async {
        while let Some(text) = incoming.recv().await
            && sink.send(Message::text(text)).await.is_ok()
        {}
    };
    let to_app = async {
        while let Some(Ok(message)) = stream.next().await {
            if let Message::Text(text) = message
                && outgoing.send(text.as_str().into()).await.is_err()
            {
                break;
            }
        }
    };
    tokio::select! {
        () = to_client => {}
        () = to_app => {}
    }
}
