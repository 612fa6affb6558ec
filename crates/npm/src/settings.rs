//! This crate's tables in `toolyard.toml`.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use bytesize::ByteSize;
use serde::{Deserialize, Serialize};
use toolyard_sandbox::Method;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct NodeSettings {
    pub path: Option<PathBuf>,
    /// Where the official builds are downloaded from.
    pub mirror: String,
}

impl Default for NodeSettings {
    fn default() -> Self {
        Self { path: None, mirror: "https://nodejs.org/dist".into() }
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PoolSettings {
    pub spares: usize,
    pub max_workers: NonZeroUsize,
    /// For one caller's calls of one tool.
    pub max_parallel_calls: NonZeroUsize,
    #[serde(with = "humantime_serde")]
    pub idle_timeout: Duration,
}

impl Default for PoolSettings {
    fn default() -> Self {
        Self {
            spares: 2,
            max_workers: const { NonZeroUsize::new(128).unwrap() },
            max_parallel_calls: const { NonZeroUsize::new(16).unwrap() },
            idle_timeout: Duration::from_secs(300),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SandboxSettings {
    /// Unset, the strongest that passes the self-test.
    pub method: Option<Method>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CacheSettings {
    /// Of packages, their builds and the package manager's store.
    pub max_size: ByteSize,
}

impl Default for CacheSettings {
    fn default() -> Self {
        Self { max_size: ByteSize::gib(10) }
    }
}
