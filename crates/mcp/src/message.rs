//! JSON-RPC messages, and the names and numbers that MCP gives them.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;
use toolyard_types::{Error, ErrorKind, Fields, Json, Original};

/// The revision that has no sessions.
pub const STATELESS: &str = "2026-07-28";
/// Those that start with `initialize`, newest first.
pub const STATEFUL: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];

pub const VERSION_KEY: &str = "io.modelcontextprotocol/protocolVersion";
pub const CAPABILITIES_KEY: &str = "io.modelcontextprotocol/clientCapabilities";
pub const CLIENT_KEY: &str = "io.modelcontextprotocol/clientInfo";
pub const SERVER_KEY: &str = "io.modelcontextprotocol/serverInfo";
pub const LOG_LEVEL_KEY: &str = "io.modelcontextprotocol/logLevel";
pub const SUBSCRIPTION_KEY: &str = "io.modelcontextprotocol/subscriptionId";

pub const LOG: &str = "notifications/message";
pub const CANCELLED: &str = "notifications/cancelled";
pub const UPDATED: &str = "notifications/resources/updated";
pub const ACKNOWLEDGED: &str = "notifications/subscriptions/acknowledged";
/// Each list's capability, the notice that it has changed, and the way to ask for that notice.
pub const LISTS: [(&str, &str, &str); 3] = [
    ("tools", "notifications/tools/list_changed", "toolsListChanged"),
    ("prompts", "notifications/prompts/list_changed", "promptsListChanged"),
    ("resources", "notifications/resources/list_changed", "resourcesListChanged"),
];

pub const PARSE_ERROR: i64 = -32700;
pub const INVALID_REQUEST: i64 = -32600;
pub const NO_SUCH_METHOD: i64 = -32601;
pub const INVALID_PARAMS: i64 = -32602;
pub const INTERNAL_ERROR: i64 = -32603;
pub const NO_SUCH_RESOURCE: i64 = -32002;
pub const HEADER_MISMATCH: i64 = -32020;
pub const MISSING_CAPABILITY: i64 = -32021;
pub const UNSUPPORTED_VERSION: i64 = -32022;

/// Room in a message for all but a tool's input or output.
pub const ENVELOPE_BYTES: u64 = 1024 * 1024;

#[derive(Clone, Copy, Debug, Default, Serialize)]
enum Version {
    #[default]
    #[serde(rename = "2.0")]
    Two,
}

/// A request, a notification or a response.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Message {
    #[serde(skip_deserializing)]
    jsonrpc: Version,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub method: Option<String>,
    #[serde(default, deserialize_with = "fields_or_null", skip_serializing_if = "Fields::is_empty")]
    pub params: Fields,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Json>,
}

fn fields_or_null<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Fields, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

impl Message {
    pub fn request(id: u64, method: &str, params: Fields) -> Self {
        Self { id: Some(Json::of(&id)), ..Self::notification(method, params) }
    }

    pub fn notification(method: &str, params: Fields) -> Self {
        Self { method: Some(method.into()), params, ..Self::default() }
    }

    pub fn response(id: Option<Json>, outcome: Result<Json, Error>) -> Self {
        let id = Some(id.unwrap_or_else(|| Json::of(&())));
        match outcome {
            Ok(result) => Self { id, result: Some(result), ..Self::default() },
            Err(error) => Self { id, error: Some(error_json(&error)), ..Self::default() },
        }
    }

    /// One message, or a batch of them.
    pub fn parse(bytes: &[u8]) -> serde_json::Result<Vec<Self>> {
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).trim_ascii_start();
        if bytes.starts_with(b"[") {
            serde_json::from_slice(bytes)
        } else {
            serde_json::from_slice(bytes).map(|one| vec![one])
        }
    }

    pub fn method(&self) -> &str {
        self.method.as_deref().unwrap_or_default()
    }

    pub fn is_request(&self) -> bool {
        self.method.is_some() && self.id.is_some()
    }

    pub fn meta(&self) -> Fields {
        self.params.get("_meta").map(Json::fields).unwrap_or_default()
    }

    pub fn error_code(&self) -> Option<i64> {
        self.error.as_ref()?.fields().read("code")
    }

    pub fn into_outcome(self) -> Result<Json, Error> {
        let Some(error) = self.error else { return Ok(self.result.unwrap_or_default()) };
        let (mut fields, text) = (error.fields(), error.parse::<String>());
        let message = fields.read("message").or(text).unwrap_or_else(|| error.to_string());
        // Clients refuse an error that lacks either.
        fields.put("code", &fields.read("code").unwrap_or(INTERNAL_ERROR));
        fields.put("message", &message);
        Err(ErrorKind::Tool.error(message).original(Original::Error(Json::of(&fields))))
    }
}

pub trait FieldsExt {
    fn read<T: DeserializeOwned>(&self, name: &str) -> Option<T>;
    fn put(&mut self, name: &str, value: &(impl Serialize + ?Sized));
}

impl FieldsExt for Fields {
    fn read<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        self.get(name)?.parse()
    }

    fn put(&mut self, name: &str, value: &(impl Serialize + ?Sized)) {
        self.insert(name.into(), Json::of(value));
    }
}

pub fn fields(object: serde_json::Value) -> Fields {
    Json::from(object).fields()
}

/// An error that goes out with this code.
pub fn coded(code: i64, message: impl Into<String>, data: Option<serde_json::Value>) -> Error {
    let error = ErrorKind::Usage.error(message);
    let mut original = fields(json!({"code": code, "message": error.message}));
    original.extend(data.map(|data| ("data".into(), data.into())));
    error.original(Original::Error(Json::of(&original)))
}

pub fn no_such_method(method: &str) -> Error {
    coded(NO_SUCH_METHOD, format!("there is no method {}", toolyard_types::text::head(method, 100)), None)
}

pub fn error_json(error: &Error) -> Json {
    let code = match (error.original.as_deref(), error.kind) {
        (Some(Original::Error(original)), _) => return original.clone(),
        (_, ErrorKind::Usage | ErrorKind::InvalidInput | ErrorKind::NotFound | ErrorKind::TooLarge) => INVALID_PARAMS,
        // TPMJS's code.
        (_, ErrorKind::Unauthenticated | ErrorKind::Denied | ErrorKind::Pending | ErrorKind::TooMany) => -32000,
        _ => INTERNAL_ERROR,
    };
    json!({"code": code, "message": error.in_full()}).into()
}

pub fn code_of(error: &Error) -> Option<i64> {
    let Original::Error(original) = error.original.as_deref()? else { return None };
    original.fields().read("code")
}

pub(crate) fn own_info() -> serde_json::Value {
    json!({"name": "toolyard", "version": env!("CARGO_PKG_VERSION")})
}
