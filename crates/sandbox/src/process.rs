//! Toolyard's side of a confined process.

use std::fmt::{self, Display};
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::os::fd::OwnedFd;
use std::path::PathBuf;

use rustix::process::{Resource, Rlimit};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncWriteExt, Interest};
use tokio::net::UnixStream;
use tokio::net::unix::pipe;
use toolyard_types::{Context, Error, ErrorKind, Result};

use crate::control::{self, Attach, LAUNCHER_NAME, Launch, Report};
use crate::{Doors, Method, Shown, Spec, Usage, descriptors, usage};

#[derive(Clone, Debug)]
pub struct Sandbox {
    pub method: Method,
    /// A program whose `main` starts with [`crate::become_launcher_if_asked`].
    pub launcher: PathBuf,
    /// Canonical paths of folders that stay out of sight even inside a shown one.
    pub hidden: Vec<PathBuf>,
}

/// Dropping it kills the program and all that the program started.
pub struct Process {
    launcher: tokio::process::Child,
    control: UnixStream,
    /// What has come from the launcher so far, kept here so that waiting can be cancelled.
    unread: Vec<u8>,
    sockets: Vec<OwnedFd>,
    method: Method,
    scratch: PathBuf,
}

pub struct Streams {
    /// The program's descriptor 3.
    pub channel: UnixStream,
    /// Its standard output and standard error.
    pub output: pipe::Receiver,
}

/// A program's exit code, which is 128 plus the signal if one ended it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Exit(pub i32);

impl Display for Exit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            code @ 129..=159 => write!(formatter, "signal {}", code - 128),
            code => write!(formatter, "exit code {code}"),
        }
    }
}

impl Sandbox {
    /// The running binary, by a name that still works after an upgrade replaces its file.
    pub fn own_binary() -> Result<PathBuf> {
        if cfg!(target_os = "linux") {
            return Ok("/proc/self/exe".into());
        }
        std::env::current_exe().cannot("find the toolyard binary")
    }

    /// Starts the program without waiting for it. A failure to confine it shows in [`Process::wait`].
    pub async fn spawn(&self, spec: Spec) -> Result<(Process, Streams)> {
        self.try_spawn(spec).await.cannot("start a sandbox")
    }

    async fn try_spawn(&self, spec: Spec) -> io::Result<(Process, Streams)> {
        let (mut control, launcher_control) = socket_pair()?;
        let (channel, program_channel) = socket_pair()?;
        let (output, program_output) = io::pipe()?;
        // So that a program that runs as another user can open /dev/stderr.
        let _ = rustix::fs::fchmod(&program_output, rustix::fs::Mode::from_raw_mode(0o622));
        let scratch = std::env::temp_dir().join(format!("toolyard-{:016x}", RandomState::new().hash_one(())));
        let launcher = tokio::process::Command::new(&self.launcher)
            .arg0(LAUNCHER_NAME)
            .env_clear()
            .stdin(launcher_control)
            .stdout(program_channel)
            .stderr(program_output)
            .spawn()?;
        let is_shown =
            |path: &PathBuf| spec.paths.iter().any(|it| path.starts_with(&it.path) && !it.withheld.contains(path));
        let withheld = spec.paths.iter().flat_map(|shown| &shown.withheld).filter(|path| !is_shown(path));
        let hidden = self.hidden.iter().chain(withheld).cloned().collect();
        let launch = Launch { method: self.method, spec, hidden, scratch };
        control.write_all(&control::encode(&launch)?).await?;
        let process = Process {
            launcher,
            control,
            unread: Vec::new(),
            sockets: Vec::new(),
            method: self.method,
            scratch: launch.scratch,
        };
        Ok((process, Streams { channel, output: pipe::Receiver::from_owned_fd(output.into())? }))
    }
}

/// Our end, and a blocking end for the other process.
fn socket_pair() -> io::Result<(UnixStream, OwnedFd)> {
    let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
    ours.set_nonblocking(true)?;
    Ok((UnixStream::from_std(ours)?, theirs.into()))
}

impl Process {
    /// Shows more paths and opens ports, once, before the program has run anything untrusted.
    pub async fn attach(&mut self, paths: Vec<Shown>, ports: Vec<u16>) -> Result<Doors> {
        let message = control::encode(&Attach { paths, ports }).cannot("name a path to the sandbox")?;
        // If the launcher has gone, its last report says why.
        let _ = self.control.write_all(&message).await;
        match self.report().await? {
            None => {
                Doors::from_sockets(std::mem::take(&mut self.sockets)).ok_or_else(|| failed("too many files are open"))
            }
            Some(exit) => Err(failed(format!("its program ended with {exit}"))),
        }
    }

    /// Waits for the program, and all that it started, to end. Safe to cancel.
    pub async fn wait(&mut self) -> Result<Exit> {
        loop {
            if let Some(exit) = self.report().await? {
                return Ok(exit);
            }
        }
    }

    /// As dropping it does, but returns only once nothing of it is left.
    pub async fn kill(&mut self) -> Result<Exit> {
        let _ = self.control.shutdown().await;
        self.wait().await
    }

    async fn report(&mut self) -> Result<Option<Exit>> {
        let line: Vec<u8> = loop {
            if let Some(end) = self.unread.iter().position(|byte| *byte == b'\n') {
                break self.unread.drain(..=end).collect();
            }
            let receive = || descriptors::receive(&self.control, &mut self.unread, &mut self.sockets);
            if self.control.async_io(Interest::READABLE, receive).await.unwrap_or(0) == 0 {
                return Err(failed("its launcher was killed"));
            }
        };
        match serde_json::from_slice(&line).map_err(failed)? {
            Report::Attached => Ok(None),
            Report::Exited(exit) => Ok(Some(exit)),
            Report::Failed(cause) => Err(failed(cause)),
        }
    }

    /// What the program and its descendants use now.
    pub fn usage(&self) -> Usage {
        self.launcher.id().map_or_else(Usage::default, |launcher| usage::measure(launcher, self.method, &self.scratch))
    }
}

fn failed(cause: impl Display) -> Error {
    ErrorKind::System.error(format!("the sandbox failed: {cause}")).hint("toolyard doctor")
}

/// Each worker takes about ten descriptors, and shells allow 1,024 unless asked for more.
pub fn raise_open_file_limit() {
    let Rlimit { current, maximum } = rustix::process::getrlimit(Resource::Nofile);
    // macOS refuses more than 10,240, whatever maximum it reports.
    for wanted in [maximum.unwrap_or(u64::MAX).min(1 << 20), 10_240] {
        let is_enough = current.is_none_or(|current| current >= wanted);
        if is_enough || rustix::process::setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), maximum }).is_ok()
        {
            return;
        }
    }
}
