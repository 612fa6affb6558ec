//! Toolyard's side of a confined process.

use std::fmt::{self, Display};
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::os::fd::OwnedFd;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;
use tokio::net::unix::pipe;
use toolyard_types::{Context, Error, ErrorKind, Result};

use crate::control::{self, Attach, LAUNCHER_NAME, Launch, Report};
use crate::{Method, Shown, Spec, Usage, usage};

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
    control: BufReader<UnixStream>,
    /// The part of a report read so far, kept here so that waiting can be cancelled.
    partial_report: Vec<u8>,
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
        let scratch = std::env::temp_dir().join(format!("toolyard-{:016x}", RandomState::new().hash_one(())));
        let launcher = tokio::process::Command::new(&self.launcher)
            .arg0(LAUNCHER_NAME)
            .env_clear()
            .stdin(launcher_control)
            .stdout(program_channel)
            .stderr(program_output)
            .spawn()?;
        let launch = Launch { method: self.method, spec, hidden: self.hidden.clone(), scratch };
        control.write_all(&control::encode(&launch)?).await?;
        let process = Process {
            launcher,
            control: BufReader::with_capacity(256, control),
            partial_report: Vec::new(),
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
    /// Shows more paths, once, to a program that has not yet run anything untrusted.
    pub async fn attach(&mut self, paths: Vec<Shown>) -> Result<()> {
        let message = control::encode(&Attach { paths }).cannot("name a path to the sandbox")?;
        // If the launcher has gone, its last report says why.
        let _ = self.control.get_mut().write_all(&message).await;
        match self.report().await? {
            None => Ok(()),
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

    async fn report(&mut self) -> Result<Option<Exit>> {
        let _ = self.control.read_until(b'\n', &mut self.partial_report).await;
        match serde_json::from_slice(&std::mem::take(&mut self.partial_report)) {
            Ok(Report::Attached) => Ok(None),
            Ok(Report::Exited(exit)) => Ok(Some(exit)),
            Ok(Report::Failed(cause)) => Err(failed(cause)),
            Err(_) => Err(failed("its launcher was killed")),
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
