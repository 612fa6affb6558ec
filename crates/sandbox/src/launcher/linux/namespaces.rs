//! New user, mount, process, network, IPC and host name namespaces.
//!
//! The launcher keeps the host's view of files, so that it can pass in more later. Its child is the
//! first process of the new process namespace: it builds the program's view, and reaps orphans.

use std::convert::Infallible;
use std::fs;
use std::io::{PipeWriter, Read};
use std::os::fd::{AsFd, OwnedFd};
use std::path::Path;

use rustix::process::{Pid, Signal, WaitOptions};
use rustix::thread::{ThreadNameSpaceType, UnshareFlags};
use toolyard_types::{Context, ErrorKind, Result};

use super::identity::Identity;
use super::{become_program, exit_child, exit_code, fork, mounts, start_child, wait_for};
use crate::control::Launch;
use crate::{Exit, Network, Shown};

pub(super) fn start(launch: &Launch, identity: &Identity) -> Result<Pid> {
    enter_user_namespace(identity)?;
    let mut flags = UnshareFlags::NEWNS | UnshareFlags::NEWPID | UnshareFlags::NEWIPC | UnshareFlags::NEWUTS;
    flags.set(UnshareFlags::NEWNET, launch.spec.network != Network::Host);
    unshare(flags).cannot("make namespaces")?;
    rustix::system::sethostname(b"toolyard").cannot("set the host name")?;
    start_child(|report| become_init(launch, identity, report))
}

pub(super) fn attach(init: &OwnedFd, paths: &[Shown]) -> Result<()> {
    let trees = paths.iter().map(mounts::Tree::copy).collect::<Result<Vec<_>>>()?;
    rustix::thread::move_into_thread_name_spaces(init.as_fd(), ThreadNameSpaceType::MOUNT)
        .cannot("enter the sandbox")?;
    trees.into_iter().try_for_each(mounts::Tree::place)
}

fn become_init(launch: &Launch, identity: &Identity, report: &mut Option<PipeWriter>) -> Result<Infallible> {
    rustix::process::set_parent_process_death_signal(Some(Signal::KILL)).cannot("tie the sandbox to its launcher")?;
    // Only the launcher may hold the control socket, or its end would go unnoticed.
    rustix::stdio::dup2_stdin(rustix::stdio::stderr()).cannot("close the control socket")?;
    unshare(UnshareFlags::NEWNS).cannot("make a mount namespace")?;
    mounts::build_root(launch, identity)?;
    let Some(program) = fork()? else { return become_program(launch, identity, Path::new(mounts::SCRATCH), None) };
    *report = None;
    crate::launcher::release_streams();
    loop {
        match rustix::process::wait(WaitOptions::empty()) {
            Ok(Some((ended, status))) if ended == program => exit_child(exit_code(status)),
            Ok(_) => {}
            Err(_) => exit_child(1),
        }
    }
}

fn enter_user_namespace(identity: &Identity) -> Result<()> {
    let uid_map = identity.map("uid_map", identity.uid, rustix::process::geteuid().as_raw())?;
    let gid_map = identity.map("gid_map", identity.gid, rustix::process::getegid().as_raw())?;
    let launcher = std::process::id();
    let write_maps = || {
        fs::write(format!("/proc/{launcher}/uid_map"), &uid_map)?;
        fs::write(format!("/proc/{launcher}/gid_map"), &gid_map)
    };
    if !identity.drops_root {
        unshare(UnshareFlags::NEWUSER).cannot("make a user namespace")?;
        return fs::write("/proc/self/setgroups", "deny").and_then(|()| write_maps()).cannot("map the user");
    }
    // A map of more than one user must be written from outside the namespace.
    let (mut entered, entering) = std::io::pipe().cannot("make a pipe")?;
    let Some(mapper) = fork()? else {
        drop(entering);
        exit_child(entered.read(&mut [0]).and_then(|_| write_maps()).is_err().into());
    };
    let unshared = unshare(UnshareFlags::NEWUSER);
    drop(entering);
    let mapped = wait_for(mapper);
    unshared.cannot("make a user namespace")?;
    if mapped == Exit(0) { Ok(()) } else { Err(ErrorKind::System.error("cannot map users into a namespace")) }
}

fn unshare(flags: UnshareFlags) -> rustix::io::Result<()> {
    // SAFETY: the hazard is unsharing the descriptor table between threads, which no caller asks for.
    unsafe { rustix::thread::unshare_unsafe(flags) }
}
