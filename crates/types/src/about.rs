//! What a package says of itself.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct About {
    pub description: Option<String>,
    pub category: Option<String>,
    pub keywords: Vec<String>,
    pub frameworks: Vec<String>,
    pub repository: Option<String>,
    pub license: Option<String>,
    /// Its `tpmjs` field says more than the least.
    pub is_rich: bool,
}

/// What a package declares of one tool, and how to check that the tool works.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Declared {
    /// Which of `parameters`, `returns` and `aiAgent` it fills in.
    pub sections: Vec<String>,
    pub health_check: HealthCheck,
    /// An input made up from the schema.
    pub sample: Value,
    /// For an OpenAPI operation, how its request is made.
    #[serde(skip_serializing_if = "Value::is_null")]
    pub operation: Value,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct HealthCheck {
    pub skip_execution: bool,
    pub test_params: Option<Value>,
    pub cleanup: Vec<CleanupStep>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CleanupStep {
    pub tool: String,
    #[serde(default)]
    pub params: serde_json::Map<String, Value>,
    /// For each parameter, the dotted path in the check's output that fills it.
    #[serde(default)]
    pub mapping: BTreeMap<String, String>,
}
