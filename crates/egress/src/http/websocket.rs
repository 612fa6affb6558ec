//! Relays a WebSocket. For a worker with secrets, each message from the server is checked whole.

use std::io;
use std::sync::Arc;

use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};

use crate::replace::Replacer;

const MAX_MESSAGE: u64 = 32 * 1024 * 1024;
const FINAL: u8 = 0x80;
const RESERVED: u8 = 0x70;
const CONTROL: u8 = 0x08;
const MASKED: u8 = 0x80;

pub(super) async fn relay(client: OnUpgrade, server: OnUpgrade, restorer: Option<Arc<Replacer>>) {
    let Ok((client, server)) = tokio::try_join!(client, server) else { return };
    let (mut client, mut server) = (TokioIo::new(client), TokioIo::new(server));
    let Some(restorer) = restorer else { return drop(tokio::io::copy_bidirectional(&mut client, &mut server).await) };
    let ((mut from_client, to_client), (from_server, mut to_server)) =
        (tokio::io::split(client), tokio::io::split(server));
    let outward = async {
        let _ = tokio::io::copy(&mut from_client, &mut to_server).await;
        let _ = to_server.shutdown().await;
        std::future::pending::<()>().await;
    };
    tokio::select! {
        () = outward => {}
        _ = restore_messages(BufReader::new(from_server), to_client, &restorer) => {}
    }
}

async fn restore_messages(
    mut server: impl AsyncRead + Unpin,
    mut client: impl AsyncWrite + Unpin,
    restorer: &Replacer,
) -> io::Result<()> {
    // The first byte and the payload so far, of a message that comes in several frames.
    let mut unfinished: Option<(u8, Vec<u8>)> = None;
    loop {
        let Ok(first) = server.read_u8().await else { return client.shutdown().await };
        let second = server.read_u8().await?;
        let length = match second & !MASKED {
            126 => server.read_u16().await?.into(),
            127 => server.read_u64().await?,
            short => short.into(),
        };
        // A control frame may come between the frames of a message.
        let (opening, mut payload) = unfinished.take_if(|_| first & CONTROL == 0).unwrap_or((first, Vec::new()));
        if first & RESERVED != 0 || second & MASKED != 0 || length.saturating_add(payload.len() as u64) > MAX_MESSAGE {
            return Err(io::ErrorKind::InvalidData.into());
        }
        if (&mut server).take(length).read_to_end(&mut payload).await? as u64 != length {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        if first & FINAL == 0 {
            unfinished = Some((opening, payload));
        } else {
            client.write_all(&frame(opening | FINAL, &restorer.replace(&payload))).await?;
            client.flush().await?;
        }
    }
}

fn frame(first: u8, payload: &[u8]) -> Vec<u8> {
    match payload.len() {
        length @ ..126 => [&[first, length as u8], payload].concat(),
        length @ ..65536 => [&[first, 126][..], &(length as u16).to_be_bytes(), payload].concat(),
        length => [&[first, 127][..], &(length as u64).to_be_bytes(), payload].concat(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_value_split_over_frames_is_found_and_lengths_follow() {
        let (mut restorer, stand_in) = (Replacer::default(), "p".repeat(200));
        restorer.add("real", &stand_in, true);
        let (text, ping, continuation) = (1, 9, 0);
        let sent = [frame(text, b"a re"), frame(FINAL | ping, b"?"), frame(FINAL | continuation, b"al b")].concat();
        let mut received = Vec::new();
        restore_messages(&sent[..], &mut received, &restorer).await.unwrap();
        assert_eq!(received, [&[0x89, 1, b'?', 0x81, 126, 0, 204], format!("a {stand_in} b").as_bytes()].concat());
    }
}
