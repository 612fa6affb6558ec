//! Starts programs other than tool packages, in the sandbox that workers get.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;
use toolyard_egress::Gateway;
use toolyard_sandbox::{Exit, Network, Shown};
use toolyard_types::{
    Access, ContentHash, Context, ErrorKind, Grants, Invocation, Limit, Limits, Progress, Result, Silent,
    compiled_once, text,
};

use crate::cache::{Hold, Stage};
use crate::machine::Machine;
use crate::worker::protocol::Request;
use crate::worker::{Link, Log, run_to_end};
use crate::{Confined, Npm};

/// Waits until egress is open, then becomes the program, with the channel as its input and output.
const STARTER: &str = r#"read -r _ <&3 && cd "${1:-.}" && shift && exec "$@" <&3 >&3 3>&-"#;
/// The same through pipes, since a program cannot open a socket as /dev/stdin or /dev/stdout.
const PIPED_STARTER: &str = r#"read -r _ <&3 && cd "${1:-.}" && shift &&
    exit "$({ cat <&3 2>&- 4>&- | { "$@" 3>&- 4>&-; echo $? >&4; } | cat >&3; } 4>&1)""#;
/// Inside the scratch folder, which is where a worker that has already started may write.
const DATA_MOUNT: &str = "/tmp/home";
/// How runtimes other than OpenSSL's and Go's are told whom to trust.
const TRUST_VARIABLES: [&str; 8] = [
    "AWS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "DENO_CERT",
    "GIT_SSL_CAINFO",
    "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH",
    "HTTPLIB2_CA_CERTS",
    "PIP_CERT",
    "REQUESTS_CA_BUNDLE",
];
const INSTALL_TIME: Duration = Duration::from_secs(15 * 60);

/// A running program, and its standard input and output.
pub type Started = (Confined, UnixStream);

/// What one caller gives a program.
#[derive(Clone, Copy)]
pub struct Surroundings<'a> {
    /// The source's.
    pub name: &'a str,
    pub access: &'a Arc<Access>,
    /// Its home folder, which lasts. With none, that is its scratch folder.
    pub data: Option<&'a Path>,
    pub progress: &'a dyn Progress,
}

pub struct Executable<'a> {
    pub path: &'a Path,
    /// What it can see besides its grants.
    pub shown: Vec<Shown>,
    /// Folders that go first in its `PATH`.
    pub search_path: Vec<PathBuf>,
    pub invocation: &'a Invocation,
    /// They follow the invocation's, and are not templates.
    pub more_args: Vec<String>,
}

impl Surroundings<'_> {
    /// The folders that it is given, and where it finds its home.
    pub(crate) fn folders(&self, machine: &Machine) -> Result<(Vec<Shown>, Option<PathBuf>)> {
        let mut paths = granted_folders(self.name, &self.access.grants)?;
        let Some(data) = self.data else { return Ok((paths, None)) };
        let at = machine.sandbox.method.can_attach().then(|| PathBuf::from(DATA_MOUNT));
        let shown = Shown::handed_over(data, at).cannot(format_args!("make {}", data.display()))?;
        let home = shown.place().to_owned();
        paths.push(shown);
        Ok((paths, Some(home)))
    }
}

pub(crate) fn granted_folders(name: &str, grants: &Grants) -> Result<Vec<Shown>> {
    let shown = |(path, &writable): (&PathBuf, &bool)| {
        // A tool that can write its parent could have put a link in its place.
        if path.canonicalize().ok().as_ref() == Some(path) {
            return Ok(Shown { writable, ..Shown::readable(path) });
        }
        let error =
            ErrorKind::NeedsConfig.error(format!("the granted folder {} is gone, or is now a link", path.display()));
        let (name, path) = (text::shell_word(name), text::shell_word(&path.to_string_lossy()));
        Err(error.hint(format!("put it back, or run: toolyard revoke {name} --dir {path}")))
    };
    grants.folders.iter().map(shown).collect()
}

/// Its arguments and variables, with placeholders in them.
pub(crate) fn filled(invocation: &Invocation, gateway: &Gateway) -> Result<(Vec<String>, BTreeMap<String, String>)> {
    let mut env: BTreeMap<String, String> =
        gateway.environment().into_iter().map(|(name, value)| (name.into(), value.into())).collect();
    for (name, value) in &invocation.env {
        env.insert(name.clone(), gateway.fill(value)?);
    }
    Ok((invocation.args.iter().map(|argument| gateway.fill(argument)).collect::<Result<_>>()?, env))
}

impl Npm {
    pub fn limits(&self) -> &Limits {
        &self.config.limits
    }

    pub async fn node_path(&self, progress: &dyn Progress) -> Result<PathBuf> {
        Ok(self.machine(progress).await?.node.path.clone())
    }

    pub async fn start_program(&self, executable: Executable<'_>, around: Surroundings<'_>) -> Result<Started> {
        self.start_holding(executable, around, self.config.limits, None).await
    }

