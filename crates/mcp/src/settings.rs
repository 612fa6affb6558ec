//! The table `[mcp]` in `toolyard.toml`.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use toolyard_schema::Dialect;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct McpSettings {
    #[serde(with = "humantime_serde")]
    pub idle_timeout: Duration,
    /// The names of servers that never stop for being idle.
    pub keep_alive: Vec<String>,
    /// Unset, it goes by the client's name.
    pub schemas: Option<Dialect>,
    /// Where this installation's OAuth client is described, for servers that take such a URL as a client id.
    pub client_metadata_url: Option<String>,
}

impl Default for McpSettings {
    fn default() -> Self {
        Self {
            idle_timeout: Duration::from_secs(600),
            keep_alive: Vec::new(),
            schemas: None,
            client_metadata_url: None,
        }
    }
}
