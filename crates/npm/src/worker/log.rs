//! Collects what a program prints, in bounded memory.

use std::collections::VecDeque;
use toolyard_types::compiled_once;

use parking_lot::Mutex;
use tokio::net::unix::pipe;

const KEPT_HEAD: usize = 16 * 1024;
const KEPT_TAIL: usize = 48 * 1024;
/// A pipe holds 64 KiB. The bound lets a program that prints without end be stopped.
const READS_PER_DRAIN: usize = 16;

pub(crate) struct Log {
    pipe: pipe::Receiver,
    kept: Mutex<Kept>,
}

#[derive(Default)]
struct Kept {
    is_closed: bool,
    head: Vec<u8>,
    tail: VecDeque<u8>,
    skipped: usize,
}

impl Log {
    pub fn new(pipe: pipe::Receiver) -> Self {
        Self { pipe, kept: Mutex::default() }
    }

    /// Waits for more, and returns it. Safe to cancel.
    #[compiled_once]
    pub async fn follow(&self) -> Vec<u8> {
        let is_closed = self.kept.lock().is_closed;
        if is_closed || self.pipe.readable().await.is_err() {
            return std::future::pending().await;
        }
        let mut chunk = vec![0; 16 * 1024];
        {
            let mut kept = self.kept.lock();
            let read = self.pipe.try_read(&mut chunk);
            kept.is_closed = matches!(read, Ok(0));
            chunk.truncate(read.unwrap_or(0));
            kept.add(&chunk);
        }
        tokio::task::consume_budget().await;
        chunk
    }

    /// All that has been printed since the last call.
    pub fn take(&self) -> String {
        let mut kept = self.drained();
        let mut bytes = std::mem::take(&mut kept.head);
        let mut tail = Vec::from(std::mem::take(&mut kept.tail));
        if kept.skipped > 0 {
            // Cutting between words never leaves part of a key that scrubbing would not recognise.
            let head_end = bytes.iter().rposition(u8::is_ascii_whitespace).unwrap_or(0);
            let tail_start = tail.iter().position(u8::is_ascii_whitespace).unwrap_or(tail.len());
            let skipped =
                std::mem::take(&mut kept.skipped) + bytes.drain(head_end..).len() + tail.drain(..tail_start).len();
            bytes.extend(format!("\n[{skipped} bytes left out]").bytes());
        }
        bytes.extend(tail);
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// The end of what [`Self::take`] would return.
    pub fn peek_tail(&self) -> String {
        let kept = self.drained();
        let mut bytes: Vec<u8> = kept.head.iter().chain(&kept.tail).rev().take(8192).copied().collect();
        bytes.reverse();
        String::from_utf8_lossy(&bytes).into_owned()
    }

    pub fn add(&self, text: &[u8]) {
        self.kept.lock().add(text);
    }

    fn drained(&self) -> parking_lot::MutexGuard<'_, Kept> {
        let (mut kept, mut chunk) = (self.kept.lock(), [0; 4096]);
        // Straight from the pipe, as the runtime may not yet have noticed the last write.
        for _ in 0..READS_PER_DRAIN {
            match rustix::io::read(&self.pipe, &mut chunk) {
                Ok(length @ 1..) => kept.add(&chunk[..length]),
                _ => break,
            }
        }
        kept
    }
}

impl Kept {
    fn add(&mut self, chunk: &[u8]) {
        let (head, tail) = chunk.split_at(chunk.len().min(KEPT_HEAD - self.head.len()));
        self.head.extend(head);
        self.tail.extend(tail);
        let excess = self.tail.len().saturating_sub(KEPT_TAIL);
        self.skipped += self.tail.drain(..excess).len();
    }
}
