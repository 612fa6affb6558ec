//! The launcher process. Its standard input is the control socket; its standard output and error
//! are the program's channel and log.

#[cfg(target_os = "linux")]
mod linux;
mod seatbelt;

use std::fs::{DirBuilder, File};
use std::io::{BufRead, BufReader};
use std::os::fd::{FromRawFd, OwnedFd};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::process::{Resource, Rlimit};
use serde::de::DeserializeOwned;
use toolyard_types::{Context, Result};

use crate::control::{self, LAUNCHER_NAME, Launch, Report};
use crate::{Exit, Method, Spec, descriptors};

const CHANNEL: i32 = 3;
const MAX_OPEN_FILES: u64 = 4096;

/// Call this first in `main`. In a launcher it never returns.
pub fn become_launcher_if_asked() {
    if std::env::args_os().next().is_none_or(|name| name != LAUNCHER_NAME) {
        return;
    }
    // SAFETY: `Sandbox::spawn` made descriptor 0 a socket, and nothing else here uses it.
    let mut control = Control(BufReader::new(unsafe { UnixStream::from_raw_fd(0) }));
    let report = match launch(&mut control) {
        Ok(exit) => Report::Exited(exit),
        Err(error) => Report::Failed(error.message),
    };
    control.send(&report, &[]);
    std::process::exit(0);
}

fn launch(control: &mut Control) -> Result<Exit> {
    let Some(launch) = control.receive::<Launch>() else { return Ok(Exit(0)) };
    // Without a terminal, no program can type into it, and Ctrl-C reaches Toolyard alone.
    rustix::process::setsid().cannot("leave the terminal")?;
    rustix::process::umask(rustix::fs::Mode::from_raw_mode(0o022));
    std::env::set_current_dir("/").cannot("leave the working folder")?;
    // SAFETY: only 0, 1 and 2 are ours so far, so replacing 3 closes nothing in use.
    if unsafe { libc::dup2(1, CHANNEL) } < 0 {
        return Err(std::io::Error::last_os_error()).cannot("set up the channel");
    }
    rustix::stdio::dup2_stdout(rustix::stdio::stderr()).cannot("set up the log")?;
    match launch.method {
        Method::Seatbelt => seatbelt::run(&launch, control),
        #[cfg(target_os = "linux")]
        _ => linux::run(&launch, control),
        #[cfg(not(target_os = "linux"))]
        _ => Err(toolyard_types::ErrorKind::System.error("this sandbox needs Linux")),
    }
}

struct Control(BufReader<UnixStream>);

impl Control {
    /// `None` means that Toolyard has let go, or has died.
    fn receive<T: DeserializeOwned>(&mut self) -> Option<T> {
        let mut line = String::new();
        self.0.read_line(&mut line).ok()?;
        serde_json::from_str(&line).ok()
    }

    fn send(&mut self, report: &Report, sockets: &[OwnedFd]) {
        // If Toolyard has gone, the next read says so.
        let _ = control::encode(report).and_then(|line| descriptors::send(self.0.get_ref(), &line, sockets));
    }
}

/// Lets go of the program's streams, so that Toolyard sees them close when the program ends.
fn release_streams() {
    for descriptor in 1..=CHANNEL {
        // SAFETY: these three were inherited or made by `launch`, and have no other owner.
        drop(unsafe { OwnedFd::from_raw_fd(descriptor) });
    }
}

/// Limits that need no help from a sandbox.
fn limit_files(spec: &Spec, method: Method) -> Result<()> {
    // Where scratch is an ordinary folder, this at least bounds each file between two measurements.
    if method != Method::Namespaces && !spec.paths.iter().any(|shown| shown.writable) {
        limit(Resource::Fsize, spec.budget.scratch_bytes).cannot("limit file sizes")?;
    }
    limit(Resource::Nofile, MAX_OPEN_FILES).cannot("limit open files")?;
    limit(Resource::Core, 0).cannot("turn off core dumps")
}

fn command(program: &Path, spec: &Spec, scratch: &Path) -> Result<Command> {
    let mut command = Command::new(program);
    command
        .env_clear()
        .envs(["HOME", "TMPDIR", "XDG_RUNTIME_DIR"].map(|name| (name, scratch)))
        .envs(&spec.env)
        .current_dir(scratch);
    command.stdin(File::open("/dev/null").cannot("open /dev/null")?);
    Ok(command)
}

/// Lowers a limit for good. It never raises one past what the user has.
fn limit(resource: Resource, value: u64) -> std::io::Result<()> {
    let value = Some(rustix::process::getrlimit(resource).maximum.map_or(value, |maximum| maximum.min(value)));
    Ok(rustix::process::setrlimit(resource, Rlimit { current: value, maximum: value })?)
}

/// A scratch folder on the host's disk, removed on drop.
struct ScratchFolder(PathBuf);

impl ScratchFolder {
    fn create(path: &Path) -> Result<Self> {
        DirBuilder::new().mode(0o700).create(path).cannot(format_args!("make {}", path.display()))?;
        Ok(Self(path.canonicalize().cannot("resolve the scratch folder")?))
    }
}

impl Drop for ScratchFolder {
    fn drop(&mut self) {
        // A program can make folders that their owner may not enter.
        let mut pending = vec![self.0.clone()];
        while let Some(folder) = pending.pop() {
            let _ = std::fs::set_permissions(&folder, PermissionsExt::from_mode(0o700));
            let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
            pending.extend(
                entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())).map(|entry| entry.path()),
            );
        }
        let _ = std::fs::remove_dir_all(&self.0);
    }
}
