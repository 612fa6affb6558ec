//! Allow, ask or deny, for one agent. The registry's own rules hold as well.

use std::cmp::Reverse;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolyard_registry::rules::{Permission, matches};
use toolyard_types::{ErrorKind, Result, text};

const MAX_PATTERN_BYTES: usize = 500;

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

/// Rules that were given in no order. One that is an exception to another goes before it, and otherwise the strictest does.
pub fn ranked(mut rules: Vec<PermissionRule>) -> Vec<PermissionRule> {
    let patterns: Vec<String> = rules.iter().map(|rule| rule.pattern.to_lowercase()).collect();
    rules.sort_by_cached_key(|rule| {
        let own = rule.pattern.to_lowercase();
        let covers = |other: &&String| {
            **other != own
                && [format!("{other}::*"), format!("*::{other}"), (*other).clone()].iter().any(|it| matches(it, &own))
        };
        Reverse((own.contains("::") && !own.contains('*'), patterns.iter().filter(covers).count(), rule.permission))
    });
    rules
}

/// A pattern with a version or a path would silently match nothing.
pub(crate) fn check_pattern(pattern: &str) -> Result<()> {
    let source = pattern.trim().split("::").next().unwrap_or_default();
    if source.is_empty()
        || source.starts_with(['.', '/'])
        || source.rfind('@').is_some_and(|at| at > 0)
        || pattern.len() > MAX_PATTERN_BYTES
    {
        let error = ErrorKind::Usage
            .error(format!("`{}` is no pattern: it names tools with no version or path", text::head(pattern, 100)));
        return Err(error.hint("write source::tool, 'source::delete_*', a source or a tool"));
    }
    Ok(())
}

impl Permissions {
    pub(crate) fn of(&self, source: &str, tool: &str) -> Option<Permission> {
        self.rules
            .iter()
            .find(|rule| names_tool(&rule.pattern, source, tool))
            .map(|rule| rule.permission)
            .or(self.default)
    }

    /// For a copy of a stranger's agent, which would otherwise spend its new owner's grants unasked.
    pub(crate) fn keep_only_restrictions(&mut self) {
        self.default.take_if(|permission| *permission == Permission::Allow);
        self.rules.iter_mut().for_each(|rule| rule.permission = rule.permission.max(Permission::Ask));
    }

    /// For a stranger's agent, whose word must not be enough to spend the caller's grants.
    pub(crate) fn only_strict(&self, source: &str, tool: &str) -> Option<Permission> {
        self.of(source, tool).filter(|permission| *permission != Permission::Allow)
    }
}
