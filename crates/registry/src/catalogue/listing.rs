//! How a version and its tools are shown.

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolyard_store::{StoredSource, StoredTool, StoredVersion};
use toolyard_types::{About, ContentHash, Health, Tool};

use crate::grants::missing_variables;
use crate::resolve::Resolved;

/// One version of a source.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Package {
    /// Empty for one of the starter catalogue, which is not installed.
    pub source_id: String,
    pub name: String,
    pub version: String,
    pub hash: Option<ContentHash>,
    /// `registry`, `published`, a path, or an executor's URL.
    pub origin: String,
    pub is_public: bool,
    #[serde(flatten)]
    pub about: About,
    pub downloads: i64,
    pub deprecated: Option<String>,
    pub is_withdrawn: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    pub id: String,
    #[serde(flatten)]
    pub tool: Tool,
    /// For this caller: `needs_config` if their grants lack a variable.
    pub health: Health,
    pub health_detail: Option<String>,
    pub checked_at: Option<DateTime<Utc>>,
    /// From 0 to 1, by TPMJS's formula. Scenarios add or take up to 0.1.
    pub quality: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Listing {
    #[serde(flatten)]
    pub package: Package,
    pub warnings: Vec<String>,
    pub holds_grants: bool,
    pub tools: Vec<Entry>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Hit {
    pub package: Package,
    pub entry: Entry,
}

impl Package {
    pub(crate) fn of(source: &StoredSource, version: &StoredVersion) -> Self {
        Self {
            source_id: source.id.clone(),
            name: source.identity.name.clone(),
            version: version.label.clone(),
            hash: Some(version.hash.clone()),
            origin: source.identity.origin.clone(),
            is_public: source.is_public,
            about: version.about.clone(),
            downloads: source.downloads,
            deprecated: version.deprecated.clone(),
            is_withdrawn: version.is_withdrawn,
        }
    }

    pub fn is_installed(&self) -> bool {
        !self.source_id.is_empty()
    }
}

impl Entry {
    /// As a caller with no grants sees it. `reference` is how the source is named in its id.
    pub(crate) fn of(
        package: &Package,
        reference: &str,
        StoredTool { tool, declared, verdict, pass_rate, .. }: &StoredTool,
    ) -> Self {
        Self {
            id: format!("{reference}::{}", tool.name),
            tool: tool.clone(),
            health: verdict.health,
            health_detail: verdict.detail.clone(),
            checked_at: Some(verdict.checked_at),
            quality: quality(package, &declared.sections, *pass_rate),
        }
    }

    /// Probes have no grants, so whether a tool lacks a variable is for each caller to work out.
    pub(crate) fn given(mut self, provides: impl Fn(&str) -> bool) -> Self {
        let missing: Vec<&str> = self.tool.required_env().filter(|name| !provides(name)).collect();
        if self.health != Health::Broken && !missing.is_empty() {
            (self.health, self.health_detail) = (Health::NeedsConfig, Some(format!("needs {}", missing.join(", "))));
        } else if self.health == Health::NeedsConfig && self.tool.env.iter().any(|need| provides(&need.name)) {
            (self.health, self.health_detail) = (Health::Unknown, None);
        }
        self
    }
}

/// The formula's term for repository stars is left out, as nothing here asks a forge for them.
fn quality(package: &Package, sections: &[String], pass_rate: Option<f64>) -> f64 {
    let tier = if package.about.is_rich { 0.6 } else { 0.4 };
    let downloads = ((package.downloads.max(0) as f64 + 1.0).log10() / 15.0).min(0.2);
    let sections: f64 = sections.iter().map(|section| if section == "parameters" { 0.04 } else { 0.03 }).sum();
    let scenarios = pass_rate.map_or(0.0, |rate| 0.2 * rate - 0.1);
    ((tier + downloads + sections + scenarios).min(1.0) * 100.0).round() / 100.0
}

impl Resolved {
    pub(crate) fn listing(&self) -> Listing {
        let (package, reference) = (Package::of(&self.source, &self.version), self.reference());
        let tools = self.tools.iter().map(|tool| {
            let entry = Entry::of(&package, &reference, &tool.stored).given(|name| self.access.provides(name));
            match missing_variables(self, &self.access, tool).filter(|_| entry.health != Health::Broken) {
                Some(_) => Entry { health: Health::NeedsConfig, ..entry },
                None => entry,
            }
        });
        Listing {
            tools: tools.collect(),
            package,
            warnings: self.version.warnings.clone(),
            holds_grants: self.granted_version.is_some(),
        }
    }
}
