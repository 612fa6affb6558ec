//! The trait behind which every kind of tool runs.

use std::sync::Arc;

use async_trait::async_trait;

use crate::{Access, Error, Json, Listener, Progress, Result, Traffic};

/// One version of one source of tools.
#[async_trait]
pub trait Source: Send + Sync {
    async fn call(&self, call: Call<'_>) -> Outcome;

    /// Frees what is kept for this caller's next call.
    fn release(&self, _caller: &str) {}
}

/// A call that has been authorised, with input that has been validated.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub tool: &'a str,
    pub input: &'a Json,
    /// The user's id. No state is shared between callers.
    pub caller: &'a str,
    pub access: &'a Arc<Access>,
    pub progress: &'a dyn Progress,
    pub listener: &'a dyn Listener,
}

#[derive(Clone, Debug)]
pub struct Outcome {
    pub result: Result<Json>,
    /// What the tool printed.
    pub log: String,
    pub traffic: Traffic,
}

impl From<Error> for Outcome {
    fn from(error: Error) -> Self {
        Self { result: Err(error), log: String::new(), traffic: Traffic::default() }
    }
}
