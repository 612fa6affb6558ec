//! `toolyard.toml`.

use std::io::ErrorKind::NotFound;
use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use toolyard_npm::{NodeSettings, PoolSettings, SandboxSettings};
use toolyard_types::{Context, ErrorKind, Limits, Result, text};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub limits: Limits,
    pub network: toolyard_egress::NetworkSettings,
    pub node: NodeSettings,
    pub pool: PoolSettings,
    pub runs: RunSettings,
    pub sandbox: SandboxSettings,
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

impl Settings {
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
