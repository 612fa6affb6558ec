//! Proves on this machine that a sandbox holds, before any stranger's code runs in it.

use std::net::{TcpListener, UdpSocket};
use std::os::unix::net::UnixListener;
use std::path::Path;
use std::time::Duration;
use std::{fs, io};

use serde_json::json;
use toolyard_sandbox::Shown;
use toolyard_types::{Context, ErrorKind, Limits, Result, compiled_once, text};

use crate::machine::Machine;
use crate::worker::{Link, run_to_end};

const MUST_WORK: [&str; 2] = ["read a file that it was shown", "write to its scratch folder"];

struct Listeners {
    tcp: TcpListener,
    udp: UdpSocket,
    unix: UnixListener,
}

#[compiled_once]
pub(crate) async fn run(machine: &Machine) -> Result<()> {
    let folder = tempfile::tempdir().cannot("make a folder for the self-test")?;
    let folder = folder.path().canonicalize().cannot("make a folder for the self-test")?;
    let listeners = set_out(&folder).cannot("set up the self-test")?;
    let targets = json!({
        "shown": folder.join("shown/file"),
        "hidden": folder.join("shown/hidden/file"),
        "outside": folder.join("file"),
        "socket": folder.join("shown/socket"),
        "port": listeners.tcp.local_addr().cannot("set up the self-test")?.port(),
        "pid": std::process::id(),
    });
    let mut spec = machine.node_spec(&Limits::default(), vec![Shown::readable(folder.join("shown"))]);
    // With the network set up as for a call, but nothing serving it. It is not asked to use the proxy.
    let _link = Link::prepare(machine, &mut spec)?;
    spec.env.remove("NODE_OPTIONS");
    spec.args = vec![machine.runtime.join("self-test.cjs").display().to_string(), targets.to_string()];
    let mut sandbox = machine.sandbox.clone();
    sandbox.hidden.push(folder.join("shown/hidden"));
    let (exit, log) = run_to_end(&sandbox, spec, Duration::from_secs(60), |_| {}).await?;

    let Some(mut worked) = log.lines().last().and_then(|line| serde_json::from_str::<Vec<String>>(line).ok()) else {
        return Err(ErrorKind::System.error(format!("Node ended with {exit}: {}", text::tail(&log, 5))));
    };
    if let Some(needed) = MUST_WORK.iter().find(|needed| !worked.iter().any(|did| did == *needed)) {
        return Err(ErrorKind::System.error(format!("a tool could not {needed}")));
    }
    worked.retain(|did| !MUST_WORK.contains(&did.as_str()));
    worked.extend(listeners.tcp.accept().ok().map(|_| "connect to this machine".into()));
    worked.extend(listeners.udp.recv(&mut [0]).ok().map(|_| "send a datagram to this machine".into()));
    worked.extend(listeners.unix.accept().ok().map(|_| "connect to a Unix socket".into()));
    if worked.is_empty() { Ok(()) } else { Err(ErrorKind::System.error(format!("a tool could {}", worked.join(", ")))) }
}

fn set_out(folder: &Path) -> io::Result<Listeners> {
    fs::create_dir_all(folder.join("shown/hidden"))?;
    ["file", "shown/file", "shown/hidden/file"].iter().try_for_each(|file| fs::write(folder.join(file), "x"))?;
    // One number serves both protocols, and the first choice may be taken for UDP.
    let bind_both = |_| {
        let tcp = TcpListener::bind("127.0.0.1:0").ok()?;
        Some((UdpSocket::bind(tcp.local_addr().ok()?).ok()?, tcp))
    };
    let (udp, tcp) = (0..10).find_map(bind_both).map_or_else(bind_without_loopback, Ok)?;
    let unix = UnixListener::bind(folder.join("shown/socket"))?;
    tcp.set_nonblocking(true).and(udp.set_nonblocking(true)).and(unix.set_nonblocking(true))?;
    Ok(Listeners { tcp, udp, unix })
}

/// In a fresh network namespace loopback is down, and only the wildcard address can be bound.
fn bind_without_loopback() -> io::Result<(UdpSocket, TcpListener)> {
    let tcp = TcpListener::bind("0.0.0.0:0")?;
    Ok((UdpSocket::bind(tcp.local_addr()?)?, tcp))
}
