//! TPMJS's JSON shapes for tools.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use chrono::{DateTime, Utc};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolyard_registry::catalogue::{Entry, Package};
use toolyard_types::{EnvNeed, ErrorKind, Health, Json, Result, Secret, ToolId};

use crate::answer::{Answer, Bare, Pagination};

pub(crate) const OFFICIAL_TAG: &str = "tpmjs";

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum TpmjsHealth {
    Healthy,
    Broken,
    Unknown,
}

impl TpmjsHealth {
    pub(crate) fn of_import(health: Health) -> Self {
        if health == Health::Broken { Self::Broken } else { Self::Healthy }
    }

    pub(crate) fn of_execution(health: Health) -> Self {
        match health {
            Health::Working => Self::Healthy,
            Health::Broken => Self::Broken,
            Health::NeedsConfig | Health::Unknown => Self::Unknown,
        }
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ToolView {
    /// Stands for `toolId` where a slash cannot go.
    pub id: String,
    pub tool_id: String,
    pub name: String,
    pub description: String,
    pub input_schema: Value,
    pub quality_score: f64,
    pub health: Health,
    pub import_health: TpmjsHealth,
    pub execution_health: TpmjsHealth,
    pub health_check_error: Option<String>,
    pub last_health_check: Option<DateTime<Utc>>,
    /// One that is not installs when it is first run, or files an approval.
    pub installed: bool,
    pub tags: Vec<String>,
    pub package: PackageView,
    /// Successful calls in the last week. Only `trending` gives it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub calls: Option<i64>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PackageView {
    pub npm_package_name: String,
    pub npm_version: String,
    pub npm_description: Option<String>,
    pub category: String,
    pub frameworks: Vec<String>,
    pub env: Vec<EnvNeed>,
    pub npm_repository: Option<String>,
    pub npm_keywords: Vec<String>,
    pub npm_downloads_last_month: i64,
    pub npm_deprecated: Option<String>,
    /// It has the keyword `tpmjs`, which says nothing of who published it.
    pub is_official: bool,
}

impl PackageView {
    pub(crate) fn of(package: &Package, env: Vec<EnvNeed>) -> Self {
        let about = package.about.clone();
        Self {
            npm_package_name: package.name.clone(),
            npm_version: package.version.clone(),
            npm_description: about.description,
            category: about.category.unwrap_or_else(|| "utilities".into()),
            frameworks: about.frameworks,
            env,
            npm_repository: about.repository,
            is_official: about.keywords.iter().any(|keyword| keyword == OFFICIAL_TAG),
            npm_keywords: about.keywords,
            npm_downloads_last_month: package.downloads,
            npm_deprecated: package.deprecated.clone(),
        }
    }
}

impl ToolView {
    pub(crate) fn of(package: &Package, Entry { id, tool, health, health_detail, checked_at, quality }: Entry) -> Self {
        Self {
            id: BASE64_URL_SAFE_NO_PAD.encode(&id),
            tool_id: id,
            name: tool.name,
            description: tool.description,
            input_schema: tool.input_schema,
            quality_score: quality,
            health,
            import_health: if package.is_installed() { TpmjsHealth::of_import(health) } else { TpmjsHealth::Unknown },
            execution_health: TpmjsHealth::of_execution(health),
            health_check_error: health_detail,
            last_health_check: checked_at,
            installed: package.is_installed(),
            tags: package.about.keywords.clone(),
            package: PackageView::of(package, tool.env),
            calls: None,
        }
    }
}

/// From either of a [`ToolView`]'s two ids.
pub(crate) fn parse_tool_id(id: &str) -> Result<ToolId> {
    let decoded =
        || String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(id).ok()?).ok().filter(|decoded| decoded.contains("::"));
    let id: ToolId = if id.contains("::") { id.parse() } else { decoded().as_deref().unwrap_or(id).parse() }?;
    crate::request::refuse_nul(id.source.to_string().contains('\0')).map(|()| id)
}

/// Numbers and booleans become text. An array, which is what a package declares, is ignored.
pub(crate) fn parse_env(env: Option<Json>) -> Result<BTreeMap<String, Secret>> {
    let invalid = || ErrorKind::Usage.error("`env` is an object of names and text values");
    let variable = |(name, value): (String, Value)| match value {
        Value::Null => None,
        Value::String(text) if !text.contains('\0') => Some(Ok((name, Secret::new(text)))),
        Value::Number(_) | Value::Bool(_) => Some(Ok((name, Secret::new(value.to_string())))),
        _ => Some(Err(invalid())),
    };
    match env.map(|env| env.to_value()).transpose()? {
        None | Some(Value::Array(_)) => Ok(BTreeMap::new()),
        Some(Value::Object(variables)) => variables.into_iter().filter_map(variable).collect(),
        Some(_) => Err(invalid()),
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct SearchAnswer {
    pub success: bool,
    pub query: String,
    pub filters: SearchFilters,
    pub results: SearchResults,
    pub pagination: Pagination,
    /// Why some or all of the ranking went by keywords alone, if it did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// What to try, when nothing matches.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct SearchFilters {
    pub category: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct SearchResults {
    pub total: usize,
    pub returned: usize,
    pub tools: Vec<ToolView>,
}

impl Answer for SearchAnswer {
    const PAGE_SIZES: Option<(u32, u32)> = Some((10, 100));

    fn respond(self) -> axum::response::Response {
        Bare(self).respond()
    }

    fn schema(generator: &mut SchemaGenerator) -> Option<Schema> {
        Bare::<Self>::schema(generator)
    }
}
