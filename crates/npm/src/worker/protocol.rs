//! The lines of JSON between Toolyard and `js/worker.cjs`. Replies come from a process that runs
//! a stranger's code, and are trusted no more than that code.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolyard_types::Json;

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
