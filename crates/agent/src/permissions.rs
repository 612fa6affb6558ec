//! Allow, ask or deny, for one agent. The registry's own rules hold as well.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolyard_registry::rules::{Permission, matches};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Permissions {
    /// With none, a tool that holds grants is asked about, and any other is allowed.
    pub default: Option<Permission>,
    /// The first that matches counts.
    pub rules: Vec<PermissionRule>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PermissionRule {
    /// `source::tool`, a source or a tool's name, in which `*` stands for any text.
    pub pattern: String,
    pub permission: Permission,
}

pub(crate) fn names_tool(pattern: &str, source: &str, tool: &str) -> bool {
    let pattern = pattern.trim().to_lowercase();
    [&format!("{source}::{tool}"), source, tool].iter().any(|name| matches(&pattern, &name.to_lowercase()))
}

impl Permissions {
    pub(crate) fn of(&self, source: &str, tool: &str) -> Option<Permission> {
        self.rules
            .iter()
            .find(|rule| names_tool(&rule.pattern, source, tool))
            .map(|rule| rule.permission)
            .or(self.default)
    }

    /// For a stranger's agent, whose word must not be enough to spend the caller's grants.
    pub(crate) fn only_strict(&self, source: &str, tool: &str) -> Option<Permission> {
        self.of(source, tool).filter(|permission| *permission != Permission::Allow)
    }
}
