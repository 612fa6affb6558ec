//! Confinement on Linux, with or without namespaces.

mod identity;
mod landlock;
mod mounts;
mod namespaces;
mod network;
mod seccomp;
mod socket_broker;
mod system_paths;

use std::convert::Infallible;
use std::io::{PipeWriter, Read, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;

use identity::Identity;
use rustix::event::{PollFd, PollFlags};
use rustix::process::{Pid, PidfdFlags, Resource, Signal, WaitOptions, WaitStatus};
use toolyard_types::{Context, ErrorKind, Result};

use super::{CHANNEL, Control, ScratchFolder, limit};
use crate::control::{Attach, Launch, Report};
use crate::{Exit, Method, usage};

/// Address space that a runtime reserves as writable and never touches.
const RESERVED_BYTES: u64 = 1 << 30;
/// The kernel stops forks a little past the budget, so that Toolyard can see it passed.
const SPARE_THREADS: u64 = 8;

pub(super) fn run(launch: &Launch, control: &mut Control) -> Result<Exit> {
    close_inherited_descriptors();
    let identity = Identity::choose(launch)?;
    if launch.method == Method::Namespaces {
        let init = namespaces::start(launch, &identity)?;
        let supervised = network::bring_up(launch.spec.network).and_then(|()| supervise(init, None, control));
        // The kernel takes the whole namespace down with its first process.
        let _ = rustix::process::kill_process(init, Signal::KILL);
        let exit = wait_for(init);
        return supervised.map(|()| exit);
    }
    let scratch = ScratchFolder::create(&launch.scratch)?;
    if identity.drops_root {
        std::os::unix::fs::chown(&scratch.0, Some(identity.uid), Some(identity.gid))
            .cannot("hand over the scratch folder")?;
    }
    // Orphans become our children, and so stay in the tree that is measured and killed.
    rustix::process::set_child_subreaper(Some(Pid::INIT)).cannot("adopt orphans")?;
    let handover = socket_broker::Handover::new(launch.spec.network)?;
    let program = start_child(|_| become_program(launch, &identity, &scratch.0, handover.as_ref()))?;
    let broker = handover.map(socket_broker::Handover::into_broker).transpose();
    let supervised = broker.and_then(|broker| supervise(program, broker.as_ref(), control));
    kill_descendants();
    let exit = wait_for(program);
    while rustix::process::wait(WaitOptions::empty()).is_ok() {
        kill_descendants();
    }
    supervised.map(|()| exit)
}

/// Serves Toolyard until it lets go or `child` ends.
fn supervise(child: Pid, broker: Option<&socket_broker::Broker>, control: &mut Control) -> Result<()> {
    super::release_streams();
    let child = rustix::process::pidfd_open(child, PidfdFlags::empty()).cannot("watch the program")?;
    loop {
        if control.0.buffer().is_empty() {
            let mut events = vec![PollFd::new(&child, PollFlags::IN), PollFd::new(control.0.get_ref(), PollFlags::IN)];
            events.extend(broker.map(|broker| PollFd::new(broker, PollFlags::IN)));
            rustix::io::retry_on_intr(|| rustix::event::poll(&mut events, None)).cannot("wait for the program")?;
            if !events[0].revents().is_empty() {
                return Ok(());
            }
            if events[1].revents().is_empty() {
                broker.filter(|_| events[2].revents().contains(PollFlags::IN)).inspect(|broker| broker.answer());
                continue;
            }
        }
        let Some(attach) = control.receive::<Attach>() else { return Ok(()) };
        namespaces::attach(&child, &attach.paths)?;
        control.send(&Report::Attached, &network::open_doors(&attach.ports).cannot("open the sandbox's ports")?);
    }
}

/// Forks, and returns once the child has run its program, or has said why it could not.
fn start_child(body: impl FnOnce(&mut Option<PipeWriter>) -> Result<Infallible>) -> Result<Pid> {
    let (mut failure, report) = std::io::pipe().cannot("make a pipe")?;
    let Some(child) = fork()? else {
        let mut report = Some(report);
        let Err(error) = body(&mut report);
        let _ = report.map(|mut report| report.write_all(error.message.as_bytes()));
        exit_child(127);
    };
    drop(report);
    let mut cause = String::new();
    failure.read_to_string(&mut cause).cannot("hear from the program")?;
    if cause.is_empty() { Ok(child) } else { Err(ErrorKind::System.error(cause)) }
}

/// The child's id in the parent, and `None` in the child.
fn fork() -> Result<Option<Pid>> {
    // SAFETY: the launcher has one thread, so the child may go on running any code.
    match unsafe { libc::fork() } {
        -1 => Err(std::io::Error::last_os_error()).cannot("fork"),
        child => Ok(Pid::from_raw(child)),
    }
}

fn exit_child(code: i32) -> ! {
    // SAFETY: `_exit` has no preconditions, and runs none of the parent's clean-up.
    unsafe { libc::_exit(code) }
}

fn become_program(
    launch: &Launch,
    identity: &Identity,
    scratch: &Path,
    handover: Option<&socket_broker::Handover>,
) -> Result<Infallible> {
    let spec = &launch.spec;
    let mut command = super::command(&spec.program, spec, scratch)?;
    command.args(&spec.args);
    let mut threads = spec.budget.threads.min(u32::MAX.into()) + SPARE_THREADS;
    if launch.method == Method::Landlock {
        // OpenSSL gives up if it is denied its settings, though not if they are absent.
        command.env("OPENSSL_CONF", "/dev/null");
        // Outside a user namespace the kernel counts all of the user's threads.
        threads = 2 * (threads + threads_on_machine());
    }
    let rules = landlock::rules(launch, scratch)?;
    identity.assume()?;
    rustix::process::set_parent_process_death_signal(Some(Signal::KILL)).cannot("tie the program to its launcher")?;
    limit(Resource::Nproc, threads).cannot("limit processes")?;
    limit(Resource::Data, spec.budget.memory_bytes.saturating_mul(2).saturating_add(RESERVED_BYTES))
        .cannot("limit memory")?;
    super::limit_files(spec, launch.method)?;
    landlock::enforce(rules, launch.method)?;
    handover.map(socket_broker::Handover::trap_sockets).transpose()?;
    seccomp::enforce(launch)?;
    Err(command.exec()).cannot(format_args!("run {}", spec.program.display()))
}

fn threads_on_machine() -> u64 {
    let load = std::fs::read_to_string("/proc/loadavg").unwrap_or_default();
    load.split(['/', ' ']).nth(4).and_then(|threads| threads.parse().ok()).unwrap_or(4096)
}

/// Whatever started Toolyard may have left files open in it.
fn close_inherited_descriptors() {
    // SAFETY: the launcher has opened nothing above the channel yet.
    unsafe { libc::syscall(libc::SYS_close_range, CHANNEL + 1, u32::MAX, 0) };
}

fn kill_descendants() {
    for process in usage::descendants(std::process::id()).into_iter().filter_map(|id| Pid::from_raw(id as i32)) {
        let _ = rustix::process::kill_process(process, Signal::KILL);
    }
}

fn wait_for(child: Pid) -> Exit {
    match rustix::process::waitpid(Some(child), WaitOptions::empty()) {
        Ok(Some((_, status))) => Exit(exit_code(status)),
        _ => Exit(1),
    }
}

fn exit_code(status: WaitStatus) -> i32 {
    status.exit_status().or(status.terminating_signal().map(|signal| 128 + signal)).unwrap_or(1)
}
