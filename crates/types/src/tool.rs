//! A tool's definition.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Tool {
    pub name: String,
    pub description: String,
    pub input_schema: Value,
    #[serde(default)]
    pub output_schema: Option<Value>,
    /// The tool has a validator of its own, of which `input_schema` is only a rendering.
    #[serde(default)]
    pub validates_input: bool,
    #[serde(default)]
    pub env: Vec<EnvNeed>,
    /// Other names that it answers to.
    #[serde(default)]
    pub aliases: Vec<String>,
    /// Each call waits for a person, unless a rule allows it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub asks_first: bool,
    /// For an MCP server's tool, the rest of its definition. Such a tool's results are in MCP's form.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mcp: Option<serde_json::Map<String, Value>>,
}

impl Tool {
    pub fn answers_to(&self, name: &str) -> bool {
        self.name == name || self.aliases.iter().any(|alias| alias == name)
    }

    /// The variables that it cannot run without.
    pub fn required_env(&self) -> impl Iterator<Item = &str> {
        self.env.iter().filter(|need| need.required && need.default.is_none()).map(|need| need.name.as_str())
    }
}

/// An environment variable that a tool reads.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct EnvNeed {
    pub name: String,
    pub description: String,
    pub required: bool,
    pub default: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Health {
    Working,
    NeedsConfig,
    Broken,
    Unknown,
}

impl Health {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Working => "working",
            Self::NeedsConfig => "needs_config",
            Self::Broken => "broken",
            Self::Unknown => "unknown",
        }
    }
}
