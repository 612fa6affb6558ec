//! What a confined process is given.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// Whom root's programs run as.
pub(crate) const NOBODY: u32 = 65534;

/// A way to confine a process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Method {
    /// Linux namespaces, with Landlock and seccomp inside them.
    Namespaces,
    /// Landlock and seccomp alone, where Linux denies namespaces.
    Landlock,
    /// The sandbox of macOS.
    Seatbelt,
}

impl Method {
    /// The methods that this platform may have, strongest first.
    pub const CANDIDATES: &[Self] =
        if cfg!(target_os = "macos") { &[Self::Seatbelt] } else { &[Self::Namespaces, Self::Landlock] };

    pub fn name(self) -> &'static str {
        match self {
            Self::Namespaces => "namespaces",
            Self::Landlock => "landlock",
            Self::Seatbelt => "seatbelt",
        }
    }

    /// Where it falls short of namespaces.
    pub fn coarser_limits(self) -> Vec<&'static str> {
        if self == Self::Namespaces {
            return Vec::new();
        }
        let mut limits = vec![
            "scratch space and processes are watched, not capped, so a tool can pass those limits for a moment",
            "a tool can tell whether a file exists and how large it is, though it cannot read it",
            "workers cannot be booted ahead, so each first call waits for Node to start",
            "only Node's own sockets reach the network; other programs and native addons get none",
        ];
        limits.extend(match self {
            Self::Seatbelt => &["a child that detaches itself can outlive its tool, still confined", "threads are not counted"][..],
            _ => &[
                "a tool's child processes can outlive Toolyard, still confined, if its launcher is killed too",
                "changes of file modes and times are ignored, and before Linux 6.12 a tool cannot signal its children",
                "if a granted folder holds Toolyard's home or cache, their file names show, and the folders above them take no new files",
            ],
        });
        limits
    }

    /// Whether a process that has started can be shown more paths.
    pub fn can_attach(self) -> bool {
        self == Self::Namespaces
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Spec {
    pub program: PathBuf,
    pub args: Vec<String>,
    /// The whole environment, with `HOME`, `TMPDIR` and `XDG_RUNTIME_DIR` naming the scratch folder unless it has them.
    pub env: BTreeMap<String, String>,
    /// What it sees besides the system's programs and libraries, each at its own path.
    pub paths: Vec<Shown>,
    pub network: Network,
    pub budget: Budget,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shown {
    pub path: PathBuf,
    pub writable: bool,
    /// File modes may keep other users out of it, and root's workers run as another user.
    pub private: bool,
    /// With namespaces, where it appears if that is not its own path.
    pub at: Option<PathBuf>,
    /// What stays hidden in it, unless another path shows that too.
    pub withheld: Vec<PathBuf>,
}

impl Shown {
    /// A path that every user may read, such as an installed package.
    pub fn public(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), writable: false, private: false, at: None, withheld: Vec::new() }
    }

    pub fn readable(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), writable: false, private: true, at: None, withheld: Vec::new() }
    }

    pub fn writable(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), writable: true, private: true, at: None, withheld: Vec::new() }
    }

    /// Makes a folder that belongs to the user whom programs run as.
    pub fn handed_over(path: &Path, at: Option<PathBuf>) -> std::io::Result<Self> {
        std::fs::create_dir_all(path)?;
        if rustix::process::geteuid().is_root() {
            // This fails for a user who is root only in name, and whose programs need no change.
            let _ = std::os::unix::fs::chown(path, Some(NOBODY), Some(NOBODY));
        }
        Ok(Self { path: path.into(), writable: true, private: false, at, withheld: Vec::new() })
    }

    pub fn place(&self) -> &Path {
        self.at.as_deref().unwrap_or(&self.path)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Network {
    None,
    /// Connections end at sockets that Toolyard holds. With namespaces, those come from
    /// [`crate::Process::attach`]. Without, all of them go to this loopback port.
    Egress {
        proxy_port: Option<u16>,
    },
    /// The machine's own network. Only the package manager gets it.
    Host,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Budget {
    pub memory_bytes: u64,
    pub threads: u64,
    pub scratch_bytes: u64,
}