    #[compiled_once]
    pub(crate) async fn start_holding<'a>(
        &'a self,
        Executable { path, shown, search_path, invocation, more_args }: Executable<'a>,
        around: Surroundings<'a>,
        limits: Limits,
        hold: Option<Hold>,
    ) -> Result<Started> {
        let machine = self.machine(around.progress).await?;
        let (folders, home) = around.folders(&machine)?;
        // A grant goes over code at the same path, as it may allow writing.
        let mut spec = machine.node_spec(&limits, shown.into_iter().chain(folders).collect());
        let (mut link, gateway) = (Link::prepare(&machine, &mut spec)?, machine.egress.gateway(around.access.clone()));
        let (args, env) = filled(invocation, &gateway)?;
        let text = |path: &Path| path.display().to_string();
        let search_path: Vec<String> =
            search_path.iter().map(|folder| text(folder)).chain([machine.node.search_path()]).collect();
        spec.env.extend([("PATH".into(), search_path.join(":")), ("LANG".into(), "C.UTF-8".into())]);
        spec.env.extend(TRUST_VARIABLES.map(|name| (name.into(), text(&machine.certificate))));
        spec.env.extend(home.iter().map(|home| ("HOME".into(), text(home))).chain(env));
        let folder = invocation.folder.as_deref().or(home.as_deref()).map(text).unwrap_or_default();
        spec.program = "/bin/sh".into();
        // Only a server has a home that lasts, and it cannot spare the time that pipes take.
        let starter = if home.is_some() { STARTER } else { PIPED_STARTER };
        spec.args = ["-c".into(), starter.into(), "sh".into(), folder, text(path)].into();
        spec.args.extend(args.into_iter().chain(more_args));
        let (mut process, mut streams) = machine.sandbox.spawn(spec).await?;
        link.open(&mut process, Vec::new(), gateway).await?;
        streams.channel.write_all(b"\n").await.cannot("start a program")?;
        Ok((Confined::watch(process, link, Log::new(streams.output), limits, hold), streams.channel))
    }

    /// A worker with no network and no files, that runs `code`. `js/script.cjs` has its protocol.
    pub async fn start_script(&self, code: &str, progress: &dyn Progress) -> Result<Started> {
        let access = Access { grants: Grants { is_offline: true, ..Grants::default() }, ..Access::default() };
        let worker = self.pool.take_fresh(&*self.machine(progress).await?, Vec::new(), &access.into()).await?;
        worker.hand_over(&Request::Script { code, max_output_bytes: self.config.limits.output.as_u64() }, None).await
    }

    /// Runs a file of `node:test` tests in an installed package, with no network. Returns whether they passed, and TAP.
    pub async fn run_tests(&self, name: &str, version: &ContentHash, file: &str) -> Result<(bool, String)> {
        let (root, limits) = (self.cache.package(version), self.config.limits);
        let access = Access { grants: Grants { is_offline: true, ..Grants::default() }, ..Access::default() };
        let executable = Executable {
            path: &self.node_path(&Silent).await?,
            shown: vec![Shown::public(&root)],
            search_path: Vec::new(),
            invocation: &Invocation { folder: Some(root.join("node_modules").join(name)), ..Invocation::default() },
            more_args: vec!["--test-reporter=tap".into(), file.into()],
        };
        let around = Surroundings { name, access: &access.into(), data: None, progress: &Silent };
        let (confined, mut channel) = self.start_holding(executable, around, limits, self.cache.hold(version)).await?;
        let (_in_call, mut printed) = (confined.gateway().map(Gateway::begin_call), Vec::new());
        let run = async {
            let _ = channel.shutdown().await.and(channel.take(limits.output.as_u64()).read_to_end(&mut printed).await);
            confined.ended().await
        };
        let exit = tokio::time::timeout(limits.time, run).await.map_err(|_| limits.exceeded(Limit::Time))??;
        Ok((exit == Exit(0), format!("{}{}", String::from_utf8_lossy(&printed), confined.log())))
    }

    /// Where a program that Toolyard installs goes, and a stage to make it in.
    pub fn program_folder(&self, name: &str) -> PathBuf {
        self.cache.program(name)
    }

    pub fn stage(&self) -> Result<Stage> {
        self.cache.stage()
    }

    /// Runs a package manager, which gets no secrets. It has the machine's network only if it runs
    /// none of the packages' code; otherwise it has the public web.
    #[compiled_once]
    pub async fn run_installer<'a>(
        &'a self,
        executable: Executable<'a>,
        runs_foreign_code: bool,
        progress: &dyn Progress,
    ) -> Result<(Exit, String)> {
        let limits = crate::install::installer_limits();
        if runs_foreign_code {
            let around = Surroundings { name: "", access: &Arc::default(), data: None, progress };
            let (confined, mut channel) = self.start_holding(executable, around, limits, None).await?;
            let _in_call = confined.gateway().map(Gateway::begin_call);
            let run = async {
                let _ = channel.shutdown().await.and(tokio::io::copy(&mut channel, &mut tokio::io::sink()).await);
                confined.ended().await
            };
            let exit = tokio::time::timeout(INSTALL_TIME, run).await.cannot("install in time")??;
            return Ok((exit, confined.last_words()));
        }
        let machine = self.machine(progress).await?;
        let mut spec = machine.node_spec(&limits, executable.shown);
        (spec.program, spec.args, spec.network) = (executable.path.into(), executable.more_args, Network::Host);
        spec.env.extend(executable.invocation.env.clone());
        run_to_end(&machine.sandbox, spec, INSTALL_TIME, |_| {}).await
    }
}
