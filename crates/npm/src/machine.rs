//! What this machine runs tools with: a Node, a tested sandbox and the worker's JavaScript.

use std::path::PathBuf;
use std::sync::Arc;

use toolyard_egress::{Authority, Egress};
use toolyard_sandbox::{Budget, Method, Network, Sandbox, Shown, Spec};
use toolyard_types::{ContentHash, ErrorKind, Limits, Progress, Result};

use crate::cache::{Cache, file_stamp};
use crate::node::Node;
use crate::{Config, Npm, self_test};

const RUNTIME_FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/runtime.rs"));
const RUNTIME_FOLDER: &str = concat!("runtime-", env!("RUNTIME_ID"));
const AUTHORITY_FOLDER: &str = "authority";
const CERTIFICATE_FILE: &str = "certificate.pem";
const KEY_FILE: &str = "key.pem";

pub(crate) struct Machine {
    pub node: Node,
    pub sandbox: Sandbox,
    /// The folder of the worker's JavaScript.
    pub runtime: PathBuf,
    pub egress: Arc<Egress>,
    /// Of the authority that egress signs with.
    pub certificate: PathBuf,
}

/// What `doctor` reports.
pub struct Checkup {
    pub node_path: PathBuf,
    pub node_version: String,
    pub method: Method,
    /// The stronger methods, each with why it cannot be used.
    pub passed_over: Vec<(Method, String)>,
}

impl Npm {
    /// Finds Node and tests the sandbox afresh.
    pub async fn check_up(&self, progress: &dyn Progress) -> Result<Checkup> {
        self.cache.forget_facts();
        let mut passed_over = Vec::new();
        let Machine { node, sandbox, .. } =
            Machine::test(&self.config, &self.cache, progress, &mut passed_over).await?;
        Ok(Checkup { node_path: node.path, node_version: node.version, method: sandbox.method, passed_over })
    }
}

impl Machine {
    pub fn remembered(config: &Config, cache: &Cache) -> Option<Self> {
        let node = Node::remembered(&config.node, cache)?;
        let method = cache.recall(&verdict_key(config, &node))?;
        Some(Self::new(config, cache, node, method)).filter(Self::is_present)
    }

    pub fn is_present(&self) -> bool {
        self.runtime.is_dir() && self.certificate.is_file() && self.node.path.exists()
    }

    pub async fn prepare(config: &Config, cache: &Cache, progress: &dyn Progress) -> Result<Self> {
        match Self::remembered(config, cache) {
            Some(machine) => Ok(machine),
            None => Self::test(config, cache, progress, &mut Vec::new()).await,
        }
    }

    async fn test(
        config: &Config,
        cache: &Cache,
        progress: &dyn Progress,
        failures: &mut Vec<(Method, String)>,
    ) -> Result<Self> {
        let node = Node::find(&config.node, cache, progress).await?;
        write_runtime(cache)?;
        write_authority(cache)?;
        progress.step("Testing the sandbox");
        let configured = config.sandbox.method.as_slice();
        for &method in if configured.is_empty() { Method::CANDIDATES } else { configured } {
            let machine = Self::new(config, cache, node.clone(), method);
            match self_test::run(&machine).await {
                Ok(()) => return cache.remember(&verdict_key(config, &node), &method).map(|()| machine),
                Err(error) => failures.push((method, error.message)),
            }
        }
        let causes: Vec<String> =
            failures.iter().map(|(method, cause)| format!("{}: {cause}", method.name())).collect();
        Err(ErrorKind::System
            .error("no sandbox passed its self-test on this machine, so no tool will run")
            .detail(causes.join("\n"))
            .hint(
                "on Linux, use 5.14 or newer with user namespaces allowed or Landlock turned on; see docs/sandbox.md",
            ))
    }

    fn new(config: &Config, cache: &Cache, node: Node, method: Method) -> Self {
        let hidden = config.hidden.iter().cloned().chain([cache.root().to_owned()]).collect();
        let sandbox = Sandbox { method, launcher: config.launcher.clone(), hidden };
        let authority = cache.program(AUTHORITY_FOLDER);
        let egress = Egress::new(config.network.clone(), Authority::with_key_at(authority.join(KEY_FILE)));
        Self {
            node,
            sandbox,
            runtime: cache.program(RUNTIME_FOLDER),
            egress,
            certificate: authority.join(CERTIFICATE_FILE),
        }
    }

    /// Names what a bundle's code cache and description depend on.
    pub fn build_name(&self) -> String {
        format!("node-{}-{}", self.node.version, env!("RUNTIME_ID"))
    }

    /// A sandbox for Node with no network and no arguments yet.
    pub fn node_spec(&self, limits: &Limits, mut paths: Vec<Shown>) -> Spec {
        paths.extend(self.node.files());
        paths.push(Shown::public(&self.runtime));
        let mut spec = Spec {
            program: self.node.path.clone(),
            args: Vec::new(),
            env: [("PATH".into(), self.node.search_path())].into(),
            paths,
            network: Network::None,
            budget: Budget {
                memory_bytes: limits.memory.as_u64(),
                threads: limits.processes,
                scratch_bytes: limits.scratch.as_u64(),
            },
        };
        if !self.sandbox.method.can_attach() {
            add_node_option(&mut spec, &self.preload("machine-facts.cjs"));
        }
        spec
    }

    /// The option that runs one of our scripts first, in each Node that a sandbox starts.
    pub fn preload(&self, script: &str) -> String {
        format!("--require {}", serde_json::Value::from(self.runtime.join(script).to_string_lossy()))
    }
}

pub(crate) fn add_node_option(spec: &mut Spec, option: &str) {
    let options = spec.env.entry("NODE_OPTIONS".into()).or_default();
    *options = format!("{options} {option}").trim_start().to_owned();
}

fn write_runtime(cache: &Cache) -> Result<()> {
    let stage = cache.stage()?;
    RUNTIME_FILES.iter().try_for_each(|(name, source)| stage.write(name, source))?;
    stage.publish(&cache.program(RUNTIME_FOLDER))
}

fn write_authority(cache: &Cache) -> Result<()> {
    let folder = cache.program(AUTHORITY_FOLDER);
    if folder.is_dir() {
        return Ok(());
    }
    let (stage, (certificate, key)) = (cache.stage()?, Authority::generate()?);
    stage.write(CERTIFICATE_FILE, certificate)?;
    stage.write_with_mode(KEY_FILE, key.expose(), 0o600)?;
    stage.publish(&folder)
}

/// A verdict holds for one build of Toolyard and Node, one user, one kernel and one container.
fn verdict_key(config: &Config, node: &Node) -> ContentHash {
    let namespaces = ["user", "mnt"].map(|kind| std::fs::read_link(format!("/proc/self/ns/{kind}")).ok());
    let kernel = rustix::system::uname();
    let setting = (config.sandbox.method, rustix::process::geteuid(), kernel.release(), kernel.version(), namespaces);
    ContentHash::of_parts(["sandbox", &node.stamp, &file_stamp(&config.launcher), &format!("{setting:?}")])
}
