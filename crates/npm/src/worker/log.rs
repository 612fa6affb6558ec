//! Collects what a program prints, in bounded memory.

use std::collections::VecDeque;

use tokio::net::unix::pipe;

const KEPT_HEAD: usize = 16 * 1024;
const KEPT_TAIL: usize = 48 * 1024;
/// A pipe holds 64 KiB. The bound lets a program that prints without end be stopped.
const READS_PER_DRAIN: usize = 16;

pub(crate) struct Log {
    pipe: pipe::Receiver,
    is_closed: bool,
    head: Vec<u8>,
    tail: VecDeque<u8>,
    skipped: usize,
}

impl Log {
    pub fn new(pipe: pipe::Receiver) -> Self {
        Self { pipe, is_closed: false, head: Vec::new(), tail: VecDeque::new(), skipped: 0 }
    }

    /// Waits for more, and returns it. Safe to cancel.
    pub async fn follow(&mut self) -> Vec<u8> {
        if self.is_closed || self.pipe.readable().await.is_err() {
            return std::future::pending().await;
        }
        let mut chunk = vec![0; 16 * 1024];
        let read = self.pipe.try_read(&mut chunk);
        self.is_closed = matches!(read, Ok(0));
        chunk.truncate(read.unwrap_or(0));
        self.keep(&chunk);
        tokio::task::consume_budget().await;
        chunk
    }

    /// All that has been printed since the last call.
    pub fn take(&mut self) -> String {
        self.drain();
        let mut bytes = std::mem::take(&mut self.head);
        let mut tail = Vec::from(std::mem::take(&mut self.tail));
        if self.skipped > 0 {
            // Cutting between words never leaves part of a key that scrubbing would not recognise.
            let head_end = bytes.iter().rposition(u8::is_ascii_whitespace).unwrap_or(0);
            let tail_start = tail.iter().position(u8::is_ascii_whitespace).unwrap_or(tail.len());
            let skipped =
                std::mem::take(&mut self.skipped) + bytes.drain(head_end..).len() + tail.drain(..tail_start).len();
            bytes.extend(format!("\n[{skipped} bytes left out]").bytes());
        }
        bytes.extend(tail);
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// The end of what [`Self::take`] would return.
    pub fn peek_tail(&mut self) -> String {
        self.drain();
        let mut bytes: Vec<u8> = self.head.iter().chain(&self.tail).rev().take(8192).copied().collect();
        bytes.reverse();
        String::from_utf8_lossy(&bytes).into_owned()
    }

    fn drain(&mut self) {
        let mut chunk = [0; 4096];
        // Straight from the pipe, as the runtime may not yet have noticed the last write.
        for _ in 0..READS_PER_DRAIN {
            match rustix::io::read(&self.pipe, &mut chunk) {
                Ok(length @ 1..) => self.keep(&chunk[..length]),
                _ => break,
            }
        }
    }

    fn keep(&mut self, chunk: &[u8]) {
        let (head, tail) = chunk.split_at(chunk.len().min(KEPT_HEAD - self.head.len()));
        self.head.extend(head);
        self.tail.extend(tail);
        let excess = self.tail.len().saturating_sub(KEPT_TAIL);
        self.skipped += self.tail.drain(..excess).len();
    }
}
