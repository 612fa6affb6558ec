//! OpenSSH can use zlib, but picks it only if the server offers nothing else; and a server that offers nothing else
//! shuts out the clients that lack it. So the client's own offer is read first.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::net::tcp::OwnedWriteHalf;

use super::GREETING;

const ZLIB: &[u8] = b"zlib@openssh.com";
/// A client may wait for the server's offer before it sends its own.
const OFFER_TIME: Duration = Duration::from_secs(2);

/// Drops the greeting, which has been sent already, from the start of what is written.
struct Greeted(OwnedWriteHalf, usize);

/// Returns a stream that is as if untouched, and whether the client has zlib.
pub(super) async fn greet(mut stream: TcpStream) -> io::Result<(impl AsyncRead + AsyncWrite + Unpin + Send, bool)> {
    stream.write_all(GREETING.as_bytes()).await?;
    let has_zlib = tokio::time::timeout(OFFER_TIME, offers_zlib(&stream)).await.unwrap_or(Ok(false))?;
    let (reader, writer) = stream.into_split();
    Ok((tokio::io::join(reader, Greeted(writer, GREETING.len())), has_zlib))
}

async fn offers_zlib(stream: &TcpStream) -> io::Result<bool> {
    let mut buffer = vec![0; 8192];
    loop {
        let length = stream.peek(&mut buffer).await?;
        let packet = buffer[..length].splitn(2, |byte| *byte == b'\n').nth(1).and_then(<[u8]>::split_first_chunk);
        match packet {
            Some((size, offer)) if offer.len() >= u32::from_be_bytes(*size) as usize => {
                return Ok(offer.windows(ZLIB.len()).any(|name| name == ZLIB));
            }
            _ if length == 0 => return Ok(false),
            _ => tokio::time::sleep(Duration::from_millis(10)).await,
        }
    }
}

impl AsyncWrite for Greeted {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        match self.1.min(bytes.len()) {
            0 => Pin::new(&mut self.0).poll_write(context, bytes),
            dropped => {
                self.1 -= dropped;
                Poll::Ready(Ok(dropped))
            }
        }
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_shutdown(context)
    }
}
