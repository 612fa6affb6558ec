//! Finds the Node that runs tools.

mod download;

use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};
use toolyard_sandbox::Shown;
use toolyard_types::{ContentHash, Context, ErrorKind, Progress, Result, compiled_once};

use crate::NodeSettings;
use crate::cache::{Cache, file_stamp};

const OLDEST_MAJOR: u32 = 26;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Node {
    pub path: PathBuf,
    /// Without the `v`.
    pub version: String,
    /// Shared libraries outside the system's folders, as in a conda or Homebrew build.
    libraries: Vec<PathBuf>,
    #[serde(default)]
    pub stamp: String,
}

impl Node {
    /// The last choice, if nothing that it rested on has changed.
    pub fn remembered(settings: &NodeSettings, cache: &Cache) -> Option<Self> {
        cache.recall::<Self>(&choice_key(settings)).filter(|node| node.stamp == file_stamp(&node.path))
    }

    pub async fn find(settings: &NodeSettings, cache: &Cache, progress: &dyn Progress) -> Result<Self> {
        if let Some(node) = Self::remembered(settings, cache) {
            return Ok(node);
        }
        let node = Self::choose(settings, cache, progress).await?;
        cache.remember(&choice_key(settings), &node)?;
        Ok(node)
    }

    async fn choose(settings: &NodeSettings, cache: &Cache, progress: &dyn Progress) -> Result<Self> {
        let hint = "install Node 26 or newer, or name one with `path` under [node] in toolyard.toml";
        if let Some(path) = &settings.path {
            let node = Self::probe(path).await.map_err(|error| error.hint(hint))?;
            if node.major() < OLDEST_MAJOR {
                let message = format!("{} is Node {}, which is too old", path.display(), node.version);
                return Err(ErrorKind::System.error(message).hint(hint));
            }
            return Ok(node);
        }
        if let Ok(path) = which::which("node")
            && let Ok(node) = Self::probe(&path).await
            && node.major() >= OLDEST_MAJOR
        {
            return Ok(node);
        }
        let downloaded =
            async { Self::probe(&download::official_build(&settings.mirror, cache, progress).await?).await };
        downloaded.await.map_err(|error| {
            ErrorKind::System.error(format!("there is no recent Node on PATH, and {error}")).hint(hint)
        })
    }

    /// Asks the program itself, since what is on `PATH` may be a version manager's shim.
    #[compiled_once]
    async fn probe(path: &Path) -> Result<Self> {
        let output = tokio::process::Command::new(path)
            .args(["-e", include_str!("../../js/probe.cjs")])
            .env_remove("NODE_OPTIONS")
            .env_remove("NODE_EXTRA_CA_CERTS")
            .output()
            .await
            .cannot(format_args!("run {}", path.display()))?;
        let Ok(mut node) = serde_json::from_slice::<Self>(&output.stdout) else {
            let error = ErrorKind::System.error(format!("{} does not run as Node", path.display()));
            return Err(error.detail(String::from_utf8_lossy(&output.stderr)));
        };
        node.stamp = file_stamp(&node.path);
        node.libraries = node.libraries.iter().map(|library| without_parent_steps(library)).collect();
        let is_system = |library: &Path| {
            ["/lib", "/lib64", "/usr/lib", "/usr/lib64", "/System"].iter().any(|folder| library.starts_with(folder))
        };
        node.libraries.retain(|library| library.is_absolute() && library.is_file() && !is_system(library));
        Ok(node)
    }

    fn major(&self) -> u32 {
        self.version.split('.').next().and_then(|number| number.parse().ok()).unwrap_or(0)
    }

    /// What a sandbox must show for this Node to start.
    pub fn files(&self) -> Vec<Shown> {
        std::iter::once(&self.path).chain(&self.libraries).map(Shown::public).collect()
    }

    /// A `PATH` on which `node` is this one.
    pub fn search_path(&self) -> String {
        format!("{}:/usr/bin:/bin", self.path.parent().unwrap_or(&self.path).display())
    }
}

fn choice_key(settings: &NodeSettings) -> ContentHash {
    let first = settings.path.clone().or_else(|| which::which("node").ok()).unwrap_or_default();
    let configured = settings.path.is_some().to_string();
    ContentHash::of_parts(["node", &configured, &file_stamp(&first), &settings.mirror, download::VERSION])
}

/// Turns `bin/../lib/x` into `lib/x`, and leaves links as they are: the loader asks for a link's name.
fn without_parent_steps(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in path.components() {
        if component == Component::ParentDir {
            plain.pop();
        } else {
            plain.push(component);
        }
    }
    plain
}
