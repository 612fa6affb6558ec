//! `toolyard.toml`.

use std::collections::BTreeMap;
use std::io::ErrorKind::NotFound;
use std::num::NonZeroU32;
use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use toolyard_npm::{CacheSettings, NodeSettings, PoolSettings, SandboxSettings};
use toolyard_types::{Context, ErrorKind, Limits, Result, text};
use url::Url;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// Each app reads its own table.
    #[serde(skip_serializing_if = "toml::Table::is_empty")]
    pub apps: toml::Table,
    pub audit: AuditSettings,
    pub cache: CacheSettings,
    pub decisions: DecisionSettings,
    pub forge: ForgeSettings,
    pub limits: Limits,
    pub mail: MailSettings,
    pub mcp: toolyard_mcp::McpSettings,
    pub models: toolyard_model::ModelSettings,
    pub network: toolyard_egress::NetworkSettings,
    pub node: NodeSettings,
    pub pool: PoolSettings,
    pub runs: RunSettings,
    pub sandbox: SandboxSettings,
    pub search: toolyard_search::SearchSettings,
    pub server: ServerSettings,
    pub sso: Option<SsoSettings>,
    pub sync: SyncSettings,
    pub writing: WritingSettings,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct WritingSettings {
    /// That a message asks for a tool, from 0 to 1.
    pub confidence: f64,
    pub repairs: u32,
    /// Of a hundred calls, those that a new version gets at first.
    pub first_share: u8,
    #[serde(with = "humantime_serde")]
    pub retire_after: Duration,
}

impl Default for WritingSettings {
    fn default() -> Self {
        Self { confidence: 0.7, repairs: 3, first_share: 100, retire_after: Duration::from_secs(30 * 24 * 60 * 60) }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ForgeSettings {
    pub repository: Option<String>,
    /// The name of a variable or of the owner's secret.
    pub token: String,
    #[serde(with = "humantime_serde")]
    pub every: Duration,
    /// Any of them approves.
    pub labels: Vec<String>,
    /// Toolyard users, by their logins there.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub approvers: BTreeMap<String, String>,
    /// By the label that starts each.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub agents: BTreeMap<String, String>,
}

impl Default for ForgeSettings {
    fn default() -> Self {
        let (repository, approvers, agents) = Default::default();
        let labels = ["approved", "claude-approved"].map(String::from).into();
        Self { repository, token: "GITHUB_TOKEN".into(), every: Duration::from_secs(30), labels, approvers, agents }
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DecisionSettings {
    /// Older ones move to files. Unset, none does.
    #[serde(with = "humantime_serde")]
    pub keep: Option<Duration>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RunSettings {
    #[serde(with = "humantime_serde")]
    pub keep: Duration,
}

impl Default for RunSettings {
    fn default() -> Self {
        Self { keep: Duration::from_secs(30 * 24 * 60 * 60) }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MailSettings {
    /// Of a relay that needs no password.
    pub url: Option<String>,
    pub from: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ServerSettings {
    /// Where others reach this server.
    pub public_url: Option<Url>,
    /// Networks whose `X-Forwarded-For` is believed.
    pub trusted_proxies: Vec<ipnet::IpNet>,
    pub sign_up: bool,
    /// Anyone may search the public sources, with no key.
    pub public_listing: bool,
    /// Requests in hand at once.
    pub max_requests: usize,
    /// After SIGTERM, for how long it is not ready but still answers, and then for how long requests may finish.
    #[serde(with = "humantime_serde")]
    pub drain_delay: Duration,
    #[serde(with = "humantime_serde")]
    pub drain_time: Duration,
    pub rate: RateSettings,
}

impl Default for ServerSettings {
    fn default() -> Self {
        let (public_url, trusted_proxies, sign_up, public_listing, drain_delay, rate) = Default::default();
        let (max_requests, drain_time) = (4096, Duration::from_secs(25));
        Self { public_url, trusted_proxies, sign_up, public_listing, max_requests, drain_delay, drain_time, rate }
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AuditSettings {
    #[serde(with = "humantime_serde")]
    pub keep: Duration,
}

impl Default for AuditSettings {
    fn default() -> Self {
        Self { keep: Duration::from_hours(2 * 8766) }
    }
}

/// Only those in one of its domains or groups may sign in.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SsoSettings {
    pub issuer: String,
    pub client_id: String,
    /// The name of a variable or of the owner's secret.
    pub client_secret: String,
    pub scopes: Vec<String>,
    /// Of verified addresses. `*` lets in all whom the provider signs in.
    pub domains: Vec<String>,
    pub groups: Vec<String>,
    /// If there are any, they decide who is an admin, at each sign-in.
    pub admin_groups: Vec<String>,
    pub groups_claim: String,
    #[serde(with = "humantime_serde")]
    pub session: Duration,
}

impl Default for SsoSettings {
    fn default() -> Self {
        let (issuer, client_id, domains, groups, admin_groups) = Default::default();
        let (client_secret, groups_claim) = ("OIDC_CLIENT_SECRET".into(), "groups".into());
        let (scopes, session) =
            (["openid", "email", "profile"].map(String::from).into(), Duration::from_secs(12 * 60 * 60));
        Self { issuer, client_id, client_secret, scopes, domains, groups, admin_groups, groups_claim, session }
    }
}

/// Requests a minute.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RateSettings {
    pub key: NonZeroU32,
    pub address: NonZeroU32,
    /// From one address, with no key or a wrong one.
    pub anonymous: NonZeroU32,
    /// That check a password or send mail: from one address, and about one account.
    pub sign_in: NonZeroU32,
}

impl Default for RateSettings {
    fn default() -> Self {
        let [key, address, anonymous, sign_in] =
            [3_000_000, 6_000_000, 1200, 20].map(|rate| NonZeroU32::MIN.saturating_add(rate - 1));
        Self { key, address, anonymous, sign_in }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SyncSettings {
    /// Unset, a server never syncs by itself.
    #[serde(with = "humantime_serde")]
    pub every: Option<Duration>,
    pub keywords: Vec<String>,
    /// The folder that has a CouchDB-style `_changes`.
    pub changes_url: Option<Url>,
    /// The folder that has `point/last-month/<package>`.
    pub downloads_url: Option<Url>,
}

impl Default for SyncSettings {
    fn default() -> Self {
        Self {
            every: None,
            keywords: ["tpmjs", "tpmjs-tool", "tpm-tool"].map(String::from).into(),
            changes_url: None,
            downloads_url: None,
        }
    }
}

impl Settings {
    /// The table `[apps.NAME]`.
    pub fn of_app<T: serde::de::DeserializeOwned>(&self, name: &str) -> Result<T> {
        let table = self.apps.get(name).cloned().unwrap_or(toml::Table::new().into());
        table.try_into().map_err(|fault| {
            ErrorKind::Usage.error(format!("[apps.{name}] in toolyard.toml is not valid")).detail(fault.to_string())
        })
    }

    pub fn read(file: &Path) -> Result<Self> {
        let bytes = match std::fs::read(file) {
            Err(error) if error.kind() == NotFound => return Ok(Self::default()),
            read => read.cannot(format_args!("read {}", file.display()))?,
        };
        let invalid = |cause: String| {
            let error = ErrorKind::Usage.error(format!("{} is not valid", file.display()));
            error.detail(cause).hint("docs/settings.md lists every setting")
        };
        let text = text::decode(&bytes).ok_or_else(|| invalid("it is not UTF-8".into()))?;
        toml::from_str(&text).map_err(|fault| invalid(fault.to_string()))
    }
}
