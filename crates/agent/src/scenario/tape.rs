//! Records one run's traffic with models and tools, or plays it back.

use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolyard_model::{Answer, Budget, Chat, Model, OnText, Prompt};
use toolyard_types::{ContentHash, Context, Error, ErrorKind, Result};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Entry {
    kind: String,
    /// A hash of what was asked. A replay that asks anything else fails.
    request: String,
    response: Value,
}

pub(crate) struct Tape {
    is_replaying: bool,
    /// Those made so far, or those still to be played.
    entries: Mutex<Vec<Entry>>,
}

struct Taped(Arc<Tape>, Option<Arc<Model>>);

impl Tape {
    pub fn new(recorded: Option<Vec<Entry>>) -> Arc<Self> {
        Arc::new(Self { is_replaying: recorded.is_some(), entries: Mutex::new(recorded.unwrap_or_default()) })
    }

    pub fn is_replaying(&self) -> bool {
        self.is_replaying
    }

    pub fn take(&self) -> Vec<Entry> {
        std::mem::take(&mut self.entries.lock())
    }

    pub fn around(self: &Arc<Self>, model: Option<Arc<Model>>) -> Arc<dyn Chat> {
        Arc::new(Taped(self.clone(), model))
    }

    /// In a replay, `real` never runs.
    pub async fn through<T: Serialize + DeserializeOwned>(
        &self,
        kind: &str,
        request: &impl Serialize,
        real: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let request = ContentHash::of_value(json!(request)).as_str()[..16].to_owned();
        if !self.is_replaying {
            let response = real.await;
            let kept = response.as_ref().map_or_else(|error| json!({"failure": error}), |response| json!(response));
            self.entries.lock().push(Entry { kind: kind.into(), request, response: kept });
            return response;
        }
        let mut entries = self.entries.lock();
        let place =
            entries.iter().position(|entry| entry.kind == kind && entry.request == request).ok_or_else(|| {
                let error = ErrorKind::Conflict.error(format!(
                    "the recording has no such `{kind}` request, so the scenario or its agent has changed"
                ));
                error.hint("record it again, with --record")
            })?;
        let response = entries.remove(place).response;
        match response.get("failure") {
            Some(failure) => Err(Error::deserialize(failure).cannot("read the recording")?),
            None => serde_json::from_value(response).cannot("read the recording"),
        }
    }
}

#[async_trait]
impl Chat for Taped {
    async fn chat(&self, prompt: &Prompt<'_>, budget: &Budget, on_text: OnText<'_>) -> Result<Answer> {
        let real = async {
            self.1
                .as_ref()
                .ok_or_else(|| ErrorKind::System.error("a replay has no model"))?
                .chat(prompt, budget, on_text)
                .await
        };
        self.0.through("model", prompt, real).await
    }
}
