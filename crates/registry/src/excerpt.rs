//! The part of an input or output that a run's record keeps.

use std::io;

use serde_json::Value;
use toolyard_egress::Scrubber;

const KEPT_BYTES: usize = 4096;

/// The start of a value's JSON, and how long all of it is.
pub(crate) struct Excerpt {
    head: Vec<u8>,
    pub bytes: u64,
    count_up_to: u64,
}

impl Excerpt {
    pub fn of(value: &Value, count_up_to: u64) -> Self {
        let mut excerpt = Self { head: Vec::new(), bytes: 0, count_up_to };
        // The only failure is our own, made to stop early.
        let _ = serde_json::to_writer(&mut excerpt, value);
        excerpt
    }

    pub fn start_of(value: &Value) -> Self {
        Self::of(value, KEPT_BYTES as u64)
    }

    pub fn into_text(self, scrubber: &Scrubber) -> String {
        if self.bytes > self.head.len() as u64 {
            return scrubber.cut_text(self.head) + "…";
        }
        let mut text = String::from_utf8_lossy(&self.head).into_owned();
        scrubber.text(&mut text);
        text
    }
}

impl io::Write for Excerpt {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.head.extend(&bytes[..bytes.len().min(KEPT_BYTES - self.head.len())]);
        self.bytes += bytes.len() as u64;
        if self.bytes > self.count_up_to { Err(io::ErrorKind::StorageFull.into()) } else { Ok(bytes.len()) }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
