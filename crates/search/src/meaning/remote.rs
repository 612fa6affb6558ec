//! A provider's embeddings, in OpenAI's format.

use std::time::Duration;

use serde::Deserialize;
use toolyard_types::{Context, ErrorKind, Result, compiled_once, text};

const KEY_VARIABLE: &str = "TOOLYARD_EMBEDDINGS_KEY";
/// Under the 8,192 tokens that such APIs take, whatever the script.
const MAX_BYTES: usize = 6000;

pub(super) struct RemoteModel {
    client: reqwest::Client,
    url: String,
    model: String,
}

#[derive(Deserialize)]
struct Answer {
    data: Vec<Item>,
}

#[derive(Deserialize)]
struct Item {
    #[serde(default)]
    index: usize,
    embedding: Vec<f32>,
}

impl RemoteModel {
    pub fn new(base: &str, model: &str) -> Result<Self> {
        let client = reqwest::Client::builder().build().cannot("set up the client")?;
        Ok(Self { client, url: format!("{}/embeddings", base.trim_end_matches('/')), model: model.into() })
    }

    #[compiled_once]
    pub async fn embed(&self, texts: &[String], time: Duration) -> Result<Vec<Vec<f32>>> {
        let body = serde_json::json!({"model": self.model, "input": texts.iter().map(|input| text::head(input, MAX_BYTES)).collect::<Vec<_>>()});
        let request =
            self.client.post(&self.url).timeout(time).header("content-type", "application/json").body(body.to_string());
        let request = std::env::var(KEY_VARIABLE).into_iter().fold(request, |request, key| request.bearer_auth(key));
        let answered = async { request.send().await?.error_for_status()?.bytes().await };
        let body = answered.await.map_err(reqwest::Error::without_url).cannot("use the embedding API")?;
        let Answer { mut data } = serde_json::from_slice(&body).cannot("read the embedding API's answer")?;
        if data.len() != texts.len()
            || data.iter().any(|item| item.embedding.is_empty() || item.embedding.len() != data[0].embedding.len())
        {
            return Err(ErrorKind::Unreachable.error("the embedding API did not give one vector for each text"));
        }
        data.sort_by_key(|item| item.index);
        Ok(data.into_iter().map(|item| item.embedding).collect())
    }
}
