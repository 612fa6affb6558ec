//! The `[search]` table of `toolyard.toml`.

use serde::{Deserialize, Serialize};

pub(super) const DEFAULT_MODEL: &str = "Xenova/all-MiniLM-L6-v2";

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SearchSettings {
    /// A name on the Hugging Face hub, a folder, a name at `api_url`, or `none`.
    pub model: String,
    /// The base of an API in OpenAI's format.
    pub api_url: Option<String>,
    /// What some models are trained to have before each text.
    pub query_prefix: String,
    pub document_prefix: String,
    /// A query that shares no word with any document finds nothing, unless its cosine to one reaches this.
    pub least_cosine: f64,
}

impl Default for SearchSettings {
    fn default() -> Self {
        Self {
            model: DEFAULT_MODEL.into(),
            api_url: None,
            query_prefix: String::new(),
            document_prefix: String::new(),
            least_cosine: 0.28,
        }
    }
}

impl SearchSettings {
    pub fn names_a_folder(&self) -> bool {
        self.api_url.is_none() && self.model.starts_with(['.', '/', '~'])
    }
}
