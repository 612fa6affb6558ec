//! The starter catalogue: well-known packages that search shows before they are installed.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;
use toolyard_types::{About, EnvNeed, Health, HostRule, Tool};

use super::{Entry, Hit, Package};
use crate::install::REGISTRY_ORIGIN;

pub(super) const FILE: &str = include_str!("starters.toml");
/// Below any installed tool.
const QUALITY: f64 = 0.3;

pub(crate) static STARTERS: LazyLock<BTreeMap<String, Starter>> =
    LazyLock::new(|| toml::from_str(FILE).expect("the file is fixed, and tested"));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Starter {
    #[serde(default)]
    pub is_mcp_server: bool,
    category: String,
    description: String,
    /// The keys that it needs, each with the hosts that it is for.
    #[serde(default)]
    pub keys: BTreeMap<String, Vec<HostRule>>,
    /// A description for each name.
    tools: BTreeMap<String, String>,
}

impl Starter {
    pub fn hits(&self, name: &str) -> Vec<Hit> {
        let keywords = self.is_mcp_server.then(|| "mcp".to_owned()).into_iter().collect();
        let about = About {
            description: Some(self.description.clone()),
            category: Some(self.category.clone()),
            keywords,
            ..About::default()
        };
        let package = Package {
            name: name.into(),
            version: "latest".into(),
            origin: REGISTRY_ORIGIN.into(),
            is_public: true,
            about,
            ..Package::default()
        };
        let need = |(name, hosts): (&String, &Vec<HostRule>)| {
            let hosts: Vec<String> = hosts.iter().map(ToString::to_string).collect();
            EnvNeed {
                name: name.clone(),
                description: format!("A key for {}", hosts.join(", ")),
                required: true,
                default: None,
            }
        };
        let hit = |(tool, description): (&String, &String)| {
            let (id, input_schema) = (format!("{name}::{tool}"), serde_json::json!({"type": "object"}));
            let tool = Tool {
                name: tool.clone(),
                description: description.clone(),
                input_schema,
                env: self.keys.iter().map(need).collect(),
                ..Tool::default()
            };
            let entry = Entry {
                id,
                tool,
                health: Health::Unknown,
                health_detail: Some("not installed".into()),
                checked_at: None,
                quality: QUALITY,
            };
            Hit { package: package.clone(), entry }
        };
        self.tools.iter().map(hit).collect()
    }
}
