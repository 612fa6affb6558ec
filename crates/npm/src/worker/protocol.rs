//! The lines of JSON between Toolyard and `js/worker.cjs`. Replies come from a process that runs
//! a stranger's code, and are trusted no more than that code.

use std::collections::BTreeMap;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolyard_types::{ErrorKind, Json, Result};

#[derive(Serialize)]
#[serde(tag = "op", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub(crate) enum Request<'a> {
    Bundle {
        root: &'a Path,
        name: &'a str,
        build: &'a Path,
        bundler: &'a Path,
        /// The one file to start from, in place of the package's exports.
        command: Option<&'a str>,
    },
    Describe {
        root: &'a Path,
        name: &'a str,
        build: Option<&'a Path>,
        bundler: &'a Path,
    },
    Rehearse,
    CodeCache,
    TryServer(Serving<'a>),
    /// After these two, the channel is the server's or the script's.
    Serve(Serving<'a>),
    Script {
        code: &'a str,
        max_output_bytes: u64,
    },
    Call {
        locator: &'a Value,
        input: &'a Json,
        max_output_bytes: u64,
        #[serde(skip_serializing_if = "Option::is_none")]
        load: Option<Load<'a>>,
    },
}

#[derive(Serialize)]
pub(crate) struct Serving<'a> {
    pub load: Load<'a>,
    pub file: &'a str,
    pub args: &'a [String],
    pub folder: Option<&'a Path>,
}

/// Goes with a worker's first call.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Load<'a> {
    pub root: &'a Path,
    pub name: &'a str,
    pub build: Option<&'a Path>,
    pub code_cache: Option<&'a Path>,
    pub env: BTreeMap<String, String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Reply<T> {
    Ok(T),
    Error(Failure),
    /// What a tool has yielded. The answer is still to come.
    Yield(String),
}

#[derive(Deserialize)]
pub(super) struct Failure {
    pub kind: FailureKind,
    pub message: String,
    pub stack: Option<String>,
    #[serde(default)]
    pub fatal: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum FailureKind {
    Input,
    Tool,
    Load,
    OutputSize,
}

/// Cuts what a worker has sent into replies. No byte is searched twice.
pub(super) struct Replies {
    pub unread: Vec<u8>,
    start: usize,
    searched: usize,
}

impl Replies {
    pub fn new() -> Self {
        Self { unread: Vec::with_capacity(1024), start: 0, searched: 0 }
    }

    pub fn is_empty(&self) -> bool {
        self.start == self.unread.len()
    }

    /// After `None`, only the start of the next line is left in `unread`.
    pub fn next<T: DeserializeOwned>(&mut self) -> Result<Option<Reply<T>>> {
        let Some(end) = memchr::memchr(b'\n', &self.unread[self.searched..]).map(|at| self.searched + at + 1) else {
            self.unread.drain(..std::mem::take(&mut self.start));
            self.searched = self.unread.len();
            return Ok(None);
        };
        let reply = serde_json::from_slice(&self.unread[self.start..end]);
        (self.start, self.searched) = (end, end);
        reply
            .map(Some)
            .map_err(|fault| ErrorKind::Tool.error(format!("the tool's worker sent a garbled reply: {fault}")))
    }
}
