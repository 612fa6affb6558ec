//! Scripted models, behind the strict mocks in `fixtures/model-mock`.

use serde_json::{Value, json};

use crate::mcp_client::listening;
use crate::server::{Answer, Running};
use crate::yard::TestYard;

pub const MODEL_KEY: &str = "the-model-key";
/// Each provider, with a model of its own and the variables for its address and key.
pub const PROVIDERS: [[&str; 4]; 6] = [
    ["openai", "gpt-4o", "OPENAI_BASE_URL", "OPENAI_API_KEY"],
    ["anthropic", "claude-haiku-4-5", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY"],
    ["google", "gemini-3.5-flash", "GOOGLE_GEMINI_BASE_URL", "GEMINI_API_KEY"],
    ["groq", "llama-3.1-8b-instant", "GROQ_BASE_URL", "GROQ_API_KEY"],
    ["mistral", "mistral-small-latest", "MISTRAL_BASE_URL", "MISTRAL_API_KEY"],
    ["ollama", "qwen3:8b", "OLLAMA_HOST", "OLLAMA_API_KEY"],
];

pub struct ModelMock {
    pub url: String,
    _process: Running,
}

pub fn says(text: &str) -> Value {
    json!({"text": text})
}

pub fn calls(tool: &str, input: Value) -> Value {
    json!({"calls": [[tool, input]]})
}

impl ModelMock {
    pub fn start() -> Self {
        let (_process, url) = listening("model-mock/server.mjs", &[]);
        Self { url, _process }
    }

    pub fn post(&self, path: &str, body: Value) -> Answer {
        let http = crate::server::http();
        let request =
            http.post(format!("{}{path}", self.url)).bearer_auth(MODEL_KEY).header("anthropic-version", "2023-06-01");
        request.header("x-api-key", MODEL_KEY).header("x-goog-api-key", MODEL_KEY).body(body.to_string()).into()
    }

    pub fn script(&self, replies: impl IntoIterator<Item = Value>) {
        self.post("/script", replies.into_iter().collect()).ok();
    }

    /// Since the last script.
    pub fn requests(&self) -> Vec<Value> {
        serde_json::from_value(self.post("/requests", json!({})).ok()).unwrap()
    }

    pub fn last_request(&self) -> Value {
        self.requests().pop().unwrap()
    }
}

impl TestYard {
    /// Every provider is the mock, and OpenAI's model is the default.
    pub fn with_models(self, mock: &ModelMock) -> Self {
        PROVIDERS.iter().fold(self.env("TOOLYARD_MODEL", "openai:gpt-4o"), |yard, [provider, _, address, key]| {
            let path = if *provider == "openai" { "openai/v1" } else { provider };
            yard.env(address, &format!("{}/{path}", mock.url)).env(key, MODEL_KEY)
        })
    }

    /// `kit` has tools that answer, fail, hang and write at length.
    pub fn with_kit(self, version: &str) -> Self {
        let awkward = "inputSchema: { anyOf: [{ type: 'object', properties: { list: { type: 'array' }, one: { const: 1 } } }] }, execute: () => 'ok'";
        let tools = [
            (
                "shout",
                "description: 'Turns text into capital letters.', execute: ({ text }) => ({ loud: text.toUpperCase() })",
            ),
            ("fail", "execute: () => { throw new Error('out of order') }"),
            ("hang", "execute: ({ hang }) => hang && new Promise(() => setInterval(() => {}, 100))"),
            ("long", "execute: () => 'word '.repeat(10000) + 'END'"),
            ("version", &format!("execute: () => '{version}'")),
            ("$awkward", awkward),
        ];
        self.run(&["add", &self.package(json!({"name": "kit", "version": version}), &tools)]).ok();
        self
    }
}

impl Answer {
    /// Each server-sent event's name and data.
    pub fn events(&self) -> Vec<(String, Value)> {
        let events = str::from_utf8(&self.bytes)
            .unwrap()
            .split("\n\n")
            .filter_map(|event| event.strip_prefix("event: ")?.split_once("\ndata: "));
        events.map(|(name, data)| (name.into(), serde_json::from_str(data).unwrap())).collect()
    }
}
