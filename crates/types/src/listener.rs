//! The way back to whoever made a call, while it runs. Methods and their parameters are MCP's.

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::{ErrorKind, Fields, Json, Result, Silent};

pub const PROGRESS: &str = "notifications/progress";

#[async_trait]
pub trait Listener: Send + Sync {
    /// Progress, a log message or a changed resource.
    fn notify(&self, method: &str, params: Fields);

    /// Each question is a `method` and its `params`. Its answer comes back under the same key.
    async fn ask(&self, _questions: Fields) -> Result<Fields> {
        Err(ErrorKind::NeedsConfig
            .error("the tool has a question, and this caller cannot answer one")
            .hint("call it from an MCP client"))
    }

    fn wishes(&self) -> Wishes {
        Wishes::default()
    }
}

/// What a caller can answer and wants to hear.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Wishes {
    pub capabilities: Fields,
    pub log_level: Option<String>,
    /// The rest of the request's `_meta`, such as its trace.
    pub meta: Fields,
}

impl dyn Listener + '_ {
    /// `count` must rise from one report to the next.
    pub fn report(&self, count: u64, message: &str) {
        self.notify(PROGRESS, [("progress".into(), Json::of(&count)), ("message".into(), Json::of(message))].into());
    }
}

impl Listener for Silent {
    fn notify(&self, _: &str, _: Fields) {}
}
