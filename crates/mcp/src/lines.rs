//! JSON, one value to a line.

use std::io;

use serde::Serialize;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::sync::mpsc;

const BUFFER_BYTES: usize = 64 * 1024;

pub struct LineReader<R> {
    reader: BufReader<R>,
    line: Vec<u8>,
    is_whole: bool,
    max_bytes: u64,
}

impl<R: AsyncRead + Unpin> LineReader<R> {
    pub fn new(reader: R, max_bytes: u64) -> Self {
        Self { reader: BufReader::with_capacity(BUFFER_BYTES, reader), line: Vec::new(), is_whole: false, max_bytes }
    }

    /// `None` at the end. A line that is too long is the only error, and reading can go on after
    /// [`Self::skip_line`]. Safe to cancel.
    pub async fn next(&mut self) -> io::Result<Option<&[u8]>> {
        if std::mem::take(&mut self.is_whole) {
            self.line.clear();
            self.line.shrink_to(BUFFER_BYTES);
        }
        let room = self.max_bytes.saturating_add(1).saturating_sub(self.line.len() as u64);
        let read = (&mut self.reader).take(room).read_until(b'\n', &mut self.line).await;
        self.is_whole = true;
        if self.line.len() as u64 > self.max_bytes && !self.line.ends_with(b"\n") {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        Ok((read.is_ok() && !self.line.is_empty()).then_some(&self.line))
    }

    pub async fn skip_line(&mut self) {
        while self.next().await.is_err() {}
    }
}

/// Writes all that is queued at once, until the queue or the writer closes.
pub async fn write_lines<T: Serialize>(mut queue: mpsc::Receiver<T>, mut writer: impl AsyncWrite + Unpin) {
    let (mut batch, mut bytes) = (Vec::new(), Vec::new());
    while queue.recv_many(&mut batch, 64).await > 0 {
        for value in batch.drain(..) {
            let _ = serde_json::to_writer(&mut bytes, &value);
            bytes.push(b'\n');
        }
        if writer.write_all(&bytes).await.and(writer.flush().await).is_err() {
            return;
        }
        bytes.clear();
        bytes.shrink_to(BUFFER_BYTES);
    }
    let _ = writer.shutdown().await;
}
