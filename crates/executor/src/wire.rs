//! The protocol's messages. Toolyard both serves and sends them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolyard_types::{Error, ErrorKind, Json};

pub const VERSION: &str = "1.1";
pub const VERSION_HEADER: &str = "x-tpmjs-protocol-version";

/// Other fields, `importUrl` among them, are ignored.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ToolRequest {
    pub package_name: String,
    /// Left out to list a package's exports.
    #[serde(default, alias = "exportName", skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// With none, or `latest`, the accepted version.
    pub version: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub params: Option<Json>,
    /// Variables for the tool. An array is ignored.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub env: Option<Json>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Description {
    pub name: String,
    #[serde(default)]
    pub description: String,
    pub input_schema: Value,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Export {
    pub name: String,
    pub is_valid_tool: bool,
    pub description: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "ExecutorFailure")]
pub struct Failure {
    success: bool,
    error: String,
    error_stage: &'static str,
    error_code: &'static str,
    retryable: bool,
    execution_time_ms: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub available_exports: Option<Vec<String>>,
}

impl Failure {
    /// The HTTP status and the body. Clients show only `error`, so the hint goes in it.
    pub fn of(error: &Error, execution_time_ms: f64) -> (u16, Self) {
        let (status, error_stage, error_code) = match error.kind {
            ErrorKind::Usage | ErrorKind::InvalidInput | ErrorKind::Conflict => (400, "request", "INVALID_REQUEST"),
            ErrorKind::TooLarge => (413, "request", "INVALID_REQUEST"),
            ErrorKind::Unauthenticated => (401, "request", "AUTHENTICATION_REQUIRED"),
            ErrorKind::Denied | ErrorKind::Pending => (403, "request", "AUTHENTICATION_REQUIRED"),
            ErrorKind::NotFound => (404, "load", "TOOL_NOT_FOUND"),
            ErrorKind::NeedsConfig => (400, "load", "TOOL_CONFIGURATION_REQUIRED"),
            ErrorKind::Package => (400, "load", "INVALID_TOOL"),
            ErrorKind::Tool | ErrorKind::Limit | ErrorKind::Cancelled => (200, "execute", "TOOL_EXECUTION_FAILED"),
            ErrorKind::Timeout => (200, "execute", "EXECUTION_TIMEOUT"),
            ErrorKind::TooMany => (429, "executor", "EXECUTOR_UNAVAILABLE"),
            ErrorKind::Unreachable => (502, "executor", "EXECUTOR_UNAVAILABLE"),
            ErrorKind::System => (500, "executor", "EXECUTOR_INTERNAL_ERROR"),
        };
        let error = error.hint.iter().fold(error.message.clone(), |message, hint| format!("{message} (hint: {hint})"));
        (
            status,
            Self {
                success: false,
                error,
                error_stage,
                error_code,
                retryable: error_stage == "executor",
                execution_time_ms,
                available_exports: None,
            },
        )
    }
}

/// What a failure's code means, in protocol 1.0 or 1.1. The oldest executors give none.
pub(crate) fn kind_of(code: Option<&str>, status: u16) -> ErrorKind {
    match (code.unwrap_or_default(), status) {
        ("PACKAGE_NOT_FOUND" | "TOOL_NOT_FOUND", _) | ("", 404) => ErrorKind::NotFound,
        ("PACKAGE_IMPORT_FAILED" | "TOOL_INVALID" | "INVALID_TOOL" | "SCHEMA_UNAVAILABLE", _) => ErrorKind::Package,
        ("TOOL_CONFIGURATION_REQUIRED" | "UNAUTHORIZED" | "AUTHENTICATION_REQUIRED", _) | (_, 401) => {
            ErrorKind::NeedsConfig
        }
        ("INVALID_REQUEST", _) => ErrorKind::InvalidInput,
        ("EXECUTION_TIMEOUT", _) => ErrorKind::Timeout,
        ("INTERNAL_ERROR" | "EXECUTOR_UNAVAILABLE" | "EXECUTOR_INTERNAL_ERROR", _) => ErrorKind::Unreachable,
        _ => ErrorKind::Tool,
    }
}
